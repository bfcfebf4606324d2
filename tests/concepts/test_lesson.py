from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.concept_tasks import real_course
from benchmarks.courses import engine_for
from tests.concepts import oracle
from tests.support.concepts import (
    choice_after,
    examples_of,
    line_course,
    planned,
    random_course,
    state_after,
    task,
)
from tutelage import InvalidArgument, Options, Response, ShowExample, Test, TestTaken
from tutelage.core.replay import replay
from tutelage.registry import first_release, parse_course

TEACHERS = ["submodular", "set-cover", "random"]


def lesson(values, right=lambda test_number: True):
    """Every action up to the stop."""
    engine, log, actions = engine_for(values), [], []
    while not actions or actions[-1].kind != "stop":
        actions.append(action := choice_after(engine, *log).action)
        if isinstance(action, Test):
            outcome = right(sum(isinstance(earlier, Test) for earlier in actions))
            log.append(action.taken({question.id: outcome for question in action.questions}))
        elif isinstance(action, ShowExample):
            log.append(action.shown())
    return actions


@pytest.mark.parametrize("teacher", TEACHERS)
def test_a_lesson_reports_its_errors_and_stops_as_soon_as_epsilon_is_reached(teacher):
    values = task(3, teacher={"name": teacher})
    plan = planned(values)
    shown = examples_of(values, plan.steps)
    curve = [oracle.expected_error(values, shown[:n]) for n in range(len(shown) + 1)]
    assert [step.expected_error for step in plan.steps] == pytest.approx(curve[:-1], 1e-4)
    assert [step.expected_error_after for step in plan.steps] == pytest.approx(curve[1:], 1e-4)
    assert min(curve[:-1]) > 0.05 >= curve[-1]
    assert (plan.stop.cause, plan.stop.expected_error) == (
        "mastered",
        pytest.approx(curve[-1], 1e-4),
    )


@given(
    st.integers(0, 10**6), st.sampled_from(TEACHERS), st.integers(2, 4), st.sampled_from([1, 0.5])
)
def test_every_lesson_ends_and_only_the_forgetful_see_an_example_twice(seed, name, classes, memory):
    plan = planned(
        random_course(seed, classes, memory=memory, teacher={"name": name, "budget": 20})
    )
    assert plan.stop.cause in ("mastered", "unreachable", "budget")
    assert memory < 1 or len({step.item for step in plan.steps}) == len(plan.steps)


def test_with_no_perfect_hypothesis_it_teaches_as_far_as_it_can():
    values = task(1)
    for example in values["examples"][:10]:
        example["label"] = "no" if example["label"] == "yes" else "yes"
    least = min(oracle.error(values, h, "yes") for h in values["hypotheses"])
    plain, careful = (planned(values | {"teacher": {"skip_exceptions": s}}) for s in (False, True))
    assert plain.stop.cause == careful.stop.cause == "unreachable"
    assert f"the least error is {least:.3f}" in careful.stop.reason
    assert 0.05 < least <= careful.stop.expected_error <= least + 0.02
    assert plain.stop.expected_error <= least + 0.02


def test_it_stops_early_if_all_the_examples_together_would_not_be_enough():
    values = task(2, alpha=0.2, epsilon=0.002)
    plan, final = planned(values), oracle.expected_error(values, values["examples"])
    assert plan.stop.reason.startswith(
        f"unreachable: all the examples together would leave an error of {final:.3f}"
    )
    assert plan.stop.expected_error <= final + 0.0002
    assert len(plan.steps) < 100


def test_a_lesson_ends_at_its_budget():
    plan = planned(task(teacher={"budget": 2}))
    assert (len(plan.steps), plan.stop.cause) == (2, "budget")


def test_options_narrow_the_choice():
    engine = engine_for(task())
    choice = choice_after(engine, top_k=3)
    best, second, third = (action.item for action in (choice.action, *choice.alternatives))
    assert choice_after(engine, exclude=[best]).action.item == second
    assert choice_after(engine, include=[third, second]).action.item == second
    assert choice_after(engine, best, include=[best]).action.cause == "exhausted"
    for options in ({"goal": ["maybe"]}, {"include": ["nothing"]}, {"exclude": ["nothing"]}):
        with pytest.raises(InvalidArgument) as refusal:
            engine.teacher.check(Options(**options))
        assert refusal.value.field == f"options.{next(iter(options))}"


def test_a_goal_counts_only_its_classes():
    values = random_course(0, classes=3, examples=12)
    action = choice_after(engine_for(values), goal=["class 1"]).action
    alone = values | {"classes": ["the rest", "class 1"]}
    assert action.expected_error == pytest.approx(
        1 - np.exp(-1.5 * oracle.expected_error(alone, []))
    )
    assert action.item == max(values["examples"], key=lambda x: oracle.objective(alone, [x]))["id"]


def test_mastery_is_confirmed_on_held_back_examples_that_are_never_taught():
    values = task(held_back=12)
    held = {x["id"] for x in values["examples"] if x["held_back"]}
    *shown, test, stop = lesson(values)
    assert not held & {action.item for action in shown}
    assert len({question.id for question in test.questions} & held) == 5
    assert stop.cause == "mastered"


def test_a_failed_test_brings_more_teaching_and_then_fresh_questions():
    actions = lesson(task(held_back=12), right=lambda test_number: test_number > 1)
    first, second, *_ = (n for n, action in enumerate(actions) if isinstance(action, Test))
    assert actions[first + 1].expected_error > actions[first].expected_error
    assert not set(actions[first].questions) & set(actions[second].questions)
    assert actions[-1].cause == "mastered"
    never = lesson(task(held_back=12, teacher={"budget": 30}), right=lambda _: False)
    assert never[-1].cause == "budget"


def test_no_option_lets_a_learner_skip_the_test():
    values = task(held_back=6)
    engine, shown = engine_for(values), [step.item for step in planned(values).steps]
    assert choice_after(engine, *shown, include=shown).action.kind == "test"
    assert choice_after(engine, *shown, exclude=["x100", "x101"]).action.cause == "exhausted"
    on_taught = TestTaken(tuple(Response(f"x{n}", True) for n in range(5)))
    assert len(choice_after(engine, *shown, on_taught).action.questions) == 5


def blobs(sizes, **settings):
    rng = np.random.default_rng(0)
    examples = [
        {"id": f"{c} {n}", "features": (centre + rng.normal(size=12)).tolist(), "label": f"c{c}"}
        | {"held_back": n < 3}
        for c, (size, centre) in enumerate(zip(sizes, rng.normal(0, 4, (99, 12)), strict=False))
        for n in range(size)
    ]
    classes = [f"c{c}" for c in range(len(sizes))]
    return {"id": "b", "kind": "concepts", "classes": classes, "examples": examples, **settings}


def test_with_many_classes_mastery_still_means_few_mistakes():
    values = blobs([15] * 20, teacher={"stop": "expected"})
    plan, engine = planned(values), engine_for(values)
    belief = state_after(engine, *(step.item for step in plan.steps)).belief
    chances = engine.model.describe(belief, [x["id"] for x in values["examples"]]).items.values()
    assert plan.stop.cause == "mastered"
    assert np.mean(list(chances)) > 0.95 * 0.9  # of what the answer noise allows


def test_in_a_balanced_course_a_rare_class_is_taught_and_tested():
    assert "'c1' is rare" in first_release(parse_course(blobs([400, 10]))).warnings[0]
    *shown, test, _ = lesson(
        blobs([400, 10], balanced=True, epsilon=0.1, teacher={"stop": "expected"})
    )
    assert "c1" in {action.label for action in shown}
    assert sum(question.id.startswith("1 ") for question in test.questions) >= 2


def test_a_class_that_no_hyperplane_sets_apart_ends_the_lesson_once_it_levels_off():
    values = real_course("iris")
    values["teacher"]["stop"] = "expected"
    assert "none sets '1' apart" in first_release(parse_course(values)).warnings[0]
    plan = planned(values)
    assert plan.stop.cause == "unreachable"
    assert len(plan.steps) < 50
    assert plan.stop.expected_error < planned(values, 105).steps[-1].expected_error_after + 0.01


def test_tests_can_come_at_intervals_and_be_answered_piecemeal():
    values = task(held_back=12, epsilon=0.001, teacher={"test_every": 2, "test_size": 3})
    kinds = [action.kind for action in lesson(values)[:6]]
    assert kinds == ["show_example", "show_example", "test"] * 2
    engine = engine_for(values)
    test = choice_after(engine, "x1", "x2").action
    rest = choice_after(engine, "x1", "x2", test.taken({test.questions[0].id: True})).action
    assert len(rest.questions) == 2
    assert test.questions[0] not in rest.questions


def test_set_cover_eliminates_the_most_hypotheses_still_standing():
    values = task(2, teacher={"name": "set-cover"})
    standing = values["hypotheses"]
    for pick in examples_of(values, planned(values, 6).steps):
        most = max(sum(oracle.is_wrong(h, x, "yes") for h in standing) for x in values["examples"])
        left = [h for h in standing if not oracle.is_wrong(h, pick, "yes")]
        assert len(standing) - len(left) == most
        standing = left


def test_the_random_teacher_is_uniform_and_says_so():
    engine = engine_for(line_course(teacher={"name": "random"}))
    states = (replay(engine.model, f"learner {n}", ()) for n in range(800))
    choices = [engine.teacher.decide(s.belief, s.progress, Options(), s.randomness) for s in states]
    assert {choice.selection_probability for choice in choices} == {0.25}
    assert list(Counter(c.action.item for c in choices).values()) == pytest.approx(
        [200] * 4, abs=45
    )


@pytest.mark.parametrize("dimensions", [2, 6])
def test_synthesised_examples_are_in_bounds_rightly_labelled_and_teach_sooner(dimensions):
    values = task(4, dimensions=dimensions, epsilon=0.02)
    box = {"low": [-4] * dimensions, "high": [4] * dimensions, "margin": 0.05}
    plan = planned(values | {"synthesis": box})
    target = min(values["hypotheses"], key=lambda h: oracle.error(values, h, "yes"))
    made = [step for step in plan.steps if step.features]
    assert made
    for step in made:
        assert np.abs(step.features).max() <= 4
        margin = oracle.margin(target, {"features": step.features})
        assert (margin if step.label == "yes" else -margin) >= 0.05 - 1e-9
    assert len({step.item for step in plan.steps}) == len(plan.steps) < len(planned(values).steps)
    assert plan.stop.cause == "mastered"


def test_a_synthesised_example_of_one_class_among_several_is_claimed_by_that_class_alone():
    corners = {"east": [3, 0], "north": [0, 3], "south-west": [-3, -3]}
    rng = np.random.default_rng(0)
    examples = [
        {"id": f"{name} {n}", "features": rng.normal(centre, 0.5).tolist(), "label": name}
        for name, centre in corners.items()
        for n in range(15)
    ]
    values = {"id": "c", "kind": "concepts", "classes": list(corners), "examples": examples}
    values["synthesis"] = {"low": [-9, -9], "high": [9, 9]}
    rules = engine_for(values).bundle.course["hypotheses"][:3]
    made = [step for step in planned(values, 8).steps if step.features]
    assert made
    for step in made:
        claims = [oracle.margin(rule, {"features": step.features}) > 0 for rule in rules]
        assert claims == [name == step.label for name in corners]
