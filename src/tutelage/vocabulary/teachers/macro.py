"""The macro-controllers that test whole lessons: whether to teach, ask or test, and which word.

Each gives a chance to every move, in the order: teach each word, ask each word, test. Like the
filter, they take any leading axes, so that serving and training run the same code.
"""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices, Singles, normalise
from tutelage.vocabulary.course import Costs
from tutelage.vocabulary.lexicon import LessonMaterial
from tutelage.vocabulary.models.lookahead import GOODNESS, UNCERTAINTY
from tutelage.vocabulary.parameters import Parameters, Schedule

# The least and most teaches per word between tests. Testing sooner wastes slow learners' time,
# and a learner of whom the model never becomes confident must still be tested eventually.
_LEAST_GAP, _MOST_GAP = 0.8, 20


class MacroState(NamedTuple):
    """What a macro-controller knows of a learner in one lesson.

    Attributes:
        lookahead: A row for each word. Baselines use neither this nor `cells`.
        taught: Teaches since the last test.
        missed: The words not answered rightly in that test, or before any, all.
    """

    lookahead: Singles
    cells: Singles
    taught: Indices
    tested: Flags
    missed: Flags


class MacroController:
    """The base of the controllers, each of which gives a probability to every move.

    Attributes:
        focus: None if the micro-controller picks the images, and otherwise as in `Schedule`.
        pretests: Whether it begins each lesson with a test.
    """

    focus: float | None = None
    pretests = False

    def __init__(self, material: LessonMaterial, parameters: Parameters) -> None:
        self._material = material
        self._words = len(material.words)
        price = parameters.costs.test / parameters.costs.teach / self._words
        self._gap = _LEAST_GAP * self._words * min(price, 1)
        self._moves = np.eye(2 * self._words + 1)

    def chances(self, now: MacroState) -> Floats:
        raise NotImplementedError


class PolicyGradient(MacroController):
    """A softmax that is linear in the published features, with weights shared across words.

    It is sampled from, because its most likely move can loop.
    """

    def __init__(self, material: LessonMaterial, parameters: Parameters) -> None:
        super().__init__(material, parameters)
        self._weights = np.array(parameters.tuning.policy_gradient)

    def features(self, now: MacroState) -> Floats:
        """By move: a teach or ask sees g[j] - mean g, mean g, U and 1; a test, the last three."""
        words, goodness = self._words, now.lookahead[..., GOODNESS]
        own = np.ones((*goodness.shape, 4))
        own[..., 1] = goodness.sum(-1, keepdims=True) / words
        own[..., 0] = goodness - own[..., 1]
        own[..., 2] = now.lookahead[..., UNCERTAINTY].sum(-1, keepdims=True) / words
        features = np.zeros((*goodness.shape[:-1], 2 * words + 1, len(self._weights)))
        features[..., :words, :4] = features[..., words:-1, 4:8] = own
        features[..., -1, 8:] = own[..., 0, 1:]
        return features

    def chances(self, now: MacroState) -> Floats:
        scores = self.features(now) @ self._weights
        scores[..., -1] -= np.where(now.taught < self._gap, np.inf, 0)
        scores[..., :-1] -= np.where(now.taught < _MOST_GAP * self._words, 0, np.inf)[..., None]
        if len(self._material.images) < 2:
            scores[..., self._words : -1] = -np.inf
        return normalise(scores)


class _Baseline(MacroController):
    def __init__(
        self, material: LessonMaterial, parameters: Parameters, schedule: Schedule
    ) -> None:
        super().__init__(material, parameters)
        self._schedule = schedule
        self.focus = schedule.focus

    def _due(self, now: MacroState, words: Indices | int) -> Flags:
        each = np.where(now.tested, self._schedule.later, self._schedule.first)
        result: Flags = now.taught >= each * words
        return result


class RandomWord(_Baseline):
    """Teach words at random, and test at fixed intervals."""

    def __init__(self, material: LessonMaterial, parameters: Parameters) -> None:
        super().__init__(material, parameters, parameters.tuning.random_word)

    def chances(self, now: MacroState) -> Floats:
        any_word = self._moves[: self._words].mean(0)
        result: Floats = np.where(self._due(now, self._words)[..., None], self._moves[-1], any_word)
        return result


class MissedWords(_Baseline):
    """Go round all the words, and after each test round those that were missed."""

    def __init__(
        self, material: LessonMaterial, parameters: Parameters, schedule: Schedule | None = None
    ) -> None:
        super().__init__(material, parameters, schedule or parameters.tuning.missed_words)

    def chances(self, now: MacroState) -> Floats:
        counts = now.missed.cumsum(-1)
        word = (counts > (now.taught % counts[..., -1])[..., None]).argmax(-1)
        result: Floats = self._moves[np.where(self._due(now, counts[..., -1]), -1, word)]
        return result


class Loop(MissedWords):
    """What needs no engine: teach each word once, test, reteach the missed words, and repeat."""

    def __init__(self, material: LessonMaterial, parameters: Parameters) -> None:
        super().__init__(material, parameters, Schedule(first=1, later=1, focus=32))


class PretestLoop(Loop):
    """A `Loop` that begins with the test."""

    pretests = True


def time_left(seconds: Floats, budget: float, costs: Costs) -> tuple[Flags, Flags]:
    """Whether a test still fits a lesson's budget, and whether anything else would before it."""
    spare = budget + 1e-2 - costs.test - seconds
    return spare >= 0, spare >= max(costs.teach, costs.ask)


def image_chances(material: LessonMaterial, focus: float) -> Floats:
    """For each word, the chance that a baseline teaches with each of its positive showings."""
    shares = material.positive_shares.astype(float)
    return normalise(np.where(shares > 0, focus * np.log(shares + 1e-9), -1e9))


def draw(chances: Floats, rng: np.random.Generator) -> Indices:
    """Sample an index along the last axis, in proportion to `chances`."""
    sums = chances.cumsum(-1)
    result: Indices = (sums > rng.random((*sums.shape[:-1], 1)) * sums[..., -1:]).argmax(-1)
    return result


MACROS: Mapping[str, Callable[[LessonMaterial, Parameters], MacroController]] = {
    "policy-gradient": PolicyGradient,
    "random-word": RandomWord,
    "missed-words": MissedWords,
    "loop": Loop,
    "pretest-loop": PretestLoop,
}
BASELINES = ("random-word", "missed-words")
"""The teachers whose `Schedule` is tuned for the course."""
