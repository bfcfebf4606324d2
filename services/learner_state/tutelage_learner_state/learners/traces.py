"""Remembering where the last few traces had got to, so that the next page does not start over."""

import time
from collections.abc import Generator
from contextlib import suppress
from typing import Any

from tutelage.core.trace import Tracer, TraceStep
from tutelage_learner_state.learners.reading import CurrentLearner
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import LogStore, Scope, Span

_KEPT_SECONDS = 30.0
_KEPT_EVENTS = 500_000


class Traces:
    """A trace that is not remembered here, as when another replica began it, costs one replay."""

    def __init__(self, store: LogStore) -> None:
        self._store = store
        self._paused: dict[tuple[Scope, str, str, int], tuple[float, Tracer[Any]]] = {}

    def steps(
        self, scope: Scope, learner: CurrentLearner, first: str
    ) -> Generator[TraceStep, None, None]:
        """The steps from the event whose id is `first`. Close the iterator if you stop early."""
        length = learner.state.progress.events
        key = scope, learner.id, learner.engine.release_id, length
        self._forget_old()
        _, tracer = self._paused.pop(key, (0, None))
        if not (first and tracer):
            (log,) = read_logs(self._store, scope, [Span(learner.id, 0, length)])
            tracer = Tracer(learner.engine.model, learner.id, log)
        try:
            yield from tracer.steps(first)
        except GeneratorExit:
            self._paused[key] = time.monotonic() + _KEPT_SECONDS, tracer

    def _forget_old(self) -> None:
        room, now = _KEPT_EVENTS, time.monotonic()
        for key, (until, _) in reversed(self._paused.copy().items()):
            if until < now or room < 0:
                with suppress(KeyError):
                    del self._paused[key]
            room -= key[-1]
