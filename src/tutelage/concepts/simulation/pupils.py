"""Simulated learners from theories of categorisation, each with parameters of their own.

They share no code with the learners that the engine assumes. They see standardised features, pay
each a different amount of attention, and may measure distance along the axes.
"""

from abc import ABC, abstractmethod

import numpy as np

from tutelage.core.arrays import Floats, normalise


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


class CategoryLearner(ABC):
    """A way of learning categories. Points have a mean of 0, and a mean variance of about 1."""

    def __init__(self, features: int, classes: int, rng: np.random.Generator) -> None:
        self._classes = classes
        self._attention = rng.dirichlet(np.full(features, 8.0))
        self._power = int(rng.integers(1, 3))
        self._seen: list[list[Floats]] = [[] for _ in range(classes)]

    def learn(self, point: Floats, label: int) -> None:
        self._seen[label].append(point)

    @abstractmethod
    def chances(self, points: Floats) -> Floats:
        """The chance of naming each class, for each point."""

    def _distances(self, points: Floats, other: Floats) -> Floats:
        """Weighted Minkowski distances, city-block or Euclidean."""
        powers = np.abs(points - other) ** self._power @ self._attention
        result: Floats = powers ** (1 / self._power)
        return result


class ExemplarLearner(CategoryLearner):
    """The generalised context model (Nosofsky 1986), with response scaling."""

    def __init__(self, features: int, classes: int, rng: np.random.Generator) -> None:
        super().__init__(features, classes, rng)
        self._sensitivity = _log_uniform(rng, 2, 15)
        self._scaling = rng.uniform(1, 4)

    def chances(self, points: Floats) -> Floats:
        sums = np.full((len(points), self._classes), 1e-200)
        for label, exemplars in enumerate(self._seen):
            for exemplar in exemplars:
                sums[:, label] += np.exp(-self._sensitivity * self._distances(points, exemplar))
        return normalise(self._scaling * np.log(sums))


class PrototypeLearner(CategoryLearner):
    """Similarity to the mean of each class's examples (Reed 1972; Smith and Minda 1998)."""

    def __init__(self, features: int, classes: int, rng: np.random.Generator) -> None:
        super().__init__(features, classes, rng)
        self._sensitivity = _log_uniform(rng, 4, 30)

    def chances(self, points: Floats) -> Floats:
        logs = np.full((len(points), self._classes), -1e9)
        for label, examples in enumerate(self._seen):
            if examples:
                logs[:, label] = -self._sensitivity * self._distances(points, np.mean(examples, 0))
        return normalise(logs)


class DeltaRuleLearner(CategoryLearner):
    """A network of one layer, trained by least mean squares (Gluck and Bower 1988)."""

    def __init__(self, features: int, classes: int, rng: np.random.Generator) -> None:
        super().__init__(features, classes, rng)
        self._rate = _log_uniform(rng, 0.05, 0.5) / (features + 1)
        self._scaling = _log_uniform(rng, 5, 20)
        self._weights = np.zeros((features + 1, classes))

    def learn(self, point: Floats, label: int) -> None:
        inputs = np.append(point, 1.0)
        error = (np.arange(self._classes) == label) - inputs @ self._weights
        self._weights += min(self._rate, 1 / (inputs @ inputs)) * np.outer(inputs, error)

    def chances(self, points: Floats) -> Floats:
        return normalise(self._scaling * (points @ self._weights[:-1] + self._weights[-1]))


class GuessingLearner(CategoryLearner):
    """A learner who learns nothing, and answers at random."""

    def chances(self, points: Floats) -> Floats:
        return np.full((len(points), self._classes), 1 / self._classes)


CATEGORY_LEARNERS: dict[str, type[CategoryLearner]] = {
    "exemplar": ExemplarLearner,
    "prototype": PrototypeLearner,
    "delta": DeltaRuleLearner,
    "guesser": GuessingLearner,
}
