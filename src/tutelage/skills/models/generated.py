"""Questions that are no item of the course, and the `Task` that stands for either kind.

A generated question is treated as the typical item of each of its skills, made harder or easier by
its stated difficulty.
"""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import NamedTuple

from tutelage.skills import bkt
from tutelage.skills.chains import BktChains, ItemEffect
from tutelage.skills.course import Item, SkillsCourse
from tutelage.skills.q_matrix import ItemTraits, skill_difficulties


class Task(NamedTuple):
    """What a learner worked on, in the form that the models need.

    Attributes:
        items: The item, or for a generated question the typical item of each of its skills.
    """

    items: Sequence[int]
    effects: Sequence[ItemEffect]
    traits: ItemTraits = ItemTraits()
    generated: bool = False


class GeneratedQuestions:
    """A course's generated questions.

    Attributes:
        items: An entry with no id for each skill's typical item. It is retired, and so is never
            offered, unless the skill is declared as generated.
        usual: For each skill, the mean difficulty that its items state, or else 0.
    """

    def __init__(self, course: SkillsCourse, chains: BktChains) -> None:
        self._chains = chains
        blank = Item.model_construct(id="", skills=(), template=True)
        self.items = tuple(
            blank.model_copy(update={"skills": (s.id,), "retired": s.retired or not s.generated})
            for s in course.skills
        )
        stated = skill_difficulties(course)
        self.usual = [stated.get(skill.id, 0.0) for skill in course.skills]

    def task(self, skills: Sequence[int], difficulty: float | None) -> Task:
        items = [self._chains.q_matrix.typical_item(skill) for skill in skills]
        effects = [self._chains.effects[item][0] for item in items]
        if difficulty is None:
            return Task(items, effects, generated=True)
        # Rounded, because the threshold rule keeps a target for each distinct effect.
        traits = ItemTraits(round(difficulty - fmean([self.usual[s] for s in skills]), 1))
        return Task(items, [effect.on(traits) for effect in effects], traits, generated=True)


def as_if_usual(credit: float, chance: float, difficulty: float) -> float:
    """The credit to expect on a usual question, from the credit on a harder or easier one.

    Fits and predictors know a generated question only as a usual one. A teacher gives weaker
    learners easier questions, so without this they would all look alike. Whoever solves a question
    is taken to solve any easier one.

    Args:
        chance: The learner's chance on the question that was asked.
    """
    usual = float(bkt.shifted(chance, math.exp(difficulty)))
    return credit * min(usual / chance, 1) + (1 - credit) * max((usual - chance) / (1 - chance), 0)
