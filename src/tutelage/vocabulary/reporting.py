"""A vocabulary course's part of the class report, which follows each word as it is taught."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from tutelage.core.events import Event, Interaction, WordTaught
from tutelage.core.reporting import (
    CurveAxis,
    CurveLevels,
    CurvePosition,
    Outline,
    Reporter,
    ReportLayout,
    ReportWords,
)
from tutelage.vocabulary.models.particle_filter import ParticleModel


class VocabularyReporter(Reporter):
    words = ReportWords(
        topic="word",
        topics="words",
        mastered="passed",
        level="belief in the right meaning",
        item="word",
        x="Times the word was taught",
    )
    # A lesson's words are passed together, so only their mean levels tell them apart.
    layout = ReportLayout(marks_stuck=True, class_means=True)
    meanings: ClassVar[Mapping[str, str]] = {
        "noise": "Share of answers given at random",
        "absorption": "Chance of taking in a picture, from the weakest learner to the strongest",
        "strength": "How far a picture moves a belief, from the weakest learner to the strongest",
    }

    def outline(self, model: ParticleModel) -> Outline:
        course = model.lexicon.course
        return Outline(
            rules={
                "Passed": f"{course.pass_mark:.0%} of its lesson's words were right in one test, "
                "and it has not been missed since.",
                "Stuck": "It has been taught and missed many times, with no right answer.",
            },
            payloads={word.id: word.payload for word in course.words},
            choices=course.concepts,
        )

    def items_asked(self, model: ParticleModel, done: Interaction) -> Sequence[str]:
        return model.words_asked(done)

    def axis(self, model: ParticleModel) -> CurveAxis:
        return _TimesTaught(model)


class _TimesTaught(CurveAxis):
    """The x axis counts the times that the word has been taught."""

    def __init__(self, model: ParticleModel) -> None:
        self._model = model
        self._taught: Counter[str] = Counter()

    def answer_positions(self, before: Any, done: Interaction) -> list[list[CurvePosition]]:
        return [[(word, self._taught[word])] for word in self._model.words_asked(done)]

    def levels(
        self, before: Any, after: Any, event: Event, asked: list[list[CurvePosition]]
    ) -> CurveLevels:
        done, topics = event.interaction, self._model.topics
        if not isinstance(done, WordTaught) or done.word_id not in topics:
            return
        word, earlier = done.word_id, self._taught[done.word_id]
        self._taught[word] += 1
        for x, belief in [(0, before)] * (not earlier) + [(earlier + 1, after)]:
            yield (word, x), float(self._model.marks(belief).level[topics.index(word)])
