"""Marks and seeds mean what a teacher expects, under every stop rule and teacher."""

from datetime import timedelta

import pytest

from tests.support.lessons import Lesson, every_stop_rule, every_teacher, items_for
from tutelage import Answer, Mark, MasteryBasis, Reset, Seed, SeededSkill, StopCause, Void
from tutelage.core.replay import history

CHAIN = {"a": {}, "b": {"requires": ["a"]}}
MASTER_A, OPEN_A = Mark(("a",), "mastered"), Mark(("a",), "open")


def chain(skills=CHAIN, **teacher):
    return Lesson(skills, items_for("a", "b"), teacher=teacher)


def seed(**standings):
    return Seed("before", tuple(SeededSkill(name, *own) for name, own in standings.items()))


@every_teacher
@every_stop_rule
def test_a_marked_skill_unlocks_the_next_and_is_never_practised(name, stop):
    lesson = chain(name=name, stop=stop, half_life_days=2)
    lesson.drill("a", [0] * 20)
    assert lesson.next().cause is StopCause.STUCK
    before = lesson.skills["a"]
    lesson.do(MASTER_A)
    after = lesson.skills["a"]
    assert (after.mastered, after.stuck, after.basis) == (True, False, MasteryBasis.MARKED)
    assert after.mastery >= 0.95
    assert (after.answers, after.p_correct) == (20, pytest.approx(before.p_correct, abs=1e-3))
    assert {action.skill for action in lesson.teach(1)} == {"b"}
    lesson.drill("a", [0] * 40)
    lesson.now += timedelta(days=365)
    assert (lesson.skills["a"].mastered, lesson.skills["a"].stuck) == (True, False)
    assert (lesson.next(goal=["a"]).cause, lesson.next(goal=["a"]).come_back) == ("mastered", None)
    assert lesson.replays_alike()


@every_teacher
@every_stop_rule
def test_a_stuck_skill_that_is_reopened_gets_a_fair_second_chance(name, stop):
    lesson = chain(name=name, stop=stop)
    first = len(lesson.teach(0))
    lesson.do(OPEN_A)
    assert (lesson.skills["a"].stuck, lesson.skills["a"].answers) == (False, first)
    assert len(lesson.teach(0)) >= max(first - 1, 3)
    lesson.do(OPEN_A)
    lesson.teach(1)
    assert lesson.next().cause is StopCause.MASTERED
    assert lesson.skills["a"].basis is MasteryBasis.DEMONSTRATED
    assert lesson.replays_alike()


@every_stop_rule
@pytest.mark.parametrize("marked", [False, True])
def test_a_mastered_skill_that_is_reopened_is_taught_again_though_its_items_were_used(stop, marked):
    items = items_for("a", "b", each=12)
    lesson = Lesson(CHAIN, items, teacher={"stop": stop, "recycle": False})
    lesson.do(*(Answer(item, 1) for item in items), *[MASTER_A] * marked, OPEN_A)
    assert (lesson.skills["a"].mastered, lesson.skills["a"].basis) == (False, "unspecified")
    assert len(lesson.teach(1)) >= 3
    assert lesson.skills["a"].mastered


def test_even_the_least_patience_outlasts_the_first_answer_after_a_reopening():
    lesson = chain(stuck_after=1)
    assert len(lesson.teach(0)) == 1
    lesson.do(OPEN_A)
    assert len(lesson.teach(0)) == 3


def test_a_marked_skill_does_not_take_the_blame_that_would_end_hopeless_practice():
    lesson = Lesson(CHAIN, items_for("a") | {f"ab{n}": ["a", "b"] for n in range(4)})
    lesson.teach(0)
    lesson.do(MASTER_A)
    lesson.teach(0, most=20)
    assert lesson.skills["b"].stuck


@pytest.mark.parametrize("override", [MASTER_A, OPEN_A, seed(b=(0.99, True))])
def test_a_void_undoes_an_override_and_no_history_has_one(override):
    lesson = chain()
    lesson.drill("a", [0, 1, 0])
    before = lesson.skills
    lesson.do(override)
    assert lesson.skills != before
    assert history(lesson.log) == lesson.log[:3]
    lesson.do(Void("3"))
    assert lesson.skills == before


def test_a_reset_ends_a_mark():
    lesson = chain()
    lesson.do(MASTER_A, Reset(("a",)))
    assert lesson.skills == chain().skills


@every_stop_rule
def test_a_seed_is_where_a_learner_starts_and_their_answers_take_over(stop):
    lesson = Lesson(CHAIN | {"c": {}}, items_for(*"abc"), teacher={"stop": stop})
    lesson.do(given := seed(a=(0.998, True), b=(0.7, False)))
    a, b, _ = (seeded := lesson.skills).values()
    assert (a.mastered, a.basis, a.answers, b.mastered) == (True, MasteryBasis.SEEDED, 0, False)
    assert (a.mastery, b.mastery) == pytest.approx((0.998, 0.7), abs=0.002)
    assert lesson.next(goal=["b"]).skill == "b"
    lesson.do(given)
    assert lesson.skills == seeded
    lesson.drill("c", [0, 0, 1, 0, 0, 0])
    assert lesson.skills["a"].basis is MasteryBasis.SEEDED
    lesson.drill("a", [1])
    assert lesson.skills["a"].basis is MasteryBasis.DEMONSTRATED
    lesson.drill("a", [0] * 8)
    assert not lesson.skills["a"].mastered
    assert lesson.replays_alike()


def test_a_seed_gives_way_to_answers_marks_and_mastery():
    lesson = Lesson({skill: {} for skill in "abcd"}, items_for(*"abcd"))
    lesson.do(Answer("b0", 0), OPEN_A, Mark(("c",), "mastered"), seed(d=(0.96, True)))
    before = lesson.skills
    lesson.do(seed(a=(1, True), b=(1, True), c=(0, False), d=(0, False)))
    assert lesson.skills == before


@every_stop_rule
def test_a_seeded_skill_fades_from_the_time_of_the_seed(stop):
    lesson = chain(stop=stop, half_life_days=10)
    lesson.do(seed(a=(1.0, True), b=(0.0, False)))
    assert lesson.skills["a"].mastered
    lesson.now += timedelta(days=60)
    assert lesson.skills["a"].mastered == (stop == "threshold")  # under which time takes nothing
