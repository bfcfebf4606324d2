"""The predictor of `bkt-i`, `bkt-s` and `bkt-fis`: BKT with learner ability or discovered skills.

It follows Khajah, Lindsey and Mozer (2016). Ability is inferred online on a grid. The model is run
once for each value, and the runs are weighted by how well they have predicted this learner.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from tutelage.core.arrays import Floats, normalise
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind, shifted
from tutelage.skills.chains import BktChains, ItemEffect, Memory
from tutelage.skills.parameters import Parameters
from tutelage.skills.q_matrix import QMatrix

GRID = np.linspace(-2.45, 2.45, 8)
"""The abilities, in standard deviations."""
LOG_PRIOR = np.log(normalise(-(GRID**2) / 2))

_EVIDENCE = -1


class ExtendedBktParameters(Struct, frozen=True, tag="tracer"):  # the tag in model files
    """The extended model's own BKT parameters, as a model file holds them.

    Attributes:
        spread: The standard deviation of ability, in log odds. 0 means that there is none.
        item_skills: The skill that was discovered for each item.
        homes: For each of the author's skills, the discovered skill to use for items that the fit
            never saw.
    """

    parameters: Parameters
    spread: Annotated[float, Meta(ge=0, le=4)] = 0.0
    item_skills: dict[str, str] = {}
    homes: dict[str, str] = {}

    def remap(self, q_matrix: QMatrix) -> QMatrix:
        homes = [self.homes.get(skill, skill) for skill in q_matrix.skills]
        return q_matrix.onto(
            [
                [self.item_skills[item]]
                if item in self.item_skills
                else list(dict.fromkeys(homes[skill] for skill in skills))
                for item, skills in zip(q_matrix.items, q_matrix.item_skills, strict=True)
            ]
        )


class ExtendedBkt:
    """A `Predictor`. For each skill it remembers a mastery for each ability, and then a clock."""

    def __init__(self, fitted: ExtendedBktParameters, q_matrix: QMatrix) -> None:
        self._authored, self.discovered = q_matrix, bool(fitted.item_skills)
        q_matrix, parameters = fitted.remap(q_matrix), fitted.parameters
        own = [parameters.skills.get(skill, parameters.pooled) for skill in q_matrix.skills]
        self.chains = BktChains(q_matrix, own, parameters)
        self.allows_for = np.ones(len(q_matrix.items), bool)  # through its item effects
        self.abilities = fitted.spread * GRID
        self._odds = np.exp(self.abilities)

    def own_skills(self) -> list[tuple[str, list[str]]]:
        """The skills that number its memory, each with the author's skills that share its items."""
        names, mine = self._authored.skills, self.chains.q_matrix
        shared: list[set[str]] = [set() for _ in mine.skills]
        for authored, own in zip(self._authored.item_skills, mine.item_skills, strict=True):
            for each in own if self.discovered else ():
                shared[each].update(names[skill] for skill in authored)
        return list(zip(mine.skills, map(sorted, shared), strict=True))

    def _weights(self, memory: Memory) -> Floats:
        return normalise(LOG_PRIOR + memory.get(_EVIDENCE, 0.0))

    def ability(self, memory: Memory) -> float | None:
        return float(self._weights(memory) @ self.abilities) if self.abilities.any() else None

    def _view(self, memory: Memory, effect: ItemEffect) -> tuple[Floats, Floats, Floats, Memory]:
        """Mastery, guess and slip under each ability, and the skill's clock."""
        row = memory.get(effect.skill) or [self.chains.init[effect.skill]] * len(GRID)
        mastery, clock = np.array(row[: len(GRID)]), row[len(GRID) :]
        guess, slip = shifted(effect.guess, self._odds), shifted(effect.slip, 1 / self._odds)
        return mastery, guess, slip, {effect.skill: clock} if clock else {}

    def _chances(self, memory: Memory, item: int, now: float) -> Floats:
        total, effects = np.zeros(len(GRID)), self.chains.effects[item]
        for effect in effects:
            mastery, guess, slip, clocks = self._view(memory, effect)
            mastery *= self.chains.retention(clocks, effect.skill, now)
            total += bkt.p_correct(mastery, guess, slip)
        return total / len(effects)

    def p_correct(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        return float(self._weights(memory) @ self._chances(memory, item, now))

    forecast = p_correct

    def update(self, memory: Memory, item: int, step: int, now: float) -> None:
        right = bool(step & 1)
        if step != StepKind.INSTRUCTED and self.abilities.any():
            chances = self._chances(memory, item, now)
            evidence = np.log(chances if right else 1 - chances)
            memory[_EVIDENCE] = (evidence + memory.get(_EVIDENCE, 0.0)).tolist()
        for effect in self.chains.effects[item]:
            mastery, guess, slip, clocks = self._view(memory, effect)
            mastery *= self.chains.tick(clocks, effect.skill, step, now)
            if step != StepKind.INSTRUCTED:
                mastery = bkt.observe(mastery, right, guess, slip)
            assessed = step in (StepKind.ASSESSED_WRONG, StepKind.ASSESSED_RIGHT)
            change = (0.0, 0.0) if assessed else (effect.learn, effect.forget)
            after = [bkt.transition(posterior, *change) for posterior in mastery.tolist()]
            memory[effect.skill] = after + clocks.get(effect.skill, [])

    def reset(self, memory: Memory, skill: int) -> None:
        name = self._authored.skills[skill]
        for authored, own in zip(
            self._authored.item_skills, self.chains.q_matrix.item_skills, strict=True
        ):
            for each in own if skill in authored else ():
                if self.discovered or self.chains.q_matrix.skills[each] == name:
                    memory.pop(each, None)
