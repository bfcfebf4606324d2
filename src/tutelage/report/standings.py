"""Where each learner stands on each topic, in a form that stays small for a whole school."""

from collections.abc import Sequence
from datetime import datetime
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.reporting import Trouble
from tutelage.registry import Engine


class Standing(IntEnum):
    """A learner's state on a topic. From `DEMONSTRATED` on it is mastered, on that basis."""

    LEARNING = 1
    STRUGGLING = 2
    STUCK = 3
    DEMONSTRATED = 4
    INFERRED = 5
    MARKED = 6
    SEEDED = 7


class LearnerRow(NamedTuple):
    """A learner, and for each topic that they have started its index, percent level and state."""

    id: str
    class_ids: Sequence[str]
    topics: NDArray[np.uint16]
    levels: NDArray[np.uint8]
    states: NDArray[np.uint8]
    troubles: Sequence[Trouble] = ()


def learner_row(
    name: str, class_ids: Sequence[str], engine: Engine, belief: Any, time: datetime
) -> LearnerRow:
    model = engine.model
    belief = model.as_of(belief, time)
    marks, troubles = model.marks(belief), engine.kind.reporter.troubles(model, belief)
    states = np.full(len(marks.level), Standing.LEARNING, "u1")
    states[[trouble.topic for trouble in troubles]] = Standing.STRUGGLING
    states[marks.stuck] = Standing.STUCK
    states[marks.mastered] = Standing.DEMONSTRATED
    if marks.bases:
        for index, topic in enumerate(model.topics):
            if basis := marks.bases.get(topic):
                states[index] = Standing[basis.name]
    topics = np.flatnonzero(marks.started)
    return LearnerRow(
        name,
        class_ids,
        topics.astype("<u2"),
        np.rint(marks.level[topics] * 100).astype("u1"),
        states[topics],
        [trouble for trouble in troubles if not marks.mastered[trouble.topic]],
    )
