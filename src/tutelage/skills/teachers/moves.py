"""Groups practice items that have the same effect, so that a planner scores each group once.

A group is called a *move*, as in a game tree. A thousand items are often a few dozen moves.
"""

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.skills.chains import ItemEffect
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.teachers.syllabus import ItemBank


class Moves:
    """The distinct sets of item effects in an item bank.

    Attributes:
        of_pair: The move of each of the bank's pairs.
        skill, learn, guess, slip, forget: Those of every effect, move after move.
    """

    def __init__(self, model: SkillsModel, bank: ItemBank) -> None:
        index: dict[tuple[ItemEffect, ...], int] = {}
        keys = (tuple(sorted(model.chains.effects[item])) for item in bank.item)
        self.of_pair = np.array([index.setdefault(key, len(index)) for key in keys], np.intp)
        self.effects = list(index)
        self._pace = 1 / bank.cost
        flat = (
            np.array([effect for effects in self.effects for effect in effects])
            .reshape(-1, 5)
            .T.copy()
        )
        self.skill = flat[0].astype(np.intp)
        self.learn, self.guess, self.slip, self.forget = flat[1:]
        sizes = np.array([len(effects) for effects in self.effects], np.intp)
        self._move = np.repeat(np.arange(len(sizes)), sizes)
        self.any_shared = len(self._move) > len(sizes)
        share = 1 / sizes[self._move]
        self._change, self._edge = self.learn + self.forget, (1 - self.slip - self.guess) * share
        self._lift = self.totals(self.guess * share)[self._move] - self.guess

    def gains(self, t: Floats) -> Floats:
        """For each effect, the expected rise in its skill's mastery, which is now `t`."""
        gains: Floats = self.learn - self._change * t
        return gains

    def lift_from_others(self, t: Floats) -> Floats:
        """For each effect, how far the item's other skills raise P(correct) above a guess."""
        known = t * self._edge
        lifts: Floats = self.totals(known).take(self._move) - known + self._lift
        return lifts

    def totals(self, values: Floats) -> Floats:
        """For each move, the sum of its effects' values."""
        return np.bincount(self._move, values, len(self.effects)).astype(float, copy=False)

    def per_second(self, totals: Floats, pairs: Indices) -> Floats:
        """For each pair, its move's total divided by the seconds that its item takes."""
        rates: Floats = totals.take(self.of_pair.take(pairs)) * self._pace.take(pairs)
        return rates
