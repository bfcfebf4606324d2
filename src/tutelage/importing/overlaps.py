"""Telling whether a log's new rows are stored events over again, read with other options.

One row that resembles a stored event proves nothing, since pupils do repeat themselves. So each
way of misreading a file is tried on all learners at once. The file repeats stored events if, in
the period that both cover, nearly every row agrees with one misreading.
"""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from datetime import timedelta
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutelage.core.events import EPOCH, UNTIMED, Answer, Event, Interaction, View, time_of
from tutelage.core.wording import count

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_ZONE_STEP = 15 * _MINUTE
_SHIFTS = np.arange(_ZONE_STEP - _DAY, _DAY, _ZONE_STEP)  # a whole day later is a daily drill
_NEAR = 10 * _MINUTE

_AGREEMENT = 0.9
_ENOUGH = 12  # of evidence, where a time to the minute counts 1
_TO_THE_SECOND = 4


class _Occurrence(NamedTuple):
    """An event, with its time in whole seconds since 1970 if it has one."""

    time: int | None
    done: Interaction


class _Misreading(NamedTuple):
    """A way to misread a file.

    Attributes:
        least: The fewest rows that prove it, when every row that could agree does.
    """

    words: str
    least: float


_SWAPPED = _Misreading("with the day and the month swapped", 1)
_OTHER_SCORES = _Misreading("with other outcomes", 1)
_OTHER_SCORES_BY_ORDER = _OTHER_SCORES._replace(least=3)
_OTHER_ITEMS = _Misreading("under other items", 2)
_OTHER_ITEMS_BY_ORDER = _OTHER_ITEMS._replace(least=np.inf)
_OTHER_CLOCK = _Misreading("with the times from another column, or none", 3)
_NEARLY = _Misreading("at the same times, or within minutes of them", 3)


class _Agreement(Struct):
    compared: int = 0
    agreed: int = 0
    evidence: int = 0


class Overlaps:
    """Give `compare` each learner who is in both the file and the course, then call `describe`."""

    def __init__(self) -> None:
        self._agreements: dict[_Misreading, _Agreement] = defaultdict(_Agreement)
        self._by_shift = np.zeros((3, len(_SHIFTS)), np.int64)  # a `_Agreement` for each
        self._most = 0  # how many rows could agree

    def compare(self, new: Sequence[Event], old: Sequence[Event]) -> None:
        """Compare a learner's unstored rows with their stored events that the file lacks."""
        if not (new and old):
            return
        self._most += min(len(new), len(old))
        rows, stored = _occurrences(new), _occurrences(old)
        timed_rows, timed_stored = _timed(rows), _timed(stored)
        if timed_rows and timed_stored:
            self._compare_shifted(timed_rows, timed_stored)
            self._compare_swapped(timed_rows, timed_stored)
            self._compare_nearby(timed_rows, timed_stored)
        self._compare_at_equal_times(rows, stored)
        for truncate in (_no_time, _date_alone):
            self._compare_truncated(rows, stored, truncate)
            self._compare_truncated(stored, rows, truncate)

    def describe(self) -> str:
        """How the new rows repeat stored events, or nothing if they do not."""
        shifted = zip(_SHIFTS.tolist(), self._by_shift.T.tolist(), strict=True)
        agreements = [
            *self._agreements.items(),
            *((_moved(by), _Agreement(*each)) for by, each in shifted),
        ]
        found = [
            (agreement.agreed, misreading.words)
            for misreading, agreement in agreements
            if agreement.agreed >= _AGREEMENT * agreement.compared > 0
            and (
                agreement.evidence >= _ENOUGH
                or agreement.agreed >= max(misreading.least, self._most)
            )
        ]
        rows, words = max(found, key=lambda each: each[0], default=(0, ""))
        return words and f"{count(rows, 'row')} would repeat stored events {words}"

    def _add(self, misreading: _Misreading, compared: int, agreed: int, evidence: int) -> None:
        agreement = self._agreements[misreading]
        agreement.compared += compared
        agreement.agreed += agreed
        agreement.evidence += evidence

    def _compare_shifted(self, rows: "_Timed", stored: "_Timed") -> None:
        """Look for another time zone, or (at shift 0) other ids. Seconds may have been cut off."""
        alike: dict[Hashable, list[int]] = defaultdict(list)
        for time, done in (copies := _count_alike(stored)):
            alike[done, time % _ZONE_STEP // _MINUTE].append(time)
        days: dict[int, np.ndarray] = defaultdict(lambda: np.zeros((2, len(_SHIFTS)), np.int64))
        for (time, done), repeats in _count_alike(rows).items():
            times = alike.get((done, time % _ZONE_STEP // _MINUTE), [])
            reach = _DAY - _MINUTE
            matches = {
                (time // _MINUTE - then // _MINUTE) * _MINUTE: then
                for then in times[
                    bisect_right(times, time - reach) : bisect_left(times, time + reach)
                ]
                if (time - then) % _MINUTE == 0 or not (time % _MINUTE and then % _MINUTE)
            }
            for shift, then in matches.items():
                day, at = days[time // _DAY], (shift + _DAY) // _ZONE_STEP - 1
                day[0, at] += min(repeats, copies[then, done])
                day[1, at] += min(_evidence(time), _evidence(then))
        new, old = (np.array([time for time, _ in each]) for each in (rows, stored))
        compared = np.minimum(_within(new, old, _SHIFTS), _within(old, new, -_SHIFTS))
        self._by_shift[0] += _with_summer_times(compared)
        for day in days.values():
            self._by_shift[1:] += _with_summer_times(day)

    def _compare_swapped(self, rows: "_Timed", stored: "_Timed") -> None:
        """Look for a swapped day and month, allowing for a local date that differs from UTC's."""
        known, days = _by_time(stored), {time // _DAY for time, _ in stored}
        for time, new in _by_time(rows).items():
            if guesses := [then for then in _swapped(time) if then // _DAY in days]:
                agreed = max(_agreed(new, known.get(then, ())) for then in guesses)
                evidence = _evidence(time) * bool(agreed and time % _DAY) + _changes(new[:agreed])
                self._add(_SWAPPED, agreed or len(new), agreed, evidence)

    def _compare_nearby(self, rows: "_Timed", stored: "_Timed") -> None:
        """Look for times a few minutes apart, such as an answer's start in place of its end."""
        first, last = max(rows[0][0], stored[0][0]), min(rows[-1][0], stored[-1][0])
        if first >= last or not any(time % _DAY for time, _ in rows):
            return
        new, old = ([each for each in side if first <= each[0] <= last] for side in (rows, stored))
        waiting: dict[Interaction, list[int]] = defaultdict(list)
        for time, done in reversed(stored):
            waiting[done].append(time)
        agreed = 0
        for time, done in new:
            times = waiting[done]
            while times and times[-1] < time - _NEAR:
                times.pop()
            if times and times[-1] <= time + _NEAR:
                agreed += 1
                times.pop()
        self._add(_NEARLY, max(len(new), len(old)), agreed, agreed)

    def _compare_at_equal_times(self, rows: list[_Occurrence], stored: list[_Occurrence]) -> None:
        """Look for other scores on the same items, or the same scores for other items."""
        for time, new, old in _paired(rows, stored):
            for key, misreading, by_order in (
                (_item, _OTHER_SCORES, _OTHER_SCORES_BY_ORDER),
                (_outcome, _OTHER_ITEMS, _OTHER_ITEMS_BY_ORDER),
            ):
                ours, theirs = list(map(key, new)), list(map(key, old))
                if time and time % _DAY:
                    agreed = _agreed(ours, theirs)
                    self._add(
                        misreading, min(len(new), len(old)), agreed, _evidence(time) * bool(agreed)
                    )
                else:
                    self._add_sequences(by_order, ours, theirs)

    def _compare_truncated(
        self,
        coarse: list[_Occurrence],
        fine: list[_Occurrence],
        truncate: Callable[[int | None], int | None],
    ) -> None:
        """Look for the same answers where one side has times and the other only dates, or none."""
        truncated = (
            _Occurrence(truncate(time), done) for time, done in fine if truncate(time) != time
        )
        for _, ours, theirs in _paired(
            (e for e in coarse if truncate(e.time) == e.time), truncated
        ):
            self._add_sequences(_OTHER_CLOCK, ours, theirs)

    def _add_sequences(
        self, misreading: _Misreading, new: Sequence[Hashable], old: Sequence[Hashable]
    ) -> None:
        """Compare by order alone. Only changes from one value to the next count as evidence."""
        agreed = _agreed(new, old)
        self._add(misreading, min(len(new), len(old)), agreed, _changes(new[:agreed]))


def fingerprint(log: Sequence[Event]) -> int | None:
    """A hash of a learner's log, or None if the log is so plain that another could match it."""
    seen = _occurrences(log)
    times = {time for time, _ in seen if time and time % _DAY}
    evidence = sum(map(_evidence, times)) + _changes([_outcome(done) for _, done in seen])
    return hash(tuple(seen)) if evidence >= _ENOUGH / 2 else None


_Timed = list[tuple[int, Interaction]]


def _occurrences(events: Iterable[Event]) -> list[_Occurrence]:
    return [
        _Occurrence(
            None if (time := time_of(event)) == UNTIMED else int(time.timestamp()),
            event.interaction,
        )
        for event in sorted(events, key=time_of)
    ]


def _timed(seen: list[_Occurrence]) -> _Timed:
    return [(time, done) for time, done in seen if time is not None]


def _by_time(timed: _Timed) -> dict[int, list[Interaction]]:
    return {time: [done for _, done in own] for time, own in groupby(timed, lambda each: each[0])}


def _count_alike(timed: _Timed) -> Counter[tuple[int, Hashable]]:
    """Count events by time, item and whether they scored, which ignores the maximum score."""
    return Counter(
        (time, (done.item_id, done.score > 0) if isinstance(done, Answer) else done)
        for time, done in timed
    )


def _moved(shift: int) -> _Misreading:
    """The misreading for a shift. A single later row could be the pupil's next try."""
    if -2 * _HOUR <= shift <= 0:
        return _Misreading("at the same times, or within two hours of them", 1)
    return _Misreading("with the times moved by some hours", 1 if shift < 0 else 2)


def _evidence(time: int) -> int:
    return _TO_THE_SECOND if time % _MINUTE else 1


def _within(times: np.ndarray, others: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """For each shift of `others`, how many of `times` lie from their first to their last."""
    unit = 1 if (times % _MINUTE).any() and (others % _MINUTE).any() else _MINUTE
    own, first, last = (t // unit for t in (times, others[0] + shifts, others[-1] + shifts))
    found: np.ndarray = np.searchsorted(own, last, "right") - np.searchsorted(own, first)
    return found


def _with_summer_times(by_shift: np.ndarray) -> np.ndarray:
    """The best of each shift and those one and two hours on, to allow for summer time."""
    best = by_shift.copy()
    for steps in (_HOUR // _ZONE_STEP, 2 * _HOUR // _ZONE_STEP):
        best[..., :-steps] = np.maximum(best[..., :-steps], by_shift[..., steps:])
    return best


def _swapped(time: int) -> Iterator[int]:
    for day in range(time // _DAY - 1, time // _DAY + 2):
        date = EPOCH + timedelta(days=day)
        if date.month != date.day <= 12:
            moved = (date.replace(month=date.day, day=date.month) - date).days * _DAY
            yield from (time + moved + hours for hours in (0, -_HOUR, _HOUR))


def _paired(
    ours: Iterable[_Occurrence], theirs: Iterable[_Occurrence]
) -> Iterator[tuple[int | None, list[Interaction], list[Interaction]]]:
    """What each side has at each time that both have."""
    groups: dict[int | None, tuple[list[Interaction], list[Interaction]]] = {}
    for time, done in ours:
        groups.setdefault(time, ([], []))[0].append(done)
    for time, done in theirs if groups else ():
        if time in groups:
            groups[time][1].append(done)
    return ((time, *sides) for time, sides in groups.items() if sides[1])


def _agreed(new: Sequence[Hashable], old: Sequence[Hashable]) -> int:
    """The shorter one's length if it is a prefix or a reordering of the other, and otherwise 0."""
    size = min(len(new), len(old))
    same = new[:size] == old[:size] or (len(set(new)) > 2 and Counter(new) == Counter(old))
    return size * same


def _changes(values: Sequence[Hashable]) -> int:
    return sum(one != other for one, other in pairwise(values))


def _item(done: Interaction) -> Hashable:
    return done.item_id if isinstance(done, Answer | View) else done


def _outcome(done: Interaction) -> Hashable:
    return done.score if isinstance(done, Answer) else type(done)


def _no_time(_: int | None) -> None:
    return None


def _date_alone(time: int | None) -> int | None:
    return time and time - time % _DAY
