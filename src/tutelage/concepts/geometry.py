"""How alike examples are: the scale of each feature, and distances between examples."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats, Indices, Singles

_WIDEST = 8  # deviations that a feature's range may span
_FARTHEST = 1e3  # bounds a held-back example that is far outside the taught ones
_SAMPLE = 600
_SAMPLE_OF_A_CLASS = 250


def one_hot(features: Floats, names: Sequence[str] | None) -> Flags:
    """The columns that stand for a category: those from 0 to 1 with a name like `colour=red`."""
    named = np.array(["=" in name for name in names] if names else False)
    result: Flags = named & (features.min(0) >= 0) & (features.max(0) <= 1)
    return result


def standard_scale(
    features: Floats, names: Sequence[str] | None = None, each: bool = True
) -> tuple[Floats, Floats]:
    """Each feature's mean and unit. A constant one's unit is infinite, so it counts for nothing.

    The unit is the standard deviation, unless that would magnify rare values. Another category or
    another value of a two-valued feature is always two units away, however rare it is. Unless
    `each`, all features share one unit, which keeps minor principal components minor.
    """
    centre, deviation = features.mean(0), features.std(0)
    low, high = features.min(0), features.max(0)
    unit = np.maximum(deviation, (high - low) / _WIDEST)
    unit = np.where(((features == low) | (features == high)).all(0), (high - low) / 2, unit)
    unit = np.where(one_hot(features, names), np.sqrt(0.5), unit)
    if not each:
        unit = np.full(len(unit), np.sqrt((deviation**2).mean()))
    return centre, np.where(deviation > 1e-12 * np.abs(centre) + 1e-90, unit, np.inf)


def distances(some: Floats, others: Floats) -> Singles:
    """Euclidean, with a row for each of `some`. Single precision is enough, and twice as fast."""
    rows, columns = some.astype(np.float32), others.astype(np.float32)
    squares: Singles = (-2 * rows) @ columns.T
    squares += np.einsum("ij,ij->i", rows, rows)[:, None]
    squares += np.einsum("ij,ij->i", columns, columns)
    np.sqrt(np.abs(squares, out=squares), out=squares)
    return squares


def facility_costs(candidates: Floats, chosen: Floats, clients: Floats) -> Floats:
    """For each candidate, the clients' mean distance to the nearest point if it is chosen too."""
    nearest = distances(chosen, clients).min(0, initial=np.inf)
    result: Floats = np.minimum(distances(candidates, clients), nearest).mean(1, dtype=float)
    return result


class Geometry:
    """A course's examples as points, scaled so that two typical examples are about 1 apart.

    Attributes:
        members: Each class's taught examples, in a fixed random order.
        sample: The first few of each class, on which errors are estimated.
    """

    def __init__(self, space: HypothesisSpace) -> None:
        self._space, course = space, space.course
        taught = space.features[space.taught]
        self._centre, unit = standard_scale(taught, course.feature_names, course.standardise)
        self._unit = unit * (np.sqrt(2 * ((taught.std(0) / unit) ** 2).sum()) or 1.0)
        shuffled = np.random.default_rng(0).permutation(np.flatnonzero(space.taught))
        self.members = [shuffled[space.labels[shuffled] == c] for c in range(len(space.only))]
        each = min(_SAMPLE_OF_A_CLASS, _SAMPLE // len(self.members))
        self.sample: Indices = np.concatenate([members[:each] for members in self.members])
        self.sample_points = self.points(self.sample)
        self.sample_labels = space.labels[self.sample]

    def place(self, features: Floats) -> Floats:
        result: Floats = ((features - self._centre) / self._unit).clip(-_FARTHEST, _FARTHEST)
        return result

    def points(self, examples: Indices) -> Floats:
        return self.place(self._space.features[examples])

    @cached_property
    def medoids(self) -> Indices:
        """For each class, the example that is nearest to the class's mean."""
        found = []
        for members in self.members:
            points = self.points(members)
            found.append(members[distances(points, points.mean(0)[None]).argmin()])
        return np.array(found)

    @cached_property
    def overlap(self) -> float:
        """The share of the sample that its nearest neighbours put in another class."""
        apart = distances(self.sample_points, self.sample_points)
        np.fill_diagonal(apart, _FARTHEST)
        likeness = np.exp(-30 * (apart - apart.min(1, keepdims=True)))
        votes = likeness @ self._space.only[self.sample_labels]
        return float((votes.argmax(1) != self.sample_labels).mean())
