"""The learner model that assumes the learner follows one of the course's hypotheses.

The belief is a weight for each hypothesis. A labelled example lowers the weights of those that it
contradicts, and an answer shifts weight towards those that would have given it. `likelihood` has
the formulas.
"""

import struct
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.concepts import defaults, likelihood
from tutelage.concepts.course import TeacherSettings
from tutelage.concepts.geometry import Geometry
from tutelage.concepts.models import observations
from tutelage.concepts.models.answers import (
    ANSWER,
    NO_ANSWERS,
    SHORTEST_TEST,
    AnswerHistory,
    Answers,
    Goal,
    Verdict,
    recorded,
)
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.parameters import Parameters
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats, normalise
from tutelage.core.changes import Milestones
from tutelage.core.events import Event, Interaction
from tutelage.core.learners import BeliefDescription, ClassState
from tutelage.core.randomness import RandomStream
from tutelage.core.summary import Marks

_COUNTS = struct.Struct("<IHHH")
_EVIDENCE = np.dtype("<f4")
_SHOWN = np.dtype("<i4")


class Belief(NamedTuple):
    """What is believed about a learner.

    Attributes:
        evidence: log Q(h) - log P0(h), for each question and hypothesis.
        examples: How many have been shown with their labels.
        record: The latest answers.
        shown: Under the mixture, the latest of the course's examples that were shown, in order.
        support: Under the mixture, the log likelihood of the answers for each of its learners.
    """

    evidence: NDArray[np.float32]
    examples: int = 0
    record: AnswerHistory = NO_ANSWERS
    shown: NDArray[Any] = np.zeros(0, _SHOWN)
    support: NDArray[np.float32] = np.zeros(0, _EVIDENCE)


class HypothesisModel:
    """A `LearnerModel` whose belief is a weight on each hypothesis.

    Attributes:
        epsilon: The error to teach down to.
    """

    version = 2

    def __init__(
        self, space: HypothesisSpace, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        self.space = space
        self.parameters = parameters
        self.topics = space.course.classes
        self.epsilon = defaults.epsilon(space.course, settings)
        by_answers = settings.stop == "answers"
        self.test_target = self.epsilon if by_answers else defaults.allowed_error(settings)
        self._active = int((space.taught | space.held_back).sum())
        fitted = parameters.has_prior_for(space.course)
        with np.errstate(divide="ignore"):  # a prior may be 0
            self.log_prior: Floats = np.log(parameters.prior if fitted else space.declared_prior)
        self._answer_weight = likelihood.answer_weight(
            parameters.noise, parameters.persistence, len(space.only)
        )

    @cached_property
    def geometry(self) -> Geometry:
        return Geometry(self.space)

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

    def initial(self, randomness: RandomStream) -> Belief:
        return Belief(np.zeros(self.space.shape, _EVIDENCE))

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        for event in events:
            for seen in observations.observe(self.space, event.interaction):
                belief = self.after(belief, seen)
        return belief

    def after(self, belief: Belief, seen: Observation) -> Belief:
        """Update the belief with the learner's answer, if any, and then the label, if shown."""
        margins = self.space.margins(seen.features)
        evidence = belief.evidence.astype(float)
        examples, record = belief.examples, belief.record
        if seen.answer is not None:
            # An answer teaches nothing, so it moves weight about and keeps each question's total.
            total = likelihood.log_total(self.log_prior + evidence)
            evidence -= self._answer_weight * likelihood.contradicted(margins, seen.answer)
            evidence += total - likelihood.log_total(self.log_prior + evidence)
            record = recorded(record, examples, seen)
        if seen.labelled:
            wrong = likelihood.contradicted(margins, self.space.only[seen.label])
            survival = likelihood.survival(margins, self.parameters.alpha, seen.difficulty)
            evidence = self.parameters.memory * evidence + wrong * np.log(survival)
            examples += 1
        return Belief(evidence.astype(_EVIDENCE), examples, record)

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

    def answers(self, belief: Belief, wanted: Flags | None = None) -> Answers:
        """The learner's answers, as they bear on the `wanted` classes, by default all."""
        return Answers(belief.record, belief.examples, Goal.of(self.space, wanted))

    def test_length(self, answers: Answers) -> int:
        return answers.test_length(self.test_target, self._active)

    def verdict(self, answers: Answers) -> Verdict:
        return answers.verdict(self.test_target, self.test_length(answers))

    def passed(self, belief: Belief, wanted: Flags | None = None) -> bool:
        """Whether the learner has passed a full test since the last example."""
        return self.verdict(self.answers(belief, wanted)) is Verdict.PASSED

    def in_doubt(self, belief: Belief) -> bool:
        """Whether the answers so far, taken together, fall short of the pass mark."""
        wrong = belief.record["named"] != belief.record["label"]
        return bool(wrong.sum() > self.test_target * len(wrong) + 1e-9)

    def error(self, belief: Belief, wanted: Flags | None = None) -> float:
        """The error to report: the model's own, unless a full test shows that it is too hopeful."""
        errors = self.expected_errors(belief)
        if wanted is not None and len(errors) > 1:
            errors = errors[wanted]
        expected = self.space.overall(errors)
        if belief.record["tested"].sum() >= SHORTEST_TEST and self.in_doubt(belief):
            return self._by_answers(self.answers(belief, wanted), expected)
        return expected

    def _by_answers(self, answers: Answers, expected: float) -> float:
        luck = answers.luck() if self.verdict(answers) is Verdict.PASSED else 0.0
        return min(answers.error(expected) + luck, 1.0)

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return belief

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        found = observations.observe(self.space, event.interaction)
        asked = (seen for seen in found if seen.answer is not None)
        return [float(self.chances(belief, seen.features)[seen.label]) for seen in asked]

    def classes(self, belief: Belief) -> dict[str, ClassState]:
        course = self.space.course
        by_question = self.expected_errors(belief)[:, None]
        errors = map(self.space.overall, np.broadcast_to(by_question, (len(course.classes), 1)))
        credible = not self.in_doubt(belief) or self.passed(belief)
        return {
            name: ClassState(expected_error=error, mastered=credible and error <= self.epsilon)
            for name, error in zip(course.classes, errors, strict=True)
        }

    def mastered(self, belief: Belief) -> frozenset[str]:
        return frozenset(name for name, state in self.classes(belief).items() if state.mastered)

    def milestones(self, belief: Belief) -> Milestones:
        marks = self.marks(belief)
        return Milestones(marks.mastered.tobytes(), marks.stuck.tobytes())

    def describe(
        self, belief: Belief, item_ids: Sequence[str], goal: Sequence[str] = ()
    ) -> BeliefDescription:
        space = self.space
        found = {name: observations.find_example(space, name, "item_ids") for name in item_ids}
        return BeliefDescription(
            classes=self.classes(belief),
            expected_error=self.error(belief),
            items={
                name: float(self.chances(belief, space.features[index])[space.labels[index]])
                for name, index in found.items()
                if space.labels[index] >= 0
            },
        )

    def marks(self, belief: Belief) -> Marks:
        states = self.classes(belief).values()
        started = np.full(len(states), bool(belief.examples or len(belief.record)))
        level = np.array([1 - state.expected_error for state in states])
        mastered = started & [state.mastered for state in states]
        return Marks(level, started, mastered, np.zeros_like(started))

    def encode(self, belief: Belief) -> bytes:
        evidence, examples, *lists = belief
        counts = _COUNTS.pack(examples, len(belief.record), len(belief.shown), len(belief.support))
        return counts + evidence.tobytes() + b"".join(array.tobytes() for array in lists)

    def decode(self, data: bytes) -> Belief:
        examples, *lengths = _COUNTS.unpack_from(data)
        arrays, offset = [], _COUNTS.size
        kinds = _EVIDENCE, ANSWER, _SHOWN, _EVIDENCE
        for kind, length in zip(kinds, (self.log_prior.size, *lengths), strict=True):
            arrays.append(np.frombuffer(data, kind, length, offset))
            offset += arrays[-1].nbytes
        return Belief(arrays[0].reshape(self.space.shape), examples, *arrays[1:])
