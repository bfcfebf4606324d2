"""A course as arrays: its examples, its hypotheses, and how often each of those is wrong.

A *question* here is one yes-or-no decision that a hypothesis makes: "is it this class?". See
`likelihood` for how the questions combine into an answer.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from tutelage.concepts.course import ConceptCourse
from tutelage.concepts.likelihood import questions
from tutelage.core.arrays import Flags, Floats, Indices

_CELLS_AT_ONCE = 2**18


class HypothesisSpace:
    """A course's examples and hypotheses. Rows follow its examples, including retired ones.

    Attributes:
        labels: Each example's class, by index. It is -1 for a retired example whose class or
            number of features the course no longer has, and which therefore tells nothing.
        only: Row c says that class c, and no other, is possible.
        taught: The examples that may be shown with their labels.
        held_back: Those that are only for tests.
    """

    def __init__(self, course: ConceptCourse) -> None:
        self.course = course
        self.class_index = {name: index for index, name in enumerate(course.classes)}
        self.example_index = {example.id: index for index, example in enumerate(course.examples)}
        self.only = np.eye(len(course.classes), dtype=bool)

        examples = course.examples
        self.features = np.zeros((len(examples), course.dimensions))
        self.labels = np.full(len(examples), -1)
        for index, example in enumerate(examples):
            if len(example.features) == self.features.shape[1]:
                self.features[index] = example.features
                self.labels[index] = self.class_index.get(example.label, -1)
        self.difficulty = np.array([example.difficulty for example in examples])
        self.held_back = np.array([e.held_back and not e.retired for e in examples])
        self.taught = np.array([not (e.held_back or e.retired) for e in examples])

        self.weights = np.array([hypothesis.weights for hypothesis in course.hypotheses])
        self.biases = np.array([hypothesis.bias for hypothesis in course.hypotheses])
        prior = np.array([1.0 if h.prior is None else h.prior for h in course.hypotheses])
        self.shape = questions(self.only).shape[1], len(prior)
        self.declared_prior = np.broadcast_to(prior / prior.sum(), self.shape)

    def margins(self, features: Floats) -> Floats:
        """h(x) for every hypothesis, along a new last axis."""
        result: Floats = features @ self.weights.T + self.biases
        return result

    def in_pieces(self, examples: Indices) -> Iterator[tuple[Indices, Floats]]:
        """Yield examples and their margins in chunks, to bound the memory used."""
        step = _CELLS_AT_ONCE // len(self.biases)
        for start in range(0, len(examples), step):
            piece = examples[start : start + step]
            yield piece, self.margins(self.features[piece])

    def truth(self, examples: Indices) -> Flags:
        """Each example's right answer to each question."""
        return questions(self.only[self.labels[examples]])

    @cached_property
    def class_shares(self) -> Floats:
        """Each class's share of the taught examples."""
        result: Floats = np.bincount(self.labels[self.taught]) / self.taught.sum()
        return result

    @cached_property
    def errors(self) -> Floats:
        """For each question, the share of taught examples that each hypothesis gets wrong.

        In a balanced course every class has an equal share, however few its examples.
        """
        wrong = np.zeros(self.shape)
        worth = 1 / (self.class_shares * len(self.only)) if self.course.balanced else 1
        worth = np.broadcast_to(worth, len(self.only))
        for piece, margins in self.in_pieces(np.flatnonzero(self.taught)):
            truth, each = self.truth(piece).T, worth[self.labels[piece]]
            wrong += (each * truth) @ (margins <= 0) + (each * ~truth) @ (margins > 0)
        result: Floats = wrong / self.taught.sum()
        return result

    def overall(self, errors: Floats) -> float:
        """Combine the errors on some questions into one misclassification rate.

        Naming the wrong class among several gets two questions wrong, so half of the sum over all
        of them estimates how often that happens. 1 - exp(-x) then keeps the estimate below 1.
        """
        if len(self.only) == 2:
            return float(errors[0])
        return float(-np.expm1(-errors.mean() * len(self.only) / 2))

    @cached_property
    def targets(self) -> Indices:
        """For each question, the hypothesis to teach: the least wrong, then the likeliest."""
        prior = self.declared_prior
        return np.lexsort((-prior, self.errors, prior == 0))[:, 0]

    @cached_property
    def least_errors(self) -> Floats:
        """For each question, the error below which no teaching can bring a learner."""
        return np.take_along_axis(self.errors, self.targets[:, None], 1)[:, 0]

    @cached_property
    def exceptions(self) -> Flags:
        """The examples that a target hypothesis gets wrong. Showing one would mislead."""
        says = self.features @ self.weights[self.targets].T + self.biases[self.targets] > 0
        result: Flags = (says != self.truth(np.arange(len(says)))).any(1)
        return result
