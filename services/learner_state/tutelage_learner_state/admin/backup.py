"""Copying everything in a store to a file, from which `restore` fills a store of either kind.

Cached beliefs are left out, because the logs give them back exactly.
"""

import secrets
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import BinaryIO

from msgspec import Struct

from tutelage.core.classes import Membership
from tutelage.core.errors import FailedPrecondition
from tutelage.core.learners import LearnerSummary
from tutelage.rpc.paging import Cursor
from tutelage_learner_state.admin.backup_file import (
    Frame,
    LogChunk,
    Logs,
    Summary,
    write_frames,
)
from tutelage_learner_state.courses.pointers import LivePointers, pointer_in
from tutelage_learner_state.logs import forwarding
from tutelage_learner_state.logs.aliases import Aliases, holder_of
from tutelage_learner_state.logs.event_codec import decode
from tutelage_learner_state.logs.reading import page_of_learners
from tutelage_learner_state.store.base import Scope, Span, Store
from tutelage_learner_state.store.records import Bucket, StoredRecord

_AT_ONCE = 1000
STORE_ITSELF = Scope("", "")
MARKERS = "restore"


class RestoreMarker(Struct, frozen=True):
    """Which backup a store was filled from. It is what lets a restore resume.

    Attributes:
        replaced: The courses that are being deleted to make room, which no pointer may still name.
    """

    backup_id: str
    done: bool = False
    replaced: tuple[Scope, ...] = ()


def back_up(store: Store, file: BinaryIO) -> Summary:
    """Servers may keep running: the file has every write acknowledged before the call."""
    marker = Bucket(store, MARKERS, RestoreMarker).get(STORE_ITSELF, MARKERS)
    if marker and not marker.done:
        raise FailedPrecondition("a restore into this store did not finish; run it again first")
    summary = Summary(secrets.token_hex(8), datetime.now(UTC))
    write_frames(file, _frames(store, summary))
    return summary


def _frames(store: Store, summary: Summary) -> Iterator[Frame]:
    for tenant in store.tenants():
        yield from _frames_of(store, tenant, summary)
    yield summary


def _frames_of(store: Store, tenant: str, summary: Summary) -> Iterator[Frame]:
    # Whatever is referred to is read after what refers to it: events name a course's items, and a
    # pointer names its release. Tombstones come after logs too, so none is missed for a log.
    pointers = LivePointers(store)
    salts = {pointer.course.id: pointer.salt for pointer in pointers.get_all(tenant)}
    learners, events = Counter[str](), Counter[str]()
    for course in sorted(salts):
        scope = Scope(tenant, course)
        for logs in _logs(store, scope):
            learners[course] += sum(not chunk.start for chunk in logs.chunks)
            events[course] += sum(len(chunk.entries) for chunk in logs.chunks)
            yield logs
        yield from _logs_of(store, scope, _merged_into_since(store, scope, summary.time))
    for record in records(store, Scope(tenant, "")):
        if pointer := pointer_in(record):
            scope = Scope(tenant, course := pointer.course.id)
            yield from (r for r in records(store, scope) if r.bucket not in forwarding.BUCKETS)
            # A deletion takes the pointer first, so all was whole if the same course is still here.
            # Otherwise the pointer is left out, and a restore skips the rest.
            if not (now := pointers.find(scope)) or now.salt != salts.get(course, pointer.salt):
                continue
            summary.courses += 1
            summary.learners += learners[course]
            summary.events += events[course]
        yield record


def records(store: Store, scope: Scope) -> Iterator[StoredRecord]:
    for bucket, key in store.contents(scope):
        if (scope, bucket) != (STORE_ITSELF, MARKERS) and (value := store.get(scope, bucket, key)):
            yield StoredRecord(scope, bucket, key, value)


def _logs(store: Store, scope: Scope) -> Iterator[Logs]:
    cursor: Cursor | None = ("", 0)
    while cursor:
        learners, cursor = page_of_learners(store, scope, cursor, _AT_ONCE)
        yield from _logs_of(store, scope, learners)


def _merged_into_since(store: Store, scope: Scope, began: datetime) -> list[LearnerSummary]:
    """The learners to copy again. A merge may have moved events to them from a log not yet read."""
    aliases = Aliases(store)
    ends = aliases.targets(scope, aliases.used_since(scope, began)).values()
    names = sorted({holder_of(store, scope, end) for end in ends})
    statuses = zip(names, store.statuses(scope, names), strict=True)
    return [LearnerSummary(name, status.length) for name, status in statuses]


def _logs_of(store: Store, scope: Scope, learners: list[LearnerSummary]) -> Iterator[Logs]:
    for spans in _batches(learners):
        statuses = store.statuses(scope, [span.learner for span in spans])
        chunks = []
        for span, log, status in zip(spans, store.read(scope, spans), statuses, strict=True):
            classes = status.membership if status.membership != Membership() else None
            if entries := [(decode(entry).id, entry) for entry in log]:
                chunks.append(LogChunk(span.learner, "", span.start, entries, classes))
        yield Logs(scope, chunks)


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
