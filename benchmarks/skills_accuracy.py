"""How well each skills model predicts real learners."""

import time

import polars as pl

import tutelage
from benchmarks import datasets
from benchmarks.reporting import show
from tutelage.offline.skills import batch
from tutelage.skills.family import MODELS

FITS = [
    *((name, name, {}) for name in (*MODELS, "auto")),
    ("bkt-f, guess and slip by item", "bkt-f", {"guess_slip_by": "item"}),
    ("bkt-f, learn by item", "bkt-f", {"learn_by": "item"}),
]
FORGETTING = [
    ("none", "bkt", False),
    ("by step", "bkt-f", False),
    ("by time", "bkt", True),
    ("both", "bkt-f", True),
]


def _figures(scores: tutelage.Scores) -> str:
    return f"{scores.auc:.4f} / {scores.log_loss:.4f}"


def _family() -> None:
    for name in datasets.SPLIT:
        (train, test), rows = datasets.train_and_test(name), []
        for label, model, settings in FITS:
            start = time.process_time()
            fitted = tutelage.fit(train, model, settings=settings, threads=1)
            seconds, scores = time.process_time() - start, fitted.evaluate(test)
            label += f" ({fitted.name})" * (model == "auto")
            rows.append(
                (label, _figures(scores), f"{scores.calibration_error:.3f}", f"{seconds:.2f}")
            )
        show(name, ("model", "test AUC / log loss", "calibration error", "CPU s"), rows)


def _forgetting() -> None:
    # One person's flash cards. Each card stands for a learner, of one skill that all of them share.
    cards = pl.read_csv(datasets.folder() / "fsrs/review_logs.csv").select(
        learner="card_id",
        skill=pl.lit("card"),
        correct=pl.col("review_rating") > 1,
        time="review_time",
    )
    logs = tutelage.Log(datasets.folder() / "algebra05/answers.tsv"), tutelage.Log(cards)
    rows = [
        [label]
        + [
            _figures(
                tutelage.cross_validate(log, model, settings={"time_forgetting": timed}).scores
            )
            for log in logs
        ]
        for label, model, timed in FORGETTING
    ]
    show("AUC / log loss over 5 folds of learners", ("forgetting", "algebra05", "fsrs"), rows)


def main() -> None:
    batch.rehearse(*(batch.Plan(name) for name in MODELS))
    _family()
    _forgetting()
