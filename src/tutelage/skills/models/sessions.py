"""A learner's current session: when it began, the seconds worked, and the latest items.

A session ends after a gap of `BREAK`. Its state is kept in a belief's `clocks`.
"""

from tutelage.core.fingerprints import Moves
from tutelage.core.sessions import BREAK
from tutelage.skills import bkt
from tutelage.skills.chains import Memory

_SESSION = -1  # the latest event's time, the seconds of work, and the start
_ITEMS = -2
NO_ITEMS = [-1.0, -1.0, 0.0]


def spend(clocks: Memory, now: float, seconds: float) -> None:
    """Record an event in `clocks`. An untimed event belongs to no session."""
    if now < 0:
        return
    if _in_session(clocks, now):
        _, earlier, began = clocks[_SESSION]
        clocks[_SESSION] = [now, earlier + seconds, began]
    else:
        clocks[_SESSION] = [now, seconds, now]
        clocks.pop(_ITEMS, None)


def _in_session(clocks: Memory, now: float) -> bool:
    return _SESSION in clocks and bkt.elapsed(clocks[_SESSION][0], now) < BREAK


def spent(clocks: Memory, now: float) -> float:
    """Seconds of work in the session that is going on at `now`."""
    return clocks[_SESSION][1] if _in_session(clocks, now) else 0.0


def start(clocks: Memory, now: float) -> float:
    """When the current session began, or `now` if there is none."""
    return clocks[_SESSION][2] if _in_session(clocks, now) else now


def next_start(clocks: Memory) -> float:
    """The earliest time at which a new session can begin."""
    return clocks[_SESSION][0] + BREAK if _SESSION in clocks else 0.0


def latest_items(clocks: Memory) -> list[float]:
    """The latest item, the one before it, and how many times in a row the latest was wrong."""
    return clocks.get(_ITEMS, NO_ITEMS)


def note_items(clocks: Memory, items: list[float]) -> None:
    clocks[_ITEMS] = items


def renumber(clocks: Memory, items: Moves) -> None:
    if _ITEMS in clocks:
        *latest, misses = clocks[_ITEMS]
        clocks[_ITEMS] = [*(float(items.one(int(item))) for item in latest), misses]
