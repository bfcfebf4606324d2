"""Three theories of a learner, kept side by side and weighed by how well each predicts them.

*Additive factors.* The log odds of a right answer are the sum of the skill's ease, the learner's
ability, their pace times their practice, and a part that belongs to this learner on this skill.
All are normal, and an answer updates them by assumed-density filtering. Skills are independent
given ability and pace, so each skill's mean is kept as a linear function of those two. An answer
then rewrites only its own skills, and yet moves every skill's forecast.

*The release's own model:* its predictor, or else BKT on its parameters. What this expects beyond
additive factors is noted at each of a skill's answers, as the skill's `lead`.

*A steady learner,* whom practice does not change, and who does about as well on every skill.
Guessers and experts are like that, and a lucky run is not taken for learning.

The constants were tuned together; docs/mastery.md says on what.
"""

import math
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple

import numpy as np
from msgspec import Struct

from tutelage.skills import bkt
from tutelage.skills.bkt import Value
from tutelage.skills.chains import Link, Question
from tutelage.skills.predictors.weights import SURE

_EASE_SHIFT, _EASE_LIMIT = 0.4, 3.0  # on the log odds that BKT gives a first answer
_SKILL_VARIANCE = 1.0
_SKILL_DRIFT, _ABILITY_DRIFT, _PACE_DRIFT = (
    0.03,
    0.004,
    1e-5,
)  # the variance that each practice adds
_FIRST_GAIN = 0.38  # in log odds, from the first practice of a skill
_HALVING_PRACTICE = 3.0  # practices of a skill, after which the next teaches half as much
# Taken off the log odds, since a skill is judged just when a run of luck would flatter it: more
# where no fit says how hard the skills are, and none under a predictor, which has learned this.
_CAUTION, _UNFITTED_CAUTION = 0.18, 0.4

_PREDICTOR_WEIGHT, _LONGEST_LEAD = 0.7, 1.3
_STEADY_RIGHT, _STEADY_WRONG = 1.6, 1.6  # the prior on a steady learner's share of right answers
_STEADY_SKILL = 22.0  # how many answers on a skill that share is worth
# Log odds are bounded, so that a theory can come back when a learner changes.
_BKT_BOUNDS, _STEADY_BOUNDS = (-3.0, 7.5), (-6.0, 6.0)

_DOUBT_OF_BKT = 3.5  # in log odds, since BKT takes a short run of right answers for learning

_FORGOTTEN_GUESS, _RELEARN = 0.25, 0.2


class Overall(Struct, array_like=True):
    """What is believed of a learner apart from any skill. The defaults are a new learner's.

    Attributes:
        pace: The log odds that a practice adds.
        for_bkt: The log odds of BKT against additive factors.
        for_steady: The log odds of a steady learner against those two.
        right, wrong: Their answers, each at its weight.
    """

    ability: float = 0.0
    pace: float = 0.17
    ability_variance: float = 1.3
    pace_variance: float = 0.007
    covariance: float = 0.0
    for_bkt: float = 0.0
    for_steady: float = -2.2
    right: float = 0.0
    wrong: float = 0.0


class Estimate(Struct, Generic[Value]):
    """What is believed of a learner on one skill, or with arrays on many.

    Attributes:
        base, by_ability, by_pace: The log odds are base + by_ability ability + by_pace pace.
        variance: Of the log odds, given ability and pace.
        practice: The chances to learn it, each at its weight.
        answers, right: Each answer counts at its weight, and at the skill's share of its item.
        known: BKT's mastery, from answers that are weighed in the same way.
        lead: How far the release's own log odds were above additive factors' at the last step.
        retained: The chance that time had not taken the skill, as of its last step.
    """

    base: Value
    by_ability: Value
    by_pace: Value
    variance: Value
    practice: Value
    answers: Value
    right: Value
    known: Value
    lead: Value
    retained: Value


def first_estimate(init: float, first_chance: float, difficulty: float) -> Estimate[float]:
    """For a skill not yet met, from what BKT expects of a first answer."""
    ease = _within(logit(first_chance), -_EASE_LIMIT, _EASE_LIMIT) + _EASE_SHIFT
    return Estimate(ease - difficulty, 1.0, 0.0, _SKILL_VARIANCE, 0.0, 0.0, 0.0, init, 0.0, 1.0)


def _apply(function: Callable[[float], float], values: Value) -> Value:
    """numpy's own would use AVX-512, after which some Xeons run everything slower for a while."""
    if isinstance(values, float):
        return function(values)
    return np.fromiter(map(function, values.data), float, len(values))


def logit(chance: Value) -> Value:
    return _apply(math.log, chance / (1 - chance))


def expit(log_odds: Value) -> Value:
    return 0.5 + 0.5 * _apply(math.tanh, 0.5 * log_odds)


def _within(value: float, least: float, most: float) -> float:
    return least if value < least else most if value > most else value


def _flattening(variance: Value) -> Value:
    """What multiplies mean log odds to allow for their variance (the probit approximation)."""
    factor: Value = 1 / (1 + math.pi / 8 * variance) ** 0.5
    return factor


def _shared_variance(overall: Overall, by_ability: Value, by_pace: Value) -> Value:
    cross = by_ability * overall.ability_variance + 2 * by_pace * overall.covariance
    return by_ability * cross + by_pace * by_pace * overall.pace_variance


def _mean(overall: Overall, skill: Estimate[Value]) -> Value:
    return skill.base + skill.by_ability * overall.ability + skill.by_pace * overall.pace


def _steady_chance(overall: Overall, skill: Estimate[Value]) -> Value:
    right = overall.right + _STEADY_RIGHT
    share = right / (right + overall.wrong + _STEADY_WRONG)
    return (skill.right + _STEADY_SKILL * share) / (skill.answers + _STEADY_SKILL)


class _Forecast(NamedTuple):
    """Each theory's chance of a right answer to an item, and what additive factors' rests on.

    Attributes:
        shares: Each skill's part in the outcome. They add up to 1, and the weakest has most.
        slope: Of the additive chance, in the item's mean log odds.
    """

    additive: float
    release: float
    steady: float
    retained: float
    shares: list[float]
    by_ability: float
    by_pace: float
    slope: float


class Theories:
    """The three, for one release."""

    def __init__(self, fitted: bool, has_predictor: bool) -> None:
        self._has_predictor = has_predictor
        self._caution = 0.0 if has_predictor else _CAUTION if fitted else _UNFITTED_CAUTION

    def log_odds(self, overall: Overall, skill: Estimate[Value]) -> Value:
        """Of a right answer to a typical item of the skill, if time has not taken it."""
        learning = self._by_additive(overall, skill) + self._trust(overall) * skill.lead
        steady = expit(overall.for_steady)
        return (1 - steady) * learning + steady * logit(_steady_chance(overall, skill))

    def p_correct(
        self,
        overall: Overall,
        skills: Sequence[Estimate[float]],
        links: Sequence[Link],
        question: Question,
    ) -> float:
        forecast = self._forecast(overall, skills, links, question)
        steady = expit(overall.for_steady)
        chance = (1 - steady) * self._learning(overall, forecast) + steady * forecast.steady
        forgotten = _if_forgotten(chance, question)
        return forgotten + forecast.retained * (chance - forgotten)

    def observe(
        self,
        overall: Overall,
        skills: Sequence[Estimate[float]],
        links: Sequence[Link],
        question: Question,
        by_bkt: float,
        credit: float,
        weight: float,
    ) -> list[float]:
        """Take in an answer, in place, and return how much it counted for each skill.

        Args:
            by_bkt: The chance that the release's BKT gave it.
        """
        forecast = self._forecast(overall, skills, links, question)
        learning = self._learning(overall, forecast)

        def likelihood(chance: float) -> float:
            return credit * math.log(chance) + (1 - credit) * math.log1p(-chance)

        # So far as time may have taken the skill, the answer is about that and not the learner.
        lost = _if_forgotten(learning, question)
        told = weight * bkt.weigh(forecast.retained, credit, lost, 1 - learning)
        for_bkt = forecast.retained * (likelihood(by_bkt) - likelihood(forecast.additive))
        for_steady = told * (likelihood(forecast.steady) - likelihood(learning))
        overall.for_bkt = _within(overall.for_bkt + for_bkt, *_BKT_BOUNDS)
        overall.for_steady = _within(overall.for_steady + for_steady, *_STEADY_BOUNDS)
        overall.right += told * credit
        overall.wrong += told * (1 - credit)
        _filter(overall, skills, forecast, credit, told)
        for skill, link, share in zip(skills, links, forecast.shares, strict=True):
            skill.answers += told * share
            skill.right += told * share * credit
            known = bkt.weigh(skill.known, credit, link.guess, link.slip)
            skill.known += told * share * (known - skill.known)
            retained = bkt.weigh(skill.retained, credit, lost, 1 - learning)
            skill.retained += weight * share * (retained - skill.retained)
        return [weight * share for share in forecast.shares]

    def practise(self, skill: Estimate[float], link: Link, weight: float) -> None:
        """Take in a chance to learn, in place."""
        skill.base += _FIRST_GAIN * (not skill.practice)
        skill.by_pace += weight / (1 + skill.practice / _HALVING_PRACTICE)
        skill.practice += weight
        skill.variance += weight * _SKILL_DRIFT
        skill.known = bkt.transition(skill.known, weight * link.learn, weight * link.forget)
        skill.retained += weight * _RELEARN * (1 - skill.retained)

    def note_lead(
        self, overall: Overall, skill: Estimate[float], chance: float, weight: float
    ) -> None:
        """Note the release's own `chance` on a typical item, after a step of that weight."""
        lead = logit(chance) - self._by_additive(overall, skill)
        skill.lead += weight * (_within(lead, -_LONGEST_LEAD, _LONGEST_LEAD) - skill.lead)

    def _by_additive(self, overall: Overall, skill: Estimate[Value]) -> Value:
        variance = skill.variance + _shared_variance(overall, skill.by_ability, skill.by_pace)
        return _mean(overall, skill) * _flattening(variance) - self._caution

    def _trust(self, overall: Overall) -> float:
        """A predictor has shown its worth on held-out learners. BKT must on this one."""
        return _PREDICTOR_WEIGHT if self._has_predictor else expit(overall.for_bkt - _DOUBT_OF_BKT)

    def _learning(self, overall: Overall, forecast: _Forecast) -> float:
        """The chance by the two theories in which practice teaches."""
        return forecast.additive + self._trust(overall) * (forecast.release - forecast.additive)

    def _forecast(
        self,
        overall: Overall,
        skills: Sequence[Estimate[float]],
        links: Sequence[Link],
        question: Question,
    ) -> _Forecast:
        # An item is about as hard as its weakest skill: the mean is of the odds against.
        means = [_mean(overall, skill) for skill in skills]
        lowest = min(means)
        against = [math.exp(lowest - mean) for mean in means]
        shares = [odds / sum(against) for odds in against]
        mean = lowest - math.log(sum(against) / len(skills))
        by_ability = by_pace = variance = by_bkt = lead = steady = retained = 0.0
        for skill, link, share in zip(skills, links, shares, strict=True):
            by_ability += share * skill.by_ability
            by_pace += share * skill.by_pace
            variance += share * share * skill.variance
            by_bkt += share * bkt.p_correct(skill.known, link.guess, link.slip)
            lead += share * skill.lead
            steady += share * _steady_chance(overall, skill)
            retained += share * skill.retained
        flattening = _flattening(variance + _shared_variance(overall, by_ability, by_pace))
        log_odds = flattening * (mean - question.difficulty)
        solved, floor = _chance(log_odds), question.least_chance
        return _Forecast(
            floor + (1 - floor) * solved,
            floor + (1 - floor) * _chance(log_odds + lead) if self._has_predictor else by_bkt,
            max(_chance(logit(steady) - question.difficulty), floor),
            retained,
            shares,
            by_ability,
            by_pace,
            (1 - floor) * flattening * solved * (1 - solved),
        )


def _if_forgotten(chance: float, question: Question) -> float:
    return max(min(chance, _FORGOTTEN_GUESS), question.least_chance)


def _chance(log_odds: float) -> float:
    return expit(_within(log_odds, -SURE, SURE))


def _filter(
    overall: Overall,
    skills: Sequence[Estimate[float]],
    forecast: _Forecast,
    credit: float,
    weight: float,
) -> None:
    """Update additive factors: the skills given ability and pace, and then those two."""
    chance, by_ability, by_pace = forecast.additive, forecast.by_ability, forecast.by_pace
    scale = weight * forecast.slope / (chance * (1 - chance))
    pull, information = scale * (credit - chance), scale * forecast.slope
    given = 1 / (1 - information * _shared_variance(overall, by_ability, by_pace))
    shared_mean = by_ability * overall.ability + by_pace * overall.pace
    for skill, share in zip(skills, forecast.shares, strict=True):
        reach = share * skill.variance
        gain = given * reach * information
        skill.base += given * reach * pull + gain * shared_mean
        skill.by_ability -= gain * by_ability
        skill.by_pace -= gain * by_pace
        skill.variance -= gain * reach
    with_ability = by_ability * overall.ability_variance + by_pace * overall.covariance
    with_pace = by_ability * overall.covariance + by_pace * overall.pace_variance
    overall.ability += with_ability * pull
    overall.pace += with_pace * pull
    overall.ability_variance += weight * _ABILITY_DRIFT - with_ability**2 * information
    overall.pace_variance += weight * _PACE_DRIFT - with_pace**2 * information
    overall.covariance -= with_ability * with_pace * information
