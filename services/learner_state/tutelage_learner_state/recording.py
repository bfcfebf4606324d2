"""Recording events: exactly once, with no lock and no retry loop.

An append never conflicts with another. Only the cached state is compare-and-set, and when a
writer loses that race, the next reader folds in what the cache is missing.
"""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.errors import (
    AlreadyExists,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    TutelageError,
    Unavailable,
)
from tutelage.core.events import MAX_CLOCK_LEAD, Event, Receipt, Void, cancels, check_event
from tutelage.core.experiments import Experiment
from tutelage.core.ids import check_id
from tutelage.core.replay import State, advance
from tutelage.core.words import quote
from tutelage.registry import Engine
from tutelage_learner_state.catalogue import Catalogue
from tutelage_learner_state.entries import decode, encode
from tutelage_learner_state.erasures import Erasures
from tutelage_learner_state.logs import read_logs
from tutelage_learner_state.states import current_states, to_cache
from tutelage_learner_state.store.base import Append, Scope, Snapshot, Span, Store
from tutelage_learner_state.write_metrics import Scorer, count_results

Row = Turn | TutelageError
"""A row of a request, or the reason that it could not even be read."""

Result = Receipt | TutelageError | None
"""What became of a row. None if it was sound and had no event."""


class Place(Struct, frozen=True):
    """The release that teaches a learner, their class, and any experiment that they are in."""

    engine: Engine
    class_id: str
    experiment: Experiment | None = None
    arm: str = ""

    @property
    def experiment_id(self) -> str:
        return self.experiment.id if self.experiment else ""

    def stamp(self, event: Event, time: datetime) -> Event:
        """The event as it is stored. History has no arm, but a slow clock must not lose one."""
        if self.experiment and time >= self.experiment.start_time - MAX_CLOCK_LEAD:
            return replace(event, time=time, experiment_id=self.experiment.id, arm=self.arm)
        return replace(event, time=time, experiment_id="", arm="")


class Reading(Struct, frozen=True):
    """Some learners' places and states, and the release that is live."""

    release_id: str
    places: dict[str, Place]
    states: dict[str, State[Any]]


class Recorder:
    """Appends events and reads states."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue
        self._erasures = Erasures(store)
        self._scorer = Scorer()

    def read(self, scope: Scope, learner: str) -> Reading:
        """A learner's state, under their arm's release or else the live one."""
        return self._read(scope, [Turn(learner)])[1]

    def record(self, scope: Scope, rows: Sequence[Row]) -> list[Result]:
        """Record each sound row's event."""
        return self._record(scope, rows)[0]

    def step(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading]:
        """Record each sound row's event, and return the states that follow."""
        results, reading = self._record(scope, rows)
        return results, reading or self._read(scope, rows)[1]

    def _read(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading]:
        """Each row's fault, if it has one, and where the rows' learners stand."""
        # Lengths first. Revisions only add content, so a release read afterwards knows every
        # event within them, even if a course is being applied at this moment.
        learners = list({row.learner_id for row in rows if isinstance(row, Turn)})
        found, head = self._catalogue.heads.get_after(scope, learners)
        snapshots = dict(zip(learners, found, strict=True))
        live = self._catalogue.engine(scope, head.course.release_id)
        now = datetime.now(UTC)
        faults: list[Result] = [_fault(live, row, now) for row in rows]  # arms share its content
        self._check_against_logs(scope, rows, snapshots, faults)
        stated: dict[str, str] = {}
        for number, row in enumerate(rows):
            if isinstance(row, Turn) and row.class_id and not faults[number]:
                stated.setdefault(row.learner_id, row.class_id)

        places, engines, experiment = {}, {}, head.running
        for name, snapshot in snapshots.items():
            class_id = snapshot.class_id or stated.get(name, "")
            if experiment and (arm := experiment.arm_of(name, class_id)):
                engine = self._catalogue.engine(scope, arm.release_id)
                places[name] = Place(engine, class_id, experiment, arm.name)
            else:
                places[name] = Place(live, class_id)
            engines[name] = places[name].engine
        states = current_states(self._store, scope, engines, snapshots)
        return faults, Reading(live.release_id, places, states)

    def _check_against_logs(
        self,
        scope: Scope,
        rows: Sequence[Row],
        snapshots: dict[str, Snapshot],
        faults: list[Result],
    ) -> None:
        """Fault the events of erased learners, and voids of events that were never sent."""
        events, unlogged, voiding = [], set(), set()
        for number, row in enumerate(rows):
            if isinstance(row, Turn) and row.event and not faults[number]:
                events.append((number, row.learner_id, row.event))
                if not snapshots[row.learner_id].length:
                    unlogged.add(row.learner_id)
                if isinstance(row.event.interaction, Void):
                    voiding.add(row.learner_id)
        erased = unlogged and self._erasures.among(scope, unlogged)
        if not (erased or voiding):
            return
        spans = [Span(name, 0, snapshots[name].length) for name in voiding]
        logs = zip(voiding, read_logs(self._store, scope, spans), strict=True)
        known = {(name, event.id): event for name, log in logs for event in log}
        for number, name, event in events:
            if name in erased:
                faults[number] = _erased()
            elif isinstance(void := event.interaction, Void):
                faults[number] = _void_fault(void, known.get((name, void.event_id)))
            if not faults[number]:
                known.setdefault((name, event.id), event)

    def _record(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading | None]:
        """Also returns the states that follow, if they came at no extra cost."""
        results, reading = self._read(scope, rows)
        now = datetime.now(UTC)
        arrivals: dict[str, dict[int, Event]] = {}
        for number, row in enumerate(rows):
            if isinstance(row, Turn) and row.event and not results[number]:
                # A fast clock elsewhere must not push a live event before one already logged.
                time = row.event.time or max(now, reading.states[row.learner_id].progress.last_time)
                event = reading.places[row.learner_id].stamp(row.event, time)
                arrivals.setdefault(row.learner_id, {})[number] = event
        if not arrivals:
            count_results(results)
            return results, reading

        writes, states = [], reading.states.copy()
        for learner, events in arrivals.items():
            place, known_length = reading.places[learner], states[learner].progress.events
            after = advance(place.engine.model, states[learner], list(events.values()))
            states[learner] = after or states[learner]
            entries = [(event.id, encode(event)) for event in events.values()]
            cache = to_cache(place.engine, after) if after else None
            writes.append(Append(learner, known_length, entries, cache, place.class_id))
        exact = True
        for write, outcome in zip(writes, self._store.append(scope, writes), strict=True):
            exact &= outcome.cached
            events = arrivals[write.learner]
            if outcome.refused:
                refusal = self._refusal(scope, write.learner)
                for number in events:
                    results[number] = refusal
                continue
            for (number, event), earlier in zip(events.items(), outcome.earlier, strict=True):
                results[number] = _result(event, earlier)
        count_results(results)
        self._scorer.sample(scope, reading, arrivals, results)
        return results, Reading(reading.release_id, reading.places, states) if exact else None

    def _refusal(self, scope: Scope, learner: str) -> TutelageError:
        if self._erasures.among(scope, [learner]):
            return _erased()
        # An erasure that has since been lifted, or a failover to a replica that was behind.
        return Unavailable("the learner's log shrank during the write; send it again")


def _erased() -> FailedPrecondition:
    return FailedPrecondition(
        "the learner was erased, and takes no events until an admin lifts that", "learner_id"
    )


def _fault(engine: Engine, row: Row, now: datetime) -> TutelageError | None:
    if isinstance(row, TutelageError):
        return row
    try:
        check_id(row.learner_id, "learner_id")
        if row.class_id:
            check_id(row.class_id, "class_id")
        if row.event:
            check_event(row.event, now)
            if not cancels(row.event.interaction):
                engine.model.check(row.event.interaction)
        engine.teacher.check(row.options)
    except InvalidArgument as error:
        return error
    return None


def _void_fault(void: Void, target: Event | None) -> TutelageError | None:
    name, field = quote(void.event_id), "event.void.event_id"
    if target is None:
        return NotFound(f"the learner has no event {name} to void", field)
    if isinstance(target.interaction, Void):
        return InvalidArgument(f"{name} is a void; record its event again under a new id", field)
    return None


def _result(event: Event, earlier: bytes | None) -> Receipt | AlreadyExists:
    # Only the interaction is compared: a retry often comes with a fresh timestamp.
    if earlier is None or decode(earlier).interaction == event.interaction:
        return Receipt(event.id, earlier is not None)
    return AlreadyExists(
        f"the event {quote(event.id)} was already recorded with another item or outcome", "event.id"
    )
