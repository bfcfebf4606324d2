"""The Q-matrix: which skills each item exercises, and what the author says of its difficulty."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Indices
from tutelage.skills.course import Item, SkillsCourse


class ItemTraits(NamedTuple):
    """What an author says of how hard an item is.

    Attributes:
        difficulty: The log odds by which it is harder than its skills' other items.
        least_chance: Of a right answer, from its number of choices.
    """

    difficulty: float = 0.0
    least_chance: float = 0.0


class QMatrix(Struct, frozen=True):
    """Skills and items by id, and for each item its resource and the indices of its skills.

    Attributes:
        questions: By item, for those that state a difficulty or choices.
    """

    skills: list[str]
    items: list[str]
    resources: list[str | None]
    item_skills: list[list[int]]
    questions: dict[int, ItemTraits] = {}

    @classmethod
    def of(cls, course: SkillsCourse) -> "QMatrix":
        """The course's items, followed by a `typical_item` for each skill."""
        index = {skill.id: position for position, skill in enumerate(course.skills)}
        return cls(
            list(index),
            [item.id for item in course.items] + [""] * len(index),
            [item.resource for item in course.items] + [None] * len(index),
            [[index[name] for name in item.skills] for item in course.items]
            + [[skill] for skill in index.values()],
            _questions(course),
        )

    def typical_item(self, skill: int) -> int:
        """An item on that skill alone, of which nothing else is known."""
        return len(self.items) - len(self.skills) + skill

    def onto(self, item_skills: Sequence[Sequence[str]]) -> "QMatrix":
        """The same items, on other skills."""
        index: dict[str, int] = {}
        mapped = [[index.setdefault(name, len(index)) for name in names] for names in item_skills]
        return QMatrix(list(index), self.items, self.resources, mapped, self.questions)


def skill_difficulties(course: SkillsCourse) -> dict[str, float]:
    """The mean of the difficulties that a skill's current items state, where any does."""
    return _by_skill(course, lambda item: item.difficulty)


def least_chances(course: SkillsCourse) -> dict[str, float]:
    """The mean chance of guessing a skill's current questions from their choices."""
    return _by_skill(course, lambda item: None if item.type == "instruction" else item.least_chance)


def _by_skill(course: SkillsCourse, value_of: Callable[[Item], float | None]) -> dict[str, float]:
    values = defaultdict(list)
    for item in course.items:
        if not item.retired and (value := value_of(item)) is not None:
            for skill in item.skills:
                values[skill].append(value)
    return {skill: fmean(own) for skill, own in values.items()}


def _questions(course: SkillsCourse) -> dict[int, ItemTraits]:
    usual = skill_difficulties(course)

    def excess(item: Item) -> float:
        if item.difficulty is None:
            return 0.0
        return item.difficulty - fmean(usual.get(skill, 0.0) for skill in item.skills)

    return {
        index: ItemTraits(excess(item), item.least_chance)
        for index, item in enumerate(course.items)
        if item.choices or item.difficulty is not None
    }


def distinct(sets: Iterable[Iterable[int]]) -> tuple[list[list[int]], Indices]:
    """The different ones among some sets of skills, and which of those each is."""
    index: dict[tuple[int, ...], int] = {}
    which = [index.setdefault(tuple(sorted(each)), len(index)) for each in sets]
    return list(map(list, index)), np.array(which)
