"""A compact record of each word's teaches and answers.

Whether a word counts as right, missed or stuck follows from its own events alone. It depends on no
lesson and no fitted parameter, so neither an edit nor a refit can change it.
"""

from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.arrays import Flags
from tutelage.core.sessions import DAY

WordRecords = NDArray[Any]

FAILING = 6
"""The misses from which only a right answer passes a word. A stuck word restarts from here."""

STUCK_REST = 7 * DAY
_STUCK_MISSES, _STUCK_TEACHES = 8, 20
_DOUBT = 3  # misses of one word, after which its lesson's known words may have been guessed
_MOST = 255


class WordRecord(Struct):
    """One word's row of `RECORD`. Positions count the learner's events from 1, and 0 is never.

    Attributes:
        taught_at: The position of its latest teach, as `asked_at` is of its latest test.
        time: The time of its latest event in seconds since 1970, or 0 if that is not known.
        seconds: Spent on it since it was last passed, by the costs that the course declares.
        goodness: Its goodness when its lesson's particles were dropped, or else 0.
        practice: With `ease`, what its half-life follows from. See `memory`.
        teaches: How many since its last right answer.
        misses: Wrong answers since its last right one, counting only those that follow a teach.
        right: Its latest answer was right.
        twice: Its latest two answers were right.
        known: It has never been taught, and every answer on it has been right.
        lapsed: It was missed after it had been passed, and has not been taught or right since.
    """

    taught_at: int
    asked_at: int
    time: float
    seconds: float
    goodness: float
    practice: float
    ease: float
    teaches: int
    misses: int
    right: bool
    twice: bool
    known: bool
    lapsed: bool
    passed: bool

    @property
    def met(self) -> bool:
        return bool(self.taught_at or self.asked_at)

    def resume(self, time: float) -> None:
        """After a long rest, give a stuck word more tries, and reset the time spent on it."""
        if time - self.time >= STUCK_REST:
            self.misses, self.seconds = min(self.misses, FAILING), 0.0

    def teach(self, position: int) -> None:
        self.taught_at, self.teaches = position, min(self.teaches + 1, _MOST)
        self.known = self.lapsed = False

    def answer(self, position: int, right: bool) -> None:
        self.known = right and (self.known or not self.met)
        if right:
            self.teaches = self.misses = 0
        elif self.taught_at > self.asked_at:
            self.misses = min(self.misses + 1, _MOST)
        self.twice = right and self.right
        self.lapsed = not right and (self.lapsed or self.passed)
        self.asked_at, self.right, self.passed = position, right, self.passed and right


_TYPES = ("<u4", "<u4", "<f8", "<f4", "<f2", "<f2", "<f2", "u1", "u1", "?", "?", "?", "?", "?")
RECORD = np.dtype(list(zip(WordRecord.__struct_fields__, _TYPES, strict=True)))


def met(records: WordRecords) -> Flags:
    result: Flags = (records["taught_at"] | records["asked_at"]) > 0
    return result


def stuck(records: WordRecords) -> Flags:
    """The words that much teaching has not helped with."""
    failing = (records["misses"] >= _STUCK_MISSES) & (records["teaches"] >= _STUCK_TEACHES)
    result: Flags = failing & ~records["passed"]
    return result


def in_test(lesson: WordRecords) -> Flags:
    """The words of a lesson that have been answered since its last teach."""
    result: Flags = lesson["asked_at"] > lesson["taught_at"].max()
    return result


def right_in_test(lesson: WordRecords) -> Flags:
    """The words that are right in the lesson's latest test, or were known without a teach."""
    known = lesson["known"] & (lesson["misses"].max() < _DOUBT)
    result: Flags = known | (lesson["right"] & in_test(lesson))
    return result
