"""Means and 95% intervals for observations that come in clusters, such as learners in classes."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from msgspec import Struct


class Estimate(Struct, frozen=True):
    """A value and its 95% interval. The ends are None with fewer than two clusters."""

    value: float
    low: float | None = None
    high: float | None = None

    @property
    def excludes_zero(self) -> bool:
        return self.low is not None and self.high is not None and not self.low <= 0 <= self.high


class Mean(Struct, frozen=True):
    """The mean of all observations, and its variance if whole clusters were drawn at random."""

    value: float
    variance: float
    clusters: int

    @classmethod
    def of(cls, clusters: Iterable[Sequence[float]]) -> "Mean | None":
        """Estimate the mean of clustered observations, or return None if there are none.

        The variance is the jackknife's, because the usual sandwich estimator is too low when
        clusters are few or unequal.
        """
        totals = [(sum(cluster), len(cluster)) for cluster in clusters if cluster]
        if not totals:
            return None
        sums, sizes = np.array(totals).T
        value, number = float(sums.sum() / sizes.sum()), len(totals)
        if number == 1:
            return cls(value, math.nan, 1)
        without_each = (sums.sum() - sums) / (sizes.sum() - sizes)
        return cls(value, float((number - 1) * without_each.var()), number)

    def estimate(self, most: float) -> Estimate:
        """The mean and its interval, clipped to the possible range from 0 to `most`."""
        if (margin := _margin(self)) is None:
            return Estimate(self.value)
        return Estimate(self.value, max(self.value - margin, 0.0), min(self.value + margin, most))

    def minus(self, other: "Mean") -> Estimate:
        """The difference from another, independent mean, with its interval."""
        value = self.value - other.value
        if (margin := _margin(self, other)) is None:
            return Estimate(value)
        return Estimate(value, value - margin, value + margin)


def _margin(*means: Mean) -> float | None:
    """Half the width of the 95% interval, by Student's t with Welch's degrees of freedom."""
    from scipy.special import stdtrit  # here, so that serving never loads SciPy

    if any(mean.clusters < 2 for mean in means):
        return None
    if not (variance := sum(mean.variance for mean in means)):
        return 0.0
    freedom = 1 / sum((mean.variance / variance) ** 2 / (mean.clusters - 1) for mean in means)
    return float(stdtrit(freedom, 0.975)) * math.sqrt(variance)


def split_p_value(counts: Sequence[int], weights: Sequence[float]) -> float | None:
    """The chance of counts at least this far from the weights, by Pearson's chi-square."""
    from scipy.special import chdtrc

    if not any(counts):
        return None
    expected = sum(counts) * np.array(weights) / sum(weights)
    return float(chdtrc(len(counts) - 1, ((np.array(counts) - expected) ** 2 / expected).sum()))
