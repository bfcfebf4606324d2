"""What the head of `bkt-plus` remembers of a learner, and the features that it draws from that.

One record sums up all their answers, and one more each skill's. A *residual* is an outcome less
its chance under a running Rasch model: the item's ease, plus the two records' levels.

These functions run as they are to serve one learner, and compiled to fit or predict in bulk, so
they keep to plain loops over sequences of floats.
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

# The features: two records', and then these.
BKT, EASE, DIFFICULTY, NOVELTY, RASCH, SAME_ITEM, CORRELATIONS = range(2 * RECORD, 2 * RECORD + 7)
FEATURES = CORRELATIONS + 4

OVERALL_MEMORY, SKILL_MEMORY = 0.995, 0.9  # what a level's information keeps at each answer
LAG_DECAY = 0.9

_TIME_UNIT = 600.0


class ItemFeatures(NamedTuple):
    """What the features need to know of a wiring's items.

    Attributes:
        facts: For each item, its features from `EASE` to `NOVELTY`.
    """

    facts: Floats
    pairs: NDArray[np.int64]
    correlations: Floats

    @classmethod
    def of(cls, skill_ease: Floats, item_facts: Floats, correlations: Floats) -> "ItemFeatures":
        """From a row for each item of the wiring, and ties between items of the wiring."""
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
    """Add to a record the answer that was a learner's `position`th, which had `chance`."""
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
    """Add a share of a record's features, from `at` on."""
    if not answers(record):
        features[at + _INFORMATION] += share
        return
    for field in (LEVEL, _EASE, _AGREEMENT):
        features[at + field] += share * record[field]
    for field in range(_AVERAGES, RECORD):
        features[at + field] += share * record[field]
    for field in (_RIGHT, _WRONG, _STREAK):
        features[at + field] += share * math.copysign(math.log1p(abs(record[field])), record[field])
    features[at + _POSITION] += share * math.log1p(position - record[_POSITION])
    # In doublings of a sitting, because an answer's time includes the time taken over it, which
    # is not known when the item is offered.
    gap = elapsed(record[_TIME], now) / _TIME_UNIT
    features[at + _TIME] += share * math.floor(math.log2(1 + gap))


def add_correlations(
    features: Numbers, item: int, recent: Numbers, pairs: Any, correlations: Any
) -> None:
    """Add what the latest answers say of this item in particular.

    Args:
        recent: An item and a residual for each, the latest first.
        pairs: In order, the `pair` of each item and earlier item that have a tie.
        ties: For each, the slope of one residual on the other: next to each other, and nearby.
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
    return item * 2**32 + earlier
