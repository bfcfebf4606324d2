"""What a question on each skill is worth beyond its own gain, for what it reveals and unlocks.

Skills compete only for the learner's time. If a second is given a price, each skill can be planned
alone, and the right price is the one at which the plans just fill the time available. This is a
Lagrangian relaxation.

A plan for a skill is either to ask once, or to ask until r answers in a row are right. The expected
gain and length of each plan are linear in mastery, so they are worked out once for a release.
"""

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.skills import bkt
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.stopping import STREAK
from tutelage.skills.teachers.syllabus import Situation, Syllabus

_LONGEST_RUN = 8
_PERSISTENCE = 0.98  # the chance of going on after a wrong answer, so that every plan ends
_PRICES = 0.6 ** np.arange(1, 8)[:, None]  # the prices tried, as fractions of the best rate
_LEVELS = 4  # how many levels of prerequisites it looks through
_URGENCY = 4.0  # caps the bonus for unlocking, as a multiple of the price, if time is plentiful
_CAUTION = 2.0  # a false mastery loses the skill, and holds back those that are built on it


class Lookahead:
    def __init__(self, model: SkillsModel, syllabus: Syllabus) -> None:
        self._syllabus = syllabus
        self._by_streak = model.settings.stop_rule == "streak"
        _, learn, guess, slip, forget = np.array([own.values for own in model.parameters]).T
        self._learn, self._forget = learn, forget
        self._guess, self._slip = guess, slip
        self._plans = _runs(learn, guess, slip, forget)
        self.targets = np.array([model.target(skill) for skill in range(len(learn))])
        self._target_odds = np.maximum(self.targets / (1 - self.targets), 1e-9)
        # The log odds of mastery after r right answers are about those before, plus r steps.
        self._step = np.maximum(np.log((1 - slip) / (guess * (1 - learn))), 1e-3)
        self._skills = np.arange(len(learn))
        self._if_unknown = self._plan(self._run_needed(learn), 1)
        self._cost = np.full(len(learn), np.inf)
        np.minimum.at(self._cost, syllabus.practice.skill, syllabus.practice.cost)
        self._teachable = np.isfinite(self._cost)
        self._cost[~self._teachable] = 1.0

    def of(self, t: Floats, now: Situation, seconds: float, shared: bool) -> tuple[Floats, Floats]:
        """Two values for each skill, given the masteries `t`.

        The first is how far the gain per question of its best plan exceeds that of asking once. The
        second, which is zero unless some items are `shared` between skills, is the cost of a right
        answer that is a fluke.
        """
        once = self._learn * (1 - t) - self._forget * t
        gain, length, _ = self._plans[:, 0, 0] * t + self._plans[:, 1, 0] * (1 - t)
        best, stakes = np.maximum(once, gain / length), np.zeros_like(t)
        if shared or (now.wanted & now.locked).any():
            rates, price = self._through_mastery(t, now, seconds, once, best)
            fee = price * self._cost
            best = np.maximum(best, np.minimum(rates, _URGENCY * fee))
            net_worth = np.maximum(1 - fee / np.maximum(self._learn, 1e-9), 0)
            misled = self._false_mastery(t, True) - self._false_mastery(t, False)
            stakes = _CAUTION * (1 - t) * (1 - self._learn) * misled * net_worth
        open_ = now.wanted & ~now.stuck
        return (best - once) * open_, stakes * open_

    def _false_mastery(self, t: Floats, right: bool) -> Floats:
        """A bound on the chance that an unknown skill reaches its target after this answer."""
        unknown = (1 - bkt.observe(t, right, self._guess, self._slip)) * (1 - self._learn)
        chances: Floats = np.minimum((1 / np.maximum(unknown, 1e-9) - 1) / self._target_odds, 1)
        return chances

    def _through_mastery(
        self, t: Floats, now: Situation, seconds: float, once: Floats, best: Floats
    ) -> tuple[Floats, float]:
        """The gain per question of teaching each skill to mastery, and the price of a second.

        The gain includes the skills that mastery would unlock.
        """
        syllabus, cost = self._syllabus, self._cost
        workable = now.wanted & ~now.stuck & self._teachable
        unmet = ~now.mastered.take(syllabus.graph.prerequisite)
        dependant, prerequisite = (
            syllabus.graph.dependant[unmet],
            syllabus.graph.prerequisite[unmet],
        )
        workable[dependant[~workable.take(prerequisite)]] = False
        share = 1 / np.bincount(dependant).take(dependant)

        gain, length, done = self._plan(self._run_needed(t), 0) * t + self._if_unknown * (1 - t)
        done *= np.clip(1 - length * cost / seconds, 0, 1) * workable
        prices = _PRICES * (best / cost).max(initial=1e-9, where=workable)
        fees = prices * cost
        short = self._plans[:2, 0, :2] * t + self._plans[:2, 1, :2] * (1 - t)
        alone = np.maximum(once - fees, 0)
        for part, questions in zip(*short, strict=True):
            np.maximum(alone, part - fees * questions, out=alone)
        alone *= workable
        whole = (gain - fees * length) * workable

        slots = (prerequisite + len(t) * np.arange(len(prices))[:, None]).ravel()
        surplus, bonus = np.maximum(alone, whole), np.zeros_like(alone)
        for _ in range(_LEVELS):
            passed_up = (surplus.take(dependant, axis=1) * share).ravel()
            bonus = np.bincount(slots, passed_up, alone.size).reshape(alone.shape) * done
            surplus = np.maximum(alone, whole + bonus)
        price = (prices[:, 0] * seconds + surplus @ ~now.locked).argmin()
        rates: Floats = np.where(bonus[price] > 0, (gain + bonus[price]) / length, -np.inf)
        return rates, prices[price, 0]

    def _run_needed(self, t: Floats) -> Floats:
        if self._by_streak:
            return np.full(len(t), float(STREAK))
        t = np.clip(t, 1 - bkt.CAP, bkt.CAP)
        runs: Floats = np.ceil(np.log(self._target_odds * (1 - t) / t) / self._step)
        return runs

    def _plan(self, runs: Floats, start: int) -> Floats:
        rows = np.maximum(np.minimum(runs, _LONGEST_RUN), 1).astype(np.intp) - 1
        return self._plans[:, start].reshape(3, -1).take(rows * len(rows) + self._skills, axis=1)


def _runs(learn: Floats, guess: Floats, slip: Floats, forget: Floats) -> Floats:
    """For "until r in a row are right": the expected gain, questions, and chance of getting there.

    The axes are those three, known or not at the start, r - 1, and skill.
    """
    onward = np.array([[1 - forget, forget], [learn, 1 - learn]]).transpose(2, 0, 1)
    chance = np.array([1 - slip, guess]).T[:, :, None]
    right, wrong = chance * onward, (1 - chance) * onward * _PERSISTENCE
    each = np.array([[-forget, np.ones_like(learn)], [learn, np.ones_like(learn)]])
    plans, tried, run = [], np.zeros_like(right), np.broadcast_to(np.eye(2), right.shape)
    for _ in range(_LONGEST_RUN):
        tried, run = tried + run, run @ right
        attempt = np.concatenate([tried @ each.transpose(2, 0, 1), run.sum(2, keepdims=True)], 2)
        plans.append(np.linalg.solve(np.eye(2) - tried @ wrong, attempt))
    return np.array(plans).transpose(3, 2, 0, 1).copy()
