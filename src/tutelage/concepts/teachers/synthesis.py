"""Making up examples, for a platform that can draw any feature vector within bounds.

The best example against a rival hyperplane is the one that the rival gets most wrong while the
target still gets it right. Within a box that is a linear programme with one constraint, a
fractional knapsack. It is solved for rivals, and blends of rivals, drawn by what is at stake.
"""

import numpy as np

from tutelage.concepts.course import Synthesis
from tutelage.concepts.likelihood import questions
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Floats

_CANDIDATES = 32
_BLEND_SIZES = (1, 2, 4, 32)
_JITTER = 0.03  # how far towards a real example a point may move, so that none comes twice


class Synthesiser:
    """Makes examples within the box that the target hypotheses label by at least the margin."""

    def __init__(self, space: HypothesisSpace, box: Synthesis) -> None:
        self._space = space
        self._low, self._high = np.array(box.low), np.array(box.high)
        self._margin = box.margin
        self._sides = np.where(questions(space.only), 1.0, -1.0)
        points = np.clip(space.features[space.taught], self._low, self._high)
        self._anchors = [
            points[(self._slack(points, label) > 0).all(-1)] for label in range(len(space.only))
        ]

    @property
    def impossible(self) -> list[str]:
        """The classes of which nothing can be made, since no example of them lies in the box."""
        classes = zip(self._space.course.classes, self._anchors, strict=True)
        return [name for name, anchors in classes if not len(anchors)]

    def candidates(self, stakes: Floats, rng: np.random.Generator) -> list[Observation]:
        labels = [label for label, anchors in enumerate(self._anchors) if len(anchors)]
        if not labels or not stakes.any():
            return []
        by_question = stakes.sum(1)
        found = []
        for number in range(_CANDIDATES):
            question = rng.choice(len(stakes), p=by_question / by_question.sum())
            size = _BLEND_SIZES[number % len(_BLEND_SIZES)]
            blend = rng.multinomial(size, stakes[question] / by_question[question])
            label = int(rng.choice(labels))
            point = self._against(blend @ self._space.weights, question, label, rng)
            found.append(Observation(point, label, 0.0, None, True))
        return found

    def _slack(self, points: Floats, label: int) -> Floats:
        """By how much more than the margin each target agrees that the points are of this class."""
        space = self._space
        margins = points @ space.weights[space.targets].T + space.biases[space.targets]
        result: Floats = self._sides[label] * margins - self._margin
        return result

    def _against(
        self, rival: Floats, question: int, label: int, rng: np.random.Generator
    ) -> Floats:
        side = self._sides[label, question]
        target = side * self._space.weights[self._space.targets[question]]
        harm = -side * rival
        # From the corner where the target is surest, spend its slack where the rival loses most.
        corner = np.where(np.where(target == 0, harm, target) > 0, self._high, self._low)
        moves = self._low + self._high - 2 * corner
        useful = np.flatnonzero((harm * moves > 0) & (target * moves < 0))
        useful = useful[np.argsort(harm[useful] / target[useful])]
        costs = -(target * moves)[useful]
        left = self._slack(corner, label)[question] - (np.cumsum(costs) - costs)
        point = corner.copy()
        point[useful] += moves[useful] * np.clip(left, 0, costs) / costs

        # The other classes' targets must agree too, so draw back towards a point where all do.
        anchor = rng.choice(self._anchors[label])
        there, here = self._slack(anchor, label), self._slack(point, label)
        reach = (there / (there - np.minimum(here, 0))).min() * rng.uniform(1 - _JITTER, 1)
        result: Floats = np.clip(anchor + reach * (point - anchor), self._low, self._high)
        return result
