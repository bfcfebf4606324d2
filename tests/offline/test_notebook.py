import json
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics

import tutelage
from tests.skills import oracle
from tests.support import planted
from tutelage import InvalidArgument

FRAME = planted.practice({f"q{n}": f"k{n % 2}" for n in range(6)}, 60, rounds=2)


def in_pandas(frame):
    return pd.DataFrame(frame.to_dict(as_series=False))


def test_a_path_and_either_frame_give_one_model_and_the_frame_is_untouched(tmp_path):
    FRAME.write_csv(tmp_path / "log.csv")
    frame = in_pandas(FRAME).astype({"skill": "category"})
    before = frame.copy(deep=True)
    sources = (
        tmp_path / "log.csv",
        str(tmp_path / "log.csv"),
        FRAME,
        FRAME.lazy(),
        frame,
        frame.set_index("learner"),
    )
    first, *others = (tutelage.fit(source, "bkt-f") for source in sources)
    assert all(other.model == first.model for other in others)
    assert first.evaluate(frame) == first.evaluate(FRAME)
    first.predict(frame)
    pd.testing.assert_frame_equal(frame, before)


def test_predictions_line_up_with_the_callers_rows():
    model = tutelage.fit(FRAME)
    frame = pd.DataFrame(
        {
            "user": [7.0, 8.0, 7.0, 7.0, 7.0, 8.0],
            "skill": ["k0", "k0", "k0", None, "k0", "other"],
            "correct": [True, False, False, True, True, True],
            "attempt": [1, 1, 1, 1, 2, 1],
            "time": pd.to_datetime([f"2024-03-{day}" for day in (20, 11, 12, 13, 14, 15)]),
        },
        index=list("uvwxyz"),
    )
    found = model.predict(frame)
    assert (list(found.index), list(found["learner"])) == (list("uvwz"), list("7878"))
    own = model.model.parameters["skills"]["k0"]
    (first, second), (mastery, _) = oracle.trace(own, [False, True])
    assert list(found["p_correct"][:3]) == pytest.approx([second, first, first])
    assert list(found["mastery"][:3]) == pytest.approx([mastery, own["init"], own["init"]])
    assert list(found["fitted"]) == [True, True, True, False]


def test_a_frames_own_types_are_read():
    when = datetime(2024, 3, 14, 9, tzinfo=UTC)
    frame = pl.DataFrame({"uid": ["007"], "skills": [["a", "b"]], "score": [0.5], "time": [when]})
    log = tutelage.Log(frame, columns={"learner": "uid"})
    model = tutelage.fit(log, pass_score=0.5)
    assert [(found.skill, found.correct) for found in model.diagnose()] == [("a", 1), ("b", 1)]
    assert model.predict(log)["learner"].to_list() == ["007"]


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        (
            pl.DataFrame({"learner": ["a", "b"], "skill": "s", "correct": [1, 2]}),
            "row 1: '2' is not",
        ),
        (
            pd.DataFrame({"learner": ["a"], "skill": "s", "correct": [np.nan]}),
            "row 0: the outcome is",
        ),
        (FRAME.rename({"learner": "uid"}), r"columns=\{'learner': 'NAME'\}"),
        (FRAME.clear(), "no answers"),
        ([1, 2], "not a list"),
        ("missing.csv", "missing.csv: No such file"),
    ],
)
def test_bad_data_gets_a_clear_error(data, complaint):
    with pytest.raises(InvalidArgument, match=complaint):
        tutelage.fit(data)


def test_a_saved_model_is_versioned_json_that_predicts_the_same(tmp_path):
    model, path = tutelage.fit(FRAME, "bkt-plus"), tmp_path / "model.json"
    model.save(path)
    assert tutelage.load(path).predict(FRAME).equals(model.predict(FRAME))
    path.write_text(json.dumps({**json.loads(path.read_text()), "version": 3}))
    with pytest.raises(InvalidArgument, match="version 3, from a newer Tutelage"):
        tutelage.load(path)


def test_the_scores_are_scikit_learns():
    model = tutelage.fit(FRAME)
    found, predictions = model.evaluate(FRAME), model.predict(FRAME)
    truth = predictions["correct"], predictions["p_correct"]
    scorers = metrics.roc_auc_score, metrics.log_loss, metrics.root_mean_squared_error
    assert (found.auc, found.log_loss, found.rmse) == pytest.approx([s(*truth) for s in scorers])
    bins = predictions.group_by((pl.col("p_correct") * 10).floor().alias("bin"))
    rows = sorted(bins.agg(pl.col("p_correct", "correct").mean(), pl.len()).drop("bin").rows())
    np.testing.assert_allclose(
        [(b.predicted, b.observed, b.answers) for b in found.calibration], rows
    )
    assert found.calibration_error == pytest.approx(
        sum(abs(p - o) * n for p, o, n in rows) / len(FRAME)
    )


def test_cross_validation_by_learner_scores_each_on_a_fit_of_the_others():
    names = ["s0", "s1", "s2", "s3"]
    frame = FRAME.filter(pl.col("learner").is_in(names))
    found = tutelage.cross_validate(frame, folds=4)
    expected = [
        tutelage.fit(frame.filter(pl.col("learner") != name))
        .evaluate(frame.filter(learner=name))
        .log_loss
        for name in names
    ]
    assert sorted(fold.log_loss for fold in found.folds) == pytest.approx(sorted(expected))
    assert (found.scores.answers, found.scores.log_loss) == (48, pytest.approx(np.mean(expected)))


def test_cross_validation_by_time_trains_on_the_past_and_keeps_each_learners_history():
    frame = FRAME.with_columns(time=1_700_000_000 + pl.int_range(pl.len()).over("learner"))
    found = tutelage.cross_validate(frame, by="time", folds=2)
    turn = frame["time"] - 1_700_000_000
    for fold, start in zip(found.folds, (4, 8), strict=True):
        later = tutelage.fit(frame.filter(turn < start)).predict(frame)
        later = later.filter((turn >= start) & (turn < start + 4))
        assert fold.log_loss == pytest.approx(
            metrics.log_loss(later["correct"], later["p_correct"])
        )
    untimed = tutelage.cross_validate(FRAME, by="time", folds=2)
    assert (untimed.scores, found.notes) == (found.scores, ())
    assert "no times" in untimed.notes[0]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ({"folds": 61}, "60 learners cannot fill 61 folds"),
        ({"folds": 1}, "from 2"),
        ({"by": "item"}, "'learner' or by 'time'"),
        ({"by": "time", "folds": 12}, "too few different times"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(arguments, complaint):
    with pytest.raises(InvalidArgument, match=complaint):
        tutelage.cross_validate(FRAME, **arguments)


def test_what_the_model_never_saw_or_the_log_lacks_is_flagged():
    timed = FRAME.with_columns(time=1_700_000_000 + 3600 * pl.int_range(pl.len()))
    model = tutelage.fit(
        timed, settings={"time_forgetting": True, "guess_slip_by": "item"}, seed=np.int64(1)
    )
    found = model.predict(timed.with_columns(pl.col("item").replace("q0", "new")))
    assert found["fitted"].to_list() == (found["item"] != "new").to_list()
    with pytest.warns(UserWarning, match="the log has no times"):
        model.predict(FRAME)
    with pytest.warns(UserWarning, match="no fit for these skills.*'K"):
        model.evaluate(timed.with_columns(pl.col("skill").str.to_uppercase()))


def test_untimed_answers_among_timed_ones_are_only_trained_on():
    turn = pl.int_range(pl.len()).over("learner")
    frame = FRAME.with_columns(time=pl.when(turn >= 6).then(1_700_000_000 + turn))
    assert tutelage.cross_validate(frame, by="time", folds=2).scores.answers == 60 * 4
