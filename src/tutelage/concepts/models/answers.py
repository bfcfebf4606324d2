"""What a learner's own answers say: how often they are wrong, and whether they have passed.

A test goes on, a few questions at a time, until its verdict is clear. Earlier tests count towards
it, by less as more is taught, so that a lucky retest does not outweigh them.
"""

import math
from enum import Enum, auto
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.concepts.models.observations import Observation
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats, Indices

AnswerHistory = NDArray[Any]
"""A learner's latest answers: for each, the examples shown so far, its class and the one named."""

ANSWER = np.dtype(
    [("after", "<u4"), ("label", "i1"), ("named", "i1"), ("tested", "?"), ("held_back", "?")]
)
NO_ANSWERS: AnswerHistory = np.zeros(0, ANSWER)

SHORTEST_TEST = 10
_USUAL_TEST = 20
_LONGEST_TEST = 100
_KEPT = 320  # enough for two of the longest tests
_PASSING = 0.5  # standard errors below the target
_FAILING = 1.0  # standard errors above it
_LUCK = 1 / 3  # standard errors by which the score that earns a pass flatters, in simulations
_GUESS_WEIGHT = 0.5
_PRIOR_ANSWERS = 8  # the model's expected error counts as this many answers


def recorded(record: AnswerHistory, examples: int, seen: Observation) -> AnswerHistory:
    """The record with one more answer."""
    assert seen.answer is not None
    named = int(seen.answer.argmax()) if seen.answer.sum() == 1 else -1
    row = np.array([(examples, seen.label, named, not seen.labelled, seen.held_back)], ANSWER)
    return np.concatenate([record[1 - _KEPT :], row])


class Goal(NamedTuple):
    """The classes to tell apart. Those outside a request's goal count as one group.

    Attributes:
        groups: Each class's group.
        shares: Each group's share of the error.
    """

    groups: Indices
    shares: Floats

    @classmethod
    def of(cls, space: HypothesisSpace, wanted: Flags | None = None) -> "Goal":
        groups = np.arange(len(space.only))
        if wanted is not None and len(groups) > 2:
            groups = np.where(wanted, wanted.cumsum() - 1, wanted.sum())
        shares = np.bincount(groups, space.class_shares).astype(float)
        return cls(
            groups, np.full(len(shares), 1 / len(shares)) if space.course.balanced else shares
        )

    def error(self, confusion: Floats) -> float:
        """The error, from a confusion matrix with a row for each true class."""
        wrong = (confusion * (self.groups[:, None] != self.groups)).sum(1)
        return float(self.class_shares @ wrong)

    @property
    def class_shares(self) -> Floats:
        result: Floats = (self.shares / np.bincount(self.groups))[self.groups]
        return result


class Verdict(Enum):
    OPEN = auto()
    PASSED = auto()
    FAILED = auto()


class Answers:
    """A learner's answers, weighted by how recent they are and grouped by a goal.

    Attributes:
        tested: The answers that were given in tests.
        current: Those of them since the last example.
    """

    def __init__(self, record: AnswerHistory, examples: int, goal: Goal) -> None:
        self.record, self._goal = record, goal
        self.groups = goal.groups[record["label"]]
        self.wrong: Flags = (record["named"] < 0) | (goal.groups[record["named"]] != self.groups)
        self.tested: Flags = record["tested"]
        self.current: Flags = self.tested & (record["after"] == examples)
        # Learning slows, so an answer goes out of date by the ratio of the examples shown.
        # The teacher chose the examples that were guessed at, so those count for less.
        recency = (record["after"] + 1.0) / (examples + 1)
        self._weights: Floats = np.where(self.tested, recency, _GUESS_WEIGHT * recency**2)

    def by_group(self, weights: Floats | Flags) -> Floats:
        return np.bincount(self.groups, weights, len(self._goal.shares)).astype(float)

    def measured(self, among: Flags) -> tuple[float, float]:
        """The error on some answers, with each group at its share, and their effective number."""
        weights = self._weights * among
        asked, wrong = self.by_group(weights), self.by_group(weights * self.wrong)
        if not asked.any():
            return 0.0, 0.0
        met = asked > 0
        shares = self._goal.shares[met] / self._goal.shares[met].sum()
        return float(shares @ (wrong[met] / asked[met])), float(1 / (shares**2 / asked[met]).sum())

    def error(self, expected: float) -> float:
        """Blend a model's expected error with the measured one, which gains weight with answers."""
        # A test is the better measure, and has no need of the guesses before it.
        tests_only = self.current.sum() >= SHORTEST_TEST
        error, worth = self.measured(self.tested | (not tests_only))
        return (_PRIOR_ANSWERS * expected + worth * error) / (_PRIOR_ANSWERS + worth)

    def luck(self) -> float:
        """What to add to the error at a pass, since testing stops at the first good result."""
        error, worth = self.measured(self.tested)
        return _LUCK * math.sqrt(max(error * (1 - error), 0) / worth)

    def class_errors(self, expected: Floats) -> Floats:
        """Each class's error: a model's, scaled to the whole error and moved by the answers."""
        overall = float(self._goal.shares @ expected)
        prior = np.minimum(expected * self.error(overall) / max(overall, 1e-9), 1)
        asked, wrong = self.by_group(self._weights), self.by_group(self._weights * self.wrong)
        result: Floats = (_PRIOR_ANSWERS * prior + wrong) / (_PRIOR_ANSWERS + asked)
        return result

    def test_length(self, target: float, examples: int) -> int:
        """The fewest questions that can earn a pass, in a course of so many examples."""
        wanted = max(_USUAL_TEST, 2 * len(self._goal.shares), round(2 / max(target, 1e-9)))
        return min(wanted, _LONGEST_TEST, max(SHORTEST_TEST, examples))

    def verdict(self, target: float, length: int) -> Verdict:
        """Judge the test since the last example: is the learner's error within `target`?"""
        asked = int(self.current.sum())
        if asked >= length and self.by_group(self.current).all():
            flawless = not (self.wrong & self.current).any()
            if flawless or (self._within(target, self.tested, _PASSING) and not self._lacks_one()):
                return Verdict.PASSED
        hopeless = asked >= SHORTEST_TEST and not self._within(target, self.current, -_FAILING)
        return Verdict.FAILED if hopeless or asked >= 1.5 * length else Verdict.OPEN

    def _within(self, target: float, among: Flags, margin: float) -> bool:
        error, worth = self.measured(among)
        return error <= target - margin * math.sqrt(target * (1 - target) / worth) + 1e-9

    def _lacks_one(self) -> bool:
        """Whether some class is mostly wrong, which a low error over many classes would hide."""
        labels, weights = self.record["label"], self._weights * self.tested
        wrong = np.bincount(labels, weights * self.wrong)
        return bool(((wrong > np.bincount(labels, weights) / 2) & (wrong >= 2)).any())

    @property
    def last_test(self) -> int:
        """How many examples had been shown at the last test that was long enough to fail."""
        times, sizes = np.unique(self.record["after"][self.tested], return_counts=True)
        return int(times[sizes >= SHORTEST_TEST].max(initial=0))

    def mistakes(self, classes: int) -> Floats:
        """A confusion matrix of recent mistakes, with a row for each true class."""
        found, known = np.zeros((classes, classes)), self.wrong & (self.record["named"] >= 0)
        np.add.at(
            found, (self.record["label"][known], self.record["named"][known]), self._weights[known]
        )
        return found
