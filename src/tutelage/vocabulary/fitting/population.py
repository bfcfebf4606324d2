"""Estimating the ranges of absorption and strength, and the answer noise, by maximum likelihood.

Each learner's answers get a likelihood in every cell of a fine grid, for each of several noises,
by sampling which teaches they absorbed. The likelihood of two ranges is then a weighted mean of
cells, so all ranges on a lattice can simply be tried.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.core.callbacks import OnProgress
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models.observations import Observation, Taught
from tutelage.vocabulary.models.particles import Grid, rows_of

_EDGES = np.linspace(0, 1, 9)
_CENTRES = (_EDGES[1:] + _EDGES[:-1]) / 2
_ENDS = np.linspace(0.05, 1, 20).round(2)
_NOISES = np.geomspace(0.005, 0.64, 8, dtype=np.float32)
_PARTICLES = 48
_ANSWERS_A_WORD = 6  # later ones would leave too few particles with any weight


class Population(NamedTuple):
    absorption: tuple[float, float]
    strength: tuple[float, float]
    noise: float


def estimate(
    lexicon: Lexicon,
    logs: Sequence[Sequence[Observation]],
    rng: np.random.Generator,
    on_progress: OnProgress,
) -> Population:
    grid = Grid(_CENTRES, _CENTRES, np.ones(_CENTRES.size**2), _PARTICLES)
    by_learner = np.empty((len(logs), len(_NOISES), grid.shape[0]))
    for number, log in enumerate(logs):
        by_learner[number] = _log_likelihoods(lexicon, grid, log, rng)
        on_progress(number / len(logs))
    shifts = by_learner.max((1, 2), keepdims=True)
    likelihoods = np.exp(by_learner - shifts).reshape(len(logs), len(_NOISES), *[len(_CENTRES)] * 2)

    ranges = np.array([(low, high) for low in _ENDS for high in _ENDS if high > low + 0.07])
    overlaps = np.diff(_EDGES.clip(ranges[:, :1], ranges[:, 1:])) / np.diff(ranges)
    totals = np.zeros((len(_NOISES), len(ranges), len(ranges)))
    for own in likelihoods:
        totals += np.log(overlaps @ own @ overlaps.T + 1e-30)
    _, strength, absorption = np.unravel_index(totals.argmax(), totals.shape)
    (low, high), (weak, strong) = ranges[absorption].tolist(), ranges[strength].tolist()
    return Population((low, high), (weak, strong), _peak(totals[:, strength, absorption]))


def _log_likelihoods(
    lexicon: Lexicon, grid: Grid, log: Sequence[Observation], rng: np.random.Generator
) -> Floats:
    """The log likelihood of one learner's answers, for each noise and cell."""
    by_word = defaultdict(list)
    for seen in log:
        by_word[seen.lesson, seen.slot].append(seen)
    total = np.zeros((len(_NOISES), grid.shape[0]))
    for (lesson, _), history in by_word.items():
        material = lexicon.material(lesson)
        sums = np.zeros((len(material.columns), len(grid.strength)), np.float32)
        weights = np.ones((len(_NOISES), len(grid.strength)), np.float32)
        pending, answers = [], 0
        for seen in history:
            if isinstance(seen, Taught):
                pending.append(material.log_likelihood(seen.showing))
            elif (answers := answers + 1) <= _ANSWERS_A_WORD:
                if pending:
                    sums += np.array(pending).T @ grid.absorbed(rng, len(pending)).astype(
                        np.float32
                    )
                meant, random = seen.odds(material, rows_of(sums, grid.strength))
                weights *= (1 - _NOISES[:, None]) * meant + _NOISES[:, None] * random
                pending = []
        total += np.log(grid.by_cell(weights).mean(-1))
    return total


def _peak(totals: Floats) -> float:
    """The noise at the top of a parabola through the best and its neighbours."""
    middle = int(np.clip(totals.argmax(), 1, len(totals) - 2))
    near = slice(middle - 1, middle + 2)
    noises = np.linspace(float(_NOISES[middle - 1]), float(_NOISES[middle + 1]), 61)
    curve = np.polyfit(np.sqrt(_NOISES[near]).astype(float), totals[near], 2)
    return round(float(noises[np.polyval(curve, np.sqrt(noises)).argmax()]), 4)
