"""Filling a store from a backup, without bringing back who was erased or what was revoked."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import BinaryIO

from msgspec import Struct

from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import FailedPrecondition
from tutelage.core.events import time_of
from tutelage.rpc.paging import MAX_SIZE, Cursor
from tutelage_learner_state.admin import keys
from tutelage_learner_state.admin.backup import MARKERS, STORE_ITSELF, RestoreMarker, records
from tutelage_learner_state.admin.backup_file import Logs, Summary, read_frames
from tutelage_learner_state.courses.pointers import LivePointers, courses_among
from tutelage_learner_state.learners import erasures
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.learners.merges import Merges
from tutelage_learner_state.logs.aliases import Aliases, unfence_merged
from tutelage_learner_state.logs.forwarding import Forwardings
from tutelage_learner_state.logs.reading import page_of_learners, read_logs
from tutelage_learner_state.store.base import Scope, Span, Store
from tutelage_learner_state.store.records import Bucket, Codec, StoredRecord

_KEPT = (*erasures.BUCKETS, keys.BUCKET, keys.CLOSED_TENANTS)  # which no restore deletes
_KEY = Codec(keys.KeyRecord)


class Restored(Struct, frozen=True):
    """What a restore did.

    Attributes:
        erased: How many of the backup's learners were left out, because they have been erased.
        keys: How many of the backup's keys were in force, whether or not they were restored.
        duplicate: The backup had been restored here before, so its courses were left as they are.
    """

    summary: Summary
    erased: int = 0
    keys: int = 0
    duplicate: bool = False


def tenant_records_in_store(store: Store) -> Iterator[StoredRecord]:
    """The records that belong to no course: pointers, erasures and keys."""
    for tenant in store.tenants():
        yield from records(store, Scope(tenant, ""))


def tenant_records_in_backup(file: BinaryIO) -> tuple[list[StoredRecord], Summary]:
    """A backup's records that belong to no course, once the whole file has been checked."""
    shared: list[StoredRecord] = []
    for frame in read_frames(file):
        if isinstance(frame, StoredRecord) and not frame.scope.course:
            shared.append(frame)
        elif isinstance(frame, Summary):
            summary = frame
    return shared, summary


def restore(
    store: Store,
    file: BinaryIO,
    on_progress: OnProgress = ignore_progress,
    *,
    replace: bool = False,
    with_keys: bool = False,
    newer: Sequence[StoredRecord] = (),
) -> Restored:
    """Check the whole file and the store, and only then write. A second call resumes the first.

    Args:
        replace: Delete the store's courses first. Its erasures and keys stay.
        newer: The shared records of a later store or backup, for its erasures and revocations.
    """
    shared, summary = tenant_records_in_backup(file)
    markers, done = Bucket(store, MARKERS, RestoreMarker), RestoreMarker(summary.id, done=True)
    duplicate = not replace and markers.get(STORE_ITSELF, MARKERS) == done
    if replace:
        _delete_courses(store, summary)
    elif not duplicate:
        _begin(store, summary, shared)

    # Tombstones first. LivePointers last, so that no course is served until all of it is there.
    Erasures(store).adopt(newer if duplicate else [*newer, *shared])
    _add_keys(store, shared, newer, with_keys)
    if duplicate:
        erased = sum(_drop_erased(store, each, summary.time) for each in _courses(store) if newer)
    else:
        erased = _fill_courses(store, file, courses_among(shared), summary, on_progress)
        for record in shared:
            if record.bucket not in _KEPT:
                _add(store, record)
    _settle_merges(store, summary.time)
    if not duplicate:
        markers.swap(STORE_ITSELF, MARKERS, RestoreMarker(summary.id), done)
    own_keys = (_KEY.decode(each.value).key for each in shared if each.bucket == keys.BUCKET)
    return Restored(summary, erased, sum(not key.revoke_time for key in own_keys), duplicate)


def _begin(store: Store, summary: Summary, shared: list[StoredRecord]) -> None:
    """A store may hold erasures, keys, and what an earlier try at this restore wrote."""
    markers, begun = Bucket(store, MARKERS, RestoreMarker), RestoreMarker(summary.id)
    remedy = "restore into an empty one, or pass --replace to delete its courses first"
    allowed = set(shared) if markers.get(STORE_ITSELF, MARKERS) == begun else set()
    if any(r.bucket not in _KEPT and r not in allowed for r in tenant_records_in_store(store)):
        raise FailedPrecondition(f"the store holds other data; {remedy}")
    if (
        not markers.add(STORE_ITSELF, MARKERS, begun)
        and markers.get(STORE_ITSELF, MARKERS) != begun
    ):
        raise FailedPrecondition(f"the store holds some of another backup; {remedy}")


def _delete_courses(store: Store, summary: Summary) -> None:
    """The marker lists them first, so that a second try finds those whose pointers are gone."""
    markers = Bucket(store, MARKERS, RestoreMarker)
    earlier = markers.get(STORE_ITSELF, MARKERS)
    half_deleted = (s for t in store.tenants() for s in LivePointers(store).being_deleted(t))
    listed = (*_courses(store), *half_deleted, *(earlier.replaced if earlier else ()))
    scopes = tuple(dict.fromkeys(listed))
    clearing = RestoreMarker(summary.id, replaced=scopes)
    if not markers.swap(STORE_ITSELF, MARKERS, earlier, clearing):
        raise FailedPrecondition("another restore into this store is under way")
    for scope in scopes:
        unfence_merged(store, scope)
    for record in tenant_records_in_store(store):
        if record.bucket not in _KEPT:
            _remove(store, record)
    for scope in scopes:
        while store.delete_logs(scope):
            pass
        for record in records(store, scope):
            _remove(store, record)
    markers.swap(STORE_ITSELF, MARKERS, clearing, RestoreMarker(summary.id))


def _add_keys(
    store: Store, own: Sequence[StoredRecord], newer: Sequence[StoredRecord], wanted: bool
) -> None:
    """Revocations come first, so that neither this restore nor a later one can undo them."""
    for record in (each for each in newer if each.bucket == keys.BUCKET):
        if (key := _KEY.decode(record.value).key).revoke_time:
            _add(store, record)
            keys.Keys(store, None).revoke_key(key.id)
    for record in own:
        if record.bucket == keys.CLOSED_TENANTS or (wanted and record.bucket == keys.BUCKET):
            _add(store, record)
        elif record.bucket == keys.BUCKET:
            tenant = _KEY.decode(record.value).key.tenant
            Bucket(store, keys.CLOSED_TENANTS, str).add(keys.NO_TENANT, tenant, tenant)


def _fill_courses(
    store: Store, file: BinaryIO, courses: set[Scope], summary: Summary, on_progress: OnProgress
) -> int:
    """Write the courses' logs and buckets, and count the learners who were left out.

    The file may also hold parts of a course that was deleted during the backup. Those are skipped.
    """
    erased: set[tuple[Scope, str]] = set()
    events = 0
    for frame in read_frames(file):
        if isinstance(frame, Logs) and frame.scope in courses:
            erased |= {(frame.scope, name) for name in _append(store, frame, summary.time)}
            events += sum(len(chunk.entries) for chunk in frame.chunks)
            on_progress(events / max(summary.events, events, 1))
        elif isinstance(frame, StoredRecord) and frame.scope in courses:
            _add(store, frame)
    return len(erased)


def _append(store: Store, logs: Logs, backed_up: datetime) -> list[str]:
    """Append all but the erased learners' chunks, and name those learners."""
    learners = [chunk.learner for chunk in logs.chunks]
    erased = Erasures(store).among(logs.scope, learners, since=backed_up)
    writes = [chunk.append() for chunk in logs.chunks if chunk.learner not in erased]
    if any(result.refused for result in store.append(logs.scope, writes)):
        raise FailedPrecondition("a learner was erased during the restore; run it again to finish")
    left_out = [p.learner for p in logs.chunks if p.learner in erased and not p.start]
    found = zip(left_out, store.statuses(logs.scope, left_out), strict=True)
    # They were erased between two tries, when the course had no pointer to be found by.
    _delete(store, logs.scope, [learner for learner, status in found if status.length])
    return left_out


def _settle_merges(store: Store, backed_up: datetime) -> None:
    """Drop the aliases of erased learners, and finish the merges that were half done."""
    aliases, tenants = Aliases(store), [Scope(tenant, "") for tenant in store.tenants() if tenant]
    for scope in (*tenants, *_courses(store)):
        targets = {alias.source: alias.target for alias in aliases.get_all(scope)}
        sources = list(targets)
        erased = Erasures(store).among(scope, {*sources, *targets.values()}, since=backed_up)
        if aliases.remove([scope], aliases.leading_to([scope], erased)):
            store.rewrite_files()
        for source, status in zip(sources, store.statuses(scope, sources), strict=True):
            if status.length:
                Merges(store).finish(scope, source)


def _drop_erased(store: Store, scope: Scope, backed_up: datetime) -> int:
    """Delete and count the erased learners of a course, but for any who have begun anew."""
    erased: list[str] = []
    cursor: Cursor | None = ("", 0)
    while cursor:
        learners, cursor = page_of_learners(store, scope, cursor, MAX_SIZE)
        found = Erasures(store).among(scope, [each.id for each in learners], since=backed_up)
        barred = Erasures(store).among(scope, found)
        for name in found:
            ((first,),) = read_logs(store, scope, [Span(name, 0, 1)])
            if name in barred or time_of(first) <= backed_up:
                erased.append(name)
    _delete(store, scope, erased)
    return len(erased)


def _delete(store: Store, scope: Scope, learners: list[str]) -> None:
    if learners:
        ids = Aliases(store).leading_to([Scope(scope.tenant, ""), scope], learners)
        Forwardings(store).remove([scope], ids)
        store.erase([scope], *learners)
        for readmitted in set(learners) - Erasures(store).among(scope, learners):
            store.unfence([scope], readmitted)


def _courses(store: Store) -> list[Scope]:
    return [scope for tenant in store.tenants() for scope in LivePointers(store).scopes(tenant)]


def _add(store: Store, record: StoredRecord) -> None:
    store.swap(record.scope, record.bucket, record.key, None, record.value)


def _remove(store: Store, record: StoredRecord) -> None:
    store.swap(record.scope, record.bucket, record.key, record.value, None)
