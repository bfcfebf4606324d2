"""What `bkt-plus` remembers of a learner's history, and the features that it draws from that.

A *record* is a fixed-length list of running statistics. One record sums up all of a learner's
answers, and each skill has one more. A *residual* is an outcome less its chance under a running
Rasch model, whose log odds are the item's ease plus the two records' levels.

These functions run as plain Python to serve one learner, and are compiled to fit or predict in
bulk. So they keep to simple loops over sequences of floats.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.skills.bkt import elapsed

Numbers = Any
"""A list of floats, or in a kernel an array."""

RECENT = 16
"""How many of the latest answers are remembered singly, as an item and a residual."""

LEVEL, _INFORMATION, _RIGHT, _WRONG, _STREAK, _TIME, _POSITION, _EASE, _AGREEMENT = range(9)
_RESIDUAL_RATES, _OUTCOME_RATES = (1.0, 0.4, 0.15, 0.04), (0.4, 0.1)
_AVERAGES = 9
RECORD = _AVERAGES + len(_RESIDUAL_RATES) + len(_OUTCOME_RATES)

# The features are those of the overall record, those of the skill's, and then these.
BKT, EASE, DIFFICULTY, NOVELTY, RASCH, SAME_ITEM, CORRELATIONS = range(2 * RECORD, 2 * RECORD + 7)
FEATURES = CORRELATIONS + 4

OVERALL_MEMORY, SKILL_MEMORY = 0.995, 0.9  # `keep`, for the two kinds of record
LAG_DECAY = 0.9

_TIME_UNIT = 600.0  # seconds


class ItemFeatures(NamedTuple):
    """What the features need to know about the items of a Q-matrix.

    Attributes:
        facts: For each item, its features from `EASE` to `NOVELTY`.
        pairs, correlations: As `add_correlations` takes them.
    """

    facts: Floats
    pairs: NDArray[np.int64]
    correlations: Floats

    @classmethod
    def of(cls, skill_ease: Floats, item_facts: Floats, correlations: Floats) -> "ItemFeatures":
        """Build them from a row for each item, and rows of (item, earlier item, two slopes)."""
        difficulty, answers = item_facts.T
        facts = np.column_stack([skill_ease + difficulty, difficulty, (1 + answers) ** -0.5])
        pairs = pair(*correlations[:, :2].astype(np.int64).T)
        order = np.argsort(pairs)
        return cls(facts, pairs[order], correlations[order, 2:].copy())


def answers(record: Numbers) -> float:
    return float(record[_RIGHT] + record[_WRONG])


def remember(
    record: Numbers,
    right: bool,
    chance: float,
    ease: float,
    now: float,
    position: float,
    keep: float,
) -> None:
    """Add an answer to a record, in place.

    Args:
        chance: What the Rasch model predicted.
        position: The answer's number among all of the learner's.
        keep: The fraction of the level's information that is carried over.
    """
    residual, sign = right - chance, 1.0 if right else -1.0
    record[_INFORMATION] = keep * record[_INFORMATION] + chance * (1 - chance)
    record[LEVEL] += residual / (record[_INFORMATION] + 2)
    record[_RIGHT if right else _WRONG] += 1
    agreement = min(max(record[_STREAK] * sign, -1.0), 1.0)  # with the answer before
    record[_AGREEMENT] += 0.15 * (agreement - record[_AGREEMENT])
    record[_STREAK] = sign + record[_STREAK] * (agreement > 0)
    record[_TIME], record[_POSITION], record[_EASE] = now, position, ease
    for at, rate in enumerate(_RESIDUAL_RATES, _AVERAGES):
        record[at] += rate * (residual - record[at])
    for at, rate in enumerate(_OUTCOME_RATES, _AVERAGES + len(_RESIDUAL_RATES)):
        record[at] += rate * (sign - record[at])


def add_record(
    features: Numbers, at: int, record: Numbers, now: float, position: float, share: float
) -> None:
    """Add a record's features, weighted by `share`, to `features[at:]`."""
    if not answers(record):
        features[at + _INFORMATION] += share
        return
    for field in (LEVEL, _EASE, _AGREEMENT):
        features[at + field] += share * record[field]
    for field in range(_AVERAGES, RECORD):
        features[at + field] += share * record[field]
    for field in (_RIGHT, _WRONG, _STREAK):
        features[at + field] += share * math.copysign(math.log1p(abs(record[field])), record[field])
    features[at + _POSITION] += share * math.log1p(max(position - record[_POSITION], 0.0))
    # The gap is coarse on purpose. A logged time includes the time spent on the answer, which
    # would leak the outcome and is not known when the item is offered.
    gap = elapsed(record[_TIME], now) / _TIME_UNIT
    features[at + _TIME] += share * math.floor(math.log2(1 + gap))


def add_correlations(
    features: Numbers, item: int, recent: Numbers, pairs: Any, correlations: Any
) -> None:
    """Add what the latest answers say about this particular item.

    Args:
        recent: An item and a residual for each answer, the latest first.
        pairs: The sorted `pair` keys of the items and earlier items whose residuals are correlated.
        correlations: For each pair, the slope of one residual on the other: when the two answers
            are adjacent, and when they are merely close.
    """
    for lag in range(len(recent) // 2 - 1, -1, -1):
        earlier, residual = int(recent[2 * lag]), recent[2 * lag + 1]
        if earlier == item:
            features[SAME_ITEM] = residual
        found = np.searchsorted(pairs, pair(item, earlier))
        if found < len(pairs) and pairs[found] == pair(item, earlier):
            for reach in range(lag > 0, 2):
                slope = correlations[found, reach] * LAG_DECAY**lag
                features[CORRELATIONS + 2 * reach] += slope * residual
                features[CORRELATIONS + 2 * reach + 1] += slope


def pair(item: Any, earlier: Any) -> Any:
    """One integer key for an item and an earlier item."""
    return item * 2**32 + earlier
