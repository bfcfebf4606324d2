"""Copying everything in a store to a file, and from the file into a store of either kind.

Cached beliefs are left out, because the logs give them back exactly.
"""

import secrets
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import BinaryIO

from msgspec import Struct

from tutelage.core.errors import FailedPrecondition
from tutelage.core.learners import LearnerSummary
from tutelage.core.protocols import Report, ignore_progress
from tutelage.rpc.paging import Cursor
from tutelage_learner_state import erasures
from tutelage_learner_state.backup_file import (
    Frame,
    Logs,
    Piece,
    Record,
    Summary,
    read_frames,
    write_frames,
)
from tutelage_learner_state.entries import decode
from tutelage_learner_state.heads import Heads
from tutelage_learner_state.logs import page_of_learners
from tutelage_learner_state.records import Shelf
from tutelage_learner_state.store.base import Scope, Span, Store

_AT_ONCE = 1000
_STORE_ITSELF = Scope("", "")
_MARKS = "restore"


class _Mark(Struct, frozen=True):
    """Which backup a store was filled from. It is what lets a restore resume."""

    backup_id: str
    done: bool = False


class Restored(Struct, frozen=True):
    """What a restore did.

    Attributes:
        erased: How many of the backup's learners were left out, because they have been erased.
        duplicate: The backup had been restored here before, and nothing changed.
    """

    summary: Summary
    erased: int = 0
    duplicate: bool = False


def back_up(store: Store, file: BinaryIO) -> Summary:
    """Servers may keep running: the file has every write acknowledged before the call."""
    mark = Shelf(store, _MARKS, _Mark).get(_STORE_ITSELF, _MARKS)
    if mark and not mark.done:
        raise FailedPrecondition("a restore into this store did not finish; run it again first")
    summary = Summary(secrets.token_hex(8), datetime.now(UTC))
    write_frames(file, _frames(store, summary))
    return summary


def _frames(store: Store, summary: Summary) -> Iterator[Frame]:
    # Whatever is referred to is read after what refers to it: events name a course's items, and a
    # head names its release. Tombstones come after logs too, so none is missed for a log.
    heads = Heads(store)
    for tenant in store.tenants():
        for scope in heads.scopes(tenant):
            summary.courses += 1
            for logs in _logs(store, scope):
                summary.learners += sum(not piece.start for piece in logs.pieces)
                summary.events += sum(len(piece.entries) for piece in logs.pieces)
                yield logs
        yield from _records(store, Scope(tenant, ""))
        for scope in heads.scopes(tenant):
            yield from _records(store, scope)
    yield summary


def _records(store: Store, scope: Scope) -> Iterator[Record]:
    for shelf, key in store.contents(scope):
        if (scope, shelf) != (_STORE_ITSELF, _MARKS) and (value := store.get(scope, shelf, key)):
            yield Record(scope, shelf, key, value)


def _logs(store: Store, scope: Scope) -> Iterator[Logs]:
    cursor: Cursor | None = ("", 0)
    while cursor:
        learners, cursor = page_of_learners(store, scope, cursor, _AT_ONCE)
        classes = {learner.id: learner.class_id for learner in learners}
        for spans in _batches(learners):
            pieces = [
                Piece(s.learner, classes[s.learner], s.start, [(decode(e).id, e) for e in log])
                for s, log in zip(spans, store.read(scope, spans), strict=True)
                if log
            ]
            yield Logs(scope, pieces)


def _batches(learners: list[LearnerSummary]) -> Iterator[list[Span]]:
    """Spans that cover the logs, `_AT_ONCE` entries at a time."""
    spans: list[Span] = []
    room = _AT_ONCE
    for learner in learners:
        start = 0
        while taken := min(learner.events - start, room):
            spans.append(Span(learner.id, start, start + taken))
            start, room = start + taken, room - taken
            if not room:
                yield spans
                spans, room = [], _AT_ONCE
    if spans:
        yield spans


def restore(store: Store, file: BinaryIO, report: Report = ignore_progress) -> Restored:
    """Check the whole file and the store, and only then write. A second call resumes the first."""
    shared: list[Record] = []
    for frame in read_frames(file):
        if isinstance(frame, Record) and not frame.scope.course:
            shared.append(frame)
        elif isinstance(frame, Summary):
            summary = frame
    marks, begun = Shelf(store, _MARKS, _Mark), _Mark(summary.id)
    if marks.get(_STORE_ITSELF, _MARKS) == _Mark(summary.id, done=True):
        return Restored(summary, duplicate=True)
    _check_empty(store, shared)
    if not marks.add(_STORE_ITSELF, _MARKS, begun) and marks.get(_STORE_ITSELF, _MARKS) != begun:
        raise FailedPrecondition(
            "the store holds some of another backup; restore into an empty one"
        )

    # Tombstones first. Heads last, so that no course is served until all of it is there.
    for record in shared:
        if record.shelf in erasures.SHELVES:
            _add(store, record)
    erased = _fill_courses(store, file, lambda events: report(events / max(summary.events, 1)))
    for record in shared:
        if record.shelf not in erasures.SHELVES:
            _add(store, record)
    marks.swap(_STORE_ITSELF, _MARKS, begun, _Mark(summary.id, done=True))
    return Restored(summary, erased)


def _fill_courses(store: Store, file: BinaryIO, tell: Callable[[int], None]) -> int:
    """Write the courses' logs and shelves, and count the learners who were left out."""
    erased = events = 0
    for frame in read_frames(file):
        if isinstance(frame, Logs):
            erased += _append(store, frame)
            events += sum(len(piece.entries) for piece in frame.pieces)
            tell(events)
        elif isinstance(frame, Record) and frame.scope.course:
            _add(store, frame)
    return erased


def _check_empty(store: Store, shared: list[Record]) -> None:
    """A store may hold erasures, and what an earlier try at this restore wrote."""
    resuming = store.get(_STORE_ITSELF, _MARKS, _MARKS) is not None
    allowed = set(shared) if resuming else set()
    for tenant in store.tenants():
        for record in _records(store, Scope(tenant, "")):
            if record.shelf not in erasures.SHELVES and record not in allowed:
                raise FailedPrecondition("the store holds other data; restore into an empty one")


def _add(store: Store, record: Record) -> None:
    store.swap(record.scope, record.shelf, record.key, None, record.value)


def _append(store: Store, logs: Logs) -> int:
    """Append all but the erased learners' pieces, and count those learners."""
    erased = erasures.Erasures(store).among(logs.scope, [piece.learner for piece in logs.pieces])
    writes = [piece.append() for piece in logs.pieces if piece.learner not in erased]
    if any(result.refused for result in store.append(logs.scope, writes)):
        raise FailedPrecondition("a learner was erased during the restore; run it again to finish")
    left_out = [p.learner for p in logs.pieces if p.learner in erased and not p.start]
    for learner, found in zip(left_out, store.snapshots(logs.scope, left_out), strict=True):
        if found.length:  # erased between two tries, when the course had no head to be found by
            store.erase([logs.scope], learner)
    return len(left_out)
