"""Mastery by the learner's own answers, and which courses go by it."""

from functools import cache

import numpy as np
import pytest

from benchmarks import concept_learners as measure
from benchmarks.concept_tasks import real_course
from benchmarks.courses import engine_for
from tests.support.concepts import created, line_course, planned, random_course, task
from tutelage import Event, Options, Stop, Test
from tutelage.concepts.teachers.assembly import PICKERS
from tutelage.core.replay import fold, replay
from tutelage.registry import first_release, parse_course

split = cache(measure.split)


def taught(engine, say, guesses=False, **options):
    """The actions of a lesson, and its last state. `say` maps the right class to the one named."""
    labels = {example.id: example.label for example in engine.course.examples}
    state, actions = replay(engine.model, "learner", ()), []
    while not actions or not isinstance(actions[-1], Stop):
        action = engine.teacher.decide(
            state.belief, state.progress, Options(**options), state.randomness
        )
        actions.append(action := action.action)
        if isinstance(action, Test):
            done = action.taken({q.id: say(labels[q.id]) for q in action.questions})
        elif not isinstance(action, Stop):
            done = action.shown(say(action.label) if guesses else "")
        else:
            continue
        state = fold(engine.model, state, [Event("e", done)])
    return actions, state


def two_clouds(size=40, apart=4, **settings):
    labels = np.arange(size) % 2
    points = np.random.default_rng(0).normal(size=(size, 2)) + apart * labels[:, None]
    return created(points, labels) | settings


@pytest.mark.parametrize("table", ["breast_cancer", "wine", "iris"])
def test_most_learners_pass_and_the_error_claimed_is_about_the_true_one(table):
    found = []
    for held_back in (True, False):
        names = [f"{held_back} {n}" for n in range(5)]
        found += measure.endings(*split(table, 0, held_back), names, answers=not held_back)
    passed = [end for end in found if end.stop.cause == "mastered"]
    assert len(passed) >= len(found) / 2
    assert abs(np.mean([end.stop.expected_error - end.error for end in passed])) < 0.05


@pytest.mark.parametrize("held_back", [True, False])
def test_a_perfect_learner_passes_iris_on_examples_that_they_have_not_seen(held_back):
    engine, _ = split("iris", 0, held_back)
    (*actions, stop), state = taught(engine, str)
    asked = [q.id for action in actions if isinstance(action, Test) for q in action.questions]
    assert len(set(asked) - {action.item for action in actions[:10]}) == len(asked) == 20
    assert stop.reason.startswith("mastered: the test was passed, with 20 of 20 right")
    assert engine.model.describe(state.belief, ()).expected_error == stop.expected_error < 0.05
    assert engine.model.mastered(state.belief) == {"0", "1", "2"}


@pytest.mark.parametrize("guesses", [True, False])
def test_guessers_do_not_pass_however_often_they_are_tested(guesses):
    rng, engine = np.random.default_rng(0), engine_for(two_clouds(20))
    for _ in range(10):
        (*_, stop), state = taught(engine, lambda _: str(rng.integers(2)), guesses)
        assert stop.cause in ("stuck", "budget")
        assert stop.expected_error > 0.25
        assert not engine.model.mastered(state.belief)


def test_one_class_that_is_always_wrong_is_not_hidden_by_the_rest():
    labels = np.arange(120) % 8
    values = created(np.eye(8)[labels] + np.random.default_rng(0).normal(0, 0.1, (120, 8)), labels)
    values["teacher"]["budget"] = 30
    (*_, stop), _ = taught(engine_for(values), lambda label: label.replace("3", "5"))
    assert stop.cause == "budget"
    assert "the commonest mistake is to take '3' for '5'" in stop.reason


def test_a_goal_asks_only_that_its_classes_be_told_from_the_rest():
    engine, _ = split("iris", 0, True)
    (*_, stop), state = taught(engine, lambda label: label.replace("2", "1"), goal=["0"])
    assert stop.cause == "mastered"
    assert engine.model.mastered(state.belief) == {"0"}
    assert taught(engine, lambda _: "0", goal=["0"])[0][-1].cause == "stuck"


def test_classes_that_overlap_are_pointed_out_before_and_after():
    values, rng = two_clouds(60, apart=0), np.random.default_rng(0)
    values["teacher"]["budget"] = 12
    assert "the classes overlap" in first_release(parse_course(values)).warnings[0]
    (*_, stop), _ = taught(engine_for(values), lambda _: str(rng.integers(2)))
    assert stop.cause == "unreachable"
    assert "add a feature" in stop.reason


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(36))
def test_every_lesson_ends_whatever_the_course_and_the_answers(seed):
    rng, name = np.random.default_rng(seed), list(PICKERS)[seed % 6 if seed % 2 else 0]
    teacher = {
        "name": name,
        "stop": "answers" if name == "robust" or seed % 3 else "expected",
        "budget": int(rng.choice([1, 15])),
        "test_size": int(rng.choice([1, 5, 100])),
        "pass_mark": float(rng.choice([0, 0.8, 1])),
    }
    classes, scale = int(rng.integers(2, 5)), rng.choice([0, 1e-200, 1, 1e99])
    size, memory = int(rng.choice([classes, 12])), float(rng.choice([1, 0.01]))
    values = random_course(seed, classes, size, teacher=teacher, memory=memory)
    for example in values["examples"]:
        example["features"] = [float(scale * x) for x in example["features"]]
    values["examples"].append(values["examples"][0] | {"id": "far", "features": [1e99] * 3})
    values["examples"][-1]["held_back"] = True
    goal = values["classes"][: rng.integers(3)]
    say = (str, lambda _: str(rng.choice(values["classes"])))[rng.integers(2)]
    actions, _ = taught(engine_for(values), say, bool(rng.integers(2)), goal=goal, top_k=2)
    assert all(0 <= action.expected_error <= 1 for action in actions)


def test_a_stricter_epsilon_takes_a_longer_test():
    (*_, stop), _ = taught(engine_for(two_clouds(80, epsilon=0.05)), str)
    assert "40 of 40 right" in stop.reason


def test_with_listed_hypotheses_wrong_answers_hold_the_published_stop_back():
    values = task(3, teacher={"budget": 30})
    engine, plan = engine_for(values), planned(values)
    assert taught(engine, str)[0] == [*plan.steps, plan.stop]
    assert {action.kind for action in taught(engine, str, True)[0]} == {"show_example", "stop"}
    (*_, stop), state = taught(engine, {"yes": "no", "no": "yes"}.get, True)
    assert stop.cause != "mastered"
    assert not engine.model.mastered(state.belief)


def test_with_listed_hypotheses_a_failed_test_cannot_be_retaken_until_it_is_lucky():
    engine, rng = (
        engine_for(task(3, held_back=40, teacher={"budget": 40})),
        np.random.default_rng(0),
    )
    for _ in range(15):
        first = iter([False] * 2)
        (*_, stop), _ = taught(engine, lambda _, first=first: next(first, bool(rng.integers(2))))
        assert stop.cause != "mastered"


def teaching(values):
    revision = first_release(parse_course(values))
    return revision.bundle.teacher["name"], revision.bundle.teacher["stop"], revision.warnings


def test_only_a_course_with_hypotheses_of_its_own_gets_the_published_teacher():
    made = real_course("wine")
    for values in (made, made | {"examples": made["examples"][5:]}, line_course(hypotheses=[])):
        assert teaching(values) == ("robust", "answers", ())
    assert teaching(line_course()) == ("submodular", "expected", ())
    for values in (made | {"hypotheses": made["hypotheses"][:9]}, made | {"generated": None}):
        name, stop, (warning,) = teaching(values)
        assert (name, stop) == ("submodular", "expected")
        assert "set teacher.name to robust" in warning
    assert teaching(made | {"generated": None, "teacher": {"name": "robust"}})[1] == "answers"
