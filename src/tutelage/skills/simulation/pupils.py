"""Simulated learners of skills, whose true state is known."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cache, lru_cache
from graphlib import TopologicalSorter
from statistics import NormalDist, fmean
from typing import Literal

import numpy as np
from pydantic import Field

from tutelage.core.actions import Action, Practice
from tutelage.core.arrays import Flags
from tutelage.core.courses import Section
from tutelage.core.events import Answer, SkillAnswer, View
from tutelage.core.randomness import RandomStream
from tutelage.skills import bkt
from tutelage.skills.chains import ItemEffect
from tutelage.skills.course import Chance
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.ensemble import each, expit, logit
from tutelage.skills.parameters import Decay, SkillParameters

START = 20_000 * bkt.DAY
"""When every simulation begins, in seconds since 1970: a midnight."""

_PARAMETERS = ("init", "learn", "guess", "slip", "forget")
_PRESETS = {
    "guesser": {"init": 0.0, "learn": 0.0, "guess": 0.25},
    "expert": {"init": 1.0, "slip": 0.05, "forget": 0.0},
}
_GROWTH = 2.0
_BLUR = 0.05  # how far from the author's order a `partway` pupil has learned, as a fraction of it
_BY_ABILITY = np.array([0, 0, 1, -1, 0])

# Additive factors. The first three are standard deviations, in log odds.
_ABILITY, _SKILL_SCATTER, _ITEM_SCATTER = 1.0, 0.5, 0.7
_RATE_BY_LEARN = 1.5
_KNOWN = 0.7  # the true P(correct) from which a skill counts as known
_TYPICAL_DIFFICULTIES = NormalDist(0, _ITEM_SCATTER).quantiles(10)


class PupilTraits(Section):
    """How simulated learners differ from the model. A BKT parameter here replaces every skill's.

    Attributes:
        pupils: The theory of learning that they follow.
        jitter: The standard deviation, in log odds, of noise on each parameter of each learner's
            skills.
        ability: The standard deviation of a learner's ability, which shifts guess and slip.
        unready: The factor on `learn` while one of the skill's prerequisites is unknown.
        known: The fraction of the course that `partway` pupils know. By default each has their own.
        days: How many daily sessions they have.
    """

    pupils: Literal["bkt", "additive", "guesser", "expert", "partway"] = "bkt"
    init: Chance | None = None
    learn: Chance | None = None
    guess: Chance | None = None
    slip: Chance | None = None
    forget: Chance | None = None
    jitter: float = Field(default=0, ge=0, le=10)
    ability: float | None = Field(default=None, ge=0, le=10)
    half_life_days: float | None = Field(default=None, ge=1e-6, le=1e9)
    growth: float | None = Field(default=None, ge=1, le=1e3)
    unready: float = Field(default=1, ge=0, le=1)
    known: float | None = Field(default=None, ge=0, le=1)
    days: int | None = Field(default=None, ge=1, le=3650)

    def decay(self, fitted: Decay | None) -> Decay | None:
        """How a skill is forgotten over time, if it is."""
        if fitted:
            return Decay(self.half_life_days or fitted.half_life_days, self.growth or fitted.growth)
        return Decay(self.half_life_days, self.growth or _GROWTH) if self.half_life_days else None


_AS_MODELLED = PupilTraits()


class SkillsPupil(ABC):
    """A `Pupil` of a skills course.

    Each skill has its own random stream, so its nth practice has the same luck under every teacher.

    Attributes:
        now: The pupil's clock, in seconds. Each item advances it, and so may the caller.
    """

    def __init__(self, model: SkillsModel, randomness: RandomStream, traits: PupilTraits) -> None:
        """A subclass calls this once `knows` works."""
        self.now = START
        self._model, self._traits, self._skills = model, traits, model.course.skills
        self._stream = cache(lambda skill: randomness.generator(f"skill {skill}"))
        self._known_at_first = sum(self.known.values())

    @abstractmethod
    def knows(self, skill: int) -> bool: ...

    @abstractmethod
    def typical_chance(self, skill: int) -> float:
        """Their true P(correct) on a typical item of the skill."""

    @abstractmethod
    def _work(self, index: int) -> bool:
        """Work on an item, perhaps learning from it, and return whether the answer is right."""

    @property
    def known(self) -> dict[str, bool]:
        """Whether they now know each skill that is not retired."""
        return {s.id: self.knows(index) for index, s in enumerate(self._skills) if not s.retired}

    def score(self) -> float:
        """How many more skills they know than they did."""
        return sum(self.known.values()) - self._known_at_first

    def respond(self, action: Action) -> Answer | SkillAnswer | View:
        assert isinstance(action, Practice)
        return self.attempt(self._model.offered(action))

    def attempt(self, index: int) -> Answer | SkillAnswer | View:
        """Answer or view an item, by its index."""
        item = self._model.items[index]
        self.now += item.cost
        right = self._work(index)
        if not item.id:  # a simulated tutor's questions are all of the usual difficulty
            return SkillAnswer(item.skills, float(right))
        return View(item.id) if item.type == "instruction" else Answer(item.id, float(right))

    def _readiness(self, skill: int) -> float:
        """The factor on their learning of a skill, which is lower if a prerequisite is unknown."""
        needed = (self._model.skill_index[name] for name in self._skills[skill].requires)
        return 1.0 if all(map(self.knows, needed)) else self._traits.unready


class AdditivePupil(SkillsPupil):
    """Follows the additive factors model, with item difficulties.

    The log odds of a right answer are their ability, plus the skill's ease, plus its rate times
    their practice of it, less the item's difficulty. An item of several skills takes their mean.
    """

    def __init__(self, model: SkillsModel, randomness: RandomStream, traits: PupilTraits) -> None:
        rng = randomness.generator("pupil")
        init, learn, guess, slip, _ = (
            np.array([getattr(own, name) if given is None else given for own in model.parameters])
            for name in _PARAMETERS
            for given in [getattr(traits, name)]
        )
        ease = each(logit, np.clip(bkt.p_correct(init, guess, slip), 1e-3, 1 - 1e-3))
        ability = rng.normal() * (_ABILITY if traits.ability is None else traits.ability)
        scatter = np.hypot(_SKILL_SCATTER, traits.jitter) * rng.normal(size=len(ease))
        self._log_odds: list[float] = (ease + ability + scatter).tolist()
        self._rates = (_RATE_BY_LEARN * learn * rng.uniform(0.5, 1.5)).tolist()
        super().__init__(model, randomness, traits)

    def knows(self, skill: int) -> bool:
        return self.typical_chance(skill) >= _KNOWN

    def typical_chance(self, skill: int) -> float:
        return fmean(expit(self._log_odds[skill] - one) for one in _TYPICAL_DIFFICULTIES)

    def _work(self, index: int) -> bool:
        item, skills = self._model.items[index], self._model.item_skills[index]
        difficulty = _hidden_difficulty(item.id) if item.difficulty is None else item.difficulty
        solved = expit(fmean(self._log_odds[skill] for skill in skills) - difficulty)
        floor = item.least_chance
        for skill in skills if item.type != "assessment" else ():
            self._log_odds[skill] += self._rates[skill] * self._readiness(skill)
        return bool(self._stream(skills[0]).random() < floor + (1 - floor) * solved)


@lru_cache(2**16)
def _hidden_difficulty(item_id: str) -> float:
    """A random difficulty for an item that states none. It is the same for every learner."""
    return _ITEM_SCATTER * RandomStream(item_id, 0).generator("difficulty").normal()


def _partway(model: SkillsModel, fraction: float | None, rng: np.random.Generator) -> Flags:
    """The skills of a learner who has gone some way through the course, in roughly its order."""
    graph, size = model.graph, len(model.course.skills)
    times = np.linspace(0, 1, size) + rng.normal(0, _BLUR, size)
    for skill in TopologicalSorter(dict(enumerate(graph.requires))).static_order():
        times[skill] = times[graph.requires[skill]].max(initial=times[skill] - 1e-9) + 1e-9
    count = (rng.random() if fraction is None else fraction) * graph.active.sum()
    return graph.mask(np.where(graph.active, times, np.inf).argsort()[: round(count)])


class BktPupil(SkillsPupil):
    """Behaves as BKT says, under parameters that the engine cannot see."""

    def __init__(
        self,
        model: SkillsModel,
        truth: Mapping[str, SkillParameters],
        randomness: RandomStream,
        traits: PupilTraits = _AS_MODELLED,
    ) -> None:
        self._truth = truth
        given = _PRESETS.get(traits.pupils, {}) | traits.model_dump(exclude_none=True)
        self._given = [given.get(name) for name in _PARAMETERS]
        self._clocks: dict[int, tuple[float, float]] = {}
        self._effects: dict[ItemEffect, ItemEffect] = {}

        rng = randomness.generator("pupil")
        luck = rng.random(len(model.course.skills)).tolist()
        shifts = traits.jitter * rng.normal(size=(len(luck), len(_PARAMETERS)))
        self._odds = np.exp(shifts + (traits.ability or 0) * rng.normal() * _BY_ABILITY).tolist()
        self._known_until = [
            math.inf
            if not skill.retired and luck[index] < self._own(index, 0, truth[skill.id].init)
            else -math.inf
            for index, skill in enumerate(model.course.skills)
        ]
        if traits.pupils == "partway":
            known = _partway(model, traits.known, rng)
            self._known_until = np.where(known, math.inf, -math.inf).tolist()
        super().__init__(model, randomness, traits)

    def knows(self, skill: int) -> bool:
        return self.now < self._known_until[skill]

    def effects(self, item: int) -> list[ItemEffect]:
        """How an item would truly act on each of its skills now."""
        return [self._slowed(self._true(effect)) for effect in self._model.chains.effects[item]]

    def typical_chance(self, skill: int) -> float:
        return self._chance(self.effects(self._model.chains.q_matrix.typical_item(skill)))

    def _chance(self, effects: list[ItemEffect]) -> float:
        return fmean(
            1 - effect.slip if self.knows(effect.skill) else effect.guess for effect in effects
        )

    def _work(self, index: int) -> bool:
        item = self._model.items[index]
        effects = self.effects(index)
        luck = [self._stream(effect.skill).random(3).tolist() for effect in effects]
        viewed = item.type == "instruction"
        right = not viewed and luck[0][0] < max(self._chance(effects), item.least_chance)
        for effect, (_, change, lasting) in zip(effects, luck, strict=True):
            known = self.knows(effect.skill)
            if item.type != "assessment":
                known ^= change < (effect.forget if known else effect.learn)
            lifetime = self._lifetime(effect.skill, right, lasting)
            self._known_until[effect.skill] = self.now + lifetime if known else -math.inf
        return right

    def _own(self, skill: int, parameter: int, usual: float) -> float:
        """This learner's value of a parameter."""
        given, odds = self._given[parameter], self._odds[skill][parameter]
        chance = usual if given is None else given
        return float(bkt.shifted(chance, odds))

    def _true(self, effect: ItemEffect) -> ItemEffect:
        if effect not in self._effects:
            skill, values = effect.skill, effect[1:]
            if values == self._model.parameters[skill].values[1:]:  # the item has none of its own
                values = self._truth[self._skills[skill].id].values[1:]
            own = (self._own(skill, parameter, usual) for parameter, usual in enumerate(values, 1))
            self._effects[effect] = ItemEffect(skill, *own)
        return self._effects[effect]

    def _slowed(self, effect: ItemEffect) -> ItemEffect:
        return effect._replace(learn=effect.learn * self._readiness(effect.skill))

    def _lifetime(self, skill: int, right: bool, luck: float) -> float:
        """Record a step, and draw the seconds for which the skill will last without practice."""
        decay = self._traits.decay(self._model.chains.decays[skill])
        if decay is None:
            return math.inf
        then, successes = self._clocks.get(skill, (bkt.NEVER, 0.0))
        successes = bkt.spaced(successes, bkt.elapsed(then, self.now), right)
        self._clocks[skill] = self.now, successes
        # As a rate, which falls to 0 where the half-life would overflow.
        rate = decay.growth**-successes / (decay.half_life_days * bkt.DAY)
        return -math.log2(1 - luck) / rate if rate else math.inf
