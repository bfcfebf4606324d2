"""The micro-controller, which looks one step ahead to find the best images for a word.

Whitehill and Movellan (2017) split teaching in two. A macro-controller chooses the word and whether
to teach, ask or test. The micro-controller chooses the image to teach with, or the two to ask
about. The model caches its results in the belief.
"""

from functools import cache

import numpy as np

from tutelage.core.arrays import Indices, Singles
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models.particles import Grid, first_chance, joint, of_concept

GOODNESS, UNCERTAINTY, GAIN, BEST, BY_CELL = 0, 1, 2, 3, slice(4, None)
"""The columns of a *lookahead*: all that a macro-controller needs to know of a word."""

_EACH_END = 8


class MicroController:
    """Looks one step ahead in one lesson."""

    def __init__(self, material: LessonMaterial, grid: Grid) -> None:
        self.material = material
        self.grid = grid
        # L ** beta, by word, strength, showing and concept.
        self._powers = np.exp(grid.strengths[:, None, None] * material.log_likelihoods[:, None])
        self._own_powers = self._powers[np.arange(len(material.words)), ..., material.meanings]

    def lookaheads(self, words: Indices, rows: Singles, within: Singles, cells: Singles) -> Singles:
        """Compute a lookahead for each of some words, from its particles. It holds:

        - its expected goodness, the belief in the right concept;
        - its uncertainty, the weighted squared distance of the rows from their mean;
        - the most that one teach is expected to add to the goodness, and which showing does that;
        - its expected goodness in each cell.
        """
        weights = joint(cells, within)
        goodness = of_concept(rows, self.material.meanings[words])
        mean = rows @ weights[..., None]
        result = np.empty((len(words), 4 + self.grid.shape[0]), np.float32)
        result[:, GOODNESS] = (weights * goodness).sum(-1)
        result[:, UNCERTAINTY] = (np.square(rows - mean) @ weights[..., None]).sum((1, 2))
        result[:, BY_CELL] = (self.grid.by_cell(goodness) * within).sum(-1)

        strengths = len(self.grid.strengths)
        at_stake = (weights * self.grid.absorption * goodness).reshape(len(words), strengths, -1, 1)
        totals = self._powers[words] @ rows.reshape(*rows.shape[:2], strengths, -1).swapaxes(1, 2)
        after = ((np.reciprocal(totals) @ at_stake)[..., 0] * self._own_powers[words]).sum(1)
        result[:, BEST] = after.argmax(1)
        result[:, GAIN] = after.max(1) - at_stake.sum((1, 2, 3))
        return result

    def spreads(self, rows: Singles, within: Singles) -> Singles:
        """Each word's mean row in each cell, stacked, and then the cell's rho and beta."""
        grid = self.grid
        means = (grid.by_cell(rows) * within[..., None, :, :]).sum(-1)
        means = means.reshape(*means.shape[:-3], -1, grid.shape[0])
        own = grid.by_cell(np.array([grid.absorption, grid.strength]))[..., 0]
        return np.concatenate([means, np.broadcast_to(own, (*means.shape[:-2], *own.shape))], -2)

    def ask(
        self, word: int, rows: Singles, within: Singles, cells: Singles, noise: float
    ) -> tuple[Indices, float]:
        """The two images whose answer should most lower the total uncertainty, and by how much.

        That is |Cov(z, p)|^2 / (p (1 - p)), where p is the chance of choosing the first image and z
        stacks every word's row with rho and beta. `rows` and `within` are the whole lesson's.
        """
        weights = joint(cells, within[word])
        fits = self.material.shares @ rows[word]
        pairs = _shortlist(np.log(fits), weights)
        chances = first_chance(fits[pairs[:, 0]], fits[pairs[:, 1]], noise)
        mean = chances @ weights
        surprise = (chances - mean[:, None]) * weights
        # The answer tells about the other words only through the cell.
        others = self.spreads(np.delete(rows, word, 0), np.delete(within, word, 0))
        covariances = surprise @ rows[word].T, self.grid.by_cell(surprise).sum(-1) @ others.T
        drops = np.square(np.hstack(covariances)).sum(1) / (mean * (1 - mean))
        return pairs[drops.argmax()], float(drops.max())


def _shortlist(log_fits: Singles, weights: Singles) -> Indices:
    """Pairs among the images whose fits move most with, or against, the one most in doubt."""
    centred = log_fits - (log_fits @ weights)[:, None]
    doubted = centred[(np.square(centred) @ weights).argmax()]
    order = np.argsort(centred @ (weights * doubted), kind="stable")
    ends = np.delete(order, np.s_[_EACH_END:-_EACH_END])
    return ends[_pairs(len(ends))]


@cache
def _pairs(size: int) -> Indices:
    return np.transpose(np.triu_indices(size, 1))
