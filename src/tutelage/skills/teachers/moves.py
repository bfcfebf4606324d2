"""Practice items, grouped by what they do. A thousand items are often a few dozen moves."""

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.skills.chains import ItemEffect
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.teachers.syllabus import ItemBank


class Moves:
    """Each distinct set of links on a shelf.

    Attributes:
        of_pair: The move of each of the shelf's pairs.
        skill, learn, guess, slip, forget: Of every link, move after move.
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
        """By link, given its skill's mastery, how much likelier that is to be known afterwards."""
        gains: Floats = self.learn - self._change * t
        return gains

    def lift_from_others(self, t: Floats) -> Floats:
        """By link, how far the item's other skills lift an unknown one's chance above a guess."""
        known = t * self._edge
        lifts: Floats = self.totals(known).take(self._move) - known + self._lift
        return lifts

    def totals(self, values: Floats) -> Floats:
        """By move, the sum of its links' values."""
        return np.bincount(self._move, values, len(self.effects)).astype(float, copy=False)

    def per_second(self, totals: Floats, pairs: Indices) -> Floats:
        """By pair, its move's total for each second that its item takes."""
        rates: Floats = totals.take(self.of_pair.take(pairs)) * self._pace.take(pairs)
        return rates
