"""What a report shows, gathered one learner at a time so that no log is held for long."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from tutelage.core.events import Event, Override
from tutelage.core.experiments import Experiment
from tutelage.core.items import ItemStatistics
from tutelage.core.releases import Release
from tutelage.core.replay import in_time_order
from tutelage.registry import Engine
from tutelage.report.answers import AnswerCollector, Question
from tutelage.report.curves import Curves, LearnerCurve
from tutelage.report.histories import Histories
from tutelage.report.items.statistics import item_statistics
from tutelage.report.standings import LearnerRow, Standing, learner_row
from tutelage.report.walk import Step, Walk


class Survey:
    """The data of a report: each learner's standing and history, the curves, and every answer.

    Attributes:
        engine: The live release, or the model file's stand-in for one.
        time: When the beliefs are read, which matters to models that forget.
        histories: Set it to None before adding learners, if none will be shown.
        warnings: What the source has to say of the model, beyond what its parameters show.
    """

    def __init__(self, engine: Engine, title: str, time: datetime, class_id: str | None) -> None:
        self.engine, self.title, self.time, self.class_id = engine, title, time, class_id
        self.rows: list[LearnerRow] = []
        self.curves = Curves()
        self.answers = AnswerCollector()
        self.warnings: list[str] = []
        self.releases: list[Release] = []
        self.experiment: Experiment | None = None
        self._topics = {topic: index for index, topic in enumerate(engine.model.topics)}
        self.histories: Histories | None = Histories(self._topics)

    def add(
        self, name: str, class_ids: Sequence[str], engine: Engine, log: Sequence[Event]
    ) -> None:
        """Replay a learner's log under their own release, which has the live release's topics."""
        events = in_time_order(log)
        # Marks and seeds are no evidence. They count in the learner's own views, and nowhere else.
        evidence = [event for event in events if not isinstance(event.interaction, Override)]
        walk = Walk(engine, name, events)
        if len(evidence) == len(events):
            steps = self._measured(walk)
        else:
            steps = iter(walk)
            for _ in self._measured(Walk(engine, name, evidence)):
                pass
        for step in steps:
            if self.histories:
                self.histories.add(engine, step)
        if self.histories:
            self.histories.end_learner()
        self.rows.append(learner_row(name, class_ids, engine, walk.belief, self.time))

    def _measured(self, walk: Walk) -> Iterator[Step]:
        """Pass on each step, once it is added to the curves and the answers."""
        model, reporter = walk.engine.model, walk.engine.kind.reporter
        curve = LearnerCurve(walk.axis)
        for step in walk:
            self.curves.add(curve, step)
            if step.answers:
                event = step.event
                seconds = event.duration and event.duration / len(step.answers)
                items = reporter.items_asked(model, event.interaction)
                for item, (right, predicted, places) in zip(items, step.answers, strict=True):
                    question = Question(item, tuple(self._topics[topic] for topic, _ in places))
                    self.answers.add(len(self.rows), question, right, predicted, seconds)
            yield step

    @property
    def stuck(self) -> int:
        """How many learners are stuck on something."""
        return sum(Standing.STUCK in row.states for row in self.rows)

    def items(self) -> list[ItemStatistics]:
        judge = self.engine.kind.reporter.judges_items
        return item_statistics(self.answers.table(), self.engine.model.topics, judge)
