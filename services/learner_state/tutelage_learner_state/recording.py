"""Recording events: exactly once, with no lock and no retry loop.

An append never conflicts with another. Only the cached state is compare-and-set, and when a
writer loses that race, the next reader folds in what the cache is missing.
"""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.errors import AlreadyExists, InvalidArgument, TutelageError
from tutelage.core.events import Event, Receipt, check_event
from tutelage.core.ids import check_id
from tutelage.core.replay import State, advance
from tutelage.core.words import quote
from tutelage.registry import Engine
from tutelage_learner_state.catalogue import Catalogue
from tutelage_learner_state.logs import EVENTS
from tutelage_learner_state.states import current_states, to_cache
from tutelage_learner_state.store.base import Append, Scope, Store

Row = Turn | TutelageError
"""A row of a request, or the reason that it could not even be read."""

Result = Receipt | TutelageError | None
"""What became of a row. None if it was sound and had no event."""


class Reading(Struct, frozen=True):
    """Some learners' states, and the release that they are under."""

    engine: Engine
    states: dict[str, State[Any]]


class Recorder:
    """Appends events and reads states."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue

    def read(self, scope: Scope, learners: Collection[str]) -> Reading:
        """Learners' states under the live release."""
        # Lengths first. Revisions only add content, so a release read afterwards knows every
        # event within them, even if a course is being applied at this moment.
        snapshots = dict(zip(learners, self._store.snapshots(scope, list(learners)), strict=True))
        engine = self._catalogue.engine(scope)
        return Reading(engine, current_states(self._store, scope, engine, snapshots))

    def record(self, scope: Scope, rows: Sequence[Row]) -> list[Result]:
        """Record each sound row's event."""
        return self._record(scope, rows)[0]

    def step(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading]:
        """Record each sound row's event, and return the states that follow."""
        results, reading = self._record(scope, rows)
        return results, reading or self.read(scope, _learners(rows))

    def _record(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading | None]:
        """Also returns the states that follow, if they came at no extra cost."""
        reading = self.read(scope, _learners(rows))
        now = datetime.now(UTC)
        results: list[Result] = [_fault(reading.engine, row, now) for row in rows]
        arrivals: dict[str, dict[int, Event]] = {}
        for number, row in enumerate(rows):
            if isinstance(row, Turn) and row.event and not results[number]:
                # A fast clock elsewhere must not push a live event before one already logged.
                arrival = max(now, reading.states[row.learner_id].progress.last_time)
                event = row.event if row.event.time else replace(row.event, time=arrival)
                arrivals.setdefault(row.learner_id, {})[number] = event
        if not arrivals:
            return results, reading

        writes, states = [], dict(reading.states)
        for learner, events in arrivals.items():
            known_length = states[learner].progress.events
            after = advance(reading.engine.model, states[learner], list(events.values()))
            states[learner] = after or states[learner]
            entries = [(event.id, EVENTS.encode(event)) for event in events.values()]
            cache = to_cache(reading.engine, after) if after else None
            writes.append(Append(learner, known_length, entries, cache))
        outcomes = self._store.append(scope, writes)
        for events, outcome in zip(arrivals.values(), outcomes, strict=True):
            for (number, event), earlier in zip(events.items(), outcome.earlier, strict=True):
                results[number] = _result(event, earlier)
        exact = all(outcome.cached for outcome in outcomes)
        return results, Reading(reading.engine, states) if exact else None


def _learners(rows: Sequence[Row]) -> set[str]:
    return {row.learner_id for row in rows if isinstance(row, Turn)}


def _fault(engine: Engine, row: Row, now: datetime) -> TutelageError | None:
    if isinstance(row, TutelageError):
        return row
    try:
        check_id(row.learner_id, "learner_id")
        if row.event:
            check_event(row.event, now)
            engine.model.check(row.event.interaction)
        engine.teacher.check(row.options)
    except InvalidArgument as error:
        return error
    return None


def _result(event: Event, earlier: bytes | None) -> Receipt | AlreadyExists:
    # Only the interaction is compared: a retry often comes with a fresh timestamp.
    if earlier is None or EVENTS.decode(earlier).interaction == event.interaction:
        return Receipt(event.id, duplicate=earlier is not None)
    return AlreadyExists(
        f"the event {quote(event.id)} was already recorded with another item or outcome", "event.id"
    )
