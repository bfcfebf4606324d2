"""Simulated word learners, many at once, whose true beliefs no teacher sees."""

from copy import copy
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from tutelage.core.arrays import Flags, Floats, Indices, Singles, normalise
from tutelage.core.courses import Section, Share
from tutelage.vocabulary.course import Assumptions
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models.particles import first_chance, naming_chance

_SURE = 100.0  # the log odds of a word that is known from the start
_LUCK = 64  # draws made beforehand, which then repeat


class PupilTraits(Section):
    """How learners differ from the model.

    Attributes:
        learner: The engine's own theory of them, or one from `theories`.
        pace: Multiplies both their absorption and their strength.
        absorption: One absorption for everyone, instead of a draw from the course's range.
        known: The share of words that they know from the start.
        days: How many daily sessions they have, after which their recall is measured.
        half_life: The seconds in which half of what they know fades.
        overconfidence: The log odds with which they start out sure of an arbitrary meaning.
    """

    learner: Literal["bayesian", "all-or-none", "act-r"] = "bayesian"
    absorption: float | None = Field(default=None, gt=0, le=1)
    known: Share = 0.0
    days: int | None = Field(default=None, ge=1, le=3650)
    pace: float = Field(default=1.0, gt=0, le=10)
    half_life: float | None = Field(default=None, gt=0)
    overconfidence: float = Field(default=0.0, ge=0, le=100)

    @model_validator(mode="after")
    def _suit_the_learner(self) -> Self:
        if self.learner == "bayesian" and self.days:
            raise ValueError("days needs learner=act-r or learner=all-or-none")
        if self.learner != "bayesian" and (self.half_life or self.overconfidence):
            raise ValueError("half_life and overconfidence need learner=bayesian")
        return self


def abilities(population: Assumptions, size: int, rng: np.random.Generator) -> Floats:
    """Rows of absorption and strength."""
    low, high = np.transpose([population.absorption, population.strength])
    return rng.uniform(low, high, (size, 2))


class Pupils:
    """A batch of simulated learners in one lesson.

    Each method takes `who`, the distinct indices of the learners who act. Random draws are made in
    advance and indexed by the number of the teach or test, so every teacher meets the same ones.
    """

    def __init__(
        self,
        material: LessonMaterial,
        truth: Assumptions,
        traits: PupilTraits,
        ability: Floats,
        rng: np.random.Generator,
    ) -> None:
        shape = len(ability), len(material.words)
        self._truth = truth
        self._half_life = traits.half_life
        self._rng = rng
        self._strength = traits.pace * ability[:, 1]
        self._absorbs = rng.random((*shape, _LUCK)) < traits.pace * ability[:, :1, None]
        self._test_luck = rng.random((*shape, _LUCK))
        self._teaches = np.zeros(shape, int)
        self._tests = np.zeros(shape, int)
        hunches = rng.integers(len(material.columns), size=shape)
        self.log_beliefs: Floats = traits.overconfidence * np.eye(len(material.columns))[hunches]
        if traits.known:
            who, word = np.nonzero(rng.random(shape) < traits.known)
            self.log_beliefs[who, word, material.meanings[word]] += _SURE + traits.overconfidence
        self.seconds = np.zeros(len(ability))

    def repeated(self, times: int) -> "Pupils":
        """Each learner several times over, side by side and with the same luck."""
        twins = copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(twins, name, value.repeat(times, 0))
        return twins

    def _spend(self, who: Indices, seconds: float) -> None:
        self.seconds[who] += seconds
        if self._half_life:
            self.log_beliefs[who] *= 0.5 ** (seconds / self._half_life)

    def teach(self, who: Indices, word: Indices, log_likelihood: Singles) -> None:
        self._spend(who, self._truth.costs.teach)
        absorbed = self._absorbs[who, word, self._teaches[who, word] % _LUCK]
        self.log_beliefs[who, word] += (absorbed * self._strength[who])[:, None] * log_likelihood
        self._teaches[who, word] += 1

    def ask(self, who: Indices, word: Indices, shares: Singles) -> Flags:
        """Whether each chooses the first of their two images."""
        self._spend(who, self._truth.costs.ask)
        first, second = (shares * normalise(self.log_beliefs[who, word])[:, None]).sum(-1).T
        result: Flags = self._rng.random(len(who)) < first_chance(first, second, self._truth.noise)
        return result

    def test(self, who: Indices, meanings: Indices, words: Indices | None = None) -> Indices:
        """The concept that each names for each of `words`, or of all."""
        words = np.arange(len(meanings)) if words is None else words
        asked, share, meanings = np.ix_(who, words), len(words) / len(meanings), meanings[words]
        beliefs = normalise(self.log_beliefs[asked])
        concepts = beliefs.shape[-1]
        # The right one first, so that the same luck gives a right answer whenever it is likelier.
        order = (meanings[:, None] + np.arange(concepts)) % concepts
        chances = naming_chance(
            np.take_along_axis(beliefs, order[None], -1), self._truth.noise, concepts
        )
        luck = self._test_luck[(*asked, self._tests[asked] % _LUCK)]
        self._tests[asked] += 1
        self._spend(who, share * self._truth.costs.test)
        result: Indices = (
            meanings + (chances.cumsum(-1)[..., :-1] <= luck[..., None]).sum(-1)
        ) % concepts
        return result
