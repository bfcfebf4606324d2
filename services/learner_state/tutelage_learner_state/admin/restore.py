"""Filling a store from a backup, without bringing back who was erased or what was revoked."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import BinaryIO

from msgspec import Struct

from tutelage.core.errors import FailedPrecondition
from tutelage.core.events import time_of
from tutelage.core.protocols import OnProgress, ignore_progress
from tutelage.rpc.paging import MAX_SIZE, Cursor
from tutelage_learner_state.admin import keys
from tutelage_learner_state.admin.backup import MARKS, STORE_ITSELF, Mark, records
from tutelage_learner_state.admin.backup_file import Logs, Record, Summary, read_frames
from tutelage_learner_state.courses.pointers import Heads
from tutelage_learner_state.learners import erasures
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.learners.logs import page_of_learners, read_logs
from tutelage_learner_state.store.base import Scope, Span, Store
from tutelage_learner_state.store.records import Codec, Shelf

_KEPT = (*erasures.SHELVES, keys.SHELF, keys.CLOSED_TENANTS)  # which no restore deletes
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


def shared_in_store(store: Store) -> Iterator[Record]:
    """The records that belong to no course: heads, erasures and keys."""
    for tenant in store.tenants():
        yield from records(store, Scope(tenant, ""))


def shared_in_backup(file: BinaryIO) -> tuple[list[Record], Summary]:
    """The same of a backup, once all of it has been checked."""
    shared: list[Record] = []
    for frame in read_frames(file):
        if isinstance(frame, Record) and not frame.scope.course:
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
    newer: Sequence[Record] = (),
) -> Restored:
    """Check the whole file and the store, and only then write. A second call resumes the first.

    Args:
        replace: Delete the store's courses first. Its erasures and keys stay.
        newer: The shared records of a later store or backup, for its erasures and revocations.
    """
    shared, summary = shared_in_backup(file)
    marks, done = Shelf(store, MARKS, Mark), Mark(summary.id, done=True)
    duplicate = not replace and marks.get(STORE_ITSELF, MARKS) == done
    if replace:
        _delete_courses(store, summary)
    elif not duplicate:
        _begin(store, summary, shared)

    # Tombstones first. Heads last, so that no course is served until all of it is there.
    Erasures(store).adopt(newer if duplicate else [*newer, *shared])
    _add_keys(store, shared, newer, with_keys)
    if duplicate:
        erased = sum(_drop_erased(store, each, summary.time) for each in _courses(store) if newer)
    else:
        erased = _fill_courses(store, file, summary, on_progress)
        for record in shared:
            if record.shelf not in _KEPT:
                _add(store, record)
        marks.swap(STORE_ITSELF, MARKS, Mark(summary.id), done)
    own_keys = (_KEY.decode(each.value).key for each in shared if each.shelf == keys.SHELF)
    return Restored(summary, erased, sum(not key.revoke_time for key in own_keys), duplicate)


def _begin(store: Store, summary: Summary, shared: list[Record]) -> None:
    """A store may hold erasures, keys, and what an earlier try at this restore wrote."""
    marks, begun = Shelf(store, MARKS, Mark), Mark(summary.id)
    remedy = "restore into an empty one, or pass --replace to delete its courses first"
    allowed = set(shared) if marks.get(STORE_ITSELF, MARKS) == begun else set()
    if any(r.shelf not in _KEPT and r not in allowed for r in shared_in_store(store)):
        raise FailedPrecondition(f"the store holds other data; {remedy}")
    if not marks.add(STORE_ITSELF, MARKS, begun) and marks.get(STORE_ITSELF, MARKS) != begun:
        raise FailedPrecondition(f"the store holds some of another backup; {remedy}")


def _delete_courses(store: Store, summary: Summary) -> None:
    """The mark lists them first, so that a second try finds those whose heads are gone."""
    marks = Shelf(store, MARKS, Mark)
    earlier = marks.get(STORE_ITSELF, MARKS)
    scopes = tuple(dict.fromkeys((*_courses(store), *(earlier.replaced if earlier else ()))))
    clearing = Mark(summary.id, replaced=scopes)
    if not marks.swap(STORE_ITSELF, MARKS, earlier, clearing):
        raise FailedPrecondition("another restore into this store is under way")
    for record in shared_in_store(store):
        if record.shelf not in _KEPT:
            _remove(store, record)
    for scope in scopes:
        store.delete_logs(scope)
        for record in records(store, scope):
            _remove(store, record)
    marks.swap(STORE_ITSELF, MARKS, clearing, Mark(summary.id))


def _add_keys(store: Store, own: Sequence[Record], newer: Sequence[Record], wanted: bool) -> None:
    """Revocations come first, so that neither this restore nor a later one can undo them."""
    for record in (each for each in newer if each.shelf == keys.SHELF):
        if (key := _KEY.decode(record.value).key).revoke_time:
            _add(store, record)
            keys.Keys(store, None).revoke_key(key.id)
    for record in own:
        if record.shelf == keys.CLOSED_TENANTS or (wanted and record.shelf == keys.SHELF):
            _add(store, record)
        elif record.shelf == keys.SHELF:
            tenant = _KEY.decode(record.value).key.tenant
            Shelf(store, keys.CLOSED_TENANTS, str).add(keys.NO_TENANT, tenant, tenant)


def _fill_courses(store: Store, file: BinaryIO, summary: Summary, on_progress: OnProgress) -> int:
    """Write the courses' logs and shelves, and count the learners who were left out."""
    erased = events = 0
    for frame in read_frames(file):
        if isinstance(frame, Logs):
            erased += _append(store, frame, summary.time)
            events += sum(len(piece.entries) for piece in frame.pieces)
            on_progress(events / max(summary.events, 1))
        elif isinstance(frame, Record) and frame.scope.course:
            _add(store, frame)
    return erased


def _append(store: Store, logs: Logs, backed_up: datetime) -> int:
    """Append all but the erased learners' pieces, and count those learners."""
    learners = [piece.learner for piece in logs.pieces]
    erased = Erasures(store).among(logs.scope, learners, since=backed_up)
    writes = [piece.append() for piece in logs.pieces if piece.learner not in erased]
    if any(result.refused for result in store.append(logs.scope, writes)):
        raise FailedPrecondition("a learner was erased during the restore; run it again to finish")
    left_out = [p.learner for p in logs.pieces if p.learner in erased and not p.start]
    found = zip(left_out, store.snapshots(logs.scope, left_out), strict=True)
    # They were erased between two tries, when the course had no head to be found by.
    _delete(store, logs.scope, [learner for learner, snapshot in found if snapshot.length])
    return len(left_out)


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
        store.erase([scope], *learners)
        for readmitted in set(learners) - Erasures(store).among(scope, learners):
            store.unfence([scope], readmitted)


def _courses(store: Store) -> list[Scope]:
    return [scope for tenant in store.tenants() for scope in Heads(store).scopes(tenant)]


def _add(store: Store, record: Record) -> None:
    store.swap(record.scope, record.shelf, record.key, None, record.value)


def _remove(store: Store, record: Record) -> None:
    store.swap(record.scope, record.shelf, record.key, record.value, None)
