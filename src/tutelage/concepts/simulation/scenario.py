"""Simulated learners, of the engine's own model or of other theories."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from copy import copy
from typing import Any, Literal

import numpy as np
from msgspec.structs import replace
from pydantic import Field

from tutelage.concepts.models import observations
from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.simulation.pupils import CATEGORY_LEARNERS
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.actions import Action, ShowExample, Test
from tutelage.core.arrays import Floats, Indices
from tutelage.core.courses import CourseError, Section
from tutelage.core.events import Interaction
from tutelage.core.protocols import Teacher
from tutelage.core.randomness import RandomStream
from tutelage.core.simulation import Metric, OneLesson

_DEFAULT_BUDGET = 10
_MAX_TEST_QUESTIONS = 500
_MIXED = ("exemplar", "prototype", "delta")
_OF_HYPOTHESES = {"alpha", "memory", "prior_spread", "misconception"}


class PupilTraits(Section):
    """The settings of simulated learners. `alpha` and `memory` default to the teacher's.

    Attributes:
        pupils: Their theory. With `mixed`, each is an exemplar, prototype or delta-rule learner.
        prior_spread: The standard deviation of a learner's own shift to each log prior.
        misconception: How much they add to the log prior of one hypothesis, drawn at random.
        answers: Whether they name a class before each label is shown.
    """

    pupils: Literal["mixed", "hypothesis", "exemplar", "prototype", "delta", "guesser"] | None = (
        None
    )
    alpha: float | None = Field(default=None, gt=0)
    memory: float | None = Field(default=None, gt=0, le=1)
    noise: float = Field(default=0.0, ge=0, le=1)
    prior_spread: float = Field(default=0.0, ge=0, le=100)
    misconception: float = Field(default=0.0, ge=0, le=100)
    answers: bool = False


class ConceptPupil(ABC):
    """A simulated learner who draws answers from their own chances, and learns only from labels."""

    def __init__(
        self, space: HypothesisSpace, traits: PupilTraits, randomness: RandomStream
    ) -> None:
        self._space = space
        self._traits = traits
        self._randomness = randomness
        self._rng = randomness.generator("answers")

    @abstractmethod
    def _chances(self, features: Floats) -> Floats:
        """The chance of naming each class, for each row."""

    @abstractmethod
    def _learn(self, seen: Observation) -> None: ...

    def respond(self, action: Action) -> Interaction:
        if isinstance(action, Test):
            index = self._space.example_index
            features = {q.id: self._space.features[index[q.id]] for q in action.questions}
            return action.taken({name: self._name(point) for name, point in features.items()})
        assert isinstance(action, ShowExample)
        (seen,) = observations.observe(self._space, action.shown())
        choice = self._name(seen.features) if self._traits.answers else ""
        self._learn(seen)
        return action.shown(choice)

    def _name(self, features: Floats) -> str:
        chances = self._chances(features[None])[0]
        return self._space.course.classes[self._rng.choice(len(chances), p=chances)]

    def chances_wrong(self, examples: Indices) -> Floats:
        """The true chance of a wrong answer to each of some examples."""
        space = self._space
        chances = self._chances(space.features[examples])
        result: Floats = 1 - chances[np.arange(len(examples)), space.labels[examples]]
        return result

    def score(self) -> float:
        """The share of wrong answers in a test that is the same whoever taught."""
        space, rng = self._space, self._randomness.generator("final test")
        pool = np.flatnonzero(space.held_back if space.held_back.any() else space.taught)
        examples = rng.permutation(pool)[:_MAX_TEST_QUESTIONS]
        wrong, labels = (
            rng.random(len(examples)) < self.chances_wrong(examples),
            space.labels[examples],
        )
        worth = 1 / np.bincount(labels)[labels] if space.course.balanced else None
        return float(np.average(wrong, weights=worth))


class HypothesisPupil(ConceptPupil):
    """A learner who follows the engine's own model, drawing hypotheses anew for each answer."""

    def __init__(
        self, assumed: HypothesisModel, traits: PupilTraits, randomness: RandomStream
    ) -> None:
        super().__init__(assumed.space, traits, randomness)
        self._learner = copy(assumed)
        self._learner.parameters = replace(
            assumed.parameters,
            alpha=traits.alpha or assumed.parameters.alpha,
            memory=traits.memory or assumed.parameters.memory,
            noise=traits.noise,
        )
        rng = randomness.generator("prior")
        shifts = rng.normal(0, traits.prior_spread, assumed.space.shape)
        shifts.flat[rng.integers(shifts.size)] += traits.misconception
        self._learner.log_prior = assumed.log_prior + shifts
        self._belief = self._learner.initial(randomness)

    def _chances(self, features: Floats) -> Floats:
        return self._learner.chances(self._belief, features)

    def _learn(self, seen: Observation) -> None:
        self._belief = self._learner.after(self._belief, seen)


class TheoryPupil(ConceptPupil):
    """One of the `CATEGORY_LEARNERS`, who sees each feature in the course's unit for it."""

    def __init__(
        self, model: HypothesisModel, theory: str, traits: PupilTraits, randomness: RandomStream
    ) -> None:
        super().__init__(model.space, traits, randomness)
        rng, features = randomness.generator("mind"), model.space.features.shape[1]
        theory = _MIXED[rng.integers(len(_MIXED))] if theory == "mixed" else theory
        self._learner = CATEGORY_LEARNERS[theory](features, len(model.topics), rng)
        self._geometry, self._stretch = model.geometry, np.sqrt(2 * features)

    def _chances(self, features: Floats) -> Floats:
        meant, noise = self._learner.chances(self._see(features)), self._traits.noise
        result: Floats = (1 - noise) * meant + noise / meant.shape[1]
        return result

    def _learn(self, seen: Observation) -> None:
        self._learner.learn(self._see(seen.features), seen.label)

    def _see(self, features: Floats) -> Floats:
        result: Floats = self._geometry.place(features) * self._stretch
        return result


class ConceptScenario(OneLesson):
    """Every teacher shows `budget` examples, whether or not it would have stopped sooner.

    `model` is the plain hypothesis learner, and `usual` the theory to use if `traits` name none.
    """

    def __init__(
        self,
        model: HypothesisModel,
        example_teacher: Callable[[str], tuple[HypothesisModel, Teacher[Any]]],
        usual: str,
        traits: PupilTraits,
        budget: int | None,
    ) -> None:
        self._model = model
        self._example_teacher = example_teacher
        self._traits = traits
        theirs = sorted(traits.model_fields_set & _OF_HYPOTHESES)
        self._theory = traits.pupils or ("hypothesis" if theirs else usual)
        if theirs and self._theory != "hypothesis":
            raise CourseError("only pupils=hypothesis have it", theirs[0])
        self.budget = self.max_actions = _DEFAULT_BUDGET if budget is None else budget
        tested = "held-back" if model.space.held_back.any() else "the course's"
        whose = "exemplar, prototype and delta-rule" if self._theory == "mixed" else self._theory
        self.metric = Metric(
            name="test_error",
            words=f"{whose} learners' error on {tested} examples after being shown {self.budget:,}",
            lower_is_better=True,
        )

    def assemble(self, teacher: str) -> tuple[HypothesisModel, Teacher[Any]]:
        return self._example_teacher(teacher)

    def pupil(self, randomness: RandomStream) -> ConceptPupil:
        if self._theory == "hypothesis":
            return HypothesisPupil(self._model, self._traits, randomness)
        return TheoryPupil(self._model, self._theory, self._traits, randomness)
