"""Following one learner through their events, with the belief on either side of each."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tutelage.core.events import Event
from tutelage.core.randomness import RandomStream
from tutelage.core.reporting import CurvePosition
from tutelage.registry import Engine


class Outcome(NamedTuple):
    """An answer's credit, the prediction made before it, and its places on the learning curves."""

    right: float
    predicted: float
    places: list[CurvePosition]


class Step(NamedTuple):
    event: Event
    before: Any
    after: Any
    answers: list[Outcome]


class Walk:
    """An iterable of steps, for events that are in time order.

    Attributes:
        belief: The belief after the latest step.
    """

    def __init__(self, engine: Engine, name: str, events: Sequence[Event]) -> None:
        self.engine, self._name, self._events = engine, name, events
        self.axis = engine.kind.reporter.axis(engine.model)
        self.belief = engine.model.initial(RandomStream(name, 0))

    def __iter__(self) -> Iterator[Step]:
        model = self.engine.model
        for position, event in enumerate(self._events):
            before, answers = self.belief, []
            self.belief = model.update(before, (event,), RandomStream(self._name, position))
            if right := model.outcomes(event.interaction):
                places = self.axis.answer_positions(before, event.interaction)
                answers = list(map(Outcome, right, model.predict(before, event), places))
            yield Step(event, before, self.belief, answers)
