"""A learner's current session: when it began, the work done in it, and its latest items."""

from tutelage.skills import bkt
from tutelage.skills.chains import Memory

BREAK = 30 * 60.0  # seconds without an event, after which a new session begins
_SITTING = -1  # the latest event's time, the seconds of work, and the start
_ITEMS = -2


def spend(clocks: Memory, now: float, seconds: float) -> None:
    """Note an event in `clocks`. Untimed history belongs to no session."""
    if now < 0:
        return
    if not _goes_on(clocks, now):
        clocks.pop(_ITEMS, None)
    clocks[_SITTING] = [now, spent(clocks, now) + seconds, start(clocks, now)]


def _goes_on(clocks: Memory, now: float) -> bool:
    return _SITTING in clocks and bkt.elapsed(clocks[_SITTING][0], now) < BREAK


def spent(clocks: Memory, now: float) -> float:
    """Seconds of work in the session that is going on at `now`."""
    return clocks[_SITTING][1] if _goes_on(clocks, now) else 0.0


def start(clocks: Memory, now: float) -> float:
    """When the session that is going on at `now` began, or would."""
    return clocks[_SITTING][2] if _goes_on(clocks, now) else now


def next_start(clocks: Memory) -> float:
    """The earliest time at which a new session can begin."""
    return clocks[_SITTING][0] + BREAK if _SITTING in clocks else 0.0


def latest_items(clocks: Memory) -> list[float]:
    """How many times running the latest item was got wrong; and then items, the latest first."""
    return clocks.get(_ITEMS, [0])


def note_items(clocks: Memory, items: list[float]) -> None:
    clocks[_ITEMS] = list(map(float, items))
