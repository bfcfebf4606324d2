"""Learning curves: how answers went, against how much teaching came before them.

Those who master a topic stop being asked about it, so the share of right answers flattens however
well they learn. The mean level does not, because each learner stays in it at their last level.
"""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct

from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.observations import observe
from tutelage.core.events import Event, Interaction, WordTaught, time_of
from tutelage.core.protocols import LearnerModel
from tutelage.skills.models.base import SkillsModel
from tutelage.vocabulary.models.particle_filter import ParticleModel

LONGEST = 40
EVERY_TOPIC = ""  # which no id can be

Place = tuple[str, int]
"""A topic, and how far along its curve a learner is."""

Levels = Iterator[tuple[Place, float]]


class Point(Struct):
    """Sums at one place on a curve.

    Attributes:
        learners: How many got that far.
        rise: The change in their levels since the place before. At the first, the levels.
    """

    answers: int = 0
    right: float = 0.0
    predicted: float = 0.0
    learners: int = 0
    rise: float = 0.0


class Axis(ABC):
    """Follows one learner. Each kind of course has its own measure of how far along they are."""

    origin = 0

    def __init__(self, model: Any) -> None:
        self._model = model
        self._levels: dict[str, float] = {}

    @abstractmethod
    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        """Where each of an interaction's outcomes belongs, given that it has some."""

    @abstractmethod
    def _of_levels(self, before: Any, after: Any, event: Event, asked: list[list[Place]]) -> Levels:
        """The levels that an event led to, after those at the origin if it was the first."""

    def rises(self, before: Any, after: Any, event: Event, asked: list[list[Place]]) -> Levels:
        for (topic, x), level in self._of_levels(before, after, event, asked):
            yield (topic, x), level if x == self.origin else level - self._levels[topic]
            self._levels[topic] = level


class _Opportunities(Axis):
    """Which answer on the skill it is. A level is that just before the answer."""

    origin = 1
    _model: SkillsModel

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        model = self._model
        answers, skills = before.columns()["answers"], model.course.skills
        own = model.item_skills[model.interpret(done)[0]]
        return [[(skills[n].id, int(answers[n]) + 1) for n in own if not skills[n].retired]]

    def _of_levels(self, before: Any, after: Any, event: Event, asked: list[list[Place]]) -> Levels:
        model = self._model
        for name, x in chain.from_iterable(asked):
            skill = model.skill_index[name]
            if x == self.origin:
                yield (name, x), model.mastery(model.as_of(before, time_of(event)), skill)
            yield (name, x + 1), model.mastery(after, skill)


class _Examples(Axis):
    """How many labelled examples came before."""

    _model: HypothesisModel

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        asked = (seen for seen in observe(self._model.space, done) if seen.answer is not None)
        return [[(self._model.topics[seen.label], before.examples)] for seen in asked]

    def _of_levels(self, before: Any, after: Any, event: Event, asked: list[list[Place]]) -> Levels:
        if after.examples == before.examples:
            return
        for belief in (after,) if before.examples else (before, after):
            levels = self._model.marks(belief).level.tolist()
            for name, level in zip(self._model.topics, levels, strict=True):
                yield (name, belief.examples), level


class _Teaches(Axis):
    """How often the word had been taught."""

    _model: ParticleModel

    def __init__(self, model: ParticleModel) -> None:
        super().__init__(model)
        self._taught: Counter[str] = Counter()

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        return [[(word, self._taught[word])] for word in self._model.words_asked(done)]

    def _of_levels(self, before: Any, after: Any, event: Event, asked: list[list[Place]]) -> Levels:
        done, topics = event.interaction, self._model.topics
        if not isinstance(done, WordTaught) or done.word_id not in topics:
            return
        word, earlier = done.word_id, self._taught[done.word_id]
        self._taught[word] += 1
        for x, belief in [(0, before)] * (not earlier) + [(earlier + 1, after)]:
            yield (word, x), float(self._model.marks(belief).level[topics.index(word)])


_AXES: dict[type, type[Axis]] = {
    SkillsModel: _Opportunities,
    HypothesisModel: _Examples,
    ParticleModel: _Teaches,
}


def axis_for(model: LearnerModel[Any]) -> Axis:
    return next(axis(model) for kind, axis in _AXES.items() if isinstance(model, kind))


class Curves:
    """Each topic's points by x. Those beyond `LONGEST` share one, which is never drawn."""

    def __init__(self) -> None:
        self._points: dict[str, dict[int, Point]] = defaultdict(lambda: defaultdict(Point))

    def add(
        self,
        axis: Axis,
        event: Event,
        before: Any,
        after: Any,
        marked: Sequence[tuple[float, float]],
    ) -> None:
        """Add an event, given the prediction and the outcome of each of its answers."""
        found = axis.of_answers(before, event.interaction) if marked else []
        for places, (predicted, right) in zip(found, marked, strict=True):
            for place in places:
                for point in self._at(*place):
                    point.answers += 1
                    point.right += right
                    point.predicted += predicted
        for place, rise in axis.rises(before, after, event, found):
            for point in self._at(*place):
                point.learners += 1
                point.rise += rise

    def _at(self, topic: str, x: int) -> tuple[Point, Point]:
        x = min(x, LONGEST + 1)
        return self._points[topic][x], self._points[EVERY_TOPIC][x]

    def rows(self, topic: str) -> list[tuple[int, int, float, float, int, float | None]]:
        """For each x: it, the answers, the right ones, their predictions, learners, mean level."""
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
