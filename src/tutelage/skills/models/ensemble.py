"""Three models of a learner, run side by side and weighted by how well each predicts that learner.

1. *Additive factors.* The log odds of a right answer are the sum of the skill's ease, the learner's
ability, their pace times their practice, and a part that belongs to this learner on this skill. All
of these are normally distributed, and an answer updates them by assumed-density filtering. Skills
are independent given ability and pace, so each skill's mean is stored as a linear function of those
two. An answer therefore rewrites only its own skills, and yet moves the forecast for every skill.

2. *The release's own model,* which is its predictor or else BKT. At each answer, the amount by
which it expects more than additive factors does is stored as the skill's `lead`.

3. *A steady learner,* whom practice does not change, and who does about equally well on every
skill. Guessers and experts are like that. This keeps a lucky run from being taken for learning.

The constants were tuned together, as the docs on mastery describe. `scoring` compiles these very
lines for refits, so they keep to what numba supports.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Floats
from tutelage.skills import bkt
from tutelage.skills.chains import ItemEffect
from tutelage.skills.predictors.weights import SURE
from tutelage.skills.q_matrix import ItemTraits

_EASE_SHIFT, _EASE_LIMIT = 0.4, 3.0  # on the log odds that BKT gives a first answer
_SKILL_VARIANCE = 1.0
_SKILL_DRIFT, _ABILITY_DRIFT, _PACE_DRIFT = 0.03, 0.004, 1e-5  # variance, from each practice
_FIRST_GAIN = 0.38  # in log odds, from the first practice of a skill
_HALVING_PRACTICE = 3.0  # practices of a skill, after which the next teaches half as much
# Subtracted from the log odds, because mastery is declared at the peak of a run, which is partly
# luck. It is larger with no fit, and zero with a predictor, which has learned that effect.
_CAUTION, _UNFITTED_CAUTION = 0.18, 0.4

_PREDICTOR_WEIGHT, _LONGEST_LEAD = 0.7, 1.3
_STEADY_PRIOR = 1.6  # pseudo-counts of right and of wrong answers in the learner's overall rate
_STEADY_SKILL = 22.0  # on one skill, that overall rate counts as this many answers
# Each model's odds are bounded, so that it can recover when a learner changes.
_LEAST_BKT, _MOST_BKT, _LEAST_STEADY, _MOST_STEADY = 0.05, 1800.0, 0.0025, 400.0
_DOUBT_OF_BKT = 33.0  # prior odds against BKT, which mistakes a short run for learning

_FORGOTTEN_GUESS, _RELEARN = 0.25, 0.2
_PROBIT = math.pi / 8


class LearnerEstimate(Struct, array_like=True):
    """What is believed of a learner apart from any skill. The defaults are a new learner's.

    Attributes:
        pace: The log odds that one practice adds.
        for_bkt: The odds of BKT against additive factors.
        for_steady: The odds of a steady learner against those two.
        right, wrong: Weighted counts of their answers.
    """

    ability: float = 0.0
    pace: float = 0.17
    ability_variance: float = 1.3
    pace_variance: float = 0.007
    covariance: float = 0.0
    for_bkt: float = 1.0
    for_steady: float = 0.11
    right: float = 0.0
    wrong: float = 0.0

    @property
    def share_right(self) -> float:
        return (self.right + _STEADY_PRIOR) / (self.right + self.wrong + 2 * _STEADY_PRIOR)


class SkillEstimate(Struct):
    """What is believed of a learner on one skill.

    Attributes:
        base, by_ability, by_pace: The log odds are base + by_ability * ability + by_pace * pace.
        variance: The variance of the log odds, given ability and pace.
        practice: A weighted count of the chances to learn it.
        answers, right: Weighted counts. An answer on several skills is divided between them.
        known: BKT's mastery, from answers that are weighted in the same way.
        lead: How far the release's log odds were above those of additive factors at the last step.
        retained: The chance that the skill had not been forgotten, as of its last step.
    """

    base: float
    by_ability: float
    by_pace: float
    variance: float
    practice: float
    answers: float
    right: float
    known: float
    lead: float
    retained: float


def first_estimate(init: float, first_chance: float, difficulty: float) -> SkillEstimate:
    """The estimate for a skill not yet met, from what BKT expects of a first answer."""
    ease = _within(logit(first_chance), -_EASE_LIMIT, _EASE_LIMIT) + _EASE_SHIFT
    return SkillEstimate(
        ease - difficulty, 1.0, 0.0, _SKILL_VARIANCE, 0.0, 0.0, 0.0, init, 0.0, 1.0
    )


def logit(chance: float) -> float:
    return math.log(chance / (1 - chance))


def expit(log_odds: float) -> float:
    return 0.5 + 0.5 * math.tanh(0.5 * log_odds)


def each(function: Callable[[float], float], values: Floats) -> Floats:
    """Apply a `math` function to an array.

    numpy's own versions use AVX-512, after which some Xeons run everything slower for a while.
    """
    return np.fromiter(map(function, values.data), float, len(values))


def _within(value: float, least: float, most: float) -> float:
    return least if value < least else most if value > most else value


def _spread(variance: float) -> float:
    """The divisor of mean log odds that allows for their variance (the probit approximation)."""
    return math.sqrt(1 + _PROBIT * variance)


def _shared_variance(overall: LearnerEstimate, by_ability: float, by_pace: float) -> float:
    cross = by_ability * overall.ability_variance + 2 * by_pace * overall.covariance
    return by_ability * cross + by_pace * by_pace * overall.pace_variance


def total_deviation(
    overall: LearnerEstimate, skills: Sequence[SkillEstimate], weights: Floats
) -> float:
    """The standard deviation of a weighted sum of some skills' log odds."""
    by_ability, by_pace, own = np.array([(s.by_ability, s.by_pace, s.variance) for s in skills]).T
    shared = _shared_variance(overall, weights @ by_ability, weights @ by_pace)
    return math.sqrt(shared + weights**2 @ own)


def _mean(overall: LearnerEstimate, skill: SkillEstimate) -> float:
    return skill.base + skill.by_ability * overall.ability + skill.by_pace * overall.pace


def _steady_chance(overall: LearnerEstimate, skill: SkillEstimate) -> float:
    return (skill.right + _STEADY_SKILL * overall.share_right) / (skill.answers + _STEADY_SKILL)


class _Forecast(Struct):
    """Each model's chance of a right answer to an item, with the terms that `_filter` needs.

    Attributes:
        learning: The combined chance under the two models in which practice teaches.
        shares: Each skill's part in the outcome. They add up to 1, and the weakest has most.
        shared_variance: The part of the log odds' variance that comes from ability and pace.
        slope: The derivative of the additive chance in the item's mean log odds.
    """

    additive: float
    learning: float
    steady: float
    retained: float
    shares: list[float]
    by_ability: float
    by_pace: float
    shared_variance: float
    slope: float


class Ensemble:
    """The three models, set up for one release."""

    def __init__(self, fitted: bool, has_predictor: bool) -> None:
        self._has_predictor = has_predictor
        self._caution = 0.0 if has_predictor else _CAUTION if fitted else _UNFITTED_CAUTION

    def log_odds(self, overall: LearnerEstimate, skill: SkillEstimate) -> float:
        """The log odds of a right answer to a typical item of the skill, if it is not forgotten."""
        learning = self._by_additive(overall, skill) + self._trust(overall) * skill.lead
        steady = logit(_steady_chance(overall, skill))
        return (learning + overall.for_steady * steady) / (1 + overall.for_steady)

    def all_log_odds(self, overall: LearnerEstimate, skills: Floats) -> Floats:
        """`log_odds` for many skills, given a row for each field of their estimates."""
        base, by_ability, by_pace, variance, _, answers, right, _, lead, _ = skills
        mean = base + by_ability * overall.ability + by_pace * overall.pace
        cross = by_ability * overall.ability_variance + by_pace * (2 * overall.covariance)
        variance = variance + by_ability * cross + by_pace * by_pace * overall.pace_variance
        learning = mean / np.sqrt(1 + _PROBIT * variance) + self._trust(overall) * lead
        right = right + _STEADY_SKILL * overall.share_right
        steady = each(math.log, right / (answers + _STEADY_SKILL - right))
        weighed: Floats = learning - self._caution + overall.for_steady * steady
        return weighed / (1 + overall.for_steady)

    def p_correct(
        self,
        overall: LearnerEstimate,
        skills: Sequence[SkillEstimate],
        effects: Sequence[ItemEffect],
        question: ItemTraits,
    ) -> float:
        forecast, odds = self._forecast(overall, skills, effects, question), overall.for_steady
        chance = (forecast.learning + odds * forecast.steady) / (1 + odds)
        forgotten = _if_forgotten(chance, question)
        return forgotten + forecast.retained * (chance - forgotten)

    def observe(
        self,
        overall: LearnerEstimate,
        skills: Sequence[SkillEstimate],
        effects: Sequence[ItemEffect],
        question: ItemTraits,
        by_bkt: float,
        credit: float,
        weight: float,
    ) -> list[float]:
        """Update the estimates in place with an answer, and return each skill's share in it.

        Args:
            by_bkt: The chance of a right answer under the release's BKT.
            weight: How much the answer counts, which is less for a repeated item.
        """
        forecast = self._forecast(overall, skills, effects, question)
        shares, learning = forecast.shares, forecast.learning
        if forecast.retained < 1:
            # If a skill may be forgotten, the answer is partly evidence of that, not of ability.
            noise = _if_forgotten(learning, question), 1 - learning
            for at, skill in enumerate(skills):
                retained = bkt.weigh(skill.retained, credit, *noise)
                skill.retained += weight * shares[at] * (retained - skill.retained)
            weight *= bkt.weigh(forecast.retained, credit, *noise)
        for_bkt = _likelihood_ratio(by_bkt, forecast.additive, credit) ** forecast.retained
        for_steady = _likelihood_ratio(forecast.steady, learning, credit) ** weight
        overall.for_bkt = _within(overall.for_bkt * for_bkt, _LEAST_BKT, _MOST_BKT)
        overall.for_steady = _within(overall.for_steady * for_steady, _LEAST_STEADY, _MOST_STEADY)
        overall.right += weight * credit
        overall.wrong += weight * (1 - credit)
        _filter(overall, skills, forecast, credit, weight)
        for at, skill in enumerate(skills):
            own, effect = weight * shares[at], effects[at]
            skill.answers += own
            skill.right += own * credit
            known = bkt.weigh(skill.known, credit, effect.guess, effect.slip)
            skill.known += own * (known - skill.known)
        return shares

    def practise(self, skill: SkillEstimate, effect: ItemEffect, weight: float) -> None:
        """Update the estimate in place with a chance to learn."""
        skill.base += _FIRST_GAIN * (not skill.practice)
        skill.by_pace += weight / (1 + skill.practice / _HALVING_PRACTICE)
        skill.practice += weight
        skill.variance += weight * _SKILL_DRIFT
        skill.known = bkt.transition(skill.known, weight * effect.learn, weight * effect.forget)
        skill.retained += weight * _RELEARN * (1 - skill.retained)

    def note_lead(
        self, overall: LearnerEstimate, skill: SkillEstimate, chance: float, weight: float
    ) -> None:
        """Update `lead` from the release's own `chance` on a typical item."""
        lead = logit(chance) - self._by_additive(overall, skill)
        skill.lead += weight * (_within(lead, -_LONGEST_LEAD, _LONGEST_LEAD) - skill.lead)

    def _by_additive(self, overall: LearnerEstimate, skill: SkillEstimate) -> float:
        variance = skill.variance + _shared_variance(overall, skill.by_ability, skill.by_pace)
        return _mean(overall, skill) / _spread(variance) - self._caution

    def _trust(self, overall: LearnerEstimate) -> float:
        """The weight of the release's own model against additive factors.

        A predictor has proved itself on held-out learners, so its weight is fixed. BKT must earn
        its weight on this learner.
        """
        if self._has_predictor:
            return _PREDICTOR_WEIGHT
        return overall.for_bkt / (overall.for_bkt + _DOUBT_OF_BKT)

    def _forecast(
        self,
        overall: LearnerEstimate,
        skills: Sequence[SkillEstimate],
        effects: Sequence[ItemEffect],
        question: ItemTraits,
    ) -> _Forecast:
        # An item is about as hard as its weakest skill: the mean is of the odds against.
        shares, against = [0.0] * len(skills), 0.0
        for at, skill in enumerate(skills):
            shares[at] = odds = math.exp(-_within(_mean(overall, skill), -SURE, SURE))
            against += odds
        by_ability = by_pace = variance = release = lead = steady = lost = 0.0
        for at, skill in enumerate(skills):
            share = shares[at] = shares[at] / against
            by_ability += share * skill.by_ability
            by_pace += share * skill.by_pace
            variance += share * share * skill.variance
            release += share * bkt.p_correct(skill.known, effects[at].guess, effects[at].slip)
            lead += share * skill.lead
            steady += share * _steady_chance(overall, skill)
            lost += share * (1 - skill.retained)
        difficulty, floor = question
        shared = _shared_variance(overall, by_ability, by_pace)
        spread = _spread(variance + shared)
        solved = expit((math.log(len(skills) / against) - difficulty) / spread)
        additive = floor + (1 - floor) * solved
        if self._has_predictor:
            release = floor + (1 - floor) * bkt.shifted(solved, math.exp(lead))
        if difficulty or floor:
            steady = max(bkt.shifted(steady, math.exp(-difficulty)), floor)
        learning = additive + self._trust(overall) * (release - additive)
        slope = (1 - floor) * solved * (1 - solved) / spread
        return _Forecast(
            additive, learning, steady, max(1 - lost, 0), shares, by_ability, by_pace, shared, slope
        )


def _if_forgotten(chance: float, question: ItemTraits) -> float:
    return max(min(chance, _FORGOTTEN_GUESS), question.least_chance)


def _likelihood_ratio(chance: float, other: float, credit: float) -> float:
    ratio: float = (chance / other) ** credit * ((1 - chance) / (1 - other)) ** (1 - credit)
    return ratio


def _filter(
    overall: LearnerEstimate,
    skills: Sequence[SkillEstimate],
    forecast: _Forecast,
    credit: float,
    weight: float,
) -> None:
    """Update additive factors: the skills given ability and pace, and then those two."""
    chance, by_ability, by_pace = forecast.additive, forecast.by_ability, forecast.by_pace
    scale = weight * forecast.slope / (chance * (1 - chance))
    pull, information = scale * (credit - chance), scale * forecast.slope
    given = 1 / (1 - information * forecast.shared_variance)
    shared_mean = by_ability * overall.ability + by_pace * overall.pace
    for at, skill in enumerate(skills):
        reach = forecast.shares[at] * skill.variance
        gain = given * reach * information
        skill.base += given * reach * pull + gain * shared_mean
        skill.by_ability -= gain * by_ability
        skill.by_pace -= gain * by_pace
        skill.variance -= gain * reach
    with_ability = by_ability * overall.ability_variance + by_pace * overall.covariance
    with_pace = by_ability * overall.covariance + by_pace * overall.pace_variance
    overall.ability += with_ability * pull
    overall.pace += with_pace * pull
    overall.ability_variance += weight * _ABILITY_DRIFT - with_ability * with_ability * information
    overall.pace_variance += weight * _PACE_DRIFT - with_pace * with_pace * information
    overall.covariance -= with_ability * with_pace * information
