"""How many calls have ended, and how long they took.

Every call pays for these two metrics, so they are plain numbers until Prometheus asks.
"""

import threading
from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate

from prometheus_client import REGISTRY, Metric
from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

_BOUNDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0)
_LABELS = (*map(str, _BOUNDS), "+Inf")


class Tally:
    """One method's calls."""

    def __init__(self) -> None:
        self._codes = {"OK": 0, "INTERNAL": 0}  # Prometheus sees a first increase only after a 0
        self._buckets = [0] * len(_LABELS)
        self._seconds = 0.0
        self._lock = threading.Lock()

    def add(self, code: str, seconds: float) -> None:
        with self._lock:
            self._codes[code] = self._codes.get(code, 0) + 1
            self._buckets[bisect_left(_BOUNDS, seconds)] += 1
            self._seconds += seconds

    def report(self, method: str, calls: CounterMetricFamily, times: HistogramMetricFamily) -> None:
        with self._lock:
            for code, count in self._codes.items():
                calls.add_metric([method, code], count)
            buckets = list(zip(_LABELS, accumulate(self._buckets), strict=True))
            times.add_metric([method], buckets, self._seconds)


class _Tallies(Collector):
    def __init__(self) -> None:
        self._by_method: dict[str, Tally] = {}

    def of(self, method: str) -> Tally:
        return self._by_method.setdefault(method, Tally())

    def collect(self) -> Iterator[Metric]:
        calls = CounterMetricFamily(
            "tutelage_calls", "Calls that have ended, by gRPC status.", labels=["method", "code"]
        )
        times = HistogramMetricFamily(
            "tutelage_call_seconds",
            "Time from when a thread takes a call until its handler ends.",
            labels=["method"],
        )
        for method, tally in self._by_method.copy().items():
            tally.report(method, calls, times)
        yield from (calls, times)


TALLIES = _Tallies()
REGISTRY.register(TALLIES)
