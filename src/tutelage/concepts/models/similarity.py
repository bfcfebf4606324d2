"""The learners in the mixture model who classify by similarity, and not by rules.

An *exemplar* learner sums an item's similarity to the examples of each class (Nosofsky 1986). A
*prototype* learner compares it with each class's mean (Reed 1972). A *delta-rule* learner moves
the weights of a linear network towards each label (Gluck and Bower 1988).

Each is a function of the examples shown. It gives every class a strength, and names a class in
proportion to that. Points are those of a `Geometry`, and arrays are by class and then item.
"""

from collections.abc import Callable
from typing import NamedTuple, Protocol

import numpy as np

from tutelage.concepts.geometry import distances
from tutelage.core.arrays import Floats, Indices, Singles

_TINY = 1e-60


class TrainingSet(NamedTuple):
    """The examples shown, in order, and the items that the learner might be asked about.

    Attributes:
        labels: A column for each example, in which its class's row says how well it is remembered.
        apart: The distance from each example to each item.
    """

    points: Floats
    labels: Floats
    items: Floats
    apart: Singles


class CandidateExamples(NamedTuple):
    """Examples of one class that could be shown next, with their distances to the items."""

    label: int
    points: Floats
    apart: Singles


class TrainedLearner(NamedTuple):
    """A similarity learner's predictions after a `TrainingSet`.

    Attributes:
        chances: The probability that they name each class for each item.
        right_after: Given the items' classes, the chance of a right answer to each, by candidate.
    """

    chances: Floats
    right_after: Callable[[CandidateExamples, Indices], Floats]


class SimilarityLearner(Protocol):
    def after(self, training: TrainingSet) -> TrainedLearner: ...


class Exemplar(NamedTuple):
    sensitivity: float
    response_scaling: float

    def after(self, training: TrainingSet) -> TrainedLearner:
        similarities = np.exp(-self.sensitivity * training.apart)
        sums = (training.labels.astype(np.float32) @ similarities).astype(float) + _TINY

        def with_each(new: CandidateExamples) -> Floats:
            more = sums[new.label] + np.exp(-self.sensitivity * new.apart)
            result: Floats = np.exp(self.response_scaling * np.log(more))
            return result

        return _by_strength(sums**self.response_scaling, with_each)


class Prototype(NamedTuple):
    sensitivity: float

    def after(self, training: TrainingSet) -> TrainedLearner:
        sums, counts = training.labels @ training.points, training.labels.sum(1, keepdims=True)

        def similarity(means: Floats) -> Floats:
            result: Floats = np.exp(
                -self.sensitivity * distances(means, training.items), dtype=float
            )
            return result

        def with_each(new: CandidateExamples) -> Floats:
            return similarity((sums[new.label] + new.points) / (counts[new.label] + 1))

        return _by_strength(similarity(sums / (counts + _TINY)) * (counts > 0) + _TINY, with_each)


def _by_strength(
    strengths: Floats, with_each: Callable[[CandidateExamples], Floats]
) -> TrainedLearner:
    """A learner in whom a new example changes only its own class's strength."""

    def right_after(new: CandidateExamples, truth: Indices) -> Floats:
        changed, others = with_each(new), np.delete(strengths, new.label, axis=0).sum(0)
        own = np.where(truth == new.label, changed, strengths[truth, np.arange(len(truth))])
        result: Floats = own / (others + changed)
        return result

    return TrainedLearner(strengths / strengths.sum(0), right_after)


class DeltaRule(NamedTuple):
    """A linear network. One showing removes about the share `rate` of its error on an example."""

    rate: float
    response_scaling: float

    def after(self, training: TrainingSet) -> TrainedLearner:
        # Each example's update depends on the earlier ones, which is a triangular system.
        shown, items = _inputs(training.points), _inputs(training.items).T
        system = np.diag(1 / self._rates(shown)) + np.tril(shown @ shown.T, -1)
        weights = np.linalg.solve(system, training.labels.T > 0).T @ shown
        logs = self.response_scaling * weights @ items

        def right_after(new: CandidateExamples, truth: Indices) -> Floats:
            inputs = _inputs(new.points)
            errors = (np.arange(len(weights)) == new.label)[:, None] - weights @ inputs.T
            steps = (self.response_scaling * self._rates(inputs) * errors).astype(np.float32)
            moved = steps[:, :, None] * (inputs @ items).astype(np.float32)
            moved += logs.astype(np.float32)[:, None]
            moved -= moved.max(0)
            np.exp(moved, out=moved)
            result: Floats = moved[truth, :, np.arange(len(truth))].T / moved.sum(0, dtype=float)
            return result

        strengths = np.exp(logs - logs.max(0))
        return TrainedLearner(strengths / strengths.sum(0), right_after)

    def _rates(self, inputs: Floats) -> Floats:
        """Each input's learning rate, lowered for outliers so that the weights cannot diverge."""
        result: Floats = np.minimum(self.rate, 1 / (inputs**2).sum(1))
        return result


def _inputs(points: Floats) -> Floats:
    """Standardised features and a bias unit, scaled to a usual length of 1."""
    size = points.shape[1]
    inputs = np.full((len(points), size + 1), 1 / np.sqrt(size + 1))
    np.multiply(points, np.sqrt(2 * size / (size + 1)), out=inputs[:, :size])
    return inputs


LEARNERS: tuple[SimilarityLearner, ...] = (
    Exemplar(4, 3),
    Exemplar(10, 1.5),
    Prototype(12),
    DeltaRule(0.4, 8),
)
