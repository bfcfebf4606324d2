"""What the benchmark measures, on fewer tasks."""

import numpy as np
import pytest

from benchmarks import concept_teaching as measure
from benchmarks.courses import engine_for
from tests.concepts import oracle
from tests.support.concepts import examples_of, planned, task
from tutelage.core.simulation import compare


def scenario_of(values, budget=10, **traits):
    engine = engine_for(values)
    return engine.kind.scenario(engine.course, engine.bundle, traits, budget)


def test_the_metric_is_the_error_of_a_learner_with_their_own_alpha():
    values = task(6)
    shown = examples_of(values, planned(values, 4).steps)
    (result,) = compare(scenario_of(values, 4, alpha=0.5), ["submodular"], 300, 0).values()
    wanted = oracle.expected_error(values | {"alpha": 0.5}, shown)
    assert result.mean == pytest.approx(wanted, abs=3 * result.stderr)
    assert 0 < result.stderr < 0.003


def test_seeds_are_paired():
    scenario = scenario_of(task(held_back=50), budget=0, prior_spread=3)
    results = compare(scenario, ["submodular", "random"], 20, seed=1)
    assert results["random"].stderr > 0
    assert results["random"].difference == results["random"].difference_stderr == 0
    assert compare(scenario, ["random"], 20, 1)["random"].mean == results["random"].mean
    assert compare(scenario, ["random"], 20, 2)["random"].mean != results["random"].mean


@pytest.mark.parametrize("alpha", [2, 3, 4])
def test_on_the_reference_tasks_the_error_is_under_half_of_each_baselines(alpha):
    errors = {
        name: measure.curves(name, 40, {"alpha": alpha})[:, 10].mean() for name in measure.TEACHERS
    }
    assert errors["submodular"] <= 0.5 * min(errors["random"], errors["set-cover"])


def test_adapting_helps_learners_who_hold_a_misconception():
    traits = {"misconception": 12, "answers": True}
    fixed, adaptive = (
        measure.curves("submodular", 20, traits, learners=6, persistence=p)[:, 10] for p in (0, 0.3)
    )
    assert adaptive.mean() < 0.75 * fixed.mean()


def test_allowing_for_forgetting_helps_learners_who_forget():
    unaware, aware = (
        measure.curves("submodular", 20, {"memory": 0.8}, length=20, memory=m)[:, 20]
        for m in (1, 0.8)
    )
    assert aware.mean() < 0.8 * unaware.mean()


def test_the_synthesised_sequence_grows_slowly_as_epsilon_shrinks():
    coarse, fine = (measure.lengths(e, synthesis=True, tasks=8) for e in (0.1, 0.001))
    assert np.isfinite(fine).all()
    assert coarse.mean() < fine.mean() < coarse.mean() * np.log(2 * 96 / 0.001) ** 2 / 10
