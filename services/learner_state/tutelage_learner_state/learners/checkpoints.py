"""Checkpoints: two earlier states of a long log, so that a late event need not replay all of it.

One is saved every `SPACING` events, in place of the older of the two. So an event that is late by
fewer than `SPACING` others can be folded in from one of them.
"""

from collections.abc import Sequence
from typing import Any

from tutelage.core.events import Event, bypasses_model, time_of
from tutelage.core.protocols import Tracker
from tutelage.core.replay import State, advance, replay
from tutelage_learner_state.store.base import CHECKPOINTS

SPACING = 64
SHORT_LOG = 256  # which is replayed about as quickly as a checkpoint is read


def advance_saving(
    model: Tracker[Any], state: State[Any], events: Sequence[Event]
) -> tuple[State[Any] | None, dict[int, State[Any]]]:
    """What `advance` gives, and by slot the checkpoints that were passed on the way.

    From the start of a log, `events` may be any, and there is always a state.
    """
    saved, done, start = {}, 0, state.progress.events
    cuts = _cuts(start, events)
    for cut in dict.fromkeys((*cuts, len(events))):
        part = events[done:cut]
        after = advance(model, state, part) if start + done else replay(model, state.seed, part)
        if after is None:
            return None, {}
        state, done = after, cut
        if cut in cuts:
            saved[(start + cut) // SPACING % CHECKPOINTS] = state
    return state, saved


def _cuts(start: int, events: Sequence[Event]) -> list[int]:
    """Where in `events` the latest checkpoints fall, if what comes after them is in order."""
    last = (end := start + len(events)) - end % SPACING
    if last <= start or last < SHORT_LOG:
        return []
    cuts = (last - start - back * SPACING for back in reversed(range(CHECKPOINTS)))
    return [cut for cut in cuts if cut > 0 and _follows(events[cut:], events[:cut])]


def _follows(later: Sequence[Event], earlier: Sequence[Event]) -> bool:
    latest = max(map(time_of, earlier))
    return all(time_of(e) >= latest and not bypasses_model(e.interaction) for e in later)
