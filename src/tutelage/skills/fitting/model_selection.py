"""Choosing a model by how well it predicts learners that it did not train on."""

from collections.abc import Callable, Sequence
from itertools import product

import numpy as np

from tutelage.core.callbacks import OnProgress, part_of
from tutelage.core.metrics import log_losses, paired_error
from tutelage.skills.fitting.bulk import p_correct_of
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.steps import StepTable

MAX_ROWS = 1_000_000

_FOLDS, _MOST_SCORED = 5, 3
_ENOUGH_ROWS = 10_000  # more folds than one are scored only until they hold this many rows
_LEAST_LEARNERS = 10
# A gap in log loss is a tie if it is within its standard error, clipped to this range.
_TIE = (1e-4, 5e-3)


def choose(
    names: Sequence[str],
    table: StepTable,
    fit: Callable[[str, StepTable, OnProgress], SkillsModel],
    rng: np.random.Generator,
    on_progress: OnProgress,
    margin: float,
) -> tuple[str, dict[str, float]]:
    """The first model that is statistically tied with the best, and each model's log loss.

    `margin` scales the gap that counts as a tie. With too few learners to tell, the first model is
    chosen and no losses are returned.
    """
    table = table.sample(MAX_ROWS, rng)
    answering = np.unique(table.learner[table.answered])
    if len(answering) < _LEAST_LEARNERS:
        return names[0], {}
    table = table[np.isin(table.learner, answering)]
    fold = table.folds(_FOLDS, rng)
    scored = min(-(-_ENOUGH_ROWS * _FOLDS // len(table)), _MOST_SCORED)
    losses = {name: np.zeros(len(table)) for name in names}
    for done, (each, name) in enumerate(trials := list(product(range(scored), names))):
        stage = part_of(on_progress, done / len(trials), (done + 1) / len(trials))
        model, test = fit(name, table[fold != each], stage), table[fold == each]
        losses[name][fold == each] = log_losses(p_correct_of(model, test), test.correct)

    held = (fold < scored) & table.answered
    bounds = table[held].bounds()
    by_learner = {name: np.add.reduceat(loss[held], bounds[:-1]) for name, loss in losses.items()}
    best = min(by_learner.values(), key=np.sum)

    def ties(name: str) -> bool:
        gaps = by_learner[name] - best
        return bool(
            gaps.sum() / bounds[-1] <= margin * np.clip(paired_error(gaps, np.diff(bounds)), *_TIE)
        )

    means = {name: float(loss.sum() / bounds[-1]) for name, loss in by_learner.items()}
    return next(filter(ties, names)), means
