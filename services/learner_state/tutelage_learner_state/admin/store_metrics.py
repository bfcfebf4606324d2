"""Metrics that are read from the store when Prometheus asks.

A worker cannot report a refit that it never received or that killed it. The store knows of both.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime

from prometheus_client import REGISTRY, Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from tutelage.core.errors import TutelageError
from tutelage.core.releases import Refit, RefitState
from tutelage.telemetry.metrics import course_labels
from tutelage_learner_state.courses.pointers import LivePointers
from tutelage_learner_state.store.base import Store
from tutelage_learner_state.store.records import Bucket

_REST = 100  # a reading is cached for this many times as long as it took
_LONGEST_REST = 300.0


class StoreMetrics(Collector):
    """Every replica gives the same values, so queries take their `max`."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._reading = threading.Lock()
        self._last: list[Metric] = []
        self._stale_at = 0.0

    def describe(self) -> list[Metric]:
        """Without this, registering would read the store."""
        return []

    def collect(self) -> list[Metric]:
        try:
            self._store.ping()
            found = self._refits()
        except TutelageError:
            found = []
        up = GaugeMetricFamily("tutelage_store_up", "Whether the store answers.", bool(found))
        return [up, *found]

    def _refits(self) -> list[Metric]:
        with self._reading:
            if (started := time.monotonic()) >= self._stale_at:
                self._last = list(self._read())
                ended = time.monotonic()
                self._stale_at = ended + min(_REST * (ended - started), _LONGEST_REST)
            return self._last

    def _read(self) -> Iterator[Metric]:
        pointers, bucket = LivePointers(self._store), Bucket(self._store, "refits", Refit)
        tally: Counter[str] = Counter()
        failing: Counter[tuple[str, str]] = Counter()
        unfinished: list[Refit] = []
        for scope in (s for tenant in self._store.tenants() for s in pointers.scopes(tenant)):
            refits = bucket.get_all(scope)
            tally.update(map(_outcome_label, refits))
            unfinished += (refit for refit in refits if not refit.state.final)
            finished = (refit for refit in refits if refit.state.final)
            last = max(finished, key=lambda refit: refit.update_time, default=None)
            if last and last.state is RefitState.FAILED:
                failing[course_labels(scope.tenant, scope.course)] += 1

        ended = CounterMetricFamily("tutelage_refits", "Finished refits.", labels=["outcome"])
        for outcome in ("promoted", "not_promoted", "failed"):
            ended.add_metric([outcome], tally[outcome])
        waiting = GaugeMetricFamily("tutelage_open_refits", "Unfinished refits.", labels=["state"])
        for state in ("queued", "running"):
            waiting.add_metric([state], tally[state])
        failed = GaugeMetricFamily(
            "tutelage_last_refit_failed", "1 while that is so.", labels=["tenant", "course"]
        )
        for labels, courses in failing.items():
            failed.add_metric(labels, courses)
        yield from (ended, waiting, failed)
        # From its creation, because a sweep that sends a refit again also updates it.
        queued = (r.create_time for r in unfinished if r.state is RefitState.QUEUED)
        yield _age("tutelage_refit_queue_age_seconds", "Of the oldest queued refit.", queued)
        running = (r.update_time for r in unfinished if r.state is RefitState.RUNNING)
        yield _age("tutelage_refit_silence_seconds", "Of the quietest running refit.", running)


@contextmanager
def exporting(store: Store) -> Iterator[None]:
    """Add the store's metrics to this process's, until the block ends."""
    REGISTRY.register(collector := StoreMetrics(store))
    try:
        yield
    finally:
        REGISTRY.unregister(collector)


def _outcome_label(refit: Refit) -> str:
    if refit.state is RefitState.SUCCEEDED:
        return "promoted" if refit.outcome and refit.outcome.promoted else "not_promoted"
    return refit.state.value


def _age(name: str, help: str, times: Iterable[datetime]) -> Metric:
    now = datetime.now(UTC)
    return GaugeMetricFamily(name, help, (now - min([now, *times])).total_seconds())
