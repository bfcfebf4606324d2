"""Simulated learners of skills, whose true state is known."""

import math
from collections.abc import Mapping
from functools import cache

import numpy as np
from pydantic import Field

from tutelage.core.actions import Action, Practice
from tutelage.core.courses import Section
from tutelage.core.events import Answer, View
from tutelage.core.randomness import Dice
from tutelage.skills import bkt
from tutelage.skills.chains import Link
from tutelage.skills.course import Chance
from tutelage.skills.model import BktModel
from tutelage.skills.parameters import Decay, SkillParameters

START = 20_000 * bkt.DAY
"""When every simulation begins, in seconds since 1970: a midnight."""

_PARAMETERS = ("init", "learn", "guess", "slip", "forget")
_GROWTH = 2.0
_BY_ABILITY = np.array([0, 0, 1, -1, 0])


class PupilTraits(Section):
    """How learners differ from the model. A parameter takes the place of every skill's own.

    Attributes:
        jitter: The deviation, in log odds, of each parameter of each learner's skills.
        ability: The deviation of a learner's ability, which acts as `bkt` says.
        unready: What multiplies `learn` while one of the skill's prerequisites is unknown.
        days: How many daily sessions they have.
    """

    init: Chance | None = None
    learn: Chance | None = None
    guess: Chance | None = None
    slip: Chance | None = None
    forget: Chance | None = None
    jitter: float = Field(default=0, ge=0, le=10)
    ability: float = Field(default=0, ge=0, le=10)
    half_life_days: float | None = Field(default=None, ge=1e-6, le=1e9)
    growth: float | None = Field(default=None, ge=1, le=1e3)
    unready: float = Field(default=1, ge=0, le=1)
    days: int | None = Field(default=None, ge=1, le=3650)

    def decay(self, fitted: Decay | None) -> Decay | None:
        """How a skill is forgotten over time, if it is."""
        if fitted:
            return Decay(self.half_life_days or fitted.half_life_days, self.growth or fitted.growth)
        return Decay(self.half_life_days, self.growth or _GROWTH) if self.half_life_days else None


_AS_MODELLED = PupilTraits()


class SkillsPupil:
    """A `Pupil` who behaves as BKT says, under parameters that the engine cannot see.

    Each skill has its own stream of chance, so its nth practice has the same luck whatever a
    teacher put before it.

    Attributes:
        now: Their time, in seconds. Each item moves it on, and so may the caller.
    """

    def __init__(
        self,
        model: BktModel,
        truth: Mapping[str, SkillParameters],
        dice: Dice,
        traits: PupilTraits = _AS_MODELLED,
    ) -> None:
        self.now = START
        self._model = model
        self._skills = model.course.skills
        self._truth = truth
        self._traits = traits
        self._given = [getattr(traits, name) for name in _PARAMETERS]
        self._stream = cache(lambda skill: dice.generator(f"skill {skill}"))
        self._clocks: dict[int, tuple[float, float]] = {}
        self._links: dict[Link, Link] = {}

        rng = dice.generator("pupil")
        luck = rng.random(len(self._skills)).tolist()
        shifts = traits.jitter * rng.normal(size=(len(luck), len(_PARAMETERS)))
        self._odds = np.exp(shifts + traits.ability * rng.normal() * _BY_ABILITY).tolist()
        self._known_until = [
            math.inf
            if not skill.retired and luck[index] < self._own(index, 0, truth[skill.id].init)
            else -math.inf
            for index, skill in enumerate(self._skills)
        ]
        self._known_at_first = sum(self.known.values())

    @property
    def known(self) -> dict[str, bool]:
        """Whether they now know each skill that is not retired."""
        return {s.id: self.knows(index) for index, s in enumerate(self._skills) if not s.retired}

    def knows(self, skill: int) -> bool:
        return self.now < self._known_until[skill]

    def score(self) -> float:
        """How many more skills they know than they did."""
        return sum(self.known.values()) - self._known_at_first

    def links(self, item: int) -> list[Link]:
        """How an item would truly act on each of its skills now."""
        return [self._slowed(self._true(link)) for link in self._model.chains.links[item]]

    def respond(self, action: Action) -> Answer | View:
        """Answer or view the item, then perhaps learn or forget each of its skills."""
        assert isinstance(action, Practice)
        return self.attempt(self._model.item_index[action.item])

    def attempt(self, index: int) -> Answer | View:
        """`respond`, to an item by its index."""
        item = self._model.course.items[index]
        self.now += item.cost
        links = self.links(index)
        luck = [self._stream(link.skill).random(3).tolist() for link in links]
        chances = [1 - link.slip if self.knows(link.skill) else link.guess for link in links]
        viewed = item.type == "instruction"
        right = not viewed and luck[0][0] < sum(chances) / len(chances)
        for link, (_, change, lasting) in zip(links, luck, strict=True):
            known = self.knows(link.skill)
            if item.type != "assessment":
                known ^= change < (link.forget if known else link.learn)
            lifetime = self._lifetime(link.skill, right, lasting)
            self._known_until[link.skill] = self.now + lifetime if known else -math.inf
        return View(item.id) if viewed else Answer(item.id, float(right))

    def _own(self, skill: int, parameter: int, usual: float) -> float:
        """This learner's value of a parameter."""
        given, odds = self._given[parameter], self._odds[skill][parameter]
        chance = usual if given is None else given
        return float(chance * odds / (1 - chance + chance * odds))

    def _true(self, link: Link) -> Link:
        if link not in self._links:
            skill, values = link.skill, link[1:]
            if values == self._model.parameters[skill].values[1:]:  # the item has none of its own
                values = self._truth[self._skills[skill].id].values[1:]
            own = (self._own(skill, parameter, usual) for parameter, usual in enumerate(values, 1))
            self._links[link] = Link(skill, *own)
        return self._links[link]

    def _slowed(self, link: Link) -> Link:
        needed = (self._model.skill_index[name] for name in self._skills[link.skill].requires)
        if all(map(self.knows, needed)):
            return link
        return link._replace(learn=link.learn * self._traits.unready)

    def _lifetime(self, skill: int, right: bool, luck: float) -> float:
        """Note a step, and draw the seconds for which the skill will last without another."""
        decay = self._traits.decay(self._model.chains.decays[skill])
        if decay is None:
            return math.inf
        then, successes = self._clocks.get(skill, (bkt.NEVER, 0.0))
        successes = bkt.spaced(successes, bkt.elapsed(then, self.now), right)
        self._clocks[skill] = self.now, successes
        # As a rate, which falls to 0 where the half-life would overflow.
        rate = decay.growth**-successes / (decay.half_life_days * bkt.DAY)
        return -math.log2(1 - luck) / rate if rate else math.inf
