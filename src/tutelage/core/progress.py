"""The facts about a learner's log that every teacher needs, whatever the model believes."""

import struct
from collections.abc import Iterable, Sequence
from datetime import datetime

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.events import UNTIMED, Event, time_of

_INDEX, _ONE = np.dtype("<u4"), struct.Struct("<I")


class Progress(Struct, frozen=True, array_like=True):
    """A summary of a learner's log, whose size does not grow with the number of events.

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
        return Progress(
            self.events + len(events),
            time_of(events[-1]),
            seconds,
            self._seen_after(list(shown)),
            self.cancelled,
        )

    def _seen_after(self, shown: list[int]) -> bytes:
        if len(shown) == 1:  # the usual case, in which bytes are many times faster than numpy
            packed, last = self.packed_seen, _ONE.pack(shown[0])
            at = packed.find(last)
            while at > 0 and at % _ONE.size:  # the match straddles two indices
                at = packed.find(last, at + 1)
            return (packed if at < 0 else packed[:at] + packed[at + _ONE.size :]) + last
        latest = np.array(list(dict.fromkeys(reversed(shown)))[::-1], _INDEX)
        return self.seen[~np.isin(self.seen, latest, kind="sort")].tobytes() + latest.tobytes()

    def unseeing(self, content: Sequence[int]) -> "Progress":
        """The same progress, had `content` never been shown."""
        return replace(self, packed_seen=self.seen[~np.isin(self.seen, content)].tobytes())
