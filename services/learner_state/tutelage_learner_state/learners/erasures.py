"""Erasing learners. A tombstone, named by a keyed hash of the id, keeps them from coming back.

A tombstone is written first, and then the learner is deleted and fenced off. A writer who finds a
log therefore need not look for a tombstone: either its append comes before the deletion, or the
store refuses it. A writer who finds none looks, and if it looked too early it meets the fence.

A tombstone that is lifted moves to another bucket, where only a restore looks for it.
"""

import hmac
import secrets
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from tutelage.core.errors import FailedPrecondition
from tutelage.core.ids import digest
from tutelage.core.learners import Erasure
from tutelage_learner_state.courses.pointers import LivePointers
from tutelage_learner_state.logs.aliases import Aliases
from tutelage_learner_state.logs.forwarding import Forwardings
from tutelage_learner_state.store.base import Scope, Store
from tutelage_learner_state.store.records import Bucket, Codec, StoredRecord

BUCKETS = _KEYS, _TOMBSTONES, _LIFTED = "erasure-keys", "tombstones", "lifted-tombstones"

_RECEIPT = Codec(Erasure)


class Erasures:
    """A scope with no course stands for all of a tenant's courses, present and future."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._pointers = LivePointers(store)
        self._aliases = Aliases(store)
        self._keys = Bucket(store, _KEYS, bytes)  # several, if a restore has joined two stores' own
        self._tombstones = Bucket(store, _TOMBSTONES, Erasure)
        self._lifted = Bucket(store, _LIFTED, Erasure)

    def among(
        self, scope: Scope, learners: Collection[str], since: datetime | None = None
    ) -> set[str]:
        """Those who are erased from the scope, and with `since` any erased and readmitted since."""
        tenant = Scope(scope.tenant, "")
        keys = self._keys.get_all(tenant) if learners else []
        owners = {
            _name(key, where, learner): learner
            for key in keys
            for where in {scope, tenant}
            for learner in learners
        }
        names = list(owners)
        tombstones = zip(
            names, self._tombstones.get_many(tenant, names) if names else (), strict=True
        )
        erased = {owners[name] for name, stone in tombstones if stone}
        if since:
            lifted = zip(names, self._lifted.get_many(tenant, names), strict=True)
            erased |= {owners[name] for name, old in lifted if old and old.erase_time >= since}
        return erased

    def erase(self, scope: Scope, learner: str) -> Erasure:
        """Calling again gives the same receipt, and finishes whatever a crash left undone."""
        tenant = Scope(scope.tenant, "")
        ids = self._same_learner(scope, learner)
        keys = self._some_keys(tenant)
        names = [_name(keys[0], scope, id) for id in ids]
        logs = [self._store.statuses(course, ids) for course in self._courses(scope)]
        lengths = [sum(log.length for log in each) for each in logs]
        fresh = Erasure(id=names[0], erase_time=datetime.now(UTC), events=0, courses=0)
        found = self._tombstones.get_many(tenant, [_name(k, scope, i) for i in ids for k in keys])
        earlier = next(filter(None, found), None)
        logged = {id for each in logs for id, log in zip(ids, each, strict=True) if log.length}
        if earlier and logged - self.among(scope, logged):
            earlier = None  # it missed a log under one of these ids, which is only erased now
        receipt = _counting(earlier or fresh, lengths)
        if not (earlier or self._tombstones.swap(tenant, names[0], found[0], receipt, urgent=True)):
            return self.erase(scope, learner)  # someone else has just begun
        self._write(tenant, names, receipt)
        # Listed anew, since any course made from here on finds the tombstone.
        final = _counting(receipt, self._store.erase(self._courses(scope), *ids))
        self._write(tenant, names, final)
        self._tombstones.confirm(tenant)
        Forwardings(self._store).remove(self._courses(scope), ids)
        if self._aliases.remove([scope, *self._courses(scope)], ids):  # last, for a second try
            self._store.rewrite_files()
        return replace(final, duplicate=earlier is not None, remains=self._store.remains())

    def _same_learner(self, scope: Scope, learner: str) -> list[str]:
        """The id, and all that merges or imports of an email address have joined to it."""
        places = list({Scope(scope.tenant, ""), *self._courses(scope)})
        return self._aliases.group(places, [learner])

    def _write(self, tenant: Scope, names: Sequence[str], receipt: Erasure) -> None:
        for name, old in zip(names, self._tombstones.get_many(tenant, names), strict=True):
            if old != receipt:
                self._tombstones.swap(tenant, name, old, receipt, urgent=True)

    def lift(self, scope: Scope, learner: str) -> bool:
        """Let the learner's id be written again, and say whether anything stood in the way."""
        tenant, courses = Scope(scope.tenant, ""), self._courses(scope)
        ids = self._same_learner(scope, learner)
        if scope.course and self.among(tenant, ids):
            raise FailedPrecondition("the learner was erased from all courses, so lift it for all")
        for id in ids:
            self._store.unfence(courses, id)
        keys, places = self._keys.get_all(tenant), {scope, *courses}
        names = [_name(key, where, id) for key in keys for where in places for id in ids]
        tombstones = self._tombstones.get_many(tenant, names)
        for name, stone in zip(names, tombstones, strict=True):
            if stone:
                self._lifted.swap(tenant, name, self._lifted.get(tenant, name), stone, urgent=True)
                self._tombstones.remove(tenant, name)
        self._tombstones.confirm(tenant)
        return any(tombstones)

    def adopt(self, records: Iterable[StoredRecord]) -> None:
        """Copy the erasures among another store's records. For each id the latest one counts."""
        names = set()
        for record in (each for each in records if each.bucket in BUCKETS):
            place = record.scope, record.bucket, record.key
            old = self._store.get(*place)
            if old is None or (record.bucket != _KEYS and _time(old) < _time(record.value)):
                self._store.swap(*place, old, record.value)
            names.add((record.scope, record.key))
        for tenant, name in names:
            stone, lifted = (self._store.get(tenant, s, name) for s in (_TOMBSTONES, _LIFTED))
            if stone and lifted and _time(stone) <= _time(lifted):
                self._store.swap(tenant, _TOMBSTONES, name, stone, None)

    def _courses(self, scope: Scope) -> list[Scope]:
        half_deleted = [] if scope.course else self._pointers.being_deleted(scope.tenant)
        return [*self._pointers.covered_by(scope), *half_deleted]

    def _some_keys(self, tenant: Scope) -> list[bytes]:
        if not self._keys.get_all(tenant):
            key = secrets.token_bytes(32)
            self._keys.add(tenant, key.hex(), key, urgent=True)
        return sorted(self._keys.get_all(tenant))


def _name(key: bytes, scope: Scope, learner: str) -> str:
    return hmac.digest(key, digest(scope.course, learner, size=32), "sha256")[:16].hex()


def _time(stored: bytes) -> datetime:
    return _RECEIPT.decode(stored).erase_time


def _counting(receipt: Erasure, lengths: Sequence[int]) -> Erasure:
    """The receipt, raised to count logs of these lengths."""
    events, courses = sum(lengths), sum(map(bool, lengths))
    return replace(
        receipt, events=max(receipt.events, events), courses=max(receipt.courses, courses)
    )
