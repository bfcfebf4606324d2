"""What binds every teacher, and how each ranks. The mastery teacher's own order is tested apart."""

from collections import Counter
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.exact_teaching import Exact, tiny_course
from tests.support.courses import PUBLISHED, START, TEXTBOOK, answer, applied, course, engine
from tutelage import Answer, Event, Options, Practice, StopCause, View
from tutelage.core.replay import fold, replay
from tutelage.skills.teachers import TEACHERS

every_teacher = pytest.mark.parametrize("name", TEACHERS)


def decide(live, log=(), minute=0, learner="s", **options):
    state = replay(live.model, learner, log)
    belief = live.model.as_of(state.belief, START + timedelta(minutes=minute))
    return live.teacher.decide(belief, state.progress, Options(**options), state.randomness)


def offered(*arguments, **options):
    choice = decide(*arguments, top_k=100, **options)
    return [action.item for action in (choice.action, *choice.alternatives)]


def one_item_each(skills, **teacher):
    return engine(skills, {name: [name] for name in skills}, teacher=teacher)


def timed(skill, seconds):
    return {"skills": [skill], "seconds": seconds}


def test_streak_stays_with_a_skill_until_three_in_a_row_are_right():
    items = {name: {"skills": [name], "template": True} for name in "ab"}
    live = engine({"a": TEXTBOOK, "b": TEXTBOOK}, items, teacher={"name": "streak"})
    log = [answer("a", score) for score in (1, 1, 0, 1, 1, 1)]
    assert [decide(live, log[:n]).action.item for n in range(7)] == [*"aaaaaa", "b"]


def test_lowest_goes_by_mastery_and_greedy_by_gain_for_each_second():
    skills = {
        "a": {"init": 0.5, "learn": 0.4},  # gains 0.2 in 60 seconds
        "b": {"init": 0.1, "learn": 0.05},  # 0.045 in 30
        "c": {"init": 0.7, "learn": 0.2},  # 0.06 in 10
    }
    items = {"a": timed("a", 60), "b": ["b"], "c": timed("c", 10), "ab": ["a", "b"]}
    assert offered(engine(skills, items, teacher={"name": "lowest"})) == ["b", "ab", "a", "c"]
    assert offered(engine(skills, items, teacher={"name": "greedy"})) == ["ab", "c", "a", "b"]


def test_random_is_uniform_over_items_and_says_so():
    items = {"a": ["a"], "b": ["b"], "ab": ["a", "b"]}
    live = engine({"a": {}, "b": {}}, items, teacher={"name": "random"})
    choices = [decide(live, learner=str(number)) for number in range(600)]
    assert {choice.selection_probability for choice in choices} == {1 / 3}
    assert list(Counter(c.action.item for c in choices).values()) == pytest.approx(
        [200] * 3, abs=40
    )


def test_the_planner_opens_a_gate_only_if_there_is_time_to_go_through_it():
    skills = {"gate": {"init": 0.9, "learn": 0.1}, "slow": {"init": 0.1, "learn": 0.03}}
    skills |= {name: {"init": 0.05, "learn": 0.4, "requires": ["gate"]} for name in "abc"}
    assert decide(one_item_each(skills, name="greedy")).action.item == "slow"
    planner = one_item_each(skills, name="planner")
    assert decide(planner).action.item == "gate"
    assert decide(planner, seconds_left=60).action.item == "gate"
    assert decide(planner, seconds_left=30).action.item == "slow"


@pytest.mark.parametrize("seed", range(12))
def test_on_tiny_courses_the_planner_is_within_two_percent_of_the_best(seed):
    exact = Exact(tiny_course(seed))
    assert 0.98 <= exact.of_teacher("planner", 150) / exact.best(150) <= 1 + 1e-6


@every_teacher
def test_no_item_outlasts_the_time_left(name):
    live = engine(
        {"a": {}}, {"long": timed("a", 90), "short": timed("a", 20)}, teacher={"name": name}
    )
    assert offered(live, seconds_left=89) == ["short"]
    stop = decide(live, seconds_left=19).action
    assert (stop.cause, stop.come_back) == (StopCause.BUDGET, None)
    assert decide(live, [answer("short", 1, 0)] * 9, seconds_left=0).action.cause == "mastered"


def test_a_session_counts_real_durations_and_ends_with_a_break():
    live = one_item_each({"a": {}}, session_seconds=100)
    log = [answer("a", 0), answer("a", 0, 0), Event("e", Answer("a", 0), START, duration=40)]
    assert decide(live, log, 1).action.item == "a"
    stop = decide(live, [*log, answer("a", 0, 2)], 31).action
    assert (stop.cause, stop.come_back) == (StopCause.BUDGET, START + timedelta(minutes=32))
    assert decide(live, [*log, answer("a", 0, 2)], 32).action.item == "a"


def test_an_item_longer_than_a_session_gets_one_of_its_own():
    live = engine({"a": {}}, {"q": timed("a", 500)}, teacher={"session_seconds": 100})
    assert offered(live) == ["q"]
    assert decide(live, [answer("q", 0, 0)]).action.cause is StopCause.BUDGET


@every_teacher
@pytest.mark.parametrize(("rate", "item"), [(0.75, "easy"), (0.5, "fair"), (0.01, "hard")])
def test_a_success_rate_is_met_as_nearly_as_the_items_allow(name, rate, item):
    skills = {"hard": {"init": 0.05}, "fair": {"init": 0.45}, "easy": {"init": 0.8}}
    first, *others = offered(one_item_each(skills, name=name, success_rate=rate))
    assert (first, len(others)) == (item, 2)


@every_teacher
def test_a_stuck_learner_gets_each_piece_of_instruction_and_then_a_stop(name):
    items = {"q": ["a"]} | {v: {"skills": ["a"], "type": "instruction"} for v in ("v1", "v2")}
    live, log = engine({"a": {}}, items, teacher={"name": name, "stuck_after": 4}), []
    while isinstance(action := decide(live, log).action, Practice):
        assert action.instruction == (action.item != "q")
        log.append(Event("e", View(action.item)) if action.instruction else answer("q", 0))
    assert " ".join(e.interaction.item_id for e in log) == "q q q q v1 q q v2 q q"
    assert action.cause is StopCause.STUCK
    without = engine({"a": {}}, items, teacher={"name": name, "stuck_after": 4, "instruct": False})
    assert decide(without, log[:4]).action.cause is StopCause.STUCK


def test_review_says_when_to_come_back_and_then_has_work():
    live = one_item_each(
        {"a": TEXTBOOK}, name="review", half_life_days=4, retention=0.5, **PUBLISHED
    )
    log, day = [answer("a", 1, 0)] * 3, 24 * 60
    stop = decide(live, log, 4 * day - 1).action
    assert (stop.cause, stop.come_back) == (StopCause.MASTERED, START + timedelta(days=4))
    review = decide(live, log, 4 * day).action
    assert review.mastery == pytest.approx(0.5, abs=0.001)
    assert "due for review" in review.reason
    # The first of these is a spaced success, which doubles the half-life.
    later = decide(live, log + [answer("a", 1, 4 * day)] * 3, 4 * day).action
    assert later.come_back == START + timedelta(days=12)


def test_a_failed_review_is_still_due_even_if_the_rule_keeps_the_skill_mastered():
    live, later = one_item_each({"a": TEXTBOOK}, name="review", stop="streak"), 2 * 24 * 60
    log = [answer("a", 1, 0)] * 8 + [answer("a", 0, later)]
    assert "due for review" in decide(live, log, later).action.reason


def test_a_learner_who_is_always_right_finishes_however_fast_they_forget():
    live = one_item_each({"a": {}}, half_life_days=1e-6)
    log = [answer("a", 1, minute) for minute in range(30)]
    assert decide(live, log, 30).action.cause is StopCause.MASTERED


def test_a_setting_with_no_effect_gets_a_warning(client):
    values = course(teacher={"epsilon": 0.1, "retention": 0.8, "name": "review"})
    *_, warning = client.apply_course(values, dry_run=True).warnings
    assert warning.endswith("no effect here: 'epsilon'")


def test_review_checks_on_what_untimed_history_mastered():
    live = one_item_each({"a": TEXTBOOK}, name="review")
    assert decide(live, [answer("a", 1)] * 3).action.item == "a"


def test_the_services_carry_instruction_the_budget_and_the_time_to_come_back(client):
    items = {"q": ["a"], "v": {"skills": ["a"], "type": "instruction", "seconds": 120}}
    name = applied(
        client, {"a": TEXTBOOK}, items, teacher=PUBLISHED | {"name": "review", "stuck_after": 1}
    )
    assert client.step(name, "ada", item="q", score=0).action.instruction
    assert client.get_learner(name, "ada").skills["a"].stuck
    assert client.next_action(name, "ada", seconds_left=60).action.cause is StopCause.BUDGET
    for _ in range(4):
        stop = client.step(name, "ada", item="q", score=1).action
    last = datetime.now(UTC)
    assert (stop.come_back - last) / timedelta(days=1) == pytest.approx(
        -10 * np.log2(0.9), rel=0.01
    )


@st.composite
def lessons(draw):
    def some(names, **size):
        return draw(st.lists(st.sampled_from(names), unique=True, **size)) if names else []

    def one(*values):
        return draw(st.sampled_from(values))

    names = [f"s{i}" for i in range(draw(st.integers(1, 5)))]
    skills = {
        name: {"requires": some(names[:i]), "forget": one(0, 0.1, 0.6), "learn": one(0.15, 0, 0.39)}
        | {"init": one(0.3, 0, 0.999), "guess": one(0.2, 1e-6, 0.6)}
        for i, name in enumerate(names)
    }
    items = {
        f"q{i}": {
            "skills": some(names, min_size=1, max_size=3),
            "type": one("practice", "practice", "practice", "instruction", "assessment"),
            "retired": one(False, False, False, True),
            "seconds": one(30, 5, 200),
        }
        for i in range(draw(st.integers(1, 8)))
    }
    teacher = {
        "recycle": one(True, False),
        "stuck_after": 5,
        "stop": one(None, "similarity", "stability", "streak"),
        "success_rate": one(None, 0.7),
    }
    options = {
        "goal": some(names),
        "include": some(list(items)),
        "exclude": some(list(items), max_size=2),
        "seconds_left": one(None, None, 100),
    }
    return skills, items, teacher, options


@every_teacher
@settings(max_examples=60)
@given(lessons(), st.sampled_from([0, 0.3, 0.7, 1]), st.integers(0, 99))
def test_every_course_ends_and_nothing_forbidden_is_ever_offered(name, lesson, ability, seed):
    skills, items, teacher, options = lesson
    live, rng = engine(skills, items, teacher=teacher | {"name": name}), np.random.default_rng(seed)
    state, seen = replay(live.model, "s", ()), set()
    for _ in range(2000):
        belief, request = live.model.as_of(state.belief, START), Options(**options, top_k=3)
        choice = live.teacher.decide(belief, state.progress, request, state.randomness)
        mastered, action = live.model.mastered(belief), choice.action
        if not isinstance(action, Practice):
            break
        for offer in (action, *choice.alternatives):
            item = items[offer.item]
            assert offer.item in set(options["include"] or items) - set(options["exclude"])
            assert item["type"] == ("instruction" if offer.instruction else "practice")
            assert not item["retired"]
            assert item["seconds"] <= (options["seconds_left"] or np.inf)
            assert offer.skill in set(item["skills"]) - mastered
            assert all(set(skills[skill]["requires"]) <= mastered for skill in item["skills"])
            assert teacher["recycle"] or offer.item not in seen
        seen.add(action.item)
        right = float(rng.random() < ability)
        done = View(action.item) if action.instruction else Answer(action.item, right)
        state = fold(live.model, state, [Event("e", done, START)])
    assert (action.cause is StopCause.MASTERED) == (set(options["goal"] or skills) <= mastered)
