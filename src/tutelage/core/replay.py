"""Computing a learner's state from their log.

The log is the truth, and the state is what the model makes of its events in order of time, with
ties in order of arrival. `advance` applies new events to a cached state. A late event, a void or a
whole-course reset changes the past, so the state must then be rebuilt with `replay`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from typing import Generic

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.events import (
    UNTIMED,
    ClassChange,
    Event,
    Override,
    Reset,
    Void,
    bypasses_model,
    cancels,
    restarts_skills,
    time_of,
)
from tutelage.core.fingerprints import Changed
from tutelage.core.progress import Progress
from tutelage.core.protocols import Belief, BeliefCodec, Tracker
from tutelage.core.randomness import RandomStream

_PACKED = msgspec.msgpack.Decoder(tuple[int, bytes, Progress])
_NO_EVIDENCE = Reset | Override


class State(Struct, Generic[Belief], frozen=True):
    """A learner's belief and progress, with the `seed` of their own random stream."""

    seed: str
    belief: Belief
    progress: Progress

    @property
    def randomness(self) -> RandomStream:
        return RandomStream(self.seed, self.progress.events - self.progress.cancelled)


def voided(log: Iterable[Event]) -> set[str]:
    """The ids of the events that a log's voids cancel."""
    return {event.interaction.event_id for event in log if isinstance(event.interaction, Void)}


def history(log: Sequence[Event]) -> list[Event]:
    """The answers and other activity in a log, in time order, for fits and experiments.

    Voided events, marks and seeds are left out. Events before a reset are kept, because they did
    happen.
    """
    return [event for event in _unvoided(log) if not isinstance(event.interaction, _NO_EVIDENCE)]


def in_time_order(events: Iterable[Event]) -> list[Event]:
    """Given events in order of arrival, return those that shape the belief, in time order."""
    return _since_reset(list(events))[1]


def by_time(log: Sequence[Event]) -> list[Event]:
    """Sort events, given in order of arrival, by time.

    An event that arrived before a reset with `follows_log`, but is dated after it, is moved back to
    the reset's time.
    """
    if any(map(_follows_log, log)):
        log, gone, latest = list(log), voided(log), datetime.max.replace(tzinfo=UTC)
        for position, event in reversed(list(enumerate(log))):
            if time_of(event) > latest:
                log[position] = replace(event, time=latest)
            elif _follows_log(event) and event.id not in gone:
                latest = time_of(event)
    return sorted(log, key=time_of)


def _follows_log(event: Event) -> bool:
    return isinstance(event.interaction, Reset) and event.interaction.follows_log


def _unvoided(log: Sequence[Event]) -> list[Event]:
    events = [event for event in by_time(log) if not isinstance(event.interaction, ClassChange)]
    if gone := voided(log):
        return [e for e in events if e.id not in gone and not isinstance(e.interaction, Void)]
    return events


def _since_reset(log: Sequence[Event]) -> tuple[datetime, list[Event]]:
    """When the learner last began the whole course afresh, and the events since."""
    events = _unvoided(log)
    for position in reversed(range(len(events))):
        if cancels(events[position].interaction):
            return time_of(events[position]), events[position + 1 :]
    return UNTIMED, events


def replay(model: Tracker[Belief], seed: str, log: Sequence[Event]) -> State[Belief]:
    """The state after a whole log, given in order of arrival."""
    began, events = _since_reset(log)
    cancelled = len(log) - len(events)
    progress = Progress(cancelled, began, cancelled=cancelled)
    return fold(model, State(seed, model.initial(RandomStream(seed, 0)), progress), events)


def advance(
    model: Tracker[Belief], state: State[Belief], arrivals: Sequence[Event]
) -> State[Belief] | None:
    """Apply new events to a state, or return None if one is late or `bypasses_model`."""
    for event in arrivals:
        if time_of(event) < state.progress.last_time or bypasses_model(event.interaction):
            return None
    if len(arrivals) == 1:  # the usual case in a live lesson
        return _after_run(model, state, arrivals)
    return fold(model, state, by_time(arrivals))


def fold(model: Tracker[Belief], state: State[Belief], events: list[Event]) -> State[Belief]:
    """Apply events that are already in time order, and none of which precedes the state."""
    for _, run in groupby(events, lambda event: restarts_skills(event.interaction)):
        state = _after_run(model, state, list(run))
    return state


def _after_run(model: Tracker[Belief], state: State[Belief], run: Sequence[Event]) -> State[Belief]:
    """Apply a run of events of which either all restart skills, or none does."""
    touched: list[int] = []
    for event in run:
        touched += model.shown(event.interaction)
    progress = state.progress.after(run, touched)
    if restarts_skills(run[0].interaction):
        progress = progress.unseeing(touched)
    return State(state.seed, model.update(state.belief, run, state.randomness), progress)


def one_step_ahead(
    model: Tracker[Belief], seed: str, log: Sequence[Event]
) -> Iterator[tuple[float, float]]:
    """P(correct) and the outcome of each answer in a log, predicted from what came before it."""
    belief = model.initial(RandomStream(seed, 0))
    for position, event in enumerate(in_time_order(log)):
        yield from zip(model.predict(belief, event), model.outcomes(event.interaction), strict=True)
        belief = model.update(belief, (event,), RandomStream(seed, position))


def pack(model: BeliefCodec[Belief], state: State[Belief]) -> bytes:
    """A state as bytes, stamped with the model's algorithm version."""
    return msgspec.msgpack.encode((model.version, model.encode(state.belief), state.progress))


def unpack(model: BeliefCodec[Belief], seed: str, data: bytes) -> State[Belief] | None:
    """The state that `pack` made, or None if another version of the engine made it."""
    try:
        version, belief, progress = _PACKED.decode(data)
    except msgspec.DecodeError:
        return None
    return State(seed, model.decode(belief), progress) if version == model.version else None


def repack(
    version: int, data: bytes, change: Callable[[bytes, Progress], tuple[bytes, Progress]]
) -> bytes:
    """A packed state after a `change` to its encoded belief and its progress.

    Empty if it is of another version, or if `change` raises `Changed`.
    """
    with suppress(msgspec.DecodeError, Changed):
        found, belief, progress = _PACKED.decode(data)
        if found == version:
            return msgspec.msgpack.encode((version, *change(belief, progress)))
    return b""
