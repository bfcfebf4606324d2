"""Where a merge put a log's entries, for readers that listed the log before it moved.

An export or a refit lists the learners, and reads their logs over the next minutes. A merge in
between leaves it nothing under the guest's id, and more than it asks for under the other. Logs only
grow, so the positions that the guest's entries took there stay true.
"""

from collections.abc import Iterable, Sequence
from itertools import product

from msgspec import Struct

from tutelage_learner_state.store.base import RecordStore, Scope, Span, Store
from tutelage_learner_state.store.records import Bucket

BUCKETS = _FORWARDINGS, _COUNT = "forwardings", "forwarding-count"


class Forwarding(Struct, frozen=True, array_like=True):
    """One log was copied into another, which then had `length` entries.

    Attributes:
        number: Counts the course's forwardings, from 1.
        positions: In the target's log, for each entry of the source's.
    """

    number: int
    source: str
    target: str
    length: int
    positions: list[int]


class Forwardings:
    """Each is stored after its copy is made, and before the source's log is deleted."""

    def __init__(self, store: RecordStore) -> None:
        self._by_source = Bucket(store, _FORWARDINGS, Forwarding)
        self._count = Bucket(store, _COUNT, int)

    def add(
        self, scope: Scope, source: str, target: str, length: int, positions: list[int]
    ) -> None:
        while True:
            last = self._count.get(scope, _COUNT)
            if self._count.swap(scope, _COUNT, last, number := (last or 0) + 1):
                break
        new = Forwarding(number, source, target, length, positions)
        while not self._by_source.swap(scope, source, self._by_source.get(scope, source), new):
            pass

    def get(self, scope: Scope, source: str) -> Forwarding | None:
        return self._by_source.get(scope, source)

    def count(self, scope: Scope) -> int:
        return self._count.get(scope, _COUNT) or 0

    def since(self, scope: Scope, count: int) -> list[Forwarding]:
        """Those that were added after there had been `count`."""
        if self.count(scope) == count:
            return []
        return [each for each in self._by_source.get_all(scope) if each.number > count]

    def remove(self, scopes: Iterable[Scope], sources: Iterable[str]) -> None:
        for scope, source in product(scopes, sources):
            self._by_source.remove(scope, source, urgent=True)


def read_as_listed(store: Store, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]:
    """`store.read`, except that a log which has been merged away is read from where it went."""
    logs = zip(spans, store.read(scope, spans), strict=True)
    return [log or _forwarded(store, scope, span) for span, log in logs]


def _forwarded(store: Store, scope: Scope, span: Span) -> list[bytes]:
    moved = Forwardings(store).get(scope, span.learner)
    if not (moved and (positions := moved.positions[span.start : span.stop])):
        return []
    first = min(positions)
    (log,) = read_as_listed(store, scope, [Span(moved.target, first, max(positions) + 1)])
    return [log[position - first] for position in positions if position - first < len(log)]
