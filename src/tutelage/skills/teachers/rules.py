"""Teachers that follow a fixed rule."""

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.core.randomness import RandomStream
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.syllabus import Candidates, Situation


class MasteryTeacher(SkillsTeacher):
    """Offers unseen items in the author's order, and then the one seen longest ago."""

    ranks_by_mastery = False

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> None:
        return None

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        if not self.model.items[candidates.items.item(pick)].id:
            return "its questions are generated"
        return "this item " + (
            "was seen longest ago" if candidates.recency.item(pick) else "is unseen"
        )


class StreakTeacher(SkillsTeacher):
    """Stays with one skill until it is done, in the author's order."""

    ranks_by_mastery = False

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats:
        return -self.bank.skill.take(candidates.pairs).astype(float)

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        return "it is next in the course's order"


class LowestTeacher(SkillsTeacher):
    """Offers the skill whose mastery is lowest."""

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats:
        return (-now.masteries).take(self.bank.skill.take(candidates.pairs))

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        return "the lowest mastery comes first"


class RandomTeacher(MasteryTeacher):
    """Offers every item that it may with the same chance."""

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        return "this item was drawn at random"

    def break_tie(
        self, candidates: Candidates, tied: Indices | None, randomness: RandomStream
    ) -> tuple[int, float]:
        items = np.bincount(candidates.items).nonzero()[0]  # one may be offered for several skills
        item = items[randomness.generator(f"random {len(items)}").integers(len(items))]
        return int((candidates.items == item).argmax()), 1 / len(items)
