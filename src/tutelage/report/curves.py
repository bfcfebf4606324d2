"""Learning curves: how answers went, against how much teaching came before them.

Those who master a topic stop being asked about it, so the share of right answers flattens however
well they learn. The mean level does not, because each learner stays in it at their last level.
"""

from collections import defaultdict
from typing import Any

from msgspec import Struct

from tutelage.core.events import Event
from tutelage.core.reporting import CurveAxis, CurveLevels, CurvePosition
from tutelage.report.walk import Step

LONGEST = 40
EVERY_TOPIC = ""  # the key of the pooled curve, since no id is empty


class Point(Struct):
    """The totals at one x of a learning curve.

    Attributes:
        learners: How many got that far.
        rise: The total change in their levels since the previous x; at the origin, the levels.
    """

    answers: int = 0
    right: float = 0.0
    predicted: float = 0.0
    learners: int = 0
    rise: float = 0.0


class LearnerCurve:
    """One learner's way along the curves: their axis, and their latest level on each topic."""

    def __init__(self, axis: CurveAxis) -> None:
        self.axis = axis
        self._levels: dict[str, float] = {}

    def rises(
        self, before: Any, after: Any, event: Event, asked: list[list[CurvePosition]]
    ) -> CurveLevels:
        """Yield how far an event raised each level. At the origin, that is the level itself."""
        for (topic, x), level in self.axis.levels(before, after, event, asked):
            yield (topic, x), level if x == self.axis.origin else level - self._levels[topic]
            self._levels[topic] = level


class Curves:
    """Every topic's learning curve. Points beyond `LONGEST` are pooled, and are not drawn."""

    def __init__(self) -> None:
        self._points: dict[str, dict[int, Point]] = defaultdict(lambda: defaultdict(Point))

    def add(self, learner: LearnerCurve, step: Step) -> None:
        event, before, after, answers = step
        found = [answer.places for answer in answers]
        for right, predicted, places in answers:
            for place in places:
                for point in self._at(*place):
                    point.answers += 1
                    point.right += right
                    point.predicted += predicted
        for place, rise in learner.rises(before, after, event, found):
            for point in self._at(*place):
                point.learners += 1
                point.rise += rise

    def _at(self, topic: str, x: int) -> tuple[Point, Point]:
        x = min(x, LONGEST + 1)
        return self._points[topic][x], self._points[EVERY_TOPIC][x]

    def rows(self, topic: str) -> list[tuple[int, int, float, float, int, float | None]]:
        """For each x: (x, answers, right answers, sum of predictions, learners, mean level)."""
        rows, starters, level = [], 0, 0.0
        for x, point in sorted(self._points[topic].items()):
            starters, level = starters or point.learners, level + point.rise
            mean = round(level / starters, 4) if starters else None
            sums = (point.answers, round(point.right, 3), round(point.predicted, 3), point.learners)
            rows.append((x, *sums, mean))
        return [row for row in rows if row[0] <= LONGEST]

    def total(self, topic: str) -> Point:
        """The sums over all of a topic's answers."""
        points = self._points[topic].values()
        return Point(
            sum(point.answers for point in points),
            sum(point.right for point in points),
            sum(point.predicted for point in points),
        )
