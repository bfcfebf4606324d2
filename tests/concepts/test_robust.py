"""The default teacher of a course with generated hypotheses, on learners of other theories."""

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks import concept_learners as measure
from benchmarks.concept_tasks import real_course
from benchmarks.courses import engine_for, simulated_logs
from tests.support.concepts import choice_after, created, examples_of, planned
from tutelage import Event, ExampleShown, Response, TestTaken
from tutelage.concepts.geometry import distances, standard_scale
from tutelage.concepts.models import similarity
from tutelage.core.callbacks import ignore_progress
from tutelage.core.replay import advance, pack, replay, unpack


def stock_error(classifier, values, length):
    shown = examples_of(values, planned(values, length).steps)
    unseen = [x for x in values["examples"] if x["held_back"]]
    scaler = StandardScaler().fit([x["features"] for x in values["examples"]])
    train, test = (
        (scaler.transform([x["features"] for x in part]), [x["label"] for x in part])
        for part in (shown, unseen)
    )
    return 1 - classifier.fit(*train).score(*test)


def test_ten_examples_teach_better_than_the_medoids():
    ratios = [
        np.divide(*measure.errors_after_ten(table, ["robust", "medoids"], 1, 3).mean(1))
        for table in measure.TABLES
    ]
    assert np.mean(ratios) <= 1.1
    assert max(ratios) <= 1.3


def test_stock_classifiers_learn_from_eight_cancer_examples():
    values = real_course("breast_cancer")
    for classifier in (LogisticRegression(), SVC(), KNeighborsClassifier(1)):
        assert stock_error(classifier, values, 8) < 0.12


def test_a_class_that_surrounds_another_is_taught():
    values = created(*make_circles(200, noise=0.08, factor=0.35, random_state=0), hold_back=0.3)
    assert stock_error(KNeighborsClassifier(1), values, 14) < 0.1


def test_every_class_comes_before_any_comes_twice():
    steps = planned(real_course("digits"), 20).steps
    assert len({step.label for step in steps[:10]}) == len({s.label for s in steps[10:]}) == 10


def test_options_narrow_the_choice():
    engine = engine_for(real_course("iris"))
    choice = choice_after(engine, top_k=60)
    items = [action.item for action in (choice.action, *choice.alternatives)]
    assert len(set(items)) == 60
    assert items[0] == choice_after(engine).action.item
    assert choice_after(engine, exclude=items[:1]).action.item != items[0]
    assert choice_after(engine, include=items[-1:]).action.item == items[-1]


@pytest.mark.parametrize("learner", similarity.LEARNERS)
def test_looking_ahead_matches_showing_the_example(learner):
    rng = np.random.default_rng(0)
    points, items = rng.normal(0, 0.4, (2, 9, 3))
    labels, truth = np.eye(3)[:, [0, 1, 2, 0, 1, 2, 1, 1, 1]], np.arange(9) % 3

    def after(rows):
        apart = distances(points[rows], items)
        return learner.after(similarity.TrainingSet(points[rows], labels[:, rows], items, apart))

    candidates = similarity.CandidateExamples(1, points[6:], distances(points[6:], items))
    wanted = [after([*range(6), n]).chances[truth, range(9)] for n in (6, 7, 8)]
    assert after(range(6)).right_after(candidates, truth) == pytest.approx(np.array(wanted), 1e-3)


@pytest.mark.parametrize(("pupils", "row"), [("delta", 3), ("hypothesis", 4)])
def test_a_refit_finds_which_theory_the_learners_follow(pupils, row):
    engine = engine_for(real_course("iris"))
    logs = simulated_logs(engine, 20, 12, pupils=pupils, answers=True)
    fitter = engine.kind.fitter(engine.course, "hypotheses")
    model = fitter.fit(fitter.collect(logs), 0, ignore_progress).model
    assert engine.kind.faults(engine.course, model) == []
    assert np.sum(model.parameters["shares"], 1).argmax() == row


def test_a_stored_belief_continues_exactly_as_a_replay_does():
    rng, model = np.random.default_rng(0), engine_for(real_course("iris")).model
    log = []
    for example, named in zip(rng.integers(150, size=30), rng.integers(3, size=30), strict=True):
        tested = TestTaken((Response(f"x{example}", bool(named)),))
        log.append(Event("e", tested if example % 3 else ExampleShown(f"x{example}", str(named))))
    for cut in (0, 1, 17):
        stored = unpack(model, "s", pack(model, replay(model, "s", log[:cut])))
        assert pack(model, advance(model, stored, log[cut:])) == pack(
            model, replay(model, "s", log)
        )


def test_rare_categories_and_minor_components_are_not_magnified():
    rng = np.random.default_rng(0)
    rare = np.arange(500) == 0
    features = np.column_stack([rng.normal(0, 100, 500), rng.normal(0, 1, 500), rare, ~rare])
    _, unit = standard_scale(features, ["a", "b", "colour=red", "colour=blue"])
    assert np.linalg.norm(1 / unit[2:]) == pytest.approx(2)
    assert unit[0] / unit[1] == pytest.approx(100, rel=0.2)
    assert len(set(standard_scale(features, each=False)[1])) == 1
    assert not created(rng.normal(size=(90, 80)), np.arange(90) % 2)["standardise"]


def birds(names):
    """Crows are large and black, robins small and red, and wrens small and brown."""
    rng, kinds = np.random.default_rng(0), np.arange(60) % 3
    size = np.where(kinds == 0, 45, 12) + rng.normal(size=60).round(1)
    features = np.column_stack([size, rng.normal(size=60), kinds == 1, kinds != 1])
    return engine_for(created(features, np.array(["crow", "robin", "wren"])[kinds], names))


def test_an_example_is_contrasted_with_the_class_that_this_learner_takes_it_for():
    engine = birds(["size", "age", "colour=red", "colour=dark"])
    for mistake, sentence in (("wren", "colour is red (against 0%"), ("crow", "lower size (")):
        action = choice_after(engine, ExampleShown("x1", mistake), include=["x4"]).action
        assert action.confused_with == mistake
        assert action.contrast.startswith(f"Compared with {mistake}: ")
        assert sentence in action.contrast
        assert ("size" in action.contrast) == (mistake == "crow")
        assert "age (" not in action.contrast


def test_features_with_no_names_are_not_spoken_of():
    action = choice_after(birds(None), ExampleShown("x1", "crow"), include=["x4"]).action
    assert (action.confused_with, action.contrast) == ("crow", "")
