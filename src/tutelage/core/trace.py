"""How each of a learner's events moved the belief about them."""

from collections.abc import Iterator, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct

from tutelage.core.events import Event, bypasses_model, time_of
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


def trace(
    model: LearnerModel[Belief], seed: str, log: Sequence[Event], first: str = ""
) -> Iterator[TraceStep]:
    """Yield a step for each event of a log, starting at the event with the id `first` if any."""
    everything = by_time(log)
    counted, gone = {event.id for event in in_time_order(log)}, voided(log)
    start = next((n for n, event in enumerate(everything) if event.id == first), 0)
    state = fold(model, replay(model, seed, ()), [e for e in everything[:start] if e.id in counted])
    for event in everything[start:]:
        if event.id in counted:
            before, state = state.belief, fold(model, state, [event])
            yield TraceStep(
                event,
                p_correct=tuple(model.predict(before, event)),
                correct=tuple(credit > 0.5 for credit in model.outcomes(event.interaction)),
                moves=_moves(model, before, state.belief, time_of(event)),
            )
        elif event.id in gone:
            yield TraceStep(event, "voided")
        else:
            yield TraceStep(event, "" if bypasses_model(event.interaction) else "reset")


def _moves(
    model: BeliefReader[Belief], before: Belief, after: Belief, time: datetime
) -> tuple[Move, ...]:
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
        )
        for n in np.flatnonzero(changed).tolist()
    )
