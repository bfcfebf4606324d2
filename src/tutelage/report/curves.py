"""Learning curves: how answers went against how much teaching came before them."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from tutelage.concepts.model import HypothesisModel
from tutelage.concepts.observations import observe
from tutelage.core.events import Event, Interaction, WordTaught
from tutelage.core.protocols import LearnerModel
from tutelage.skills.model import BktModel
from tutelage.vocabulary.model import ParticleModel

LONGEST = 40
EVERY_TOPIC = ""  # which no id can be


class Point(Struct, array_like=True):
    """Sums at one place on a curve: over answers, and over the learners who got that far."""

    answers: int = 0
    right: int = 0
    predicted: float = 0.0
    learners: int = 0
    level: float = 0.0


class Place(NamedTuple):
    """A topic, and how far along its curve a learner is."""

    topic: str
    x: int


class Axis:
    """Follows one learner. Each kind of course has its own measure of how far along they are."""

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        """Where each of an interaction's outcomes belongs."""
        raise NotImplementedError

    def of_levels(
        self, before: Any, after: Any, done: Interaction
    ) -> Iterator[tuple[Place, float]]:
        """The levels that an interaction led to. Only kinds that teach without asking have any."""
        return iter(())


class _Opportunities(Axis):
    """Which answer on the skill it is, from 1."""

    def __init__(self, model: BktModel) -> None:
        self._model = model

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        model = self._model
        item, _ = model.interpret(done)
        answers = model.columns(before)["answers"]
        skills = model.item_skills[item]
        return [[Place(model.course.skills[n].id, int(answers[n]) + 1) for n in skills]]


class _Examples(Axis):
    """How many labelled examples came before."""

    def __init__(self, model: HypothesisModel) -> None:
        self._model = model

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        asked = (seen for seen in observe(self._model.space, done) if seen.answer is not None)
        return [[Place(self._model.topics[seen.label], before.examples)] for seen in asked]

    def of_levels(
        self, before: Any, after: Any, done: Interaction
    ) -> Iterator[tuple[Place, float]]:
        if after.examples == before.examples:
            return
        for belief in (after,) if before.examples else (before, after):
            standing = self._model.describe(belief, ())
            yield Place(EVERY_TOPIC, belief.examples), 1 - (standing.expected_error or 0)
            for name, state in standing.classes.items():
                yield Place(name, belief.examples), 1 - state.expected_error


class _Teaches(Axis):
    """How often the word had been taught."""

    def __init__(self, model: ParticleModel) -> None:
        self._model = model
        self._taught: Counter[str] = Counter()

    def of_answers(self, before: Any, done: Interaction) -> list[list[Place]]:
        return [[Place(word, self._taught[word])] for word in self._model.words_asked(done)]

    def of_levels(
        self, before: Any, after: Any, done: Interaction
    ) -> Iterator[tuple[Place, float]]:
        if not isinstance(done, WordTaught) or done.word_id not in self._model.topics:
            return
        word, earlier = done.word_id, self._taught[done.word_id]
        self._taught[word] += 1
        for x, belief in [(0, before)] * (not earlier) + [(earlier + 1, after)]:
            level = float(self._model.marks(belief).level[self._model.topics.index(word)])
            yield Place(EVERY_TOPIC, x), level
            yield Place(word, x), level


def axis_for(model: LearnerModel[Any]) -> Axis:
    axes: dict[type, Any] = {
        BktModel: _Opportunities,
        HypothesisModel: _Examples,
        ParticleModel: _Teaches,
    }
    axis: Axis = axes[type(model)](model)
    return axis


class Curves:
    """Each topic's points by x. Those beyond `LONGEST` share one, which is never drawn."""

    def __init__(self) -> None:
        self.points: dict[str, dict[int, Point]] = defaultdict(lambda: defaultdict(Point))

    def add(
        self,
        axis: Axis,
        event: Event,
        before: Any,
        after: Any,
        marked: Sequence[tuple[float, bool]],
    ) -> None:
        """Add an event, given the prediction and the outcome of each of its answers."""
        found = axis.of_answers(before, event.interaction) if marked else []
        for places, (predicted, right) in zip(found, marked, strict=True):
            for topic, x in places:
                for point in self._at(topic, x), self._at(EVERY_TOPIC, x):
                    point.answers += 1
                    point.right += right
                    point.predicted += predicted
        for place, level in axis.of_levels(before, after, event.interaction):
            point = self._at(*place)
            point.learners += 1
            point.level += level

    def _at(self, topic: str, x: int) -> Point:
        return self.points[topic][min(x, LONGEST + 1)]

    def total(self, topic: str) -> Point:
        """The sums over all of a topic's answers."""
        points = self.points.get(topic, {}).values()
        return Point(
            sum(point.answers for point in points),
            sum(point.right for point in points),
            sum(point.predicted for point in points),
        )
