"""The answers that say something about what a learner knew when placement began.

Practice teaches, so a skill's fifth answer says little about what was known before its first. Only
the answers of the placement itself, those to a fixed test, and the first few on each other skill
are kept. There is a limit on their number, so that a long log costs no more than a short one.
"""

from collections.abc import Sequence
from math import log

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.skills.chains import BktChains

MOST_ANSWERS = 300
FIRST_ANSWERS = 3
"""How many of a skill's answers count, outside a placement or a fixed test."""

Evidence = NDArray[np.void]
"""For each answer: its item, its credit, and its log likelihood if the item's skills were all
known at the start, and if they were not."""

_ENTRY = np.dtype([("item", "<u4"), ("credit", "<f2"), ("if_known", "<f2"), ("if_unknown", "<f2")])
# A fit can give a skill almost no guessing, or so much that no answer says anything. One answer
# would then decide too much or too little, so placement keeps to these ranges.
_GUESS, _SLIP, _LEARN = (0.15, 0.3), (0.06, 0.2), (0.0, 0.3)
# "I have not learned this" is a wrong answer that is this much less likely if the skill is known.
_DISCLAIMED = 0.04


def read(packed: bytes) -> Evidence:
    return np.frombuffer(packed, _ENTRY)


class AnswerModel:
    """How a learner answers each item, with and without knowing all of its skills.

    Attributes:
        guess, slip: By item of the Q-matrix, which ends with each skill's typical item.
    """

    def __init__(self, chains: BktChains) -> None:
        q_matrix = chains.q_matrix
        self.item_skills = q_matrix.item_skills
        starts = np.cumsum([0, *map(len, chains.effects)])
        flat = np.array([effect[1:4] for effects in chains.effects for effect in effects])
        learn, guess, slip = (np.add.reduceat(flat, starts[:-1]) / np.diff(starts)[:, None]).T
        self.least_chance: Floats = np.zeros(len(guess))
        for item, traits in q_matrix.questions.items():
            self.least_chance[item] = traits.least_chance
        self.guess: Floats = np.maximum(guess.clip(*_GUESS), self.least_chance)
        self.slip: Floats = slip.clip(*_SLIP)
        self._learn = learn.clip(*_LEARN)

    def entry(self, earlier: Evidence, item: int, credit: float, not_learned: bool) -> bytes:
        """The packed evidence of an answer that follows the `earlier` ones."""
        known, unknown = self._likelihoods(item, credit)
        if not_learned:
            known = _DISCLAIMED * unknown
        unknown += self._learned_since(earlier, self.item_skills[item]) * (known - unknown)
        return np.array((item, credit, log(known), log(unknown)), _ENTRY).tobytes()

    def _likelihoods(self, item: int, credit: float) -> tuple[float, float]:
        known, unknown = 1 - self.slip.item(item), self.guess.item(item)
        return (
            known**credit * (1 - known) ** (1 - credit),
            unknown**credit * (1 - unknown) ** (1 - credit),
        )

    def _learned_since(self, earlier: Evidence, skills: Sequence[int]) -> float:
        """The chance that skills which were unknown at the start have been learned since."""
        learned = 0.0
        for item, credit in zip(earlier["item"].tolist(), earlier["credit"].tolist(), strict=True):
            if self.item_skills[item] == skills:
                known, unknown = self._likelihoods(item, credit)
                learned = learned * known / (learned * known + (1 - learned) * unknown)
                learned += (1 - learned) * self._learn.item(item)
        return learned
