"""Weighs every plausible learner against the evidence, and sums up what was probably known."""

from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Floats, Indices, normalise
from tutelage.core.caches import cached_method
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse
from tutelage.skills.placement import evidence as evidences
from tutelage.skills.placement.evidence import AnswerModel, Evidence
from tutelage.skills.placement.factors import FactorModel, FactorParameters
from tutelage.skills.placement.paths import (
    GAP,
    HEAD_START,
    STATES,
    LearningPaths,
    systematic_sample,
)
from tutelage.skills.prerequisites import Prerequisites

SAMPLES = 192

# Steady learners are right at one rate on every skill, and so have none that they could skip. The
# first is a guesser. Without the others, someone who is often right everywhere would look like an
# expert with a few slips.
_STEADY_RATES = np.array([0.25, 0.5, 0.7])
_STEADY_PRIOR = np.array([0.02, 0.005, 0.005])
# Nothing is inferred until the answers are this many times likelier than by guessing. By Ville's
# inequality, a guesser gets that far at most once in so many placements, however long they go on.
_AGAINST_GUESSING = 1000.0
_UNSUPPORTED = 0.7  # the most that the paths may say of a skill beyond every one that was shown
_SHOWN, _LEAST_SHOWN = 0.8, 4
_FIRST_STEADY, _FIRST_POINT = STATES, STATES + len(_STEADY_RATES)


class Assessment(NamedTuple):
    """What the evidence says of a learner at the start of their placement.

    Attributes:
        known: For each skill, the chance that they knew it.
        chance: For each skill, the chance of a right answer to a typical item.
        samples: `SAMPLES` plausible learners, in proportion to their weight.
        by_factors: The weight of the fitted model, if there is one.
        unproven: The log likelihood that is still needed to rule out guessing, or 0 once it is.
    """

    known: Floats
    chance: Floats
    samples: Indices
    by_factors: float
    unproven: float


class Assessor:
    """A release's plausible learners. Each has a number: a path's state, a rate, or a point."""

    def __init__(
        self, course: SkillsCourse, chains: BktChains, fitted: FactorParameters | None
    ) -> None:
        q_matrix = chains.q_matrix
        self.answers = answers = AnswerModel(chains)
        self.paths = LearningPaths(course, q_matrix.item_skills)
        self.factors = FactorModel(fitted, q_matrix, answers.least_chance) if fitted else None
        self._graph = Prerequisites(course)
        self._first_typical = q_matrix.typical_item(0)
        self._edge = 1 - answers.slip - answers.guess
        trust = self.factors.trust if self.factors else 0.0
        self._log_prior = np.log((1 - trust) * np.append(1 - _STEADY_PRIOR.sum(), _STEADY_PRIOR))
        self._point_weights = cached_method(self._weigh_points, 16)

    def assess(self, evidence: Evidence, last_level: float | None = None) -> Assessment:
        paths, answers = self.paths.weigh(evidence, last_level), self.answers
        items, credit = evidence["item"], evidence["credit"].astype(float)
        rates = np.maximum(_STEADY_RATES[:, None], answers.least_chance[items])
        steady = np.log(rates) @ credit + np.log1p(-rates) @ (1 - credit)
        logs = self._log_prior + np.append(paths.log_likelihood, steady)
        if self.factors:
            logs = np.append(logs, np.log(self.factors.trust) + self.factors.log_joint(evidence))
        weights = normalise(logs)
        by_paths, others = weights[0], weights[1:]
        by_steady, by_points = np.split(others, [len(_STEADY_RATES)])

        typical = slice(self._first_typical, None)
        chance = by_paths * (answers.guess[typical] + self._edge[typical] * paths.known)
        chance += by_steady @ _STEADY_RATES
        known = by_paths * self._supported(paths.known, items[credit > 0.5].tolist())
        if self.factors:
            known += by_points.astype(np.float32) @ self.factors.known
            chance += by_points.astype(np.float32) @ self.factors.typical

        against_guessing = logs.max() - np.log(weights.max()) - steady[0]
        on_paths = round(SAMPLES * by_paths)
        rest = _FIRST_STEADY + systematic_sample(others, SAMPLES - on_paths)
        return Assessment(
            known,
            chance,
            np.append(np.sort(paths.sample(on_paths)), rest),
            float(by_points.sum()),
            max(float(np.log(_AGAINST_GUESSING) - against_guessing), 0.0),
        )

    def _supported(self, known: Floats, right: list[int]) -> Floats:
        """Keep the paths from vouching for skills beyond the furthest that the learner has shown.

        Someone who knows the first ten skills of 200 probably knows the eleventh, but only because
        there are so many levels at which they might be. That is no reason to skip it. And until
        a few skills have been shown, they vouch only for their own prerequisites.
        """
        position = self.paths.position
        shown = {s for item in right for s in self.answers.item_skills[item] if known[s] >= _SHOWN}
        if len(shown) < _LEAST_SHOWN:
            beyond = ~self._graph.leading_to(shown)
        else:
            beyond = position > position[list(shown)].max()
        return np.where(beyond, np.minimum(known, _UNSUPPORTED), known)

    def fitted_chance(self, packed: bytes, item: int) -> float:
        """P(correct) on an item by the fitted model alone, given some packed evidence."""
        assert self.factors
        return float(self._point_weights(packed) @ self.factors.chances(slice(None), item))

    def sharpness(self, items: Indices) -> Floats:
        """How far each item tells those who know its skills from those who do not."""
        return self.factors.sharpness(items) if self.factors else self._edge[items]

    def _weigh_points(self, packed: bytes) -> Floats:
        assert self.factors
        return normalise(self.factors.log_joint(evidences.read(packed)))

    def with_guessers(self, samples: Indices, count: int) -> Indices:
        """Some sorted samples, with more guessers among them."""
        return np.insert(samples, samples.searchsorted(_FIRST_STEADY), [_FIRST_STEADY] * count)

    def steady(self, samples: Indices) -> slice:
        """Where the steady learners are among some sorted samples."""
        return slice(*samples.searchsorted([_FIRST_STEADY, _FIRST_POINT]))

    def chances(self, samples: Indices, items: Indices) -> Floats:
        """P(correct) for each of some sorted samples, on each of some items of the Q-matrix."""
        answers, item_skills = self.answers, self.answers.item_skills
        states, rates, points = np.split(samples, samples.searchsorted([STATES, _FIRST_POINT]))
        needs = [item_skills[item] for item in items.tolist()]
        knows = self.paths.knows(states, np.array([skills[0] for skills in needs], np.intp))
        for column, skills in enumerate(needs):
            if len(skills) > 1:
                knows[:, column] = self.paths.knows(states, np.array(skills)).all(1)
        edge = self._edge[items]
        found = [
            (answers.guess[items] + edge * HEAD_START) + knows * (edge * (1 - GAP - HEAD_START)),
            np.maximum(_STEADY_RATES[rates - _FIRST_STEADY, None], answers.least_chance[items]),
        ]
        if self.factors:
            found.append(self.factors.chances(points - _FIRST_POINT, items))
        return np.concatenate(found)
