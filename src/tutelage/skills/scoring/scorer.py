"""The `Scorer` of a large skills log."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from itertools import compress

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.columns import LogColumns
from tutelage.core.events import Answer, Interaction, View
from tutelage.core.metrics import log_losses
from tutelage.core.protocols import Audit
from tutelage.core.replay import in_time_order
from tutelage.core.scoring import REMEMBERED, Scorer
from tutelage.skills.bkt import StepKind
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.scoring.forecasts import Forecaster, can_forecast
from tutelage.skills.scoring.kernel import NO_STEP, Followed, Forecasts, Rows, follow
from tutelage.skills.scoring.layout import STREAK, WHOLE_LEARNER, Layout, layout_of

_NOT_COVERED = -2
_NO_FORECASTS = Forecasts(np.empty(0), np.empty(0))


def scorer_for(model: SkillsModel) -> Scorer:
    """The quickest that covers the model."""
    layout = layout_of(model) if model.predictor is None or can_forecast(model) else None
    return KernelScorer(model, layout) if layout else Scorer(model)


class KernelScorer(Scorer):
    """Follows learners in the kernel, unless their log has something that it does not cover.

    It covers answers and views. A skill's reset, a mark, a seed or a generated question sends a
    learner to the serving model, and so does a partial credit if there is a predictor.
    """

    def __init__(self, model: SkillsModel, layout: Layout) -> None:
        super().__init__(model)
        self._skills_model, self._layout = model, layout
        self._forecaster = Forecaster(model) if model.predictor else None
        self._grade = lru_cache(REMEMBERED)(self._interpret)

    def mastered(self, names: Sequence[str], logs: LogColumns, now: datetime) -> Indices:
        logs = logs.ordered(in_time_order)
        rows, covered = self._rows(logs)
        found, topics = (
            self._follow(rows, now.timestamp(), predict=False).mastered,
            len(self._topics),
        )
        if covered.all():
            return found
        others = super().mastered(list(compress(names, ~covered)), logs.of_learners(~covered), now)
        return np.append(
            np.flatnonzero(covered)[found // topics] * topics + found % topics,
            np.flatnonzero(~covered)[others // topics] * topics + others % topics,
        )

    def losses(
        self, names: Sequence[str], histories: LogColumns, audit: Audit | None
    ) -> tuple[Floats, Floats]:
        rows, covered = self._rows(histories)
        found, (answers, losses) = self._follow(rows, 0.0, predict=True), np.zeros((2, len(names)))
        answered = np.flatnonzero((rows.step != NO_STEP) & (rows.step != StepKind.INSTRUCTED))
        learner = np.flatnonzero(covered)[np.searchsorted(rows.bounds, answered, side="right") - 1]
        answers += np.bincount(learner, minlength=len(names))
        each = log_losses(found.chances[answered], rows.credit[answered])
        losses += np.bincount(learner, each, len(names))
        if audit:
            audit.merge(dict(zip(found.audit.dtype.names or (), found.audit.item(), strict=True)))
        if not covered.all():
            others = list(compress(names, ~covered)), histories.of_learners(~covered)
            answers[~covered], losses[~covered] = super().losses(*others, audit)
        return answers, losses

    def _interpret(self, done: Interaction) -> complex:
        """Its item and step as the real part, and its credit, which numpy reads fastest."""
        if not isinstance(done, Answer | View):
            return complex(_NOT_COVERED)
        item, step, credit = self._skills_model.interpret(done)
        if step is None:
            return complex(NO_STEP)
        if self._forecaster and 0 < credit < 1:
            return complex(_NOT_COVERED)
        return complex(item * len(StepKind) + step, credit)

    def _rows(self, logs: LogColumns) -> tuple[Rows, Flags]:
        """The rows of the learners whom the kernel covers, and who those are."""
        graded = np.array(list(map(self._grade, logs.distinct)), complex)
        code = graded.real.astype(np.int32)
        covered = ~logs.having((code == _NOT_COVERED).tolist())
        kept = slice(None) if covered.all() else np.repeat(covered, logs.lengths)
        which = logs.interaction[kept]
        rows = Rows(
            np.append(0, np.cumsum(logs.lengths[covered])),
            (code.clip(0) // len(StepKind)).take(which),
            np.where(code < 0, NO_STEP, code % len(StepKind)).astype(np.int8).take(which),
            graded.imag.take(which),
            logs.time[kept] / 1e6,
        )
        return rows, covered

    def _follow(self, rows: Rows, now: float, predict: bool) -> Followed:
        forecasts = _NO_FORECASTS
        if self._forecaster and (predict or self._layout.rule == WHOLE_LEARNER):
            quick = self._layout._replace(rule=STREAK)  # BKT is the same under any rule
            by_bkt = follow(quick, rows, forecasts, now, predict=False).by_bkt
            forecasts = self._forecaster.forecast(rows, by_bkt)
        return follow(self._layout, rows, forecasts, now, predict)
