"""Problems: items that are the steps of one task, and so must come in order with nothing between.

A teacher ranks steps like any other items. Picking one starts its problem from the first step, and
the rest then follow without ranking, even if their skills are mastered on the way.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.models.base import SkillsModel


class Problems:
    """A course's problems. An item that names none counts as a problem of one step.

    Attributes:
        first: For each item, the first step of its problem.
        seconds: For each item, how long its whole problem takes.
    """

    def __init__(self, model: SkillsModel) -> None:
        self._model = model
        named = defaultdict(list)
        for index, item in enumerate(model.items):
            if item.problem and not item.retired:
                named[item.problem].append(index)
        self._steps = {step: steps for steps in named.values() for step in steps}
        self.first: Indices = np.array([self.steps(item)[0] for item in range(len(model.items))])
        totals = np.bincount(self.first, [item.cost for item in model.items], len(self.first))
        self.seconds: Floats = totals.astype(float)[self.first]
        needs = [(steps[0], skill) for steps in named.values() for skill in self._needs(steps)]
        self._needy, self._needed = np.array(needs, np.intp).reshape(-1, 2).T.copy()

    def steps(self, item: int) -> Sequence[int]:
        """The steps of an item's problem, in order."""
        return self._steps.get(item) or (item,)

    def after(self, item: int) -> Sequence[int]:
        """The steps that follow an item in its problem."""
        steps = self.steps(item)
        return steps[steps.index(item) + 1 :]

    def locked(self, mastered: Flags) -> Flags | None:
        """For each item, whether its problem needs an unmastered skill. None if none needs any."""
        if not len(self._needy):
            return None
        locked = np.zeros(len(self.first), bool)
        locked[self._needy.compress(~mastered.take(self._needed))] = True
        return locked.take(self.first)

    def _needs(self, steps: Sequence[int]) -> Iterator[int]:
        """The prerequisites of some steps, except for skills that an earlier step works on."""
        model, met = self._model, set[int]()
        for step in steps:
            for skill in model.item_skills[step]:
                required = (model.skill_index[name] for name in model.course.skills[skill].requires)
                yield from set(required) - met
            met.update(model.item_skills[step])
