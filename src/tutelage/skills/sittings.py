"""How much of a session's budget a learner has used."""

from tutelage.skills import bkt
from tutelage.skills.chains import Memory

BREAK = 30 * 60.0  # seconds without an event, after which a new session begins
_SITTING = -1


def spend(clocks: Memory, now: float, seconds: float) -> None:
    """Note an event in `clocks`. Untimed history belongs to no session."""
    if now >= 0:
        clocks[_SITTING] = [now, spent(clocks, now) + seconds]


def spent(clocks: Memory, now: float) -> float:
    """Seconds of work in the session that is going on at `now`."""
    last, seconds = clocks.get(_SITTING, (bkt.NEVER, 0.0))
    return seconds if bkt.elapsed(last, now) < BREAK else 0.0


def next_start(clocks: Memory) -> float:
    """When a new session can begin, for a learner who is in one."""
    return clocks[_SITTING][0] + BREAK
