"""Many learners' logs as columns, for work that reads a whole course.

A log repeats a few interactions many times, such as a right answer to one item. So each distinct
interaction is held once, and a column points to it. Whatever a course makes of an interaction can
then be worked out once, by the code that serves it, and spread over the rows.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, pairwise, repeat
from typing import NamedTuple, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.events import EPOCH, Event, Interaction, is_activity, time_of

T = TypeVar("T")

BATCH_EVENTS = 20_000
"""About how many events a `LogColumns` should hold."""

_INTERACTIONS = msgspec.msgpack.Decoder(list[Interaction])


class Labels(NamedTuple):
    """The text columns. One that was not read is empty."""

    event_ids: Sequence[str] = ()
    decision_ids: Sequence[str] = ()
    experiment_ids: Sequence[str] = ()
    arms: Sequence[str] = ()


class PackedLogs(Struct, frozen=True, array_like=True):
    """A `LogColumns` as little-endian bytes, to send or to keep. It names no learner."""

    lengths: Sequence[int]
    distinct: bytes
    interaction: bytes
    time: bytes
    duration: bytes
    labels: Labels = Labels()

    def unpack(self) -> "LogColumns":
        return LogColumns(
            np.array(self.lengths, np.intp),
            _INTERACTIONS.decode(self.distinct),
            np.frombuffer(self.interaction, "<u4"),
            np.frombuffer(self.time, "<i8"),
            np.frombuffer(self.duration, "<f8"),
            self.labels,
        )


class LogColumns(Struct, frozen=True):
    """One row for each event, with each learner's rows together.

    Attributes:
        lengths: Each learner's number of rows, which may be 0.
        interaction: An index in `distinct`.
        time: Microseconds since 1970, or negative if unknown.
        duration: Seconds, or NaN if unknown.
    """

    lengths: Indices
    distinct: list[Interaction]
    interaction: NDArray[np.uint32]
    time: NDArray[np.int64]
    duration: Floats
    labels: Labels = Labels()

    @classmethod
    def of(cls, logs: Sequence[Sequence[Event]]) -> "LogColumns":
        events = list(chain.from_iterable(logs))
        return cls(
            np.array([len(log) for log in logs], np.intp),
            *index_distinct([event.interaction for event in events]),
            microseconds([time_of(event) for event in events]),
            np.array([event.duration for event in events], float),
            Labels([event.id for event in events]),
        )

    @classmethod
    def joined(cls, pieces: Sequence["LogColumns"], lengths: Sequence[int]) -> "LogColumns":
        """The rows of some pieces, divided afresh among learners."""
        distinct, index = index_distinct([done for piece in pieces for done in piece.distinct])
        indices = np.split(index, np.cumsum([len(piece.distinct) for piece in pieces]))

        def label(column: int) -> list[str]:
            if not any(piece.labels[column] for piece in pieces):
                return []
            return [text for piece in pieces for text in piece.labels[column] or [""] * len(piece)]

        return cls(
            np.array(lengths, np.intp),
            distinct,
            np.concatenate([indices[n][piece.interaction] for n, piece in enumerate(pieces)]),
            np.concatenate([piece.time for piece in pieces]),
            np.concatenate([piece.duration for piece in pieces]),
            Labels._make(map(label, range(len(Labels._fields)))),
        )

    def __len__(self) -> int:
        return len(self.time)

    def pack(self) -> PackedLogs:
        return PackedLogs(
            self.lengths.tolist(),
            msgspec.msgpack.encode(self.distinct),
            self.interaction.astype("<u4", copy=False).tobytes(),
            self.time.astype("<i8", copy=False).tobytes(),
            self.duration.astype("<f8", copy=False).tobytes(),
            self.labels,
        )

    def bounds(self) -> Indices:
        """The row at which each learner begins, followed by the number of rows."""
        return np.concatenate([[0], np.cumsum(self.lengths)])

    def learner_of_rows(self) -> Indices:
        return np.repeat(np.arange(len(self.lengths)), self.lengths)

    def totals(self, by_interaction: Sequence[float]) -> Floats:
        """Each learner's sum, given a number for each of the `distinct` interactions."""
        weights = np.array(by_interaction, float)[self.interaction]
        return np.bincount(self.learner_of_rows(), weights, len(self.lengths)).astype(float)

    def having(self, by_interaction: Sequence[bool]) -> Flags:
        """Whether each learner has any of the `distinct` interactions that are flagged."""
        if not any(by_interaction):
            return np.zeros(len(self.lengths), bool)
        return self.totals(by_interaction) > 0

    def logs(self, only: Flags | None = None) -> Iterator[list[Event]]:
        """Each learner's events. One whose id was not read has its row's number for an id."""
        spans = list(pairwise(self.bounds().tolist()))
        for learner in range(len(spans)) if only is None else np.flatnonzero(only).tolist():
            yield self._events(*spans[learner])

    def _events(self, start: int, stop: int) -> list[Event]:
        rows = slice(start, stop)
        ids, *others = (column[rows] for column in self.labels)
        times = self.time[rows].astype("m8[us]").tolist()
        return list(
            map(
                Event,
                ids if any(ids) else map(str, range(start, stop)),
                map(self.distinct.__getitem__, self.interaction[rows].tolist()),
                map(EPOCH.__add__, times),
                [None if math.isnan(each) else each for each in self.duration[rows].tolist()],
                *(column or repeat("") for column in others),
            )
        )

    def of_learners(self, chosen: Flags) -> "LogColumns":
        """Some learners' rows, without labels."""
        if chosen.all():
            return replace(self, labels=Labels())
        return self._rows(np.flatnonzero(np.repeat(chosen, self.lengths)), self.lengths[chosen])

    def ordered(self, order: Callable[[Sequence[Event]], list[Event]]) -> "LogColumns":
        """Each whole log as `replay.history` or `replay.in_time_order` gives it, without labels.

        A log of nothing but activity needs only sorting, so `order` is called for the others.
        """
        corrected = self.having([not is_activity(done) for done in self.distinct])
        learner = self.learner_of_rows()
        late = (self.time[1:] < self.time[:-1]) & (learner[1:] == learner[:-1])
        if not corrected.any() and not late.any():
            return replace(self, labels=Labels())
        rows = np.split(np.lexsort((self.time, learner)), self.bounds()[1:-1])
        time = self.time.copy()
        starts = self.bounds()[:-1][corrected].tolist()
        for start, log in zip(starts, self.logs(corrected), strict=True):
            row_of, kept = {event.id: row for row, event in enumerate(log, start)}, order(log)
            rows[learner[start]] = own = np.array([row_of[event.id] for event in kept], np.intp)
            time[own] = microseconds([time_of(event) for event in kept])  # a reset can move them
        lengths = np.array([len(own) for own in rows], np.intp)
        return replace(self, time=time)._rows(np.concatenate(rows), lengths)

    def _rows(self, rows: Indices, lengths: Indices) -> "LogColumns":
        interaction = self.interaction[rows]
        used = np.bincount(interaction, minlength=len(self.distinct)) > 0
        return LogColumns(
            lengths,
            [self.distinct[index] for index in np.flatnonzero(used).tolist()],
            (np.cumsum(used) - 1).astype(np.uint32)[interaction],
            self.time[rows],
            self.duration[rows],
        )


class _Index(dict[T, int]):
    def __missing__(self, key: T) -> int:
        self[key] = index = len(self)
        return index


def index_distinct(found: Sequence[T]) -> tuple[list[T], NDArray[np.uint32]]:
    """The distinct values, and the index among them of each one that was given."""
    index = _Index[T]()
    column = np.fromiter(map(index.__getitem__, found), np.uint32, len(found))
    return list(index), column


def microseconds(times: Sequence[datetime]) -> NDArray[np.int64]:
    """Times that have a time zone, as whole microseconds since 1970."""
    seconds = np.fromiter(map(datetime.timestamp, times), float, len(times))
    whole = np.floor(seconds)
    found: NDArray[np.int64] = np.rint((seconds - whole) * 1e6).astype(np.int64)
    found += whole.astype(np.int64) * 10**6
    return found


def batches(
    entries: Iterable[T], size_of: Callable[[T], int], most: int = BATCH_EVENTS, longest: int = 1000
) -> Iterator[list[T]]:
    """Runs of up to `longest` entries whose sizes add up to `most`, or of one larger entry."""
    batch: list[T] = []
    room = most
    for entry in entries:
        size = size_of(entry)
        if batch and (size > room or len(batch) == longest):
            yield batch
            batch, room = [], most
        batch.append(entry)
        room -= size
    if batch:
        yield batch
