"""The default teacher on learners from other theories. `make bench` measures these in full."""

import math

import pytest

from benchmarks import vocabulary_cards as measure
from benchmarks.courses import engine_for, simulated_logs
from benchmarks.vocabulary_worlds import plain_cards
from tests.support.commands import run_json
from tests.vocabulary.test_services import ROOT
from tutelage.core.callbacks import ignore_progress
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import replay
from tutelage.core.simulation import scores
from tutelage.vocabulary.fitting import training
from tutelage.vocabulary.parameters import WEIGHTS, Parameters
from tutelage.vocabulary.simulation import cohort, theories


@pytest.mark.parametrize("name", ["quick", "slow", "know half", "know nine tenths"])
def test_the_default_is_about_as_quick_as_the_better_loop(name):
    own, *loops = measure.seconds_to_pass(20, measure.LEARNERS[name], 25).values()
    assert own.mean() <= 1.1 * min(loop.mean() for loop in loops)


def test_the_loop_teacher_takes_as_long_as_a_loop_with_no_engine():
    engine, traits = engine_for(plain_cards(10)), measure.LEARNERS["quick"]
    scenario = engine.kind.scenario(engine.course, engine.bundle, traits, None)
    alone = measure.seconds_to_pass(10, traits, 10)["loop"]
    assert scores(scenario, "loop", 10, measure._SEED) == pytest.approx(alone)


def test_review_leaves_more_than_random_review_and_fsrs():
    found = {name: some.mean() for name, some in measure.recall(200, 2, daily=150).items()}
    assert found["greedy"] >= max(1.15 * found["random review"], 1.1 * found["fsrs"])


def test_guessers_do_not_pass_by_retesting(monkeypatch):
    monkeypatch.setattr(theories, "_GUESS", 0.25)
    engine = engine_for(plain_cards(10))
    logs = simulated_logs(engine, 6, learner="all-or-none", absorption=1e-9)
    assert max(len(engine.model.mastered(replay(engine.model, "", log).belief)) for log in logs) < 5


def test_the_act_r_learner_follows_the_published_equations(monkeypatch):
    monkeypatch.setattr(theories, "_LEARNER_SPREAD", 0)
    monkeypatch.setattr(theories, "_WORD_SPREAD", 0)
    learner = theories.ActR(1, 0, RandomStream("", 0))
    learner.study("w", 0)
    learner.study("w", 100)
    second = 0.217 * 100**-0.177 + 0.177
    activation = math.log((100 + 2160) ** -0.177 + 2160**-second)
    wanted = 1 / (1 + math.exp((-0.704 - activation) / 0.255))
    assert learner.recall("w", 100 + 86_400) == pytest.approx(wanted)


def test_simulate_measures_recall_after_some_days():
    flags = ["--teacher=greedy", "--learners=2", "--trait=learner=act-r", "--trait=days=3"]
    found = run_json("simulate", ROOT / "src/tutelage/samples/animals.yaml", *flags)
    assert (found["metric"], found["lower_is_better"]) == ("recall", False)
    assert 0.3 < found["teachers"]["greedy"]["mean"] < 1


def test_a_refit_trains_no_teacher_that_the_course_does_not_use(monkeypatch):
    monkeypatch.delattr(training, "teach_all")
    engine = engine_for(plain_cards(20))
    fitter = engine.kind.fitter(engine.course, "particles")
    logs = simulated_logs(engine, 20, **measure.LEARNERS["quick"])
    fitted = Parameters.from_model(fitter.fit(fitter.collect(logs), 0, ignore_progress).model)
    assert sum(fitted.absorption) / 2 == pytest.approx(0.85, abs=0.15)


def test_training_a_controller_that_only_asks_stops_when_its_work_is_spent(monkeypatch):
    model, asks, ask = engine_for(plain_cards(4)).model, [], cohort._Beliefs.ask
    monkeypatch.setattr(cohort._Beliefs, "ask", lambda *a: asks.append(len(a[1])) or ask(*a))
    monkeypatch.setattr(training, "_WORK_A_ROUND", 4000)
    curious = (*WEIGHTS[:7], 100.0, *WEIGHTS[8:])
    start = model.parameters.with_setting("policy-gradient", curious)
    training.train_controller(
        [cohort.TeachingTask(model.lexicon.material(0), start, 3600)], 3, RandomStream("", 0)
    )
    assert 0 < sum(asks) <= 1000  # where one whole round would have 81,920
