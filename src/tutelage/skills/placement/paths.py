"""Learning paths: the prior over what a learner knows, from a course file alone.

A *path* is an order in which the skills could be learned, with every prerequisite before the skills
that need it. A learner knows the skills up to some *level* of some path. This is the stochastic
learning path of knowledge space theory (Falmagne and Doignon).

A few hundred paths are drawn once for a course. Most stay near the author's order or the stated
difficulties. The others advance through some branches of the graph faster than others. For each
path, the likelihood of all its levels is one running sum, so tens of thousands of states of
knowledge are weighed exactly in a few array operations.
"""

from graphlib import TopologicalSorter
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats, Indices, Singles
from tutelage.core.randomness import RandomStream
from tutelage.skills.course import SkillsCourse
from tutelage.skills.placement.evidence import Evidence
from tutelage.skills.q_matrix import skill_difficulties

PATHS, LEVELS = 512, 40
STATES = PATHS * (LEVELS + 1)

# No real learner is exactly on a path. These are the chances of not knowing a skill that is behind
# them, and of knowing one that is ahead.
GAP, HEAD_START = 0.03, 0.02

_BEGINNERS, _EXPERTS = 0.1, 0.04  # prior mass at the two ends; the rest is spread over the levels
_NEAR_LAST_LEVEL = 0.15  # the scale of the prior around an earlier placement's level
_FORKS = (0.5, 12.0)  # the range of the number of new branches on a path
_BLUR = (0.005, 0.2)  # the range of the noise in a skill's place, as a fraction of the course
_BRANCHING = 0.5  # the fraction of paths on which branches advance at their own speeds
# The paths are only a sample of all that are possible, so the posterior is flattened until it rests
# on at least this many. Otherwise one path's accidents would be taken for facts.
_LEAST_PATHS = 20
_FLATTENINGS = np.array([1, 0.8, 0.6, 0.45, 0.3, 0.2, 0.1, 0.03, 0])[:, None]
_PATHS_AVERAGED = 64


class PathPosterior(NamedTuple):
    """What some answers say under the paths.

    Attributes:
        log_likelihood: Of the answers, averaged over the prior.
        known: For each skill, the chance that it was known.
        paths: A sample of paths, in proportion to their weight.
        tails: For each of those and each level, the chance of being at that level or above.
    """

    log_likelihood: float
    known: Floats
    paths: Indices
    tails: Singles

    def sample(self, count: int) -> Indices:
        """States in proportion to their weight, as numbers below `STATES`."""
        rows = np.arange(count) * len(self.paths) // max(count, 1)
        heights = (np.arange(count) * 0.618034 + 0.5) % 1  # evenly spread, whatever the count
        levels = (self.tails[rows, 1:] > heights[:, None]).sum(1)
        states: Indices = self.paths[rows] * (LEVELS + 1) + levels
        return states


class LearningPaths:
    """A course's paths.

    Attributes:
        position: For each skill, how far along the paths it comes on average.
    """

    def __init__(self, course: SkillsCourse, item_skills: list[list[int]]) -> None:
        self._item_skills = item_skills
        rng = RandomStream("learning paths", 0).generator("")
        ranks = _draw_times(course, rng).argsort(0, kind="stable").argsort(0)
        self.position: Floats = ranks.mean(1)
        # The first level at which each path has each skill. A random offset staggers the levels'
        # edges, so that together the paths can place a learner between any two skills.
        levels = 1 + (ranks + rng.random(PATHS) * (len(ranks) / LEVELS)) * (LEVELS - 1) / len(ranks)
        self._by_skill: NDArray[np.uint8] = levels.clip(1, LEVELS).astype(np.uint8)
        self._by_path = self._by_skill.T.copy()
        self._offsets = np.arange(PATHS)

    def weigh(self, evidence: Evidence, last_level: float | None) -> PathPosterior:
        """`last_level` is the fraction of the course that was mastered before this placement."""
        ratios: dict[tuple[int, ...], float] = {}
        differences = evidence["if_known"].astype(float) - evidence["if_unknown"]
        for item, difference in zip(evidence["item"].tolist(), differences.tolist(), strict=True):
            skills = tuple(self._item_skills[item])
            ratios[skills] = ratios.get(skills, 0.0) + difference
        ratio = np.exp(np.fromiter(ratios.values(), float, len(ratios)).clip(-30, 30))
        behind, ahead = (1 - GAP) * ratio + GAP, HEAD_START * ratio + (1 - HEAD_START)

        # An answer changes the likelihood of every level from the one that has all of its skills.
        firsts = self._by_skill[[skills[0] for skills in ratios]].astype(np.intp)
        for row, skills in enumerate(ratios):
            if len(skills) > 1:
                firsts[row] = self._by_skill[list(skills)].max(0)
        cells, changes = firsts * PATHS + self._offsets, np.log(behind / ahead).repeat(PATHS)
        logs = np.bincount(cells.ravel(), changes, STATES).astype(np.float32).reshape(-1, PATHS)
        for level in range(1, LEVELS + 1):  # quicker than cumsum, which is not vectorised
            logs[level] += logs[level - 1]
        peak = logs.max()
        joint = np.exp(np.maximum(logs - peak, -60)) * _level_prior(last_level)[:, None]
        totals = joint.sum(0, dtype=float)

        paths = systematic_sample(_flattened(totals), _PATHS_AVERAGED)
        tails = (joint[::-1, paths].cumsum(0)[::-1] / totals[paths]).T.astype(np.float32, order="C")
        places = self._by_path[paths] + (np.arange(len(paths)) * (LEVELS + 1))[:, None]
        passed = tails.take(places).mean(0, dtype=float)
        known = HEAD_START + passed * (1 - GAP - HEAD_START)
        for skills, own, if_behind, if_ahead in zip(
            ratios, ratio.tolist(), behind.tolist(), ahead.tolist(), strict=True
        ):
            if len(skills) == 1:  # its own answers also say whether it is an exception to the path
                least, most = HEAD_START * own / if_ahead, (1 - GAP) * own / if_behind
                known[skills[0]] = least + passed[skills[0]] * (most - least)
        constant = np.log(ahead).sum() + evidence["if_unknown"].sum(dtype=float)
        return PathPosterior(float(np.log(totals.mean()) + peak + constant), known, paths, tails)

    def knows(self, states: Indices, skills: Indices) -> NDArray[np.bool_]:
        """For each state and each skill, whether the skill is behind the learner."""
        paths, levels = np.divmod(states, LEVELS + 1)
        return (self._by_skill[skills][:, paths] <= levels.astype(np.uint8)).T


def systematic_sample(weights: Floats, count: int) -> Indices:
    """Indices in proportion to their weights, evenly spaced so that no random draw is needed."""
    edges = weights.cumsum()
    found: Indices = edges.searchsorted((np.arange(count) + 0.5) * (edges[-1] / max(count, 1)))
    return found


def _flattened(weights: Floats) -> Floats:
    weights = weights / weights.max()
    for power in _FLATTENINGS:
        flat: Floats = weights**power
        if flat.sum() ** 2 >= _LEAST_PATHS * (flat @ flat):
            break
    return flat


def _level_prior(last_level: float | None) -> Singles:
    prior = np.full(LEVELS + 1, (1 - _BEGINNERS - _EXPERTS) / (LEVELS + 1), np.float32)
    prior[0] += _BEGINNERS
    prior[-1] += _EXPERTS
    if last_level is not None:
        near = np.exp(-np.abs(np.linspace(0, 1, LEVELS + 1) - last_level) / _NEAR_LAST_LEVEL)
        prior += (near / near.sum() - prior) / 2
    return prior


def _draw_times(course: SkillsCourse, rng: np.random.Generator) -> Floats:
    """For each skill and path, a time at which it is learned: always after its prerequisites."""
    index = {skill.id: number for number, skill in enumerate(course.skills)}
    requires = [[index[name] for name in skill.requires] for skill in course.skills]
    order = list(TopologicalSorter(dict(enumerate(requires))).static_order())
    size = len(order)

    def log_uniform(least: float, most: float) -> Floats:
        return np.exp(rng.uniform(np.log(least), np.log(most), PATHS))

    # A skill is on the branch of one of its prerequisites, unless it starts a new one. In a course
    # with no prerequisites, the branches are runs of neighbouring skills, like chapters.
    graph = any(requires)
    places, forks = _expected_order(course, rng), log_uniform(*_FORKS) / size
    # A branch starts early or late by chance. On some paths it also runs alongside those that the
    # author put before it.
    branching = rng.random(PATHS) < _BRANCHING
    luck = branching * log_uniform(0.03, 0.4) * rng.normal(size=(size, PATHS))
    branches = np.array(
        [luck, luck - places * branching * rng.uniform(-0.6, 1.1, PATHS).clip(0, 1)]
    )
    for skill in order if graph else range(1, size):
        if parents := requires[skill] if graph else [skill - 1]:
            inherited = branches[:, rng.choice(parents, PATHS), np.arange(PATHS)]
            branches[:, skill] = np.where(rng.random(PATHS) < forks, branches[:, skill], inherited)

    times: Floats = places + branches[1] + log_uniform(*_BLUR) * rng.normal(size=(size, PATHS))
    if not graph:
        return times

    # On some paths the author's order plays no part: each skill takes a random time to learn.
    free = rng.random(PATHS) < 0.25
    waits = free * rng.exponential(size=(size, PATHS)) ** rng.random(PATHS)
    waits = waits * np.exp(2 * branches[0]) + 1e-9
    times[:, free] = waits[:, free]
    # Where the noise has broken a prerequisite, either it comes sooner or its dependant later.
    sooner = ~free & (rng.random(PATHS) < 0.5)
    for skill in reversed(order):
        latest = np.where(sooner, times[skill] - 1e-9, np.inf)
        times[requires[skill]] = np.minimum(times[requires[skill]], latest)
    for skill in order:
        if requires[skill]:
            times[skill] = np.maximum(times[skill], times[requires[skill]].max(0) + waits[skill])
    return times


def _expected_order(course: SkillsCourse, rng: np.random.Generator) -> Floats:
    """Each skill's place from 0 to 1, by its own mix of order and difficulty on each path."""
    places = np.linspace(0, 1, len(course.skills))
    stated = skill_difficulties(course)
    rated = [number for number, skill in enumerate(course.skills) if skill.id in stated]
    by_difficulty = places.copy()
    hardness = np.array([stated[course.skills[number].id] for number in rated])
    by_difficulty[np.array(rated, np.intp)[hardness.argsort(kind="stable")]] = places[rated]
    mix = rng.uniform(-0.2, 1.4, PATHS).clip(0, 1)
    mixed: Floats = places[:, None] + (by_difficulty - places)[:, None] * mix
    return mixed
