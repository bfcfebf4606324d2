"""Reading a class, or a whole course, for the report."""

import threading
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

from tutelage.core.errors import Aborted
from tutelage.registry import Engine
from tutelage.report.standings import LearnerRow, learner_row
from tutelage.report.survey import Survey
from tutelage.rpc.paging import MAX_SIZE, Cursor
from tutelage_learner_state.learners.reading import CurrentLearner, Reader
from tutelage_learner_state.logs.reading import page_of_learners, read_logs
from tutelage_learner_state.store.base import LogStore, Scope, Span

_READ_TOGETHER = 32


class Surveys:
    """Each method's `live` is the release whose topics the report lists."""

    def __init__(self, store: LogStore, reader: Reader) -> None:
        self._store, self._reader = store, reader
        # However many replays are asked for, together they take one thread's share from lessons.
        self._replaying = threading.Lock()

    def rows(
        self, scope: Scope, live: Engine, class_id: str | None, time: datetime
    ) -> Iterator[list[LearnerRow]]:
        """A few learners' standings at a time, from their cached beliefs."""
        for batch in self._batches(scope, live, self._members(scope, class_id)):
            yield [
                learner_row(
                    each.id,
                    each.membership.class_ids if class_id is None else [class_id],
                    each.engine,
                    each.state.belief,
                    time,
                )
                for each in batch
            ]

    def begin(self, live: Engine) -> Survey:
        survey = Survey(live, live.course.id, datetime.now(UTC), None)
        survey.histories = None
        return survey

    def replay(self, scope: Scope, survey: Survey, class_id: str | None) -> Iterator[float]:
        """Add the learners to a survey, and yield the share of them that is done."""
        names = self._members(scope, class_id)
        for batch in self._batches(scope, survey.engine, names):
            for learner in batch:
                self.add(scope, survey, learner)
            yield len(survey.rows) / len(names)

    def add(self, scope: Scope, survey: Survey, learner: CurrentLearner) -> None:
        (log,) = read_logs(self._store, scope, [Span(learner.id, 0, learner.state.progress.events)])
        with self._replaying:
            survey.add(learner.id, learner.membership.class_ids, learner.engine, log)

    def _members(self, scope: Scope, class_id: str | None) -> list[str]:
        names: list[str] = []
        start: Cursor | None = ("", 0)
        while start:
            found, start = page_of_learners(self._store, scope, start, MAX_SIZE, class_id)
            names += (learner.id for learner in found)
        return names

    def _batches(
        self, scope: Scope, live: Engine, names: Sequence[str]
    ) -> Iterator[list[CurrentLearner]]:
        for first in range(0, len(names), _READ_TOGETHER):
            lookup = self._reader.look_up(scope, names[first : first + _READ_TOGETHER])
            if lookup.live is not live and lookup.live.model.topics != live.model.topics:
                raise Aborted("the course was changed while it was being read; ask again")
            yield [
                each for each in self._reader.load(lookup).values() if each.state.progress.events
            ]
