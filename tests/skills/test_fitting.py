import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.skills import oracle
from tests.support.courses import PLANTED, TEXTBOOK, answer, engine, simulated_log, write_log
from tutelage import Event, View, batch
from tutelage.core.metrics import score
from tutelage.core.protocols import ignore_progress
from tutelage.core.replay import one_step_ahead
from tutelage.formats.logs import read_log
from tutelage.skills.bkt import Step
from tutelage.skills.fitting import BktFitter, predict_table
from tutelage.skills.parameters import Parameters

MODELS = pytest.mark.parametrize("model", ["bkt", "bkt-f"])


def fit_rows(tmp_path, rows, model="bkt", seed=0):
    graded = batch.grade(read_log(write_log(tmp_path / "log.csv", rows)))
    file, warnings = batch.fit(graded, model, seed)
    return file.model.parameters, warnings


@pytest.mark.parametrize(("model", "forget"), [("bkt", 0.0), ("bkt-f", 0.08)])
def test_planted_parameters_are_recovered(tmp_path, model, forget):
    truth = {skill: {**own, "forget": forget} for skill, own in PLANTED.items()}
    parameters, _ = fit_rows(tmp_path, simulated_log(truth, learners=4000, answers=15), model)
    for skill, own in truth.items():
        assert parameters["skills"][skill] == pytest.approx({**own, "answers": 60_000}, abs=0.03)


def assert_sound(model, sequences):
    fitter = BktFitter(engine({"s": {}}, {"q": ["s"]}).course, model)
    data = fitter.collect([[answer("q", right) for right in sequence] for sequence in sequences])
    parameters = fitter.fit(data, 0, ignore_progress).model.parameters
    assert oracle.wrong_answers_behave(parameters["skills"]["s"])
    assert oracle.wrong_answers_behave(parameters["pooled"])


@MODELS
@pytest.mark.parametrize(
    "sequences",
    [
        [[0]],
        [[1]],
        [[0] * 50] * 200,
        [[1] * 500] * 50,
        [[1] * 5 + [0] * 20] * 200,
        [[0, 1] * 20] * 99,
    ],
    ids=["one wrong", "one right", "all wrong", "all right", "getting worse", "alternating"],
)
def test_awkward_data_gives_a_sound_fit(model, sequences):
    assert_sound(model, sequences)


@MODELS
@settings(max_examples=40)
@given(st.lists(st.lists(st.booleans(), min_size=1, max_size=40), min_size=1), st.integers(1, 30))
def test_any_data_gives_a_sound_fit(model, sequences, copies):
    assert_sound(model, sequences * copies)


def test_the_same_seed_gives_the_same_model(tmp_path):
    rows = simulated_log(learners=50)
    assert fit_rows(tmp_path, rows, "bkt-f", seed=7) == fit_rows(tmp_path, rows, "bkt-f", seed=7)


def test_a_thin_skill_stays_near_the_pooled_fit_and_is_named(tmp_path):
    parameters, warnings = fit_rows(tmp_path, [*simulated_log(), ("s0", "rare (x^2", False)])
    for name in oracle.NAMES:
        thin = parameters["skills"]["rare (x^2"][name]
        assert thin == pytest.approx(parameters["pooled"][name], abs=0.1)
    assert warnings == ("fewer than 50 answers, so the fit leans on pooled values: 'rare (x^2'",)


@given(st.lists(st.lists(st.tuples(st.integers(0, 4), st.booleans(), st.integers(1, 2)))))
def test_batch_predictions_equal_the_online_models(histories):
    items = {
        "a": ["a"],
        "b": ["b"],
        "both": ["b", "a"],
        "exam": {"skills": ["a", "b"], "type": "assessment"},
        "video": {"skills": ["a"], "type": "instruction"},
    }
    live = engine({"a": TEXTBOOK, "b": {"forget": 0.1}}, items)
    logs = [
        [
            Event("e", View("video")) if i == 4 else answer(list(items)[i], right, attempt=attempt)
            for i, right, attempt in history
        ]
        for history in histories
    ]
    table = BktFitter(live.course, "bkt").collect(logs)
    predictions = predict_table(live.course, Parameters.from_model(live.bundle.model), table)
    online = [p for log in logs for p, _ in one_step_ahead(live.model, "s", log)]
    assert predictions[table.step != Step.INSTRUCTED].tolist() == pytest.approx(online, abs=1e-12)


def test_no_prediction_depends_on_its_own_answer_or_a_later_one(tmp_path):
    rows = simulated_log(learners=3)
    file, _ = batch.fit(batch.grade(read_log(write_log(tmp_path / "a.csv", rows))), "bkt-f")

    def predictions(log):
        return batch.predict(file, batch.grade(read_log(write_log(tmp_path / "b.csv", log))))[0]

    flipped = [(who, skill, right ^ (i >= 20)) for i, (who, skill, right) in enumerate(rows)]
    assert np.array_equal(predictions(rows)[:21], predictions(flipped)[:21])
    assert not np.array_equal(predictions(rows), predictions(flipped))


@pytest.mark.parametrize(("model", "floor"), [("bkt", 0.75), ("bkt-f", 0.82)])
def test_accuracy_on_assistments(datasets, model, floor):
    train, test = (
        batch.grade(read_log(datasets / "assist09-dkt" / name))
        for name in ("train.csv", "test.csv")
    )
    file, _ = batch.fit(train, model)
    scores = score(batch.predict(file, test)[0], test.correct)
    assert scores.answers == 117_567
    assert scores.auc >= floor
    assert all(map(oracle.wrong_answers_behave, file.model.parameters["skills"].values()))
