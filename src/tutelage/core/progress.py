"""What a teacher needs to know of a log that is not a belief."""

from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.events import UNTIMED, Event, time_of

_INDEX = np.dtype("<u4")


class Progress(Struct, frozen=True, array_like=True):
    """How far a learner has come. Its size is bounded by the course, not by the log.

    Attributes:
        events: The length of the log.
        cancelled: How many of those a void or a reset has taken out, themselves included.
    """

    events: int = 0
    last_time: datetime = UNTIMED
    seconds_spent: float = 0.0
    packed_seen: bytes = b""
    cancelled: int = 0

    @property
    def seen(self) -> NDArray[np.uint32]:
        """The course's content that was shown, by index, from longest ago to most recent."""
        return np.frombuffer(self.packed_seen, _INDEX)

    def after(self, events: Sequence[Event], shown: Iterable[int]) -> "Progress":
        """The progress after `events`, which showed `shown` in that order."""
        seconds = self.seconds_spent
        for event in events:  # not sum(), whose rounding depends on how the log was batched
            seconds += event.duration or 0.0
        latest = np.array(list(dict.fromkeys(reversed(list(shown))))[::-1], _INDEX)
        seen = self.seen
        if len(latest) == 1:  # the usual case, over which isin takes many times longer
            seen = seen[seen != latest]
        elif len(latest):
            seen = seen[~np.isin(seen, latest, kind="sort")]
        return Progress(
            self.events + len(events),
            time_of(events[-1]),
            seconds,
            seen.tobytes() + latest.tobytes(),
            self.cancelled,
        )

    def unseeing(self, content: Sequence[int]) -> "Progress":
        """The same progress, had `content` never been shown."""
        return replace(self, packed_seen=self.seen[~np.isin(self.seen, content)].tobytes())
