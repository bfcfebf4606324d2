"""The other ids that lead to a learner's log.

A merge leaves an alias from one id to another, in one course or, in a scope with no course, in all.
An email address needs no record: it leads to the digest under which an import stored its owner.
Both are looked for only when an id has no log of its own, so other calls pay nothing for them.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.events import MAX_CLOCK_LEAD
from tutelage.core.ids import imported_ids
from tutelage_learner_state.store.base import FENCE_SECONDS, LogStatus, RecordStore, Scope, Store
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
        # The lists come first, so that an erasure of the target, by any id, finds every alias.
        for name in (target, *imported_ids(target)):
            while source not in ((sources := self._by_target.get(scope, name)) or ()):
                self._by_target.swap(scope, name, sources, (*(sources or ()), source))
        return self._by_source.add(scope, source, Alias(source, target, datetime.now(UTC)))

    def withdraw(self, scope: Scope, source: str) -> bool:
        """Delete the alias of `source`, and say whether it had one here."""
        if not (alias := self._by_source.get(scope, source)):
            return False
        self._by_source.remove(scope, source)
        for name in (alias.target, *imported_ids(alias.target)):
            while source in ((sources := self._by_target.get(scope, name)) or ()):
                others = tuple(other for other in sources or () if other != source)
                self._by_target.swap(scope, name, sources, others, urgent=True)
        return True

    def touch(self, scope: Scope, source: str) -> None:
        """Note that events have just been copied from `source`."""
        for where in _levels(scope):
            if alias := self._by_source.get(where, source):
                self._by_source.swap(where, source, alias, replace(alias, time=datetime.now(UTC)))

    def get_all(self, scope: Scope) -> list[Alias]:
        """The aliases that hold in a scope: its own, and its tenant's."""
        return [alias for where in _levels(scope) for alias in self._by_source.get_all(where)]

    def used_since(self, scope: Scope, time: datetime) -> list[str]:
        """The ids whose logs may have been moved since a time, allowing for clock skew."""
        return [a.source for a in self.get_all(scope) if a.time >= time - MAX_CLOCK_LEAD]

    def targets(self, scope: Scope, ids: Sequence[str]) -> dict[str, str]:
        """The id at the end of each chain of aliases. One that goes in a circle is left out."""
        ends = {source: self._end(scope, source) for source in self._next(scope, ids)}
        return {source: end for source, end in ends.items() if end}

    def group(self, scopes: Sequence[Scope], ids: Iterable[str]) -> list[str]:
        """`ids`, those that they were merged into in any of `scopes`, and all that lead to those.

        Two learners stay apart even if each took in, in a different course, a guest of one id.
        """

        def merged_into(name: str) -> Iterator[str]:
            aliases = (self._by_source.get(where, name) for where in scopes)
            return (alias.target for alias in aliases if alias)

        return self.leading_to(scopes, _reachable(ids, merged_into))

    def leading_to(self, scopes: Sequence[Scope], ids: Iterable[str]) -> list[str]:
        """`ids`, and then every other that leads to one of them in any of `scopes`."""

        def merged_from(name: str) -> Iterator[str]:
            for where in scopes:
                listed = self._by_target.get(where, name) or ()
                for alias in filter(None, self._by_source.get_many(where, listed)):
                    if name in (alias.target, *imported_ids(alias.target)):
                        yield from (alias.source, alias.target)

        return _reachable(ids, merged_from)

    def remove(self, scopes: Sequence[Scope], ids: Sequence[str]) -> bool:
        """Delete all that is kept about a whole `group`, and say whether there was anything."""
        # Backwards, so that a second try can still find whatever is left.
        steps = (self.withdraw, self._by_target.remove)
        removed = [step(where, id) for id in reversed(ids) for where in scopes for step in steps]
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
    """The learner's id, unless it is an email address whose only log is an imported one.

    That log may itself have been merged into another.
    """
    if len(ids := [learner, *imported_ids(learner)]) == 1:
        return learner
    leads = Aliases(store).targets(scope, ids[1:])
    statuses = zip(ids, store.statuses(scope, ids), strict=True)
    leads |= {id: id for id, status in statuses if status.length}
    return next((leads[id] for id in ids if id in leads), learner)


def unfence_merged(store: Store, scope: Scope) -> None:
    """Accept writes again under the ids that were just merged, before their aliases are deleted."""
    since = datetime.now(UTC) - timedelta(seconds=FENCE_SECONDS)
    for source in Aliases(store).used_since(scope, since):
        store.unfence([scope], source)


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


def _reachable(ids: Iterable[str], step: Callable[[str], Iterable[str]]) -> list[str]:
    """`ids`, and then all that repeated steps, or imports of an email address, lead to."""
    found = list(dict.fromkeys(ids))
    for name in found:  # which grows as it is read
        found += (other for other in (*imported_ids(name), *step(name)) if other not in found)
    return found


def _levels(scope: Scope) -> list[Scope]:
    """The tenant and then the course, whose own aliases come before the tenant's."""
    return list(dict.fromkeys((Scope(scope.tenant, ""), scope)))
