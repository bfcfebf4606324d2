"""Item statistics for `bkt-plus`: how easy each item is, and which items' residuals correlate."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import expit

from tutelage.core.arrays import Floats, Indices, Labels
from tutelage.skills.predictors.history import LAG_DECAY, RECENT
from tutelage.skills.steps import StepTable

_ROUNDS = 6
_PRECISION = 1.5  # of the normal priors on a learner's, a skill's and an item's log odds
_LEAST_PAIRS = 5  # fewer would memorise single learners
_MOST_PAIRS = 200_000
_SHRINKAGE = np.array([3.0, 6.0])


def rasch(answers: StepTable, skill_shares: csr_array) -> tuple[Floats, Floats]:
    """Fit a Rasch model with skill effects.

    Args:
        skill_shares: The Q-matrix, with each item's row scaled to add up to 1.

    Returns:
        Each skill's ease, followed by that of an unknown skill; and for each item, what it adds to
            that ease and its number of answers.
    """
    items, skills = skill_shares.shape
    right, item = answers.correct, answers.item
    learner = np.repeat(np.arange(len(answers.bounds()) - 1), np.diff(answers.bounds()))
    mean = np.log((right.sum() + 1) / ((~right).sum() + 1))
    ease, addition, ability = (
        np.zeros(skills),
        np.zeros(items),
        np.zeros(learner.max(initial=0) + 1),
    )

    def sums(index: Labels, size: int) -> tuple[NDArray[Any], NDArray[Any]]:
        chance = expit((mean + skill_shares @ ease + addition)[item] + ability[learner])
        return np.bincount(index, right - chance, size), np.bincount(
            index, chance - chance**2, size
        )

    def newton(values: Floats, slope: Floats, curvature: Floats) -> Floats:
        return values + np.clip((slope - _PRECISION * values) / (curvature + _PRECISION), -1, 1)

    for _ in range(_ROUNDS):
        ease = newton(ease, *(each @ skill_shares for each in sums(item, items)))
        ability = newton(ability, *sums(learner, len(ability)))
        addition = newton(addition, *sums(item, items))
    facts = np.column_stack([addition, np.bincount(item, minlength=items)])
    return mean + np.append(ease, 0.0), facts


class ItemCorrelations:
    """The regression of one item's residual on another's, for items answered close together.

    Its sums are kept by fold, so that any one fold can be left out.
    """

    def __init__(self, answers: StepTable, residual: Floats, fold: Indices, folds: int) -> None:
        item, size = answers.item.astype(np.int64), int(answers.item.max()) + 1

        def later(lag: int) -> Indices:
            return np.flatnonzero(answers.learner[lag:] == answers.learner[:-lag]) + lag

        lags, counts = range(1, RECENT + 1), csr_array((size, size), dtype=np.int32)
        for lag in lags:
            rows = later(lag)
            counts += csr_array(
                (np.ones(len(rows), np.int32), (item[rows], item[rows - lag])), (size, size)
            )
        found = counts.tocoo()
        common = np.flatnonzero(found.data >= _LEAST_PAIRS)
        common = common[np.argsort(-found.data[common], kind="stable")[:_MOST_PAIRS]]
        keys = np.sort(found.row[common].astype(np.int64) * size + found.col[common])
        self._items = np.column_stack(divmod(keys, size))

        # Counts, products and squares; next to each other, and nearby; by pair and fold.
        self._sums = np.zeros((3, 2, len(keys), folds))
        for lag in lags if len(keys) else ():
            rows = later(lag)
            key = item[rows] * size + item[rows - lag]
            at = np.minimum(np.searchsorted(keys, key), len(keys) - 1)
            rows, at = rows[keys[at] == key], at[keys[at] == key]
            earlier = residual[rows - lag] * LAG_DECAY ** (lag - 1)
            for which, terms in enumerate(
                (None, earlier * residual[rows], earlier * residual[rows - lag])
            ):
                total = np.bincount(at * folds + fold[rows], terms, len(keys) * folds)
                self._sums[which, int(lag > 1) :] += total.reshape(-1, folds)

    def without(self, fold: int | None) -> Floats:
        """Rows of an item, an earlier item and two slopes, from the other folds' learners."""
        left_out = 0.0 if fold is None else self._sums[..., fold]
        counts, products, squares = self._sums.sum(-1) - left_out
        slopes = products.T / (squares.T + _SHRINKAGE)
        return np.column_stack([self._items, slopes]).compress(counts[1] >= _LEAST_PAIRS, axis=0)
