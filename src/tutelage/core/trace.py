"""How each of a learner's events moved the belief about them."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Generic

import numpy as np
from msgspec import Struct

from tutelage.core.events import Event, bypasses_model, time_of
from tutelage.core.learners import MasteryBasis
from tutelage.core.protocols import Belief, BeliefReader, LearnerModel
from tutelage.core.replay import by_time, fold, in_time_order, replay, voided

_ROUNDING = 1e-7  # some beliefs are kept in single precision


class Move(Struct, frozen=True):
    """A topic's level before and after an event, and whether it is then mastered or stuck."""

    topic: str
    before: float
    after: float
    mastered: bool
    stuck: bool
    inferred: bool = False


class TraceStep(Struct, frozen=True):
    """An event, and what it did.

    Attributes:
        cancelled: Why it does not count, "voided" or "reset", or empty if it does.
        p_correct: For each answer in it that is evidence, predicted from the earlier events.
        correct: Whether each of those was right, or more right than wrong.
    """

    event: Event
    cancelled: str = ""
    p_correct: tuple[float, ...] = ()
    correct: tuple[bool, ...] = ()
    moves: tuple[Move, ...] = ()


class Trace(Struct, frozen=True):
    """A learner's whole log in time order, as one release reads it."""

    release_id: str
    steps: tuple[TraceStep, ...]


class Tracer(Generic[Belief]):
    """Walks one learner's log in time order. Going on from where it stopped costs nothing extra."""

    def __init__(self, model: LearnerModel[Belief], seed: str, log: Sequence[Event]) -> None:
        self._model, self._events = model, by_time(log)
        self._positions = {event.id: position for position, event in enumerate(self._events)}
        self._counted, self._voided = {event.id for event in in_time_order(log)}, voided(log)
        self._initial = self._state = replay(model, seed, ())
        self._done = 0  # how many of the events the state covers

    def steps(self, first: str = "") -> Iterator[TraceStep]:
        """Yield a step for each event, starting at the one with the id `first` if there is one."""
        model, start = self._model, self._positions.get(first, 0)
        if start < self._done:
            self._state, self._done = self._initial, 0
        skipped = [e for e in self._events[self._done : start] if e.id in self._counted]
        state = fold(model, self._state, skipped)
        for position in range(start, len(self._events)):
            self._state, self._done, event = state, position, self._events[position]
            if event.id in self._counted:
                before, state = state.belief, fold(model, state, [event])
                yield TraceStep(
                    event,
                    p_correct=tuple(model.predict(before, event)),
                    correct=tuple(credit > 0.5 for credit in model.outcomes(event.interaction)),
                    moves=moves_between(model, before, state.belief, time_of(event)),
                )
            elif event.id in self._voided:
                yield TraceStep(event, "voided")
            else:
                yield TraceStep(event, "" if bypasses_model(event.interaction) else "reset")


def moves_between(
    model: BeliefReader[Belief], before: Belief, after: Belief, time: datetime
) -> tuple[Move, ...]:
    """The topics that differ between two beliefs, when both are read at `time`."""
    old, new = (model.marks(model.as_of(belief, time)) for belief in (before, after))
    changed = np.abs(new.level - old.level) > _ROUNDING
    if new.work is not None:
        changed &= new.work != old.work
    changed |= (old.mastered != new.mastered) | (old.stuck != new.stuck)
    return tuple(
        Move(
            model.topics[n],
            float(old.level[n]),
            float(new.level[n]),
            bool(new.mastered[n]),
            bool(new.stuck[n]),
            new.bases.get(model.topics[n]) is MasteryBasis.INFERRED,
        )
        for n in np.flatnonzero(changed).tolist()
    )
