"""A concept course's part of the class report, which plots error against examples seen."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from tutelage.concepts.models.hypothesis import HypothesisModel
from tutelage.concepts.models.observations import observe
from tutelage.core.events import Event, Interaction
from tutelage.core.reporting import (
    CurveAxis,
    CurveLevels,
    CurvePosition,
    Outline,
    Reporter,
    ReportLayout,
    ReportWords,
)


class ConceptsReporter(Reporter):
    words = ReportWords(
        topic="category",  # "class" would also mean a class of learners
        topics="categories",
        mastered="mastered",
        level="expected accuracy",
        item="example",
        x="Examples seen",
    )
    layout = ReportLayout(plots_errors=True)
    meanings: ClassVar[Mapping[str, str]] = {
        "alpha": "How firmly an example rules out what contradicts it",
        "noise": "Share of answers given at random",
        "persistence": "How far a learner keeps to one rule between answers",
        "memory": "Share of what was learned that outlasts each new example",
    }

    def outline(self, model: HypothesisModel) -> Outline:
        course = model.space.course
        return Outline(
            rules={
                "Mastered": "A test has confirmed it. In a course that lists its hypotheses, it is "
                "enough that the expected error is within the course's limit and the answers agree."
            },
            payloads={example.id: example.payload for example in course.examples},
            choices=course.classes,
        )

    def items_asked(self, model: HypothesisModel, done: Interaction) -> Sequence[str]:
        examples = model.space.course.examples
        asked = (seen for seen in observe(model.space, done) if seen.answer is not None)
        return [examples[seen.example].id if seen.example >= 0 else "" for seen in asked]

    def axis(self, model: HypothesisModel) -> CurveAxis:
        return _ExamplesSeen(model)


class _ExamplesSeen(CurveAxis):
    """The x axis counts the labelled examples that the learner has been shown."""

    def __init__(self, model: HypothesisModel) -> None:
        self._model = model

    def answer_positions(self, before: Any, done: Interaction) -> list[list[CurvePosition]]:
        asked = (seen for seen in observe(self._model.space, done) if seen.answer is not None)
        return [[(self._model.topics[seen.label], before.examples)] for seen in asked]

    def levels(
        self, before: Any, after: Any, event: Event, asked: list[list[CurvePosition]]
    ) -> CurveLevels:
        if after.examples == before.examples:
            return
        for belief in (after,) if before.examples else (before, after):
            levels = self._model.marks(belief).level.tolist()
            for name, level in zip(self._model.topics, levels, strict=True):
                yield (name, belief.examples), level
