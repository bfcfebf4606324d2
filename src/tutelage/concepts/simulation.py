"""Simulated learners, who learn as the model says but under traits that the teacher cannot see."""

from collections.abc import Callable
from copy import copy
from typing import Any

import numpy as np
from msgspec.structs import replace
from pydantic import Field

from tutelage.concepts import observations
from tutelage.concepts.model import HypothesisModel
from tutelage.core.actions import Action, ShowExample, Test
from tutelage.core.arrays import Floats, Indices
from tutelage.core.courses import Section
from tutelage.core.events import Interaction
from tutelage.core.protocols import Metric, Teacher
from tutelage.core.randomness import Dice
from tutelage.core.simulation import OneLesson

_DEFAULT_BUDGET = 10
_MAX_TEST_QUESTIONS = 500


class PupilTraits(Section):
    """`alpha` and `memory` default to the teacher's.

    Attributes:
        prior_spread: The standard deviation of a learner's own shift to each log prior.
        misconception: How much they add to the log prior of one hypothesis, drawn at random.
        answers: Whether they name a class before each label is shown.
    """

    alpha: float | None = Field(default=None, gt=0)
    memory: float | None = Field(default=None, gt=0, le=1)
    noise: float = Field(default=0.0, ge=0, le=1)
    prior_spread: float = Field(default=0.0, ge=0, le=100)
    misconception: float = Field(default=0.0, ge=0, le=100)
    answers: bool = False


class ConceptPupil:
    """Draws hypotheses afresh for each answer, and learns nothing from giving it."""

    def __init__(self, assumed: HypothesisModel, traits: PupilTraits, dice: Dice) -> None:
        self._space = space = assumed.space
        self._answers = traits.answers
        self._dice = dice
        self._rng = dice.generator("answers")
        self._mind = copy(assumed)
        self._mind.parameters = replace(
            assumed.parameters,
            alpha=traits.alpha or assumed.parameters.alpha,
            memory=traits.memory or assumed.parameters.memory,
            noise=traits.noise,
        )
        rng = dice.generator("prior")
        shifts = rng.normal(0, traits.prior_spread, space.shape)
        shifts.flat[rng.integers(shifts.size)] += traits.misconception
        self._mind.log_prior = assumed.log_prior + shifts
        self._belief = self._mind.initial(dice)

    def respond(self, action: Action) -> Interaction:
        if isinstance(action, Test):
            index = self._space.example_index
            features = {q.id: self._space.features[index[q.id]] for q in action.questions}
            return action.taken({name: self._name(point) for name, point in features.items()})
        assert isinstance(action, ShowExample)
        (seen,) = observations.observe(self._space, action.shown())
        choice = self._name(seen.features) if self._answers else ""
        self._belief = self._mind.after(self._belief, seen)
        return action.shown(choice)

    def _name(self, features: Floats) -> str:
        chances = self._mind.chances(self._belief, features)
        return self._space.course.classes[self._rng.choice(len(chances), p=chances)]

    def chances_wrong(self, examples: Indices) -> Floats:
        """The true chance of a wrong answer to each of some examples."""
        space = self._space
        chances = self._mind.chances(self._belief, space.features[examples])
        result: Floats = 1 - chances[np.arange(len(examples)), space.labels[examples]]
        return result

    def score(self) -> float:
        """The share of wrong answers in a test that is the same whoever taught."""
        space, rng = self._space, self._dice.generator("final test")
        pool = np.flatnonzero(space.held_back if space.held_back.any() else space.taught)
        examples = rng.permutation(pool)[:_MAX_TEST_QUESTIONS]
        return float((rng.random(len(examples)) < self.chances_wrong(examples)).mean())


class ConceptScenario(OneLesson):
    """Every teacher shows `budget` examples, whether or not it would have stopped sooner."""

    def __init__(
        self,
        model: HypothesisModel,
        drill: Callable[[str], Teacher[Any]],
        traits: PupilTraits,
        budget: int | None,
    ) -> None:
        self._model = model
        self._drill = drill
        self._traits = traits
        self.budget = self.max_actions = _DEFAULT_BUDGET if budget is None else budget
        tested = "held-back" if model.space.held_back.any() else "the course's"
        self.metric = Metric(
            name="test_error",
            words=f"error on {tested} examples after being shown {self.budget:,}",
            lower_is_better=True,
        )

    def assemble(self, teacher: str) -> tuple[HypothesisModel, Teacher[Any]]:
        return self._model, self._drill(teacher)

    def pupil(self, dice: Dice) -> ConceptPupil:
        return ConceptPupil(self._model, self._traits, dice)
