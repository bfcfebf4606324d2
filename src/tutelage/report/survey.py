"""What a report shows, gathered one learner at a time so that no log is held for long."""

from array import array
from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.events import Event, Override
from tutelage.core.experiments import Experiment
from tutelage.core.metrics import Scores, score
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Release
from tutelage.core.replay import in_time_order, replay
from tutelage.registry import Engine
from tutelage.report.curves import Curves, LearnerCurve

LEARNING, MASTERED, STUCK = 1, 2, 3


class LearnerRow(NamedTuple):
    """A learner, and for each topic that they have started its index, percent level and state."""

    id: str
    class_id: str
    topics: NDArray[np.uint16]
    levels: NDArray[np.uint8]
    states: NDArray[np.uint8]


class Survey:
    """The data of a report: each learner's levels, the curves, and the predictions' scores.

    Attributes:
        engine: The live release, or the model file's stand-in for one.
        time: When the beliefs are read, which matters to models that forget.
        warnings: What the source has to say of the model, beyond what its parameters show.
    """

    def __init__(self, engine: Engine, title: str, time: datetime, class_id: str | None) -> None:
        self.engine, self.title, self.time, self.class_id = engine, title, time, class_id
        self.rows: list[LearnerRow] = []
        self.curves = Curves()
        self.warnings: list[str] = []
        self.releases: list[Release] = []
        self.experiment: Experiment | None = None
        self._predicted, self._correct = array("d"), array("d")

    def add(self, name: str, class_id: str, engine: Engine, log: Sequence[Event]) -> None:
        """Replay a learner's log under their own release, which has the live release's topics."""
        model = engine.model
        belief = model.initial(RandomStream(name, 0))
        curve = LearnerCurve(engine.kind.reporter.axis(model))
        events = in_time_order(log)
        # Marks and seeds are no evidence. They count in the learner's row, and nowhere else.
        evidence = [event for event in events if not isinstance(event.interaction, Override)]
        for position, event in enumerate(evidence):
            before, belief = belief, model.update(belief, (event,), RandomStream(name, position))
            predicted, correct = model.predict(before, event), model.outcomes(event.interaction)
            self._predicted.extend(predicted)
            self._correct.extend(correct)
            marked = list(zip(predicted, correct, strict=True))
            self.curves.add(curve, event, before, belief, marked)
        if len(evidence) < len(events):
            belief = replay(model, name, log).belief
        self.rows.append(self._row(name, class_id, engine, belief))

    def _row(self, name: str, class_id: str, engine: Engine, belief: Any) -> LearnerRow:
        marks = engine.model.marks(engine.model.as_of(belief, self.time))
        topics = np.flatnonzero(marks.started)
        states = np.select([marks.mastered, marks.stuck], [MASTERED, STUCK], LEARNING)[topics]
        levels = np.rint(marks.level[topics] * 100)
        return LearnerRow(
            name, class_id, topics.astype("<u2"), levels.astype("u1"), states.astype("u1")
        )

    @property
    def stuck(self) -> int:
        """How many learners are stuck on something."""
        return sum(STUCK in row.states for row in self.rows)

    @property
    def answers(self) -> int:
        return len(self._correct)

    def scores(self) -> Scores | None:
        """How well each answer was predicted from that learner's earlier events."""
        if not self.answers:
            return None
        return score(np.array(self._predicted), np.array(self._correct))
