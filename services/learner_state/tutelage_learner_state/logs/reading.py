"""Reading logs back: whole, in part, or a page at a time."""

from collections.abc import Iterator, Sequence

from tutelage.core.events import Answer, Event
from tutelage.core.learners import LearnerSummary
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage.rpc.paging import MAX_EVENTS, Cursor
from tutelage_learner_state.logs.aliases import stored_ids
from tutelage_learner_state.logs.event_codec import decode
from tutelage_learner_state.logs.forwarding import Forwardings, read_as_listed
from tutelage_learner_state.store.base import LogStore, Scope, Span, Store
from tutelage_learner_state.store.memberships import summary

_LEARNERS_PER_PAGE_OF_EVENTS = 500
_ROW_OVERHEAD_BYTES = 64  # at least what a row's message adds to its id and stored entry


def read_logs(store: LogStore, scope: Scope, spans: Sequence[Span]) -> list[list[Event]]:
    return [[decode(entry) for entry in log] for log in store.read(scope, spans)]


def page_of_learners(
    store: LogStore, scope: Scope, start: Cursor, size: int, class_id: str | None = None
) -> tuple[list[LearnerSummary], Cursor | None]:
    """Up to `size` learners, and where the next page starts.

    Args:
        class_id: Only those in this class, or with "" those in none.
    """
    found = store.learners(scope, start[0], size + 1, class_id or "")
    page = [s for s in found[:size] if s.events and _is_in(s, class_id)]
    return page, (found[size].id, 0) if len(found) > size else None


def merged_since(
    store: Store, scope: Scope, count: int, class_id: str | None
) -> list[LearnerSummary]:
    """What corrects a listing that began when there had been `count` forwardings.

    That is each learner who has taken in a log, and with no events each one who has given theirs.
    """
    if not (moved := Forwardings(store).since(scope, count)):
        return []
    lengths = {each.target: each.length for each in sorted(moved, key=lambda each: each.length)}
    lengths |= {each.source: 0 for each in moved}
    statuses = zip(lengths, store.statuses(scope, list(lengths)), strict=True)
    found = (summary(name, lengths[name], status.membership) for name, status in statuses)
    return [each for each in found if not each.events or _is_in(each, class_id)]


def _is_in(learner: LearnerSummary, class_id: str | None) -> bool:
    return class_id in (None, *(learner.class_ids or [""]))


def page_of_events(
    store: Store, scope: Scope, only: str | None, start: Cursor, size: int, max_bytes: int
) -> tuple[list[tuple[str, Event, str]], Cursor | None]:
    """Up to `size` of (learner, event, class), perhaps of `only` one, and the next page's start."""
    if only is None:
        learners, following = page_of_learners(store, scope, start, _LEARNERS_PER_PAGE_OF_EVENTS)
    else:
        (found,) = store.statuses(scope, [only])
        if stored := stored_ids(store, scope, {only: found}).get(only):
            only, (found,) = stored, store.statuses(scope, [stored])
        learners, following = [LearnerSummary(only, found.length, found.membership.class_id)], None
    classes = {learner.id: learner.class_id for learner in learners}
    spans = list(_spans(learners, start, size + 1))  # one more shows where the next page starts
    page: list[tuple[str, Event, str]] = []
    for span, entries in zip(spans, read_as_listed(store, scope, spans), strict=True):
        class_id = classes[span.learner]
        overhead = len((span.learner + class_id).encode()) + _ROW_OVERHEAD_BYTES
        for position, entry in enumerate(entries, span.start):
            max_bytes -= len(entry) + overhead
            if len(page) == size or max_bytes < 0:
                return page, (span.learner, position)
            page.append((span.learner, decode(entry), class_id))
    return page, following


def first_scores(store: Store, scope: Scope) -> Iterator[float]:
    """The scores among a course's first events. Nothing is read until one is asked for."""
    cursor: Cursor | None = ("", 0)
    room = MAX_EVENTS
    while cursor and room:
        page, cursor = page_of_events(store, scope, None, cursor, room, MAX_PAGE_BYTES)
        room -= len(page)
        yield from (e.interaction.score for _, e, _ in page if isinstance(e.interaction, Answer))


def _spans(learners: Sequence[LearnerSummary], start: Cursor, count: int) -> Iterator[Span]:
    for learner in learners:
        first = start[1] if learner.id == start[0] else 0
        taken = min(learner.events - first, count)
        if taken > 0:
            yield Span(learner.id, first, first + taken)
            count -= taken
