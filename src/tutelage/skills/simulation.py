"""Simulated learners, whose true state is known."""

from collections.abc import Mapping, Sequence

import numpy as np

from tutelage.skills.parameters import SkillParameters


class SimulatedLearner:
    """A learner who behaves exactly as BKT says, under parameters that the engine cannot see."""

    def __init__(self, truth: Mapping[str, SkillParameters], rng: np.random.Generator) -> None:
        self._truth = truth
        self._rng = rng
        self.known = {skill: rng.random() < own.init for skill, own in truth.items()}

    def practise(self, skills: Sequence[str]) -> bool:
        """Answer an item that uses `skills`, then perhaps learn or forget each of them."""
        chances = [
            1 - self._truth[skill].slip if self.known[skill] else self._truth[skill].guess
            for skill in skills
        ]
        right = self._rng.random() < sum(chances) / len(chances)
        for skill in skills:
            own = self._truth[skill]
            self.known[skill] ^= self._rng.random() < (
                own.forget if self.known[skill] else own.learn
            )
        return right
