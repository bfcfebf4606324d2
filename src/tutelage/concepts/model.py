"""The hypothesis learner, as it is served."""

import struct
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.concepts import likelihood, observations
from tutelage.concepts.observations import Observation
from tutelage.concepts.parameters import Parameters
from tutelage.concepts.space import Space
from tutelage.core.arrays import Floats, normalise
from tutelage.core.events import Event, Interaction
from tutelage.core.learners import ClassState, Standing
from tutelage.core.randomness import Dice
from tutelage.core.summary import Marks

_COUNTS = struct.Struct("<III")
_EVIDENCE = np.dtype("<f4")


class Belief(NamedTuple):
    """What is believed about a learner.

    Attributes:
        evidence: log Q(h) - log P0(h), for each question and hypothesis.
        examples: How many have been shown with their labels.
        asked: The held-back ones asked about since the last of those.
        right: How many of those answers were right.
    """

    evidence: NDArray[np.float32]
    examples: int = 0
    asked: int = 0
    right: int = 0


class HypothesisModel:
    """A `LearnerModel` whose belief is a weight on each hypothesis."""

    version = 1

    def __init__(self, space: Space, parameters: Parameters) -> None:
        self.space = space
        self.parameters = parameters
        self.topics = space.course.classes
        fitted = parameters.has_prior_for(space.course)
        with np.errstate(divide="ignore"):  # a prior may be 0
            self.log_prior: Floats = np.log(parameters.prior if fitted else space.declared_prior)
        self._answer_weight = likelihood.answer_weight(
            parameters.noise, parameters.persistence, len(space.only)
        )

    def check(self, interaction: Interaction) -> None:
        observations.check(self.space, interaction)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        index = self.space.example_index
        return [index[name] for name, _ in observations.mentions(interaction) if name in index]

    def outcomes(self, interaction: Interaction) -> Sequence[bool]:
        found = observations.observe(self.space, interaction)
        return [bool(seen.answer[seen.label]) for seen in found if seen.answer is not None]

    def assesses(self, interaction: Interaction) -> bool:
        return any(not seen.labelled for seen in observations.observe(self.space, interaction))

    def initial(self, dice: Dice) -> Belief:
        return Belief(np.zeros(self.space.shape, _EVIDENCE))

    def update(self, belief: Belief, events: Sequence[Event], dice: Dice) -> Belief:
        for event in events:
            for seen in observations.observe(self.space, event.interaction):
                belief = self.after(belief, seen)
        return belief

    def after(self, belief: Belief, seen: Observation) -> Belief:
        """The belief once the learner has answered, if asked, and then been told, if told."""
        margins = self.space.margins(seen.features)
        evidence = belief.evidence.astype(float)
        _, examples, asked, right = belief
        if seen.answer is not None:
            # An answer teaches nothing, so it moves weight about and keeps each question's total.
            total = likelihood.log_total(self.log_prior + evidence)
            evidence -= self._answer_weight * likelihood.contradicted(margins, seen.answer)
            evidence += total - likelihood.log_total(self.log_prior + evidence)
            if seen.held_back:
                asked, right = asked + 1, right + bool(seen.answer[seen.label])
        if seen.labelled:
            wrong = likelihood.contradicted(margins, self.space.only[seen.label])
            survival = likelihood.survival(margins, self.parameters.alpha, seen.difficulty)
            evidence = self.parameters.memory * evidence + wrong * np.log(survival)
            examples, asked, right = examples + 1, 0, 0
        return Belief(evidence.astype(_EVIDENCE), examples, asked, right)

    def posterior(self, belief: Belief) -> Floats:
        return normalise(self.log_prior + belief.evidence)

    def expected_errors(self, belief: Belief) -> Floats:
        """E[err] for each question."""
        result: Floats = (self.posterior(belief) * self.space.errors).sum(1)
        return result

    def chances(self, belief: Belief, features: Floats) -> Floats:
        """The chance that the learner names each class, for one example or for rows of them."""
        yes = likelihood.yes_chances(self.posterior(belief), self.space.margins(features))
        return likelihood.class_chances(yes, self.parameters.noise)

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return belief

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        found = observations.observe(self.space, event.interaction)
        asked = (seen for seen in found if seen.answer is not None)
        return [float(self.chances(belief, seen.features)[seen.label]) for seen in asked]

    def _classes(self, belief: Belief) -> dict[str, ClassState]:
        course = self.space.course
        by_question = self.expected_errors(belief)[:, None]
        errors = map(self.space.overall, np.broadcast_to(by_question, (len(course.classes), 1)))
        return {
            name: ClassState(expected_error=error, mastered=error <= course.epsilon)
            for name, error in zip(course.classes, errors, strict=True)
        }

    def mastered(self, belief: Belief) -> frozenset[str]:
        return frozenset(name for name, state in self._classes(belief).items() if state.mastered)

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> Standing:
        space = self.space
        found = {name: observations.find_example(space, name, "item_ids") for name in item_ids}
        return Standing(
            classes=self._classes(belief),
            expected_error=self.space.overall(self.expected_errors(belief)),
            items={
                name: float(self.chances(belief, space.features[index])[space.labels[index]])
                for name, index in found.items()
                if space.labels[index] >= 0
            },
        )

    def marks(self, belief: Belief) -> Marks:
        states = self._classes(belief).values()
        started = np.full(len(states), bool(belief.examples or belief.evidence.any()))
        level = np.array([1 - state.expected_error for state in states])
        mastered = started & [state.mastered for state in states]
        return Marks(level, started, mastered, np.zeros_like(started))

    def encode(self, belief: Belief) -> bytes:
        return _COUNTS.pack(*belief[1:]) + belief.evidence.tobytes()

    def decode(self, data: bytes) -> Belief:
        evidence = np.frombuffer(data, _EVIDENCE, offset=_COUNTS.size)
        return Belief(evidence.reshape(self.space.shape), *_COUNTS.unpack_from(data))
