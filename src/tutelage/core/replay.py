"""A learner's state is the fold of their log in event-time order, ties by arrival."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Generic

import msgspec
from msgspec import Struct

from tutelage.core.events import Event, time_of
from tutelage.core.progress import Progress
from tutelage.core.protocols import Belief, LearnerModel
from tutelage.core.randomness import Dice

_PACKED = msgspec.msgpack.Decoder(tuple[int, bytes, Progress])


class State(Struct, Generic[Belief], frozen=True):
    """A belief and the progress beside it. `seed` is the learner's own, for their dice."""

    seed: str
    belief: Belief
    progress: Progress

    @property
    def dice(self) -> Dice:
        return Dice(self.seed, self.progress.events)


def in_time_order(events: Iterable[Event]) -> list[Event]:
    """Put events that are in order of arrival into the order in which they count."""
    return sorted(events, key=time_of)


def replay(model: LearnerModel[Belief], seed: str, log: Sequence[Event]) -> State[Belief]:
    """The state after a whole log, given in order of arrival."""
    start = State(seed, model.initial(Dice(seed, 0)), Progress())
    return fold(model, start, in_time_order(log))


def advance(
    model: LearnerModel[Belief], state: State[Belief], arrivals: Sequence[Event]
) -> State[Belief] | None:
    """The state after further events, or None if one is late and only a replay will do."""
    events = in_time_order(arrivals)
    if events and time_of(events[0]) < state.progress.last_time:
        return None
    return fold(model, state, events)


def fold(model: LearnerModel[Belief], state: State[Belief], events: list[Event]) -> State[Belief]:
    """The state after events that are in order, and none of which is late."""
    if not events:
        return state
    shown = (index for event in events for index in model.shown(event.interaction))
    belief = model.update(state.belief, events, state.dice)
    return State(state.seed, belief, state.progress.after(events, shown))


def one_step_ahead(
    model: LearnerModel[Belief], seed: str, log: Sequence[Event]
) -> Iterator[tuple[float, bool]]:
    """P(correct) and the outcome of each answer in a log, predicted from what came before it."""
    belief = model.initial(Dice(seed, 0))
    for position, event in enumerate(in_time_order(log)):
        yield from zip(model.predict(belief, event), model.outcomes(event.interaction), strict=True)
        belief = model.update(belief, (event,), Dice(seed, position))


def pack(model: LearnerModel[Belief], state: State[Belief]) -> bytes:
    """A state as bytes, stamped with the model's algorithm version."""
    return msgspec.msgpack.encode((model.version, model.encode(state.belief), state.progress))


def unpack(model: LearnerModel[Belief], seed: str, data: bytes) -> State[Belief] | None:
    """The state that `pack` made, or None if another version of the engine made it."""
    try:
        version, belief, progress = _PACKED.decode(data)
    except msgspec.DecodeError:
        return None
    return State(seed, model.decode(belief), progress) if version == model.version else None
