"""Predicting vocabulary test scores with BKT: the baseline that the particle filter is held to.

In Whitehill and Movellan's comparison each word is a skill, a teach may cause learning but shows
nothing, a test shows but causes none, and asks are ignored. That is a skills course with an
instruction and an assessment for each word, so this only translates between the two methods.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from tutelage.core.callbacks import ignore_progress
from tutelage.core.events import Answer, Event, TestTaken, View, WordTaught
from tutelage.core.replay import one_step_ahead
from tutelage.registry import Engine, first_release, parse_course
from tutelage.vocabulary.course import VocabularyCourse

_ROLES = ("instruction", "assessment")


class WordTracer:
    """One BKT model for each word, with no forgetting, fitted to some learners' logs."""

    def __init__(
        self, course: VocabularyCourse, logs: Iterable[Sequence[Event]], seed: int = 0
    ) -> None:
        self._words = {word.id: (number, word.means) for number, word in enumerate(course.words)}
        numbers = range(len(course.words))
        items = [{"id": f"{r} {n}", "skills": [str(n)], "type": r} for n in numbers for r in _ROLES]
        values = {"id": course.id, "kind": "skills", "skills": [{"id": str(n)} for n in numbers]}
        bundle = first_release(parse_course(values | {"items": items})).bundle
        unfitted = Engine("", bundle)
        fitter = unfitted.kind.fitter(unfitted.course, "bkt")
        data = fitter.collect(list(self._translate(log)) for log in logs)
        fit = fitter.fit(data, seed, ignore_progress)
        self._model = Engine("", replace(bundle, model=fit.model)).model

    def _translate(self, log: Iterable[Event]) -> Iterator[Event]:
        for event in log:
            if isinstance(event.interaction, WordTaught):
                number, _ = self._words[event.interaction.word_id]
                yield replace(event, interaction=View(f"instruction {number}"))
            elif isinstance(event.interaction, TestTaken):
                for response in event.interaction.responses:
                    number, meaning = self._words[response.question_id]
                    right = response.outcome in (True, meaning)
                    yield replace(event, interaction=Answer(f"assessment {number}", float(right)))

    def test_scores(self, log: Sequence[Event]) -> list[float]:
        """Each test's predicted share of right answers, from everything before it."""
        # Words are independent and come once in a test, so no answer in it informs another.
        chances = (
            chance for chance, _ in one_step_ahead(self._model, "", list(self._translate(log)))
        )
        tests = (e.interaction.responses for e in log if isinstance(e.interaction, TestTaken))
        return [sum(next(chances) for _ in responses) / len(responses) for responses in tests]
