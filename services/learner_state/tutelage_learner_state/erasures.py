"""Erasing learners, and remembering that they were without remembering who.

A tombstone is written first, and then the learner is deleted and fenced off. A writer who finds a
log therefore need not look for a tombstone: either its append comes before the deletion, or the
store refuses it. A writer who finds none looks, and if it looked too early it meets the fence.
"""

import hmac
import secrets
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from tutelage.core.errors import FailedPrecondition
from tutelage.core.ids import digest
from tutelage.core.learners import Erasure
from tutelage_learner_state.heads import Heads
from tutelage_learner_state.records import Shelf
from tutelage_learner_state.store.base import Scope, Store

SHELVES = _KEYS, _TOMBSTONES = "erasure-keys", "tombstones"


class Erasures:
    """A scope with no course stands for all of a tenant's courses, present and future."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._heads = Heads(store)
        self._keys = Shelf(store, _KEYS, bytes)  # several, if a restore has joined two stores' own
        self._tombstones = Shelf(store, _TOMBSTONES, Erasure)

    def among(self, scope: Scope, learners: Collection[str]) -> set[str]:
        """Those of `learners` who have been erased from the scope."""
        tenant = Scope(scope.tenant, "")
        keys = self._keys.get_all(tenant) if learners else []
        owners = {
            _name(key, where, learner): learner
            for key in keys
            for where in {scope, tenant}
            for learner in learners
        }
        found = self._tombstones.get_many(tenant, list(owners)) if owners else []
        return {owner for owner, stone in zip(owners.values(), found, strict=True) if stone}

    def erase(self, scope: Scope, learner: str) -> Erasure:
        """Calling again gives the same receipt, and finishes whatever a crash left undone."""
        tenant = Scope(scope.tenant, "")
        names = [_name(key, scope, learner) for key in self._some_keys(tenant)]
        lengths = [self._store.snapshots(c, [learner])[0].length for c in self._courses(scope)]
        fresh = Erasure(id=names[0], erase_time=datetime.now(UTC), events=0, courses=0)
        earlier = next(filter(None, self._tombstones.get_many(tenant, names)), None)
        receipt = earlier or _covering(fresh, lengths)
        if not (earlier or self._tombstones.add(tenant, receipt.id, receipt, urgent=True)):
            return self.erase(scope, learner)  # someone else has just begun
        # Listed anew, since any course made from here on finds the tombstone.
        final = _covering(receipt, self._store.erase(self._courses(scope), learner))
        if final != receipt:
            self._tombstones.swap(tenant, receipt.id, receipt, final, urgent=True)
        self._tombstones.confirm(tenant)
        return replace(final, duplicate=earlier is not None, remains=self._store.remains())

    def lift(self, scope: Scope, learner: str) -> bool:
        """Let the learner's id be written again, and say whether anything stood in the way."""
        tenant, courses = Scope(scope.tenant, ""), self._courses(scope)
        if scope.course and self.among(tenant, [learner]):
            raise FailedPrecondition("the learner was erased from all courses, so lift it for all")
        self._store.unfence(courses, learner)
        keys = self._keys.get_all(tenant)
        names = [_name(key, where, learner) for key in keys for where in {scope, *courses}]
        removed = sum(self._tombstones.remove(tenant, name) for name in names)
        self._tombstones.confirm(tenant)
        return removed > 0

    def _courses(self, scope: Scope) -> list[Scope]:
        if not scope.course:
            return self._heads.scopes(scope.tenant)
        self._heads.get(scope)
        return [scope]

    def _some_keys(self, tenant: Scope) -> list[bytes]:
        if not self._keys.get_all(tenant):
            key = secrets.token_bytes(32)
            self._keys.add(tenant, key.hex(), key, urgent=True)
        return sorted(self._keys.get_all(tenant))


def _name(key: bytes, scope: Scope, learner: str) -> str:
    return hmac.digest(key, digest(scope.course, learner, size=32), "sha256")[:16].hex()


def _covering(receipt: Erasure, lengths: Sequence[int]) -> Erasure:
    """The receipt, raised to count logs of these lengths."""
    events, courses = sum(lengths), sum(map(bool, lengths))
    return replace(
        receipt, events=max(receipt.events, events), courses=max(receipt.courses, courses)
    )
