"""Fits placement's item response model, by marginal maximum likelihood on fixed points.

An item's weights are the sum of a part that all items share, the mean of its skills' parts, and a
part of its own. Normal priors on the last two let a rarely answered item lean on its skills.

Placement asks what a learner knew before any teaching, so only answers that practice has had little
chance to change are used. The order of those answers plays no part.
"""

from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import expit, logsumexp, ndtri
from scipy.stats import qmc

from tutelage.core.arrays import Flags, Floats, Indices, normalise
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs, Opportunities
from tutelage.skills.placement import evidence
from tutelage.skills.placement.evidence import FIRST_ANSWERS, AnswerModel
from tutelage.skills.placement.factors import LAPSE, FactorModel, FactorParameters
from tutelage.skills.placement.paths import LearningPaths
from tutelage.skills.predictors.weights import Weights
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

_MOST_ROWS, _MOST_ANSWERS = 2_000_000, 150_000  # read from the log, and then fitted
_FACTORS, _POINTS = 3, 512
_ROUNDS = 80
# The priors' standard deviations: of the first factor's weight, another's, and the intercept.
_SHARED, _BY_SKILL, _BY_ITEM = (3.0, 0.1, 3.0), (0.5, 0.6, 1.0), (0.5, 0.35, 1.0)
# A skill is from a fixed test if nearly all who met it answered each of its items, and only once.
_COVERAGE, _REPEATS = 0.7, 0.1
# The model must earn its weight against the learning paths, on learners that it was not fitted to.
_FOLDS, _LEAST_CHECKED, _MOST_CHECKED, _CHECKED_ANSWERS = 5, 4, 300, 30
_PER_NAT = 3.0  # the log odds of trust, for each unit of log likelihood that it gains on a learner
# A skill that learners only reached after much teaching says little about a newcomer. So trust
# also depends on how many skills were met in a fixed test, or among a learner's first answers.
_OPENING, _LEAST_LEARNERS, _LATE_TRUST = 50, 30, 0.1
_TRUST = (0.01, 0.995)


class _Untaught(NamedTuple):
    """The answers to fit.

    Attributes:
        tested: For each skill, whether its answers came from a fixed test.
        early: For each skill, how many learners met it before much teaching.
    """

    table: StepTable
    tested: Flags
    early: Indices


def fit_factors(
    table: StepTable, course: SkillsCourse, chains: BktChains, rng: np.random.Generator
) -> FactorParameters | None:
    """The model, or None if the log has too few learners to check it on."""
    q_matrix = chains.q_matrix
    pairs = ItemSkillPairs.of(q_matrix)
    untaught = _untaught(table.sample(_MOST_ROWS, rng), pairs)
    answers = untaught.table.sample(_MOST_ANSWERS, rng)
    if len(answers.bounds()) <= _LEAST_CHECKED * _FOLDS:
        return None
    held_out = answers.folds(_FOLDS, rng) == 0
    trial = _fit(answers[~held_out], q_matrix, pairs, rng)
    earned = expit(_PER_NAT * _gain_over_paths(trial, answers[held_out], course, chains))
    current = [not skill.retired for skill in course.skills]
    met_early = np.minimum(untaught.early[current] / _LEAST_LEARNERS, 1).mean()
    trust = earned * (_LATE_TRUST + (1 - _LATE_TRUST) * met_early**2)
    return replace(
        _fit(answers, q_matrix, pairs, rng),
        tested=[q_matrix.skills[skill] for skill in np.flatnonzero(untaught.tested)],
        trust=float(np.clip(trust, *_TRUST)),
    )


def _fit(
    answers: StepTable, q_matrix: QMatrix, pairs: ItemSkillPairs, rng: np.random.Generator
) -> FactorParameters:
    items, column = np.unique(answers.item, return_inverse=True)
    sizes = np.diff(pairs.bounds)
    shares = csr_array((np.repeat(1 / sizes, sizes), pairs.skill, pairs.bounds))[items]
    skills = np.flatnonzero(shares.sum(0))
    shares = shares[:, skills]
    traits = [q_matrix.questions.get(item, (0.0, 0.0)) for item in items.tolist()]
    likelihood = _Likelihood(answers, column, shares, *np.array(traits).T)
    weights, prior = likelihood.maximise(rng)
    counts = shares.T.multiply(np.bincount(column))
    typical = np.vstack([counts @ weights / counts.sum(1)[:, None], weights.mean(0)])
    return FactorParameters(
        skills=[q_matrix.skills[skill] for skill in skills],
        items=[q_matrix.items[item] for item in items],
        points=Weights.of(likelihood.points),
        prior=Weights.of(prior),
        skill_weights=Weights.of(typical),
        item_weights=Weights.of(weights),
    )


def _gain_over_paths(
    fitted: FactorParameters, answers: StepTable, course: SkillsCourse, chains: BktChains
) -> float:
    """How much better it explains a learner's first answers, as a mean log likelihood ratio."""
    model, gains = AnswerModel(chains), []
    factors = FactorModel(fitted, chains.q_matrix, model.least_chance)
    paths = LearningPaths(course, model.item_skills)
    for start, end in islice(pairwise(answers.bounds()), _MOST_CHECKED):
        own, packed = answers[start : min(end, start + _CHECKED_ANSWERS)], b""
        for item, right in zip(own.item.tolist(), own.correct.tolist(), strict=True):
            packed += model.entry(evidence.read(packed), item, float(right), not_learned=False)
        found = evidence.read(packed)
        gains.append(logsumexp(factors.log_joint(found)) - paths.weigh(found, None).log_likelihood)
    return float(np.mean(gains))


def _untaught(table: StepTable, pairs: ItemSkillPairs) -> _Untaught:
    bounds, found = table.bounds(), Opportunities.of(table, pairs)
    skill, row, skills = pairs.skill[found.pair], found.row, pairs.skills
    first_time = np.zeros(len(table), bool)
    keys = table.learner.astype(np.int64) * len(pairs.bounds) + table.item
    first_time[np.unique(keys, return_index=True)[1]] = True
    usable = first_time & table.answered

    # How many steps the learner had taken on the skill before, up to `FIRST_ANSWERS`.
    earlier, node = np.zeros(len(row), np.int8), found.parent
    for _ in range(FIRST_ANSWERS):
        earlier += (inner := node >= skills)
        node = np.where(inner, found.parent[np.maximum(node - skills, 0)], node)

    def by_skill(counted: Flags) -> Indices:
        return np.bincount(skill[counted], minlength=skills)

    learners, fresh = by_skill(earlier == 0), by_skill(usable[row])
    items = np.bincount(pairs.skill[np.unique(found.pair[usable[row]])], minlength=skills)
    tested = (fresh >= _COVERAGE * learners * items) & (learners >= _LEAST_LEARNERS)
    tested &= by_skill(~usable[row]) <= _REPEATS * fresh

    position = np.arange(len(table)) - np.repeat(bounds[:-1], np.diff(bounds))
    assessed = np.isin(table.step, (StepKind.ASSESSED_WRONG, StepKind.ASSESSED_RIGHT))
    early = by_skill((earlier == 0) & (position[row] < _OPENING))
    kept = np.bincount(row, tested[skill] | (earlier < FIRST_ANSWERS), len(table)) > 0
    return _Untaught(table[usable & (kept | assessed)], tested, np.where(tested, learners, early))


class _Likelihood:
    """The log posterior of the weights, with each learner's factors summed out."""

    def __init__(
        self,
        answers: StepTable,
        column: Indices,
        shares: csr_array,
        difficulty: Floats,
        least_chance: Floats,
    ) -> None:
        sizes = np.diff(answers.bounds())
        items, learner = shares.shape[0], np.repeat(np.arange(len(sizes)), sizes)
        # A column for each item's right answers, and then one for each item's wrong ones.
        cells = learner, column + items * ~answers.correct
        self._answers = csr_array(
            (np.ones(len(learner), np.float32), cells), (len(sizes), 2 * items)
        )
        self._shares, self._difficulty = shares, difficulty
        self._floor = np.maximum(least_chance, LAPSE).astype(np.float32)[:, None]
        uniform = qmc.Sobol(_FACTORS, scramble=False).random(_POINTS) + 0.5 / _POINTS
        self.points = np.column_stack([ndtri(uniform), np.ones(_POINTS)])

        by_item = np.bincount(column)
        counts = np.concatenate([[len(column)], by_item @ shares, by_item])
        rows = np.repeat([_SHARED, _BY_SKILL, _BY_ITEM], [1, shares.shape[1], items], axis=0)
        self._deviation = np.repeat(rows, [1, _FACTORS - 1, 1], axis=1)
        # L-BFGS is slow unless each variable is scaled by about its curvature.
        self._scale = (self._deviation**-2 + counts[:, None] / 10) ** -0.5

    def _item_weights(self, parts: Floats) -> Floats:
        shared, by_skill, by_item = np.split(parts, [1, 1 + self._shares.shape[1]])
        weights: Floats = shared + self._shares @ by_skill + by_item
        weights[:, -1] -= self._difficulty
        return weights

    def _loss(self, scaled: Floats) -> tuple[float, Floats]:
        parts = scaled.reshape(self._scale.shape) * self._scale
        solved = expit((self._item_weights(parts) @ self.points.T).astype(np.float32))
        span = 1 - LAPSE - self._floor
        chance = self._floor + span * solved
        logs = self._answers @ np.log(np.vstack([chance, 1 - chance]))
        self._posterior = normalise(logs)
        likelihood = (logs.max(1) - np.log(self._posterior.max(1))).sum(dtype=float)

        right, wrong = np.split(self._answers.T @ self._posterior, 2)
        by_log_odds = (right / chance - wrong / (1 - chance)) * span * solved * (1 - solved)
        by_item = by_log_odds @ self.points
        slope = np.vstack([by_item.sum(0), self._shares.T @ by_item, by_item])
        away = parts / self._deviation
        gradient = (away / self._deviation - slope) * self._scale
        return (away**2).sum() / 2 - likelihood, gradient.ravel()

    def maximise(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Each item's weights, and the fraction of learners at each point."""
        start = 0.3 * self._deviation * rng.normal(size=self._scale.shape)
        start[:, [0, -1]] = 0.0
        start[0, 0] = 1.0
        options = {"maxiter": _ROUNDS, "ftol": 1e-6}
        found = minimize(
            self._loss, (start / self._scale).ravel(), jac=True, method="L-BFGS-B", options=options
        )
        counts = self._posterior.sum(0, dtype=float) + 0.5
        parts = found.x.reshape(self._scale.shape) * self._scale
        return self._item_weights(parts), counts / counts.sum()
