"""Reading a class a page at a time."""

import time
from collections.abc import Iterator
from datetime import UTC, datetime

import msgspec

from tutelage.core.learners import LearnerSummary
from tutelage.core.summary import LearnerMarks, named
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage.rpc.paging import MAX_SIZE, Cursor, Page
from tutelage_learner_state.learners.reading import CurrentLearner, Reader
from tutelage_learner_state.logs.reading import page_of_learners
from tutelage_learner_state.store.base import LogStore, Scope

_READ_TOGETHER = 16
_PAGE_SECONDS = 1.0  # after a new release every log is replayed, which must not outlast the call


def page_of_marks(
    store: LogStore, reader: Reader, scope: Scope, class_id: str | None, page: Page
) -> tuple[list[LearnerMarks], Cursor | None]:
    """Some learners of one class or of all, and where the next page starts."""
    deadline, now = time.monotonic() + _PAGE_SECONDS, datetime.now(UTC)
    rows: list[LearnerMarks] = []
    room = MAX_PAGE_BYTES
    for batch, following in _batches(store, scope, class_id, page.start):
        current = reader.load(reader.look_up(scope, [learner.id for learner in batch]))
        for learner in (each for each in batch if each.id in current):  # unless just merged
            row = _marks(current[learner.id], now)
            room -= len(msgspec.msgpack.encode(row))
            if len(rows) == page.size or (rows and room < 0):
                return rows, (learner.id, 0)
            rows.append(row)
        if len(rows) == page.size or time.monotonic() > deadline:
            return rows, following
    return rows, None


def _batches(
    store: LogStore, scope: Scope, class_id: str | None, start: Cursor | None
) -> Iterator[tuple[list[LearnerSummary], Cursor | None]]:
    """A class's learners a few at a time, and where the rest start."""
    while start:
        members, start = page_of_learners(store, scope, start, MAX_SIZE, class_id)
        for first in range(0, len(members) or 1, _READ_TOGETHER):
            end = first + _READ_TOGETHER
            yield members[first:end], (members[end].id, 0) if end < len(members) else start


def _marks(learner: CurrentLearner, now: datetime) -> LearnerMarks:
    model, state = learner.engine.model, learner.state
    marks = model.marks(model.as_of(state.belief, now))
    started = named(model.topics, marks.started)
    return LearnerMarks(
        id=learner.id,
        class_id=learner.membership.class_id,
        events=state.progress.events,
        release_id=learner.engine.release_id,
        arm=learner.arm,
        levels=dict(zip(started, marks.level[marks.started].tolist(), strict=True)),
        mastered=named(model.topics, marks.mastered),
        stuck=named(model.topics, marks.stuck),
        bases=dict(marks.bases),
    )
