"""Practice items, grouped by what they do. A thousand items are often a few dozen moves."""

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.skills.chains import Link
from tutelage.skills.model import BktModel
from tutelage.skills.teachers.syllabus import Shelf


class Moves:
    """Each distinct set of links and cost on a shelf.

    Attributes:
        of_pair: The move of each of the shelf's pairs.
        skill, learn, guess, slip, forget: Of every link, move after move.
    """

    def __init__(self, model: BktModel, shelf: Shelf) -> None:
        index: dict[tuple[tuple[Link, ...], float], int] = {}
        keys = zip(shelf.item.tolist(), shelf.cost.tolist(), strict=True)
        found = [
            index.setdefault((tuple(sorted(model.chains.links[item])), cost), len(index))
            for item, cost in keys
        ]
        self.of_pair = np.array(found, np.intp)
        self.links = [links for links, _ in index]
        self.cost = np.array([cost for _, cost in index])
        flat = np.array([link for links in self.links for link in links]).reshape(-1, 5).T.copy()
        self.skill = flat[0].astype(np.intp)
        self.learn, self.guess, self.slip, self.forget = flat[1:]
        self._move = np.repeat(np.arange(len(index)), [len(links) for links in self.links])

    def gains(self, masteries: Floats) -> Floats:
        """By link, how much likelier its skill is to be known afterwards."""
        t = masteries.take(self.skill)
        gains: Floats = self.learn - (self.learn + self.forget) * t
        return gains

    def per_second(self, values: Floats) -> Floats:
        """By move, the sum of its links' values for each second that it takes."""
        rates: Floats = np.bincount(self._move, values, len(self.cost)) / self.cost
        return rates
