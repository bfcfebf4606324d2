"""The word learner of Whitehill and Movellan (2017), and a particle filter over it.

A learner's belief about a word is a row M over concepts. Told that image y shows it, or does not,
they multiply that row by L = C[y], or 1 - C[y]. In our form they take a teach in only with
probability rho, their *absorption*, and raise L to the power beta, their *strength*. So

    M = softmax(beta * the sum of log L over the teaches that were absorbed)

Words are independent given (rho, beta). The filter therefore keeps a grid of such *cells*, and in
each cell a few particles for each word. Joint particles would collapse after one test.

Serving and training share these functions, so each takes any leading axes. Rows end in
(concept, particle), with the particles of all cells side by side, and weights in (cell, particle).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Flags, Floats, Indices, Singles
from tutelage.vocabulary.course import Assumptions

PARTICLES = 16

_PLACES = np.array([1 / 6, 1 / 2, 5 / 6])
_SLOW = 0.55  # a further value, this far below a range, for learners who are slower than assumed
_MASSES = np.array([0.04, 0.32, 0.32, 0.32])


class Grid:
    """The cells of (absorption, strength), ordered by strength, and each particle's values."""

    def __init__(
        self, absorptions: Floats, strengths: Floats, prior: Floats, particles: int
    ) -> None:
        self.shape = prior.size, particles
        self.log_prior = np.log(prior.ravel())
        self.equal_weights = np.full(self.shape, 1 / particles, np.float32)
        self.strengths = strengths.astype(np.float32)
        self.strength = np.repeat(self.strengths, len(absorptions) * particles)
        self.absorption = np.tile(np.repeat(absorptions, particles), len(strengths)).astype(
            np.float32
        )

    @classmethod
    def over(cls, population: Assumptions, particles: int = PARTICLES) -> "Grid":
        absorptions, strengths = (
            np.append(_SLOW * low, low + _PLACES * (high - low))
            for low, high in (population.absorption, population.strength)
        )
        return cls(absorptions, strengths, np.outer(_MASSES, _MASSES), particles)

    def absorbed(self, rng: np.random.Generator, *leading: int) -> Flags:
        """Draw which particles absorb a teach, stratified so that each cell matches its rate."""
        draws = rng.random((*leading, self.shape[0], self.shape[1] + 1))
        levels = (draws[..., 1:].argsort(-1) + draws[..., :1]) / self.shape[1]
        result: Flags = levels.reshape(*leading, -1) < self.absorption
        return result

    def by_cell(self, values: Singles) -> Singles:
        return values.reshape(*values.shape[:-1], *self.shape)


def rows_of(sums: Singles, strength: Singles) -> Singles:
    """Compute the beliefs M from the sums of absorbed log likelihoods."""
    rows: Singles = np.exp((sums - sums.max(-2, keepdims=True)) * strength)
    rows /= rows.sum(-2, keepdims=True)
    return rows


def of_concept(rows: Singles, concept: Indices) -> Singles:
    """From each of a list of rows, one concept's part."""
    return rows[np.arange(len(rows)), concept]


def naming_chance(belief: NDArray[Any], noise: float, concepts: int) -> NDArray[Any]:
    """The chance of naming a concept in a test, given the belief in it."""
    result: NDArray[Any] = (1 - noise) * belief + noise / concepts
    return result


def first_chance(first: Singles, second: Singles, noise: float) -> Singles:
    """The chance of choosing the first of two images, given M . C[y] for each."""
    result: Singles = np.divide((1 - noise) * first, first + second) + noise / 2
    return result


def joint(cells: Singles, within: Singles) -> Singles:
    """Every particle's weight, from its cell's and its own within that cell."""
    product = cells[..., None] * within
    return product.reshape(*product.shape[:-2], -1)


def condition(
    within: Singles, likelihood: Singles, rng: np.random.Generator
) -> tuple[Singles, Indices, Singles]:
    """Weigh one word's particles by an answer, and resample any cell left under half its size.

    Returns:
        The new weights, each particle's parent, and the log likelihood of each cell.
    """
    size = within.shape[-1]
    weights = within * likelihood.reshape(within.shape)
    evidence = weights.sum(-1, keepdims=True)
    weights /= evidence
    thin = (weights**2).sum(-1) > 2 / size
    parents = np.broadcast_to(np.arange(size), weights.shape).copy()
    if thin.any():  # systematic: evenly spaced points, from one draw, through the summed weights
        reached = np.floor(weights[thin].cumsum(-1) * size + rng.random((thin.sum(), 1)))
        reached[:, -1] = size
        children = np.diff(reached.clip(max=size).astype(int), prepend=0)
        parents[thin] = np.repeat(parents[thin].ravel(), children.ravel()).reshape(-1, size)
        weights[thin] = 1 / size
    parents += size * np.arange(within.shape[-2])[:, None]
    return weights, parents.reshape(*parents.shape[:-2], -1), np.log(evidence[..., 0])
