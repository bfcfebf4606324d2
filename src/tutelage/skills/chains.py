"""A course's BKT parameters, laid out for fast updates. Every skills model is built on this.

BKT treats each skill as a two-state Markov chain. `BktChains` holds those chains: each skill's
starting mastery and rate of forgetting, and an `ItemEffect` for each item on each of its skills.
"""

import math
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple

from tutelage.core.arrays import Floats
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind
from tutelage.skills.parameters import Detail, Parameters, SkillParameters
from tutelage.skills.q_matrix import ItemTraits, QMatrix

Memory = dict[int, list[float]]
"""A list of numbers for each skill that the learner has met. Negative keys hold other state.

Copies of a belief share these lists, so an update must replace a list and never change one.
"""

_NO_CLOCK = (bkt.NEVER, 0.0)
_NO_DETAIL = Detail()
_MOST_SLIP = 0.99  # times 1 - guess, so that knowing the skill always beats guessing


class ItemEffect(NamedTuple):
    """The BKT parameters with which one item acts on one of its skills."""

    skill: int
    learn: float
    guess: float
    slip: float
    forget: float

    def after(self, mastery: float, step: StepKind, credit: float) -> float:
        """BKT's mastery after a step."""
        if step is not StepKind.INSTRUCTED:
            mastery = bkt.weigh(mastery, credit, self.guess, self.slip)
        return (
            bkt.transition(mastery, self.learn, self.forget)
            if step.teaches
            else min(mastery, bkt.CAP)
        )

    def on(self, question: ItemTraits) -> "ItemEffect":
        """This effect, adjusted for an item's stated difficulty and number of choices."""
        odds = math.exp(-question.difficulty)
        guess, slip = bkt.shifted(self.guess, odds), bkt.shifted(self.slip, 1 / odds)
        least = question.least_chance
        return self._replace(guess=max(guess, least), slip=min(slip, _MOST_SLIP * (1 - least)))


class BktChains:
    """A Q-matrix with its BKT parameters. `own` holds each skill's, in the Q-matrix's order.

    Attributes:
        effects: For each item, its effect on each of its skills.
    """

    def __init__(
        self, q_matrix: QMatrix, own: Sequence[SkillParameters], parameters: Parameters
    ) -> None:
        self.q_matrix = q_matrix
        self.init = [min(skill.init, bkt.CAP) for skill in own]
        details = [parameters.details.get(skill, _NO_DETAIL) for skill in q_matrix.skills]
        self.decays = [detail.decay or parameters.decay for detail in details]
        self.growths = np.array([decay.growth if decay else 1.0 for decay in self.decays])
        days = [decay.half_life_days if decay else np.inf for decay in self.decays]
        self._half_lives = np.array(days) * bkt.DAY
        plain = [ItemEffect(index, *skill.values[1:]) for index, skill in enumerate(own)]

        def effect(skill: int, item: int) -> ItemEffect:
            detail, question = details[skill], q_matrix.questions.get(item)
            fitted = detail.items.get(q_matrix.items[item])
            variant = fitted or detail.resources.get(q_matrix.resources[item] or "")
            found = (
                ItemEffect._make((skill, *astuple(variant), own[skill].forget))
                if variant
                else plain[skill]
            )
            if question and fitted:  # the fitted values already reflect its difficulty
                question = question._replace(difficulty=0.0)
            return found.on(question) if question else found

        self.effects = [
            [effect(skill, item) for skill in skills]
            for item, skills in enumerate(q_matrix.item_skills)
        ]

    def retention(self, clocks: Memory, skill: int, now: float) -> float:
        """The fraction of a skill's mastery that has lasted from its last step until `now`."""
        decay = self.decays[skill]
        if decay is None:
            return 1.0
        then, successes = clocks.get(skill, _NO_CLOCK)
        return decay.retention(bkt.elapsed(then, now), successes)

    def read_clocks(self, clocks: Memory) -> tuple[Floats, Floats]:
        """For each skill, the time of its last step, and its current half-life in seconds."""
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
        """When each skill's retention will fall to that value. Infinite for an untimed skill."""
        then, half_lives = self.read_clocks(clocks)
        timed = (then >= 0) & np.isfinite(half_lives)
        return np.where(timed, then - np.log2(retention) * np.where(timed, half_lives, 0), np.inf)

    def tick(self, clocks: Memory, skill: int, step: int, now: float) -> float:
        """Record a step's time in `clocks`, and return the `retention` just before it."""
        if not self.decays[skill]:
            return 1.0
        retention = self.retention(clocks, skill, now)
        then, successes = clocks.get(skill, _NO_CLOCK)
        clocks[skill] = [now, bkt.spaced(successes, bkt.elapsed(then, now), step)]
        return retention
