"""Merging one learner into another, as when a guest signs up.

An alias is stored first. Then the source's events are copied to the target, where their ids keep a
second try from doubling them, and where they went is noted for readers that are under way. Last,
the source's log is deleted if it has not grown meanwhile, and from then on the alias sends the
source's calls to the target.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from tutelage.core.classes import Membership
from tutelage.core.errors import Aborted, FailedPrecondition, InvalidArgument
from tutelage.core.events import Event, Reset, Void
from tutelage.core.ids import derive_id, imported_ids
from tutelage.core.learners import Merge
from tutelage.core.replay import by_time
from tutelage.core.wording import quote
from tutelage.rpc.limits import MAX_BATCH_EVENTS
from tutelage_learner_state.courses.pointers import LivePointers
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.logs.aliases import Aliases, holder_of
from tutelage_learner_state.logs.event_codec import encode
from tutelage_learner_state.logs.forwarding import Forwardings
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Append, Scope, Span, Store

_TRIES = 20
_RANDOM_ID_LENGTH = 16  # an id this long, such as a UUID, is taken not to repeat by chance


class Merges:
    """A scope with no course stands for all of a tenant's courses, present and future."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._aliases = Aliases(store)
        self._erasures = Erasures(store)
        self._forwardings = Forwardings(store)
        self._pointers = LivePointers(store)

    def merge(self, scope: Scope, source: str, target: str) -> Merge:
        """Calling again changes nothing, except to finish whatever a crash left undone."""
        if source == target:
            raise InvalidArgument("a learner cannot be merged into themselves", "into_learner_id")
        courses = self._pointers.covered_by(scope)
        places = {scope, *courses}
        if any(self._erasures.among(where, [source, target]) for where in places):
            raise FailedPrecondition("one of the two learners was erased, so they cannot be merged")
        # An import may have stored the owner of an email address under other ids.
        ends = {target, *self._aliases.targets(scope, [target]).values()}
        imported = [id for id in imported_ids(source) if id not in ends]
        for id in (source, *imported):
            self._check_unmerged(places, id, target)
        added, *_ = [self._link(scope, places, id, target) for id in (source, *imported)]
        moved = [sum(self.finish(course, id) for id in (source, *imported)) for course in courses]
        self._store.confirm(scope)
        events, touched = sum(moved), sum(map(bool, moved))
        return Merge(events=events, courses=touched, duplicate=not (added or events))

    def _link(self, scope: Scope, places: set[Scope], source: str, target: str) -> bool:
        """Store the alias, and say whether it is new."""
        added = self._aliases.add(scope, source, target)
        # Checked after the write, so that of two merges in opposite directions one sees the other.
        if not all(self._aliases.targets(where, [source]) for where in places):
            self._aliases.withdraw(scope, source)
            raise FailedPrecondition(f"{quote(target)} has been merged into {quote(source)}")
        self._check_unmerged(places, source, target)
        return added

    def _check_unmerged(self, places: set[Scope], source: str, target: str) -> None:
        for where in places:
            ends = self._aliases.targets(where, [source, target])
            if (end := ends.get(source)) and end != ends.get(target, target):
                raise FailedPrecondition(f"{quote(source)} has been merged into {quote(end)}")
            if ends.get(target) == source:
                raise FailedPrecondition(f"{quote(target)} has been merged into {quote(source)}")

    def finish(self, scope: Scope, source: str) -> int:
        """Move any log that an aliased id still has, and return its length."""
        for _ in range(_TRIES):
            if not (end := self._aliases.targets(scope, [source]).get(source)):
                break
            holder = holder_of(self._store, scope, end)
            target = end if holder == source else holder
            status, other = self._store.statuses(scope, [source, target])
            spans = Span(source, 0, status.length), Span(target, 0, other.length)
            events, ids = _to_copy(source, *read_logs(self._store, scope, spans))
            classes = None if other.membership.class_ids else status.membership
            copied = self._copy(scope, events, target, other.length, classes)
            if copied and (not ids or self._forward(scope, source, target, ids)):
                self._aliases.touch(scope, source)  # for a backup that is under way
                if self._store.delete_log(scope, source, status.length):
                    return status.length
        raise Aborted("the learners kept changing during the merge; run it again")

    def _copy(
        self,
        scope: Scope,
        events: Sequence[Event],
        target: str,
        length: int,
        classes: Membership | None,
    ) -> bool:
        """Append events to the target, and say whether it took every one as new."""
        for first in range(0, len(events), MAX_BATCH_EVENTS):
            entries = [(e.id, encode(e)) for e in events[first : first + MAX_BATCH_EVENTS]]
            write = Append(target, length, entries)
            if classes and classes.class_ids:
                write = replace(write, membership=classes, joined=classes.class_ids)
            (outcome,) = self._store.append(scope, [write])
            if outcome.refused or any(outcome.earlier):
                return False
        return True

    def _forward(self, scope: Scope, source: str, target: str, ids: Sequence[str]) -> bool:
        """Note where the events with these ids are in the target, and say whether it has them."""
        (status,) = self._store.statuses(scope, [target])
        (log,) = read_logs(self._store, scope, [Span(target, 0, status.length)])
        positions = {event.id: position for position, event in enumerate(log)}
        if not all(id in positions for id in ids):  # it has just been erased, or merged in turn
            return False
        self._forwardings.add(scope, source, target, len(log), [positions[id] for id in ids])
        if self._erasures.among(scope, [source, target]):  # which may have come too early to see it
            self._forwardings.remove([scope], [source])
        return True


def _to_copy(
    source: str, log: Sequence[Event], target_log: Sequence[Event]
) -> tuple[list[Event], list[str]]:
    """The source's events that the target lacks, and the id there of each event in `log`.

    One whose id the target has used gets another. Voids come last, so that each can name its
    event's new id.
    """
    taken = {event.id: event for event in target_log}
    new_ids: dict[str, str] = {}
    events = []
    for event in sorted(by_time(log), key=lambda event: isinstance(event.interaction, Void)):
        if isinstance(done := event.interaction, Void):
            event = replace(event, interaction=Void(new_ids.get(done.event_id, done.event_id)))
        elif isinstance(done, Reset):  # `by_time` has seen to `follows_log`, within its own log
            event = replace(event, interaction=Reset(done.skill_ids))
        own_id = event.id
        while event.id in taken and not _same(event, taken[event.id]):
            event = replace(event, id=derive_id("merged", source, event.id))
        new_ids[own_id] = event.id
        if event.id not in taken:
            events.append(event)
    return events, [new_ids[event.id] for event in log]


def _same(one: Event, other: Event) -> bool:
    """Whether two events with one id are one event, sent under both learners' ids.

    A resent event can have a new time, but so does another learner's event number 1.
    """
    if one.interaction != other.interaction:
        return False
    return one.time == other.time or len(one.id) >= _RANDOM_ID_LENGTH
