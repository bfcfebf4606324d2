import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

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
from tutelage.concepts.teachers.gains import GainTable

seeds = st.integers(0, 10**6)


def objective(engine, shown):
    """F, from the belief that the engine keeps."""
    model = engine.model
    evidence = state_after(engine, *(f"x{n}" for n in shown)).belief.evidence.astype(float)
    return float((np.exp(model.log_prior) * (1 - np.exp(evidence)) * model.space.errors).sum())


@given(seeds, st.integers(2, 3), st.permutations(range(8)), st.integers(0, 7), st.integers(0, 7))
def test_the_objective_is_monotone_and_submodular(seed, classes, order, one, other):
    values = random_course(seed, classes)
    engine, new = engine_for(values), order[-1]
    small, large = order[: min(one, other)], order[: max(one, other)]
    early, late = (objective(engine, [*s, new]) - objective(engine, s) for s in (small, large))
    assert -1e-7 <= late <= early + 1e-7
    wanted = oracle.objective(values, [values["examples"][n] for n in large])
    assert objective(engine, large) == pytest.approx(wanted, abs=1e-6)


@given(seeds, st.integers(2, 4), st.sampled_from([0.3, 2, 1e9]), st.sampled_from([1, 0.6]))
def test_each_pick_is_the_brute_force_argmax(seed, classes, alpha, memory):
    values = random_course(seed, classes, alpha=alpha, memory=memory)
    picks = examples_of(values, planned(values, 5).steps)
    assert len(picks) == 5
    for step, pick in enumerate(picks):
        rivals = [x for x in values["examples"] if memory < 1 or x not in picks[:step]]
        best = max(oracle.objective(values, [*picks[:step], x]) for x in rivals)
        assert pick in rivals
        assert oracle.objective(values, picks[: step + 1]) == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize(
    "values",
    [
        task(1, examples=3000, hypotheses=200),
        task(2, examples=3000, hypotheses=200, dimensions=12),
        random_course(3, classes=3, examples=3000, hypotheses=200),
    ],
)
def test_on_a_course_large_enough_to_be_lazy_each_pick_is_still_the_argmax(values):
    examples, hypotheses = values["examples"], values["hypotheses"]
    margins = (
        np.array([x["features"] for x in examples]) @ np.array([h["weights"] for h in hypotheses]).T
    )
    margins += [h["bias"] for h in hypotheses]
    truth = np.array([[x["label"] == name for x in examples] for name in oracle.asked(values)])
    wrong = (margins > 0) != truth[..., None]
    clear = 1 - np.array([[x.get("difficulty", 0)] for x in examples])
    removed = wrong * clear / (1 + np.exp(-2 * np.abs(margins)))
    stakes = wrong.mean(1) * [oracle.prior(values, h) for h in hypotheses]
    shown = []
    for step in planned(values, 20).steps:
        gains = np.einsum("cxh,ch->x", removed, stakes)
        gains[shown] = 0
        shown.append(int(step.item[1:]))
        assert gains[shown[-1]] == pytest.approx(gains.max(), rel=1e-5)
        stakes *= 1 - removed[:, shown[-1]]


@given(seeds, st.integers(1, 100), st.sampled_from([0.01, 0.5, 1]), st.sampled_from([0, 1, 8]))
def test_the_lazy_search_finds_the_top_rows(seed, k, allowed_share, skew):
    rng = np.random.default_rng(seed)
    table = (np.sin(rng.normal(size=(1501, 2)) @ rng.normal(size=(2, 180))) ** 2).astype("f4")
    weights = np.exp(skew * rng.normal(size=180)).astype("f4")
    allowed = rng.random(1501) < allowed_share
    rows, gains = GainTable(table).contenders(weights, allowed, k)
    assert allowed[rows].all()
    assert gains == pytest.approx((table @ weights)[rows], rel=1e-5)
    assert np.sort(gains)[-k:] == pytest.approx(np.sort((table @ weights)[allowed])[-k:], rel=1e-5)


@settings(max_examples=40)
@given(seeds, st.sampled_from([0.03, 0.01]))
def test_the_length_is_within_the_guarantee_of_the_exhaustive_optimum(seed, epsilon):
    """Greedy is at most log(2 / slack) times as long as the best for an error of slack / 2."""
    values = task(seed, examples=9, hypotheses=4, alpha=8, epsilon=epsilon)
    slack = epsilon / 4  # epsilon P0(h*)
    # Examples that teach nothing change no optimum, but would sink a teacher who picked them.
    rules = values["hypotheses"]
    useless = [
        x for x in values["examples"] if not any(oracle.is_wrong(h, x, "yes") for h in rules)
    ]
    assume(useless)
    values["examples"] += [useless[0] | {"id": f"copy {n}"} for n in range(30)]
    optimum = oracle.shortest(values, values["examples"][:9], slack / 2)
    assume(optimum)
    plan = planned(values | {"teacher": {"stop": "published"}})
    assert plan.stop.cause == "mastered"
    assert len(plan.steps) <= math.ceil(optimum * math.log(2 / slack)) < 30


@given(seeds, st.sampled_from([0.2, 0.05]), st.sampled_from([1, 4, 1e9]))
def test_the_published_stop_fires_at_its_threshold_and_keeps_its_promise(seed, epsilon, alpha):
    values = task(seed, examples=20, hypotheses=10, alpha=alpha, epsilon=epsilon)
    plan = planned(values | {"teacher": {"stop": "published"}})
    shown = examples_of(values, plan.steps)
    threshold = oracle.expected_error(values, []) - epsilon / 10
    assert oracle.objective(values, shown[:-1]) < threshold + 1e-7 or not shown
    if plan.stop.cause == "mastered":
        assert oracle.objective(values, shown) >= threshold - 1e-7
        assert oracle.expected_error(values, shown) <= epsilon
    else:
        assert plan.stop.cause == "unreachable"
        assert oracle.objective(values, values["examples"]) < threshold + 1e-7


@given(seeds, st.integers(2, 3))
def test_the_published_stop_keeps_its_promise_with_no_perfect_hypothesis(seed, classes):
    values = random_course(seed, classes, alpha=20, epsilon=0.4, teacher={"stop": "published"})
    plan = planned(values)
    assume(plan.stop.cause == "mastered")
    assert oracle.expected_error(values, examples_of(values, plan.steps)) <= 0.4


def test_a_huge_alpha_makes_teaching_set_cover():
    plan = planned(line_course(alpha=1e300, epsilon=1e-9))
    assert [step.item for step in plan.steps] == ["b", "c"]
    assert [step.expected_error_after for step in plan.steps] == pytest.approx([0.125, 0])


def test_clear_examples_are_preferred_and_bring_their_explanation():
    values = line_course()
    first = choice_after(engine_for(values)).action.item
    twin = next(x for x in values["examples"] if x["id"] == first)
    values["examples"].append(twin | {"id": "clear", "explanation": "see how far out it is"})
    values["examples"][:-1] = [x | {"difficulty": 0.5} for x in values["examples"][:-1]]
    action = choice_after(engine_for(values)).action
    assert (action.item, action.explanation) == ("clear", "see how far out it is")


def test_typical_examples_are_preferred_only_when_the_course_asks():
    def distance(**teacher):
        values = task(5, teacher=teacher)
        return np.mean(
            [np.hypot(*x["features"]) for x in examples_of(values, planned(values, 5).steps)]
        )

    assert distance(typicality=2) < 0.7 * distance()
