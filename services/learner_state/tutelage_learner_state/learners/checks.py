"""Validating the turns of a request, before any of their events is recorded."""

from collections.abc import Sequence
from datetime import UTC, datetime

from tutelage.core.actions import Turn
from tutelage.core.errors import (
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    TutelageError,
    Unavailable,
)
from tutelage.core.events import (
    ClassChange,
    Event,
    Receipt,
    Reset,
    Void,
    bypasses_model,
    check_event,
)
from tutelage.core.ids import check_id, imported_ids
from tutelage.core.wording import quote
from tutelage.registry import Engine
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.learners.reading import Lookup
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Scope, Span, Store

ParsedTurn = Turn | TutelageError
"""A turn of a request, or the reason that it could not even be read."""

Result = Receipt | TutelageError | None
"""What became of a turn. None if it was valid and had no event."""


class Checks:
    """Judges turns against the course, and against their learners' logs and erasures."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._erasures = Erasures(store)

    def faults(self, lookup: Lookup, turns: Sequence[ParsedTurn]) -> list[Result]:
        """Why each turn is refused, or None. Every arm has the live release's content."""
        scope, engine, statuses = lookup.scope, lookup.live, lookup.statuses
        now = datetime.now(UTC)
        faults: list[Result] = [_fault(engine, turn, now) for turn in turns]
        events = [
            (number, turn.learner_id, turn.event)
            for number, turn in enumerate(turns)
            if isinstance(turn, Turn) and turn.event and not faults[number]
        ]
        unlogged = {name for _, name, _ in events if not statuses[name].length}
        voiding = {name for _, name, event in events if isinstance(event.interaction, Void)}
        if not (unlogged or voiding):
            return faults
        erased = self._erased(scope, unlogged)
        unknown = unlogged - {n for _, n, e in events if not isinstance(e.interaction, Reset)}
        spans = [Span(name, 0, statuses[name].length) for name in voiding]
        logs = zip(voiding, read_logs(self._store, scope, spans) if spans else (), strict=True)
        known = {(name, event.id): event for name, log in logs for event in log}
        for number, name, event in events:
            if name in erased:
                faults[number] = _erased()
            elif name in unknown:
                faults[number] = NotFound(f"there is no learner {quote(name)}", "learner_id")
            elif isinstance(void := event.interaction, Void):
                faults[number] = _void_fault(void, known.get((name, void.event_id)))
            if not faults[number]:
                known.setdefault((name, event.id), event)
        return faults

    def refusal(self, scope: Scope, learner: str) -> TutelageError:
        """Why the store turned away a write that had passed these checks."""
        if self._erased(scope, {learner}):
            return _erased()
        # A merge, an erasure that has since been lifted, or a failover to a lagging replica.
        return Unavailable("the learner's log shrank during the write; send it again")

    def _erased(self, scope: Scope, learners: set[str]) -> set[str]:
        ids = {name: (name, *imported_ids(name)) for name in learners}
        erased = self._erasures.among(scope, {id for each in ids.values() for id in each})
        return {name for name in learners if not erased.isdisjoint(ids[name])}


def _erased() -> FailedPrecondition:
    return FailedPrecondition(
        "the learner was erased, and takes no events until an admin lifts that", "learner_id"
    )


def _fault(engine: Engine, turn: ParsedTurn, now: datetime) -> TutelageError | None:
    if isinstance(turn, TutelageError):
        return turn
    try:
        check_id(turn.learner_id, "learner_id")
        if turn.class_id:
            check_id(turn.class_id, "class_id")
        if turn.event:
            check_event(turn.event, now)
            if not bypasses_model(turn.event.interaction):
                engine.model.check(turn.event.interaction)
        engine.teacher.check(turn.options)
    except InvalidArgument as error:
        return error
    return None


def _void_fault(void: Void, target: Event | None) -> TutelageError | None:
    name, field = quote(void.event_id), "event.void.event_id"
    if target is None:
        return NotFound(f"the learner has no event {name} to void", field)
    if isinstance(target.interaction, ClassChange):
        return InvalidArgument(f"{name} is a change of class; move the learner again", field)
    if isinstance(target.interaction, Void):
        return InvalidArgument(f"{name} is a void; record its event again under a new id", field)
    return None
