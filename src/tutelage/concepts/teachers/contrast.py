"""Saying which features tell an example from the class that a learner confuses with its own."""

import re
from collections import Counter
from functools import cached_property

import numpy as np

from tutelage.concepts.geometry import one_hot
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats

_MOST_FEATURES = 3
_WORTH_SAYING = 0.5  # pooled standard deviations
_LONGEST_LIST = 8  # a column that holds more numbers than this is taken for an embedding
_NAME_WIDTH = 80


class Contrasts:
    """Describes an example by the features in which it, and its class, differ from a rival."""

    def __init__(self, space: HypothesisSpace) -> None:
        self._space = space
        self._names = [name[:_NAME_WIDTH] for name in space.course.feature_names or ()]

    @cached_property
    def _readable(self) -> Flags:
        stems = [re.sub(r"^([^=]*) \d+$", r"\1", name) for name in self._names]
        sizes = Counter(stems)
        return np.array([sizes[stem] <= _LONGEST_LIST for stem in stems], bool)

    @cached_property
    def _categories(self) -> Flags:
        return one_hot(self._space.features[self._space.taught], self._names)

    @cached_property
    def _moments(self) -> Floats:
        """Each class's means and variances."""
        space = self._space
        classes = (
            space.features[space.taught & (space.labels == c)] for c in range(len(space.only))
        )
        return np.array([(features.mean(0), features.var(0)) for features in classes])

    def sentence(self, features: Floats, label: int, rival: int) -> str:
        """Return the sentence, or "" if no named feature sets the example apart."""
        if not self._readable.any():
            return ""
        (own, own_variance), (other, other_variance) = self._moments[[label, rival]]
        gap = np.abs(own - other)
        spread = np.sqrt((own_variance + other_variance) / 2) + 0.1 * gap + 1e-100
        telling = self._readable & (np.abs(features - own) < np.abs(features - other))
        telling &= ~self._categories | (features == 1)
        effects = np.where(telling, gap / spread, 0)
        best = np.argsort(-effects, kind="stable")[:_MOST_FEATURES]
        best = best[effects[best] >= max(_WORTH_SAYING, effects.max() / 2)]
        if not len(best):
            return ""
        parts = "; ".join(self._phrase(n, features[n], other[n]) for n in best)
        return f"Compared with {self._space.course.classes[rival]}: {parts}."

    def _phrase(self, feature: int, value: float, usual: float) -> str:
        name = self._names[feature]
        if self._categories[feature]:
            return f"{name.replace('=', ' is ', 1)} (against {usual:.0%} of those)"
        digits = next((n for n in range(3, 17) if f"{value:.{n}g}" != f"{usual:.{n}g}"), 17)
        mine, theirs = (
            np.format_float_positional(x, digits, fractional=False, trim="-")
            for x in (value, usual)
        )
        side = "higher" if value > usual else "lower"
        return f"{side} {name} ({mine}, against {theirs} on average)"
