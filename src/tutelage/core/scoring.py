"""Running a model over many learners' logs, to compare it with another."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np

from tutelage.core.arrays import Floats, Indices
from tutelage.core.columns import LogColumns
from tutelage.core.metrics import log_losses
from tutelage.core.protocols import Audit, LearnerModel
from tutelage.core.replay import one_step_ahead, replay

REMEMBERED = 100_000
"""How many distinct interactions to remember the meaning of, from one batch to the next."""


class Scorer:
    """Replays each log as serving does. A kind may have a quicker way to the same results."""

    def __init__(self, model: LearnerModel[Any]) -> None:
        self._model = model
        self._topics = {topic: index for index, topic in enumerate(model.topics)}

    def mastered(self, names: Sequence[str], logs: LogColumns, now: datetime) -> Indices:
        """What is mastered after whole logs, each as `learner * len(model.topics) + topic`."""
        model, found = self._model, []
        for learner, (name, log) in enumerate(zip(names, logs.logs(), strict=True)):
            mastered = model.mastered(model.as_of(replay(model, name, log).belief, now))
            found += [learner * len(self._topics) + self._topics[topic] for topic in mastered]
        return np.array(found, np.intp)

    def losses(
        self, names: Sequence[str], histories: LogColumns, audit: Audit | None
    ) -> tuple[Floats, Floats]:
        """Each learner's number of answers and total log loss. They are added to any `audit`."""
        answers, losses = np.zeros((2, len(names)))
        for learner, (name, events) in enumerate(zip(names, histories.logs(), strict=True)):
            if pairs := list(one_step_ahead(self._model, name, events)):
                answers[learner], losses[learner] = len(pairs), log_losses(*np.array(pairs).T).sum()
            if audit:
                audit.add(events)
        return answers, losses
