"""What became of events, and how well the live releases predicted a sample of them."""

import random
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from time import perf_counter
from typing import Any

from tutelage.core.events import Event, Receipt, bypasses_model, time_of
from tutelage.core.metrics import log_loss
from tutelage.core.protocols import Tracker
from tutelage.core.replay import State
from tutelage.telemetry import metrics
from tutelage_learner_state.learners.checks import Result
from tutelage_learner_state.learners.reading import CurrentLearner
from tutelage_learner_state.store.base import Scope

REST = 500
"""After scoring an event, none is scored for this many times as long as that took.

So a quiet server scores nearly all, and a busy one spends the same share of its time whatever
its models cost. Which events are scored never depends on their outcomes.
"""

_LIVE = timedelta(hours=1)  # anything older is history that is being imported
_BY_DUPLICATE = {
    duplicate: metrics.EVENTS.labels(result)
    for duplicate, result in ((False, "recorded"), (True, "duplicate"), (None, "refused"))
}


def count_results(results: Sequence[Result]) -> None:
    counts: dict[bool | None, int] = {}
    for each in filter(None, results):
        duplicate = each.duplicate if type(each) is Receipt else None
        counts[duplicate] = counts.get(duplicate, 0) + 1
    for duplicate, count in counts.items():
        _BY_DUPLICATE[duplicate].inc(count)


class Scorer:
    """Scores answers against the belief from before they were recorded."""

    def __init__(self) -> None:
        self._due = 0.0

    def sample(
        self,
        scope: Scope,
        before: Mapping[str, CurrentLearner],
        arrivals: Mapping[str, Mapping[int, Event]],
        results: Sequence[Result],
    ) -> None:
        """Perhaps score one learner's earliest arrival, the only one whose belief is at hand."""
        if not arrivals or (started := perf_counter()) < self._due:
            return
        learner, events = random.choice(list(arrivals.items()))
        row, event = min(events.items(), key=lambda each: time_of(each[1]))
        if results[row] == Receipt(event.id):
            _score(scope, before[learner].engine.model, before[learner].state, event)
        ended = perf_counter()
        self._due = ended + REST * (ended - started)


def _score(scope: Scope, model: Tracker[Any], state: State[Any], event: Event) -> None:
    earliest = max(state.progress.last_time, datetime.now(UTC) - _LIVE)
    if time_of(event) < earliest or bypasses_model(event.interaction):
        return
    if outcomes := model.outcomes(event.interaction):
        chances = model.predict(state.belief, event)
        labels = metrics.course_labels(scope.tenant, scope.course)
        metrics.SAMPLED_ANSWERS.labels(*labels).inc(len(outcomes))
        metrics.SAMPLED_CORRECT.labels(*labels).inc(sum(outcomes))
        metrics.SAMPLED_PREDICTED.labels(*labels).inc(sum(chances))
        metrics.SAMPLED_LOG_LOSS.labels(*labels).inc(max(sum(map(log_loss, chances, outcomes)), 0))
