"""Cross-validation: every scored answer is predicted by a model that never trained on it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.arrays import Flags
from tutelage.core.callbacks import OnProgress, ignore_progress, part_of
from tutelage.core.errors import InvalidArgument
from tutelage.core.metrics import Scores, score
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import count, quote
from tutelage.offline.skills import batch
from tutelage.skills.steps import StepTable

Split = Literal["learner", "time"]


class CrossValidation(Struct, frozen=True, kw_only=True):
    """Scores over all held-out answers, and over each fold's.

    Attributes:
        models: The name of each fold's model, which can differ under `auto`.
    """

    scores: Scores
    folds: tuple[Scores, ...]
    models: tuple[str, ...]
    notes: tuple[str, ...]


def _by_learner(table: StepTable, folds: int, seed: int) -> Iterator[tuple[Flags, Flags]]:
    if (learners := len(table.bounds()) - 1) < folds:
        raise InvalidArgument(
            f"{count(learners, 'learner')} cannot fill {folds} folds; use fewer, or split by time"
        )
    fold = table.folds(folds, RandomStream(str(seed), 0).generator("folds"))
    for each in range(folds):
        yield fold != each, fold == each


def _by_time(table: StepTable, folds: int) -> Iterator[tuple[Flags, Flags]]:
    """Periods with about as many answers each. All but the first are predicted from the past."""
    time = table.time.astype(np.float64)
    if time.max() < 0:
        bounds = table.bounds()
        sizes = np.diff(bounds)
        time = (np.arange(len(table)) - np.repeat(bounds[:-1], sizes)) / np.repeat(sizes, sizes)
    timed = time[time >= 0]  # any others come before all of these, and are never predicted
    cuts = np.quantile(timed, np.arange(1, folds + 1) / (folds + 1), method="higher")
    if len(np.unique([timed.min(), *cuts])) <= folds:
        raise InvalidArgument(f"the answers have too few different times for {folds} folds")
    for start, end in pairwise([*cuts, np.inf]):
        yield time < start, (start <= time) & (time < end)


def cross_validate(
    graded: batch.Graded,
    plan: batch.Plan,
    by: Split = "learner",
    folds: int = 5,
    on_progress: OnProgress = ignore_progress,
) -> CrossValidation:
    if by not in ("learner", "time"):
        raise InvalidArgument(f"a log is split by 'learner' or by 'time', not by {quote(by)}")
    batch.check_whole("folds", folds, 2, 1000)
    table = graded.table
    splits = _by_time(table, folds) if by == "time" else _by_learner(table, folds, plan.seed)
    chances, outcomes, models = [], [], []
    for number, (training, test) in enumerate(splits):
        stage = part_of(on_progress, number / folds, (number + 1) / folds)
        file, _ = batch.fit(replace(graded, table=table[training]), plan, stage)
        seen = training | test if by == "time" else test  # a learner's past informs their belief
        predictions = batch.predict(file, replace(graded, table=table[seen]))
        chances.append(predictions.p_correct[test[seen]])
        outcomes.append(table.correct[test])
        models.append(file.model.name)
    untimed = by == "time" and table.time.max() < 0
    return CrossValidation(
        scores=score(np.concatenate(chances), np.concatenate(outcomes)),
        folds=tuple(map(score, chances, outcomes)),
        models=tuple(models),
        notes=("the log has no times, so each learner's answers were split in their order",)
        * bool(untimed),
    )
