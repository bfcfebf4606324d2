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
    """What the author says of how hard an item is.

    Attributes:
        difficulty: The log odds by which it is harder than the other items of its skills.
        least_chance: The chance of guessing it from its number of choices.
    """

    difficulty: float = 0.0
    least_chance: float = 0.0


class QMatrix(Struct, frozen=True):
    """Skills and items by id, and for each item its resource and the indices of its skills.

    Attributes:
        questions: The traits of each item that states a difficulty or a number of choices.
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
            [item.id for item in course.items] + [f"(any question on {name})" for name in index],
            [item.resource for item in course.items] + [None] * len(index),
            [[index[name] for name in item.skills] for item in course.items]
            + [[skill] for skill in index.values()],
            _questions(course),
        )

    def typical_item(self, skill: int) -> int:
        """The index of an imaginary item that has only this skill, and no traits of its own.

        Answers to generated questions count as answers to it.
        """
        return len(self.items) - len(self.skills) + skill

    def onto(self, item_skills: Sequence[Sequence[str]]) -> "QMatrix":
        """A Q-matrix with the same items, and these skills for each."""
        index: dict[str, int] = {}
        mapped = [[index.setdefault(name, len(index)) for name in names] for names in item_skills]
        return QMatrix(list(index), self.items, self.resources, mapped, self.questions)


def skill_difficulties(course: SkillsCourse) -> dict[str, float]:
    """For each skill whose current items state difficulties, the mean of those."""
    return _by_skill(course, lambda item: item.difficulty)


def least_chances(course: SkillsCourse) -> dict[str, float]:
    """For each skill, the mean chance of guessing its current questions from their choices."""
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
    """The distinct sets among some sets of skills, and for each input the index of its own."""
    index: dict[tuple[int, ...], int] = {}
    which = [index.setdefault(tuple(sorted(each)), len(index)) for each in sets]
    return list(map(list, index)), np.array(which)
