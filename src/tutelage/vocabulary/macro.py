"""The macro-controllers: whether to teach, ask or test, and which word.

Each gives a chance to every move, in the order: teach each word, ask each word, test. Like the
filter, they take any leading axes, so that serving and training run the same code.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Flags, Floats, Indices, Singles, normalise
from tutelage.vocabulary.course import Costs
from tutelage.vocabulary.micro import BY_CELL, GAIN, GOODNESS, UNCERTAINTY
from tutelage.vocabulary.parameters import Parameters, Schedule
from tutelage.vocabulary.particles import naming_chance
from tutelage.vocabulary.world import World

# In teaches for each word. Tests sooner than this cost slow learners dear, unless they are cheap,
# and a belief that never gets confident must still be put to the test.
_LEAST_GAP, _MOST_GAP = 0.8, 20
_AFTER_A_FAILURE = 0.7  # of the threshold: a learner who has failed is slower to get confident
_PRICE_POWER = 0.6  # how the threshold's odds follow the price of a test
_NO_GAIN = 0.003


class Situation(NamedTuple):
    """A learner in a lesson.

    Attributes:
        outlook: Each word's. Baselines do not look at it, or at `cells`.
        taught: Teaches since the last test.
        missed: The words not answered rightly in that test, or before any, all.
    """

    outlook: Singles
    cells: Singles
    taught: Indices
    tested: Flags
    missed: Flags


class Macro:
    """The base of the teachers.

    Attributes:
        focus: None if the micro-controller picks the images, and otherwise as in `Schedule`.
    """

    focus: float | None = None

    def __init__(self, world: World, parameters: Parameters) -> None:
        self._world = world
        self._words = len(world.words)
        self._parameters = parameters
        self._price = parameters.costs.test / parameters.costs.teach / self._words
        self._gap = _LEAST_GAP * self._words * min(self._price, 1)
        self._moves = np.eye(2 * self._words + 1)

    def chances(self, now: Situation) -> Floats:
        raise NotImplementedError

    def _next_missed(self, now: Situation) -> Indices:
        counts = now.missed.cumsum(-1)
        result: Indices = (counts > (now.taught % counts[..., -1])[..., None]).argmax(-1)
        return result

    def _test_or(self, due: Flags, word: Indices) -> Floats:
        result: Floats = self._moves[np.where(due, -1, word)]
        return result


class Greedy(Macro):
    """Teach the word with the largest expected gain, and test once passing is likely enough."""

    def __init__(self, world: World, parameters: Parameters) -> None:
        super().__init__(world, parameters)
        # Relative to a learner who knew every word, so that noise cannot bar tests.
        perfect = self.pass_chance(np.ones((self._words, 1), np.float32), np.ones(1, np.float32))
        odds = parameters.tuning.greedy * self._price**_PRICE_POWER
        self._threshold = perfect * odds / (odds + 1 - parameters.tuning.greedy)

    def pass_chance(self, goodness: Singles, cells: Singles) -> Floats:
        """P(enough right answers), from each word's goodness in each cell."""
        right = naming_chance(goodness, self._parameters.noise, len(self._world.columns))
        steps, tail = _tail_transform(self._words, self._world.needed)
        result: Floats = (((1 + right[..., None] * steps).prod(-3) @ tail).real * cells).sum(-1)
        return result

    def chances(self, now: Situation) -> Floats:
        threshold = self._threshold * np.where(now.tested, _AFTER_A_FAILURE, 1)
        likely = self.pass_chance(now.outlook[..., BY_CELL], now.cells) >= threshold
        # If no teach seems to help and the learner still fails, go by the test and not the belief.
        gains = now.outlook[..., GAIN]
        stalled = gains.max(-1) < _NO_GAIN
        due = (likely | stalled) & (now.taught >= self._gap)
        word = np.where(stalled, self._next_missed(now), gains.argmax(-1))
        return self._test_or(due | (now.taught >= _MOST_GAP * self._words), word)


@cache
def _tail_transform(
    trials: int, needed: int
) -> tuple[NDArray[np.complex64], NDArray[np.complex128]]:
    """The Fourier transform of a sum of coin flips is a product, and its tail linear in that."""
    roots = np.exp(2j * np.pi * np.arange(trials + 1) / (trials + 1))
    tail = np.fft.fft(np.arange(trials + 1) >= needed) / (trials + 1)
    return (roots - 1).astype(np.complex64), tail


class PolicyGradient(Macro):
    """A softmax that is linear in the published features, with weights shared across words.

    It is sampled from, because its most likely move can loop.
    """

    def __init__(self, world: World, parameters: Parameters) -> None:
        super().__init__(world, parameters)
        self._weights = np.array(parameters.tuning.policy_gradient)

    def features(self, now: Situation) -> Floats:
        """By move: a teach or ask sees g[j] - mean g, mean g, U and 1; a test, the last three."""
        words, goodness = self._words, now.outlook[..., GOODNESS]
        own = np.ones((*goodness.shape, 4))
        own[..., 1] = goodness.sum(-1, keepdims=True) / words
        own[..., 0] = goodness - own[..., 1]
        own[..., 2] = now.outlook[..., UNCERTAINTY].sum(-1, keepdims=True) / words
        features = np.zeros((*goodness.shape[:-1], 2 * words + 1, len(self._weights)))
        features[..., :words, :4] = features[..., words:-1, 4:8] = own
        features[..., -1, 8:] = own[..., 0, 1:]
        return features

    def chances(self, now: Situation) -> Floats:
        scores = self.features(now) @ self._weights
        scores[..., -1] -= np.where(now.taught < self._gap, np.inf, 0)
        scores[..., :-1] -= np.where(now.taught < _MOST_GAP * self._words, 0, np.inf)[..., None]
        if len(self._world.images) < 2:
            scores[..., self._words : -1] = -np.inf
        return normalise(scores)


class _Baseline(Macro):
    def __init__(self, world: World, parameters: Parameters, schedule: Schedule) -> None:
        super().__init__(world, parameters)
        self._schedule = schedule
        self.focus = schedule.focus

    def _due(self, now: Situation, words: Indices | int) -> Flags:
        each = np.where(now.tested, self._schedule.later, self._schedule.first)
        result: Flags = now.taught >= each * words
        return result


class RandomWord(_Baseline):
    """Teach words at random, and test at fixed intervals."""

    def __init__(self, world: World, parameters: Parameters) -> None:
        super().__init__(world, parameters, parameters.tuning.random_word)

    def chances(self, now: Situation) -> Floats:
        any_word = self._moves[: self._words].mean(0)
        result: Floats = np.where(self._due(now, self._words)[..., None], self._moves[-1], any_word)
        return result


class MissedWords(_Baseline):
    """Go round all the words, and after each test round those that were missed."""

    def __init__(self, world: World, parameters: Parameters) -> None:
        super().__init__(world, parameters, parameters.tuning.missed_words)

    def chances(self, now: Situation) -> Floats:
        return self._test_or(self._due(now, now.missed.sum(-1)), self._next_missed(now))


def time_left(seconds: Floats, budget: float, costs: Costs) -> tuple[Flags, Flags]:
    """Whether a test still fits a lesson's budget, and whether anything else would before it."""
    spare = budget + 1e-6 - costs.test - seconds
    return spare >= 0, spare >= max(costs.teach, costs.ask)


def image_chances(world: World, focus: float) -> Floats:
    """For each word, the chance that a baseline teaches with each of its positive showings."""
    shares = world.positive_shares.astype(float)
    return normalise(np.where(shares > 0, focus * np.log(shares + 1e-9), -1e9))


def draw(chances: Floats, rng: np.random.Generator) -> Indices:
    """An index along the last axis."""
    sums = chances.cumsum(-1)
    result: Indices = (sums > rng.random((*sums.shape[:-1], 1)) * sums[..., -1:]).argmax(-1)
    return result


MACROS: Mapping[str, Callable[[World, Parameters], Macro]] = {
    "greedy": Greedy,
    "policy-gradient": PolicyGradient,
    "random-word": RandomWord,
    "missed-words": MissedWords,
}
BASELINES = ("random-word", "missed-words")
