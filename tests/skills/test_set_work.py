"""Homework and a problem's steps come before whatever a teacher would choose."""

from collections import Counter
from datetime import timedelta
from itertools import count

import numpy as np
import pytest

from tests.support.lessons import Lesson, every_teacher, items_for
from tutelage import Answer, Homework, Mark, StopCause, View, Void

CHAIN = {"a": {}, "b": {"requires": ["a"]}}


def steps(problem, *skills, **fields):
    return {
        f"{problem}{n}": {"skills": list(own), "problem": problem, **fields}
        for n, own in enumerate(skills, 1)
    }


def items(actions):
    return [action.item for action in actions]


@every_teacher
def test_homework_is_offered_whatever_is_mastered_locked_stuck_or_done_before(name):
    course = items_for(*"abc") | {"test": {"skills": ["a"], "type": "assessment"}}
    lesson = Lesson(CHAIN | {"c": {}}, course, teacher={"name": name, "recycle": False})
    lesson.drill("a", [0] * 30)
    lesson.do(Mark(("c",), "mastered"), Answer("b1", 1))
    homework = Homework(["b1", "c0", "test", "a2", "b1"], lesson.now)
    actions = lesson.teach(0, homework=homework, goal=["c"])
    assert items(actions) == ["b1", "c0", "test", "a2"]
    assert [action.homework_left for action in actions] == [4, 3, 2, 1]
    assert lesson.next(homework=homework).cause is StopCause.DONE
    assert lesson.next(homework=Homework(["b1"], lesson.now)).item == "b1"


def test_homework_is_done_by_an_answer_that_stands_or_a_view_of_instruction():
    video, old = {"skills": ["a"], "type": "instruction"}, {"skills": ["a"], "retired": True}
    lesson = Lesson({"a": {}}, items_for("a") | {"video": video, "old": old})
    homework = Homework(["video", "old", "a0", "a1", "a2"], lesson.now)
    assert lesson.next(homework=homework).instruction
    lesson.do(View("video"), View("a0"), Answer("a1", 1, attempt=2), Answer("a2", 1), Void("3"))
    choice = lesson.choice(homework=homework, top_k=9)
    assert items([choice.action, *choice.alternatives]) == ["a0", "a2"]
    assert lesson.next(homework=homework, exclude=["a0"]).item == "a2"
    assert lesson.next(homework=homework, exclude=["a0", "a2"]).cause is StopCause.EXHAUSTED
    assert lesson.next(homework=homework, seconds_left=5).cause is StopCause.BUDGET


def test_homework_keeps_a_problems_steps_together():
    lesson = Lesson({"a": {}}, steps("p", "a", "a", "a") | items_for("a"))
    homework = Homework(["p3", "a0", "p1", "p2"], lesson.now)
    assert items(lesson.teach(1, homework=homework)) == ["p1", "p2", "p3", "a0"]


@every_teacher
@pytest.mark.parametrize("settings", [{}, {"success_rate": 0.6}, {"recycle": False}])
def test_steps_come_in_order_and_unbroken(name, settings):
    rng, course, problems = np.random.default_rng(1), items_for(*"abcd", each=2), {}
    for number in range(10):
        own = steps(f"p{number}-", *rng.choice(list("abcd"), rng.integers(2, 5)).tolist())
        course, problems[f"p{number}-"] = course | own, list(own)
    shuffled = sorted(course, key=lambda item: item[-1])  # a file need not keep steps together
    skills = CHAIN | {"c": {}, "d": {"requires": ["c"]}}
    lesson = Lesson(skills, {i: course[i] for i in shuffled}, teacher={"name": name, **settings})
    actions, begun = lesson.teach(lambda _: rng.random() < 0.8), 0
    while actions:
        wanted = problems.get(actions[0].problem, [actions[0].item])
        taken, actions = actions[: len(wanted)], actions[len(wanted) :]
        assert items(taken) == wanted
        if len(wanted) > 1:
            begun += 1
            assert [(a.step, a.steps) for a in taken] == list(
                zip(count(1), [len(taken)] * len(taken))
            )
    assert begun


def test_a_problem_starts_at_its_first_step_and_is_finished_after_the_goal_is_reached():
    lesson = Lesson({"a": {}, "c": {}}, steps("p", "a", "c", "a"))
    lesson.do(Mark(("a",), "mastered"))
    assert (lesson.next().item, lesson.next().skill) == ("p1", "a")
    lesson.do(Answer("p1", 1))
    assert lesson.next(goal=["a"]).item == "p2"


def test_a_teacher_can_excuse_the_rest_of_a_problem_or_have_it_start_again():
    lesson = Lesson({"a": {}}, steps("p", *"aaa"))
    lesson.do(Answer("p1", 0), Mark(("a",), "mastered"))
    assert lesson.next().cause is StopCause.MASTERED
    lesson.do(Mark(("a",), "open"))
    assert items(lesson.teach(1))[:3] == ["p1", "p2", "p3"]


def test_a_video_or_a_skipped_step_does_not_break_a_problem_but_other_practice_does():
    video = {"video": {"skills": ["a"], "type": "instruction"}}
    lesson = Lesson({"a": {}}, items_for("a") | steps("p", "a", "a", "a") | video)
    lesson.do(Answer("p1", 0), View("video"))
    assert (lesson.next().item, lesson.next(exclude=["p2"]).item) == ("p2", "p3")
    lesson.do(View("p2"))
    assert lesson.next().item == "p3"
    lesson.do(Answer("a0", 0))
    assert lesson.next().item == "a1"


def test_a_problem_with_a_locked_step_comes_last_unless_it_teaches_the_prerequisite_first():
    skills = CHAIN | {"c": {}}
    lesson = Lesson(skills, steps("locked", "c", "b") | steps("scaffold", "a", "b") | {"c0": ["c"]})
    choice = lesson.choice(top_k=9)
    assert items([choice.action, *choice.alternatives]) == ["scaffold1", "c0", "locked1"]


def test_a_problem_is_begun_only_if_all_of_it_fits():
    course = steps("p", "a", "a", "a") | {"a0": ["a"]}
    assert Lesson({"a": {}}, course).next(seconds_left=89).item == "a0"
    lesson = Lesson({"a": {}}, course, teacher={"session_seconds": 40})
    assert items(lesson.teach(0)) == ["p1", "p2", "p3"]
    lesson.now += timedelta(days=1)
    lesson.do(Answer("p1", 0))
    assert lesson.next(seconds_left=10).cause is StopCause.BUDGET


def test_the_random_teacher_states_the_chance_of_starting_a_problem():
    lesson = Lesson({"a": {}}, steps("p", *"aaa") | {"a0": ["a"]}, teacher={"name": "random"})
    drawn = Counter()
    for _ in range(200):
        lesson.do(Mark(("a",), "open"))
        drawn[lesson.next().item, lesson.choice().selection_probability] += 1
    assert drawn.keys() == {("p1", 0.75), ("a0", 0.25)}
    assert drawn["p1", 0.75] == pytest.approx(150, abs=20)
