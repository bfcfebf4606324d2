"""Recording events: exactly once, with no lock and no retry loop.

An append never conflicts with another. Only the cached state is compare-and-set, and when a
writer loses that race, the next reader folds in what the cache is missing.
"""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.actions import Turn
from tutelage.core.errors import AlreadyExists
from tutelage.core.events import (
    MAX_CLOCK_LEAD,
    UNTIMED,
    Event,
    Interaction,
    Receipt,
    Reset,
    time_of,
)
from tutelage.core.experiments import Experiment
from tutelage.core.replay import State, advance
from tutelage.core.wording import quote
from tutelage.registry import Engine
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.addresses import stored_ids
from tutelage_learner_state.learners.checks import Checks, Result, Row
from tutelage_learner_state.learners.event_codec import decode, encode
from tutelage_learner_state.learners.logs import read_logs
from tutelage_learner_state.learners.metrics import Scorer, count_results
from tutelage_learner_state.learners.states import current_states, to_cache
from tutelage_learner_state.store.base import Append, Scope, Snapshot, Span, Store

_LIVE = timedelta(minutes=1)  # how long a reset that is dated "now" may take to arrive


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
    """Some learners' places and states, and the release that is live.

    Attributes:
        stored_ids: For a learner who was named by an email address, the id that they are under.
    """

    release_id: str
    places: dict[str, Place]
    states: dict[str, State[Any]]
    snapshots: dict[str, Snapshot]
    stored_ids: dict[str, str] = {}

    def by_address_too(self) -> "Reading":
        if not (addresses := self.stored_ids.items()):
            return self
        places = self.places | {address: self.places[id] for address, id in addresses}
        states = self.states | {address: self.states[id] for address, id in addresses}
        return replace(self, places=places, states=states)


class Recorder:
    """Appends events and reads states."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue
        self._checks = Checks(store)
        self._scorer = Scorer()

    def read(self, scope: Scope, learner: str) -> Reading:
        """A learner's state, under their arm's release or else the live one."""
        return self._read(scope, [Turn(learner)])[1].by_address_too()

    def record(self, scope: Scope, rows: Sequence[Row]) -> list[Result]:
        """Record each sound row's event."""
        return self._record(scope, rows)[0]

    def step(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading]:
        """Record each sound row's event, and return the states that follow."""
        results, reading = self._record(scope, rows)
        return results, (reading or self._read(scope, rows)[1]).by_address_too()

    def _read(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading]:
        """Each row's fault, if it has one, and where the rows' learners stand."""
        # Lengths first. Revisions only add content, so a release read afterwards knows every
        # event within them, even if a course is being applied at this moment.
        learners = list({row.learner_id for row in rows if isinstance(row, Turn)})
        found, head = self._catalogue.heads.get_after(scope, learners)
        snapshots = dict(zip(learners, found, strict=True))
        if stored := stored_ids(self._store, scope, snapshots):
            faults, reading = self._read(scope, [_renamed(row, stored) for row in rows])
            return faults, replace(reading, stored_ids=stored)
        live = self._catalogue.engine(scope, head.course.release_id)
        faults = self._checks.faults(scope, live, rows, snapshots)  # arms share its content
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
        return faults, Reading(live.release_id, places, states, snapshots)

    def _record(self, scope: Scope, rows: Sequence[Row]) -> tuple[list[Result], Reading | None]:
        """Also returns the states that follow, if they came at no extra cost."""
        results, reading = self._read(scope, rows)
        arrivals = self._arrivals(scope, rows, results, reading)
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
            digest = reading.snapshots[learner].digest
            writes.append(Append(learner, known_length, entries, cache, place.class_id, digest))
        exact = True
        for write, outcome in zip(writes, self._store.append(scope, writes), strict=True):
            exact &= outcome.cached
            events = arrivals[write.learner]
            if outcome.refused:
                refusal = self._checks.refusal(scope, write.learner)
                for number in events:
                    results[number] = refusal
                continue
            for (number, event), earlier in zip(events.items(), outcome.earlier, strict=True):
                results[number] = _result(event, earlier)
        count_results(results)
        self._scorer.sample(scope, reading, arrivals, results)
        return results, replace(reading, states=states) if exact else None

    def _arrivals(
        self, scope: Scope, rows: Sequence[Row], faults: Sequence[Result], reading: Reading
    ) -> dict[str, dict[int, Event]]:
        """Each learner's sound events as they will be stored, by the number of their row."""
        now = datetime.now(UTC)
        arrivals: dict[str, dict[int, Event]] = {}
        latest: dict[str, datetime] = {}
        resetting: set[str] = set()
        for number, row in enumerate(rows):
            if isinstance(row, Turn) and row.event and not faults[number]:
                name = reading.stored_ids.get(row.learner_id, row.learner_id)
                before = latest.get(name) or reading.states[name].progress.last_time
                if isinstance(row.event.interaction, Reset) and name not in resetting:
                    resetting.add(name)
                    before = max(before, self._latest_logged(scope, name, reading))
                event, time = _dated(row.event, now, before)
                latest[name] = max(before, time)
                arrivals.setdefault(name, {})[number] = reading.places[name].stamp(event, time)
        return arrivals

    def _latest_logged(self, scope: Scope, learner: str, reading: Reading) -> datetime:
        """A state would not know of an event that is cancelled, though a void can bring it back."""
        (log,) = read_logs(
            self._store, scope, [Span(learner, 0, reading.snapshots[learner].length)]
        )
        return max(map(time_of, log), default=UNTIMED)


def _renamed(row: Row, ids: dict[str, str]) -> Row:
    if isinstance(row, Turn) and row.learner_id in ids:
        return replace(row, learner_id=ids[row.learner_id])
    return row


def _dated(event: Event, now: datetime, latest: datetime) -> tuple[Event, datetime]:
    """The event and its time, given the `latest` time in its learner's log.

    A fast clock elsewhere must not push a live event before one already logged. A live reset is
    marked and not moved, since it would cancel every answer until the time that it moved to.
    """
    if not isinstance(reset := event.interaction, Reset):
        return event, event.time or max(now, latest)
    time = min(event.time or now, now)
    if latest > now and time > now - _LIVE:
        event = replace(event, interaction=replace(reset, follows_log=True))
    return event, time


def _as_sent(event: Event) -> Interaction:
    done = event.interaction
    return Reset(done.skill_ids) if isinstance(done, Reset) else done


def _result(event: Event, earlier: bytes | None) -> Receipt | AlreadyExists:
    # Only the interaction is compared: a retry often comes with a fresh timestamp.
    if earlier is None or _as_sent(decode(earlier)) == _as_sent(event):
        return Receipt(event.id, earlier is not None)
    return AlreadyExists(
        f"the event {quote(event.id)} was already recorded with another item or outcome", "event.id"
    )
