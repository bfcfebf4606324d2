"""A second BKT model, with a learner's ability, or skills of its own, or both.

After Khajah, Lindsey and Mozer (2016). Ability is inferred online on a grid: the model is run once
for each value, and the runs are weighed by how well they have predicted this learner.
"""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from tutelage.core.arrays import Floats, normalise
from tutelage.skills import bkt
from tutelage.skills.bkt import Step, shifted
from tutelage.skills.models.chains import Chains, Link, Memory, Wiring
from tutelage.skills.parameters import Parameters

GRID = np.linspace(-2.45, 2.45, 8)
"""The abilities, in standard deviations."""
LOG_PRIOR = np.log(normalise(-(GRID**2) / 2))

_EVIDENCE = -1


class TracerParameters(Struct, frozen=True, tag="tracer"):
    """The second model.

    Attributes:
        spread: The standard deviation of ability, in log odds. 0 means that there is none.
        item_skills: The skill that was discovered for each item.
        homes: For any other item, the discovered skill that stands in for each of the author's.
    """

    parameters: Parameters
    spread: Annotated[float, Meta(ge=0, le=4)] = 0.0
    item_skills: dict[str, str] = {}
    homes: dict[str, str] = {}

    def rewire(self, wiring: Wiring) -> Wiring:
        homes = [self.homes.get(skill, skill) for skill in wiring.skills]
        return wiring.onto(
            [
                [self.item_skills[item]]
                if item in self.item_skills
                else list(dict.fromkeys(homes[skill] for skill in skills))
                for item, skills in zip(wiring.items, wiring.item_skills, strict=True)
            ]
        )


class Tracer:
    """A `Predictor`. Each skill's row has its mastery under each ability, and then its clock."""

    def __init__(self, fitted: TracerParameters, wiring: Wiring) -> None:
        self._authored, self._discovered = wiring, bool(fitted.item_skills)
        wiring, parameters = fitted.rewire(wiring), fitted.parameters
        own = [parameters.skills.get(skill, parameters.pooled) for skill in wiring.skills]
        self.chains = Chains(wiring, own, parameters)
        self.allows_for = np.ones(len(wiring.items), bool)  # through its links
        self.abilities = fitted.spread * GRID
        self._odds = np.exp(self.abilities)

    def _weights(self, memory: Memory) -> Floats:
        return normalise(LOG_PRIOR + memory.get(_EVIDENCE, 0.0))

    def ability(self, memory: Memory) -> float | None:
        return float(self._weights(memory) @ self.abilities) if self.abilities.any() else None

    def _view(self, memory: Memory, link: Link) -> tuple[Floats, Floats, Floats, Memory]:
        """Mastery, guess and slip under each ability, and the skill's clock."""
        row = memory.get(link.skill) or [self.chains.init[link.skill]] * len(GRID)
        mastery, clock = np.array(row[: len(GRID)]), row[len(GRID) :]
        guess, slip = shifted(link.guess, self._odds), shifted(link.slip, 1 / self._odds)
        return mastery, guess, slip, {link.skill: clock} if clock else {}

    def _chances(self, memory: Memory, item: int, now: float) -> Floats:
        total, links = np.zeros(len(GRID)), self.chains.links[item]
        for link in links:
            mastery, guess, slip, clocks = self._view(memory, link)
            mastery *= self.chains.retention(clocks, link.skill, now)
            total += bkt.p_correct(mastery, guess, slip)
        return total / len(links)

    def p_correct(self, memory: Memory, item: int, now: float, by_bkt: float) -> float:
        return float(self._weights(memory) @ self._chances(memory, item, now))

    forecast = p_correct

    def update(self, memory: Memory, item: int, step: int, now: float) -> None:
        right = bool(step & 1)
        if step != Step.INSTRUCTED and self.abilities.any():
            chances = self._chances(memory, item, now)
            evidence = np.log(chances if right else 1 - chances)
            memory[_EVIDENCE] = (evidence + memory.get(_EVIDENCE, 0.0)).tolist()
        for link in self.chains.links[item]:
            mastery, guess, slip, clocks = self._view(memory, link)
            mastery *= self.chains.tick(clocks, link.skill, step, now)
            if step != Step.INSTRUCTED:
                mastery = bkt.observe(mastery, right, guess, slip)
            assessed = step in (Step.ASSESSED_WRONG, Step.ASSESSED_RIGHT)
            change = (0.0, 0.0) if assessed else (link.learn, link.forget)
            after = [bkt.transition(posterior, *change) for posterior in mastery.tolist()]
            memory[link.skill] = after + clocks.get(link.skill, [])

    def reset(self, memory: Memory, skill: int) -> None:
        name = self._authored.skills[skill]
        for authored, own in zip(
            self._authored.item_skills, self.chains.wiring.item_skills, strict=True
        ):
            for each in own if skill in authored else ():
                if self._discovered or self.chains.wiring.skills[each] == name:
                    memory.pop(each, None)
