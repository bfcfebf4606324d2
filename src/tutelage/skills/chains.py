"""Which skills each item moves, and by which parameters: the part that every BKT model shares."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from tutelage.core.arrays import Floats, Indices
from tutelage.skills import bkt
from tutelage.skills.course import SkillsCourse
from tutelage.skills.parameters import Detail, Parameters, SkillParameters

Memory = dict[int, list[float]]
"""Rows of numbers by skill, with none for a skill not yet met. Other rows have negative keys.

Beliefs share rows, so an update replaces one and never changes it.
"""

_NO_CLOCK = (bkt.NEVER, 0.0)
_NO_DETAIL = Detail()


class Wiring(Struct, frozen=True):
    """Skills and items by id, and for each item its resource and the indices of its skills."""

    skills: list[str]
    items: list[str]
    resources: list[str | None]
    item_skills: list[list[int]]

    @classmethod
    def of(cls, course: SkillsCourse) -> "Wiring":
        """The course's items, followed by a `stand_in` for each skill."""
        index = {skill.id: position for position, skill in enumerate(course.skills)}
        return cls(
            list(index),
            [item.id for item in course.items] + [""] * len(index),
            [item.resource for item in course.items] + [None] * len(index),
            [[index[name] for name in item.skills] for item in course.items]
            + [[skill] for skill in index.values()],
        )

    def stand_in(self, skill: int) -> int:
        """An item on that skill alone, of which nothing else is known."""
        return len(self.items) - len(self.skills) + skill

    def onto(self, item_skills: Sequence[Sequence[str]]) -> "Wiring":
        """The same items, on other skills."""
        index: dict[str, int] = {}
        wired = [[index.setdefault(name, len(index)) for name in names] for names in item_skills]
        return Wiring(list(index), self.items, self.resources, wired)


def distinct(sets: Iterable[Iterable[int]]) -> tuple[list[list[int]], Indices]:
    """The different ones among some sets of skills, and which of those each is."""
    index: dict[tuple[int, ...], int] = {}
    which = [index.setdefault(tuple(sorted(each)), len(index)) for each in sets]
    return list(map(list, index)), np.array(which)


class Link(NamedTuple):
    """How an item acts on one of its skills."""

    skill: int
    learn: float
    guess: float
    slip: float
    forget: float


class Chains:
    """A wiring with its parameters. `own` are each skill's, in the wiring's order."""

    def __init__(
        self, wiring: Wiring, own: Sequence[SkillParameters], parameters: Parameters
    ) -> None:
        self.wiring = wiring
        self.init = [min(skill.init, bkt.CAP) for skill in own]
        details = [parameters.details.get(skill, _NO_DETAIL) for skill in wiring.skills]
        self.decays = [detail.decay or parameters.decay for detail in details]
        self.growths = np.array([decay.growth if decay else 1.0 for decay in self.decays])
        days = [decay.half_life_days if decay else np.inf for decay in self.decays]
        self._half_lives = np.array(days) * bkt.DAY
        plain = [Link(index, *skill.values[1:]) for index, skill in enumerate(own)]

        def link(skill: int, item: str, resource: str | None) -> Link:
            variant = details[skill].items.get(item) or details[skill].resources.get(resource or "")
            return (
                Link._make((skill, *astuple(variant), own[skill].forget))
                if variant
                else plain[skill]
            )

        self.links = [
            [link(skill, item, resource) for skill in skills]
            for item, resource, skills in zip(
                wiring.items, wiring.resources, wiring.item_skills, strict=True
            )
        ]

    def retention(self, clocks: Memory, skill: int, now: float) -> float:
        """The share of a skill's mastery that has lasted until `now`."""
        decay = self.decays[skill]
        if decay is None:
            return 1.0
        then, successes = clocks.get(skill, _NO_CLOCK)
        return decay.retention(bkt.elapsed(then, now), successes)

    def read_clocks(self, clocks: Memory) -> tuple[Floats, Floats]:
        """By skill, the time of its last step, and its half-life now in seconds."""
        then, successes = np.full(len(self.init), bkt.NEVER), np.zeros(len(self.init))
        if skills := [skill for skill in clocks if skill >= 0]:
            values = np.fromiter(chain.from_iterable(map(clocks.__getitem__, skills)), float)
            then[skills], successes[skills] = values[::2], values[1::2]
        return then, self._half_lives * np.exp(np.minimum(np.log(self.growths) * successes, 100))

    def tick(self, clocks: Memory, skill: int, step: int, now: float) -> float:
        """Note a step in `clocks`, and return the `retention` just before it."""
        retention = self.retention(clocks, skill, now)
        if self.decays[skill]:
            then, successes = clocks.get(skill, _NO_CLOCK)
            clocks[skill] = [now, bkt.spaced(successes, bkt.elapsed(then, now), step)]
        return retention
