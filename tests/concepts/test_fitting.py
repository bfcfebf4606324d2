import numpy as np
import pytest
from scipy.optimize import approx_fprime

from benchmarks.courses import engine_for, simulated_logs
from tests.support.concepts import random_course, task
from tutelage import Event, ExampleShown, Response, TestTaken
from tutelage.concepts.models.observations import observe
from tutelage.concepts.parameters import Parameters
from tutelage.core.callbacks import ignore_progress
from tutelage.core.replay import replay


def fitted(engine, logs, seed=0):
    fitter = engine.kind.fitter(engine.course, "hypotheses")
    fit = fitter.fit(fitter.collect(logs), seed, ignore_progress)
    assert engine.kind.faults(engine.course, fit.model) == []
    return Parameters.from_model(fit.model)


def mixed_logs(classes, rng):
    def interaction():
        example, name = f"x{rng.integers(8)}", f"class {rng.integers(classes)}"
        tests = [TestTaken((Response(example, outcome),)) for outcome in (name, True, False)]
        return [ExampleShown(example), ExampleShown(example, name), *tests][rng.integers(5)]

    return [[Event("e", interaction()) for _ in range(length)] for length in (9, 3, 14, 1, 6)]


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("memory", [1, 0.8])
def test_the_gradient_matches_finite_differences(classes, memory):
    engine, rng = engine_for(random_course(1, classes, memory=memory)), np.random.default_rng(0)
    fitter = engine.kind.fitter(engine.course, "hypotheses")
    loss = fitter.loss(fitter.collect(mixed_logs(classes, rng)))
    point = fitter.start + rng.uniform(0, 0.3, len(fitter.start))
    numerical = approx_fprime(point, lambda values: loss(values)[0].sum(), 1e-7)
    assert loss(point)[1] == pytest.approx(numerical, abs=1e-4)


def chance_of(engine, log, at):
    """The served chance of the answer at this place in a log, or 1 if there is none."""
    (seen,) = observe(engine.model.space, log[at].interaction)
    chances = engine.model.chances(replay(engine.model, "s", log[:at]).belief, seen.features)
    return 1 if seen.answer is None else chances[seen.answer].sum()


@pytest.mark.parametrize("classes", [2, 3])
def test_fitting_and_serving_give_the_same_log_loss(classes):
    engine = engine_for(random_course(2, classes, memory=0.9))
    logs = [log for log in mixed_logs(classes, np.random.default_rng(1)) if len(log) > 1]
    fitter = engine.kind.fitter(engine.course, "hypotheses")
    losses, _ = fitter.loss(fitter.collect(logs))(fitter.start)
    served = [chance_of(engine, log, at) for log in logs for at in range(len(log))]
    assert losses.sum() == pytest.approx(-np.log(served).sum(), rel=1e-5)


@pytest.mark.parametrize(("alpha", "noise"), [(0.8, 0.2), (3.0, 0.05)])
def test_a_planted_alpha_and_noise_are_recovered(alpha, noise):
    engine = engine_for(task(1))
    found = fitted(engine, simulated_logs(engine, 300, 12, alpha=alpha, noise=noise, answers=True))
    assert found.alpha == pytest.approx(alpha, rel=0.15)
    assert found.noise == pytest.approx(noise, abs=0.03)
    assert found.persistence < 0.05  # these learners are all alike


def test_a_planted_prior_is_recovered_and_learners_who_differ_raise_persistence():
    values = task(2, hypotheses=8, teacher={"name": "random"})
    planted = [0.5, 0.02, 0.02, 0.3, 0.04, 0.04, 0.04, 0.04]
    hypotheses = [h | {"prior": p} for h, p in zip(values["hypotheses"], planted, strict=True)]
    engine, truth = engine_for(values), engine_for(values | {"hypotheses": hypotheses})
    assert fitted(engine, simulated_logs(truth, 500, 6, answers=True)).prior[0] == pytest.approx(
        planted, abs=0.08
    )
    assert (
        fitted(engine, simulated_logs(engine, 100, 8, misconception=12, answers=True)).persistence
        > 0.3
    )


def test_a_single_answer_gives_a_sound_fit_and_the_same_seed_the_same_one():
    engine = engine_for(random_course(0, alpha=1e300))
    logs = [[Event("e", ExampleShown("x0", "class 1"))], [Event("e", ExampleShown("x1"))], []]
    assert fitted(engine, logs) == fitted(engine, logs)
    assert fitted(engine, logs).answers == 1
