"""Which skills each item moves, and by which parameters: the part that every BKT model shares."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from tutelage.core.arrays import Floats, Indices
from tutelage.skills import bkt
from tutelage.skills.bkt import Step
from tutelage.skills.course import Item, SkillsCourse
from tutelage.skills.parameters import Detail, Parameters, SkillParameters

Memory = dict[int, list[float]]
"""Rows of numbers by skill, with none for a skill not yet met. Other rows have negative keys.

Beliefs share rows, so an update replaces one and never changes it.
"""

_NO_CLOCK = (bkt.NEVER, 0.0)
_NO_DETAIL = Detail()
_MOST_SLIP = 0.99  # of what choices leave, so that knowing the skill still beats a guess


class Question(NamedTuple):
    """What an author says of how hard an item is.

    Attributes:
        difficulty: The log odds by which it is harder than its skills' other items.
        least_chance: Of a right answer, from its number of choices.
    """

    difficulty: float = 0.0
    least_chance: float = 0.0


class Wiring(Struct, frozen=True):
    """Skills and items by id, and for each item its resource and the indices of its skills.

    Attributes:
        questions: By item, for those that state a difficulty or choices.
    """

    skills: list[str]
    items: list[str]
    resources: list[str | None]
    item_skills: list[list[int]]
    questions: dict[int, Question] = {}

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
            _questions(course),
        )

    def stand_in(self, skill: int) -> int:
        """An item on that skill alone, of which nothing else is known."""
        return len(self.items) - len(self.skills) + skill

    def onto(self, item_skills: Sequence[Sequence[str]]) -> "Wiring":
        """The same items, on other skills."""
        index: dict[str, int] = {}
        wired = [[index.setdefault(name, len(index)) for name in names] for names in item_skills]
        return Wiring(list(index), self.items, self.resources, wired, self.questions)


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


def _questions(course: SkillsCourse) -> dict[int, Question]:
    usual = skill_difficulties(course)

    def excess(item: Item) -> float:
        if item.difficulty is None:
            return 0.0
        return item.difficulty - fmean(usual.get(skill, 0.0) for skill in item.skills)

    return {
        index: Question(excess(item), item.least_chance)
        for index, item in enumerate(course.items)
        if item.choices or item.difficulty is not None
    }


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

    def after(self, mastery: float, step: Step, credit: float) -> float:
        """BKT's mastery after a step."""
        if step is not Step.INSTRUCTED:
            mastery = bkt.weigh(mastery, credit, self.guess, self.slip)
        return (
            bkt.transition(mastery, self.learn, self.forget)
            if step.teaches
            else min(mastery, bkt.CAP)
        )

    def on(self, question: Question) -> "Link":
        """The same, on an item that is harder or easier, or can be guessed."""
        odds = math.exp(-question.difficulty)
        guess, slip = bkt.shifted(self.guess, odds), bkt.shifted(self.slip, 1 / odds)
        least = question.least_chance
        return self._replace(guess=max(guess, least), slip=min(slip, _MOST_SLIP * (1 - least)))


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

        def link(skill: int, item: int) -> Link:
            detail, question = details[skill], wiring.questions.get(item)
            fitted = detail.items.get(wiring.items[item])
            variant = fitted or detail.resources.get(wiring.resources[item] or "")
            found = (
                Link._make((skill, *astuple(variant), own[skill].forget))
                if variant
                else plain[skill]
            )
            if question and fitted:  # the fit has measured how hard it is
                question = question._replace(difficulty=0.0)
            return found.on(question) if question else found

        self.links = [
            [link(skill, item) for skill in skills]
            for item, skills in enumerate(wiring.item_skills)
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

    def retentions(self, clocks: Memory, now: float) -> Floats:
        """Every skill's `retention`."""
        then, half_lives = self.read_clocks(clocks)
        return np.exp2(np.where(then < 0, 0, np.minimum(then - now, 0)) / half_lives)

    def times_of_retention(self, clocks: Memory, retention: Floats | float) -> Floats:
        """When each skill will be down to that. Never, if its last step had no time."""
        then, half_lives = self.read_clocks(clocks)
        timed = (then >= 0) & np.isfinite(half_lives)
        return np.where(timed, then - np.log2(retention) * np.where(timed, half_lives, 0), np.inf)

    def tick(self, clocks: Memory, skill: int, step: int, now: float) -> float:
        """Note a step in `clocks`, and return the `retention` just before it."""
        if not self.decays[skill]:
            return 1.0
        retention = self.retention(clocks, skill, now)
        then, successes = clocks.get(skill, _NO_CLOCK)
        clocks[skill] = [now, bkt.spaced(successes, bkt.elapsed(then, now), step)]
        return retention
