"""The other ids that lead to a learner's log.

A merge leaves an alias from one id to another, in one course or, in a scope with no course, in all.
An email address needs no record: it leads to the digest under which an import stored its owner.
Both are looked for only when an id has no log of its own, so other calls pay nothing for them.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.ids import imported_ids
from tutelage_learner_state.store.base import LogStatus, RecordStore, Scope, Store
from tutelage_learner_state.store.records import Bucket


class Alias(Struct, frozen=True):
    """`source` was merged into `target`, which last took events from it at `time`."""

    source: str
    target: str
    time: datetime


class Aliases:
    def __init__(self, store: RecordStore) -> None:
        self._by_source = Bucket(store, "merged-into", Alias)
        self._by_target = Bucket(store, "merged-from", tuple[str, ...])

    def add(self, scope: Scope, source: str, target: str) -> bool:
        """Make `source` lead to `target`, unless it has an alias here. Say whether it was new."""
        # The target's list comes first, so that an erasure of the target finds every alias.
        while source not in ((sources := self._by_target.get(scope, target)) or ()):
            self._by_target.swap(scope, target, sources, (*(sources or ()), source))
        return self._by_source.add(scope, source, Alias(source, target, datetime.now(UTC)))

    def withdraw(self, scope: Scope, source: str) -> None:
        self._by_source.remove(scope, source)

    def touch(self, scope: Scope, source: str) -> None:
        """Note that events have just been copied from `source`."""
        for where in _levels(scope):
            if alias := self._by_source.get(where, source):
                self._by_source.swap(where, source, alias, replace(alias, time=datetime.now(UTC)))

    def get_all(self, scope: Scope) -> list[Alias]:
        """The aliases that hold in a scope: its own, and its tenant's."""
        return [alias for where in _levels(scope) for alias in self._by_source.get_all(where)]

    def targets(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        """The id at the end of each chain of aliases. One that goes in a circle is left out."""
        ends = {source: self._end(scope, source) for source in self._next(scope, ids)}
        return {source: end for source, end in ends.items() if end}

    def group(self, scopes: Sequence[Scope], ids: Iterable[str]) -> list[str]:
        """`ids`, and then every other that is joined to them by aliases in any of `scopes`."""
        found = list(dict.fromkeys(ids))
        for name in found:  # which grows as it is read
            for where in scopes:
                listed = self._by_target.get(where, name) or ()
                for alias in filter(None, self._by_source.get_many(where, [name, *listed])):
                    if name in (pair := (alias.source, alias.target)):
                        found += (other for other in pair if other not in found)
        return found

    def remove(self, scopes: Sequence[Scope], ids: Collection[str]) -> bool:
        """Delete all that is kept about a whole `group`, and say whether there was anything."""
        buckets = (self._by_source, self._by_target)
        removed = [b.remove(where, name) for b in buckets for where in scopes for name in ids]
        return any(removed)

    def _next(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        found = (self._by_source.get_many(where, ids) for where in _levels(scope))
        return {alias.source: alias.target for some in found for alias in some if alias}

    def _end(self, scope: Scope, source: str) -> str | None:
        chain = [source]
        while target := self._next(scope, chain[-1:]).get(chain[-1]):
            if target in chain:
                return None
            chain.append(target)
        return chain[-1]


def holder_of(store: Store, scope: Scope, learner: str) -> str:
    """The learner's id, unless it is an email address whose only log is an imported one."""
    if len(ids := [learner, *imported_ids(learner)]) == 1:
        return learner
    statuses = zip(ids, store.statuses(scope, ids), strict=True)
    return next((id for id, status in statuses if status.length), learner)


def stored_ids(store: Store, scope: Scope, named: Mapping[str, LogStatus]) -> dict[str, str]:
    """For each id that has no log of its own, the one that it leads to, if any."""
    if not (empty := [name for name, status in named.items() if not status.length]):
        return {}
    imported = [id for name in empty for id in imported_ids(name)]
    statuses = zip(imported, store.statuses(scope, imported) if imported else (), strict=True)
    merged = Aliases(store).targets(scope, [*empty, *imported])
    leads = {id: holder_of(store, scope, end) for id, end in merged.items()}
    leads |= {id: id for id, status in statuses if status.length}
    found = {n: [leads[id] for id in (n, *imported_ids(n)) if id in leads] for n in empty}
    return {name: ids[0] for name, ids in found.items() if ids and ids[0] != name}


def _levels(scope: Scope) -> list[Scope]:
    """The tenant and then the course, whose own aliases come before the tenant's."""
    return list(dict.fromkeys((Scope(scope.tenant, ""), scope)))
