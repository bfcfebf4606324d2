"""Choosing the questions of a test."""

import numpy as np

from tutelage.concepts.space import HypothesisSpace
from tutelage.concepts.teachers.picks import PickRequest
from tutelage.core.arrays import Flags, Floats, Indices


def choose(
    space: HypothesisSpace,
    request: PickRequest,
    pool: Flags,
    groups: Indices,
    asked: Floats,
    size: int,
) -> list[int]:
    """Up to `size` examples from the pool, in random order.

    The groups of classes take turns, given how often each has been `asked` about. Within a group,
    examples that the learner has never met come first, the held-back ones before the others. Then
    come those met longest ago, those whose labels were shown, and last those already in this test.
    """
    rng, seen = request.randomness.generator("test"), request.progress.seen
    rank = rng.random(len(pool)) + ~space.held_back
    rank[seen] = 2 + np.arange(len(seen))
    rank[request.belief.shown] += len(pool) + 2
    rank[seen[::-1][: int(asked.sum())]] += 2 * (len(pool) + 2)
    examples = np.flatnonzero(pool)
    rank, group = rank[examples], groups[space.labels[examples]]
    left = np.bincount(group, minlength=len(asked))
    turns, chosen = asked + rng.random(len(asked)), []
    for _ in range(min(size, len(examples))):
        turn = np.where(left > 0, turns, np.inf).argmin()
        best = np.where(group == turn, rank, np.inf).argmin()
        chosen.append(int(examples[best]))
        rank[best] = np.inf
        turns[turn] += 1
        left[turn] -= 1
    return [chosen[n] for n in rng.permutation(len(chosen))]
