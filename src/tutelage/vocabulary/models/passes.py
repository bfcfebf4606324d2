"""When words are passed. An event is judged by the lesson and pass mark of its own time."""

import math
from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np

from tutelage.vocabulary.course import FormerLesson
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models.records import FAILING, WordRecords, right_in_test, stuck


class PassCriterion(NamedTuple):
    """The words that are tested together, and the share of them to get right."""

    words: tuple[int, ...]
    pass_mark: float


def needed(lesson: WordRecords, pass_mark: float) -> int:
    """How many right answers pass. Stuck words are left out."""
    return max(1, math.ceil(pass_mark * int((~stuck(lesson)).sum()) - 1e-9))


class PassRules:
    """Marks answers and grants passes, by the course as it stood when each event happened."""

    def __init__(self, lexicon: Lexicon) -> None:
        self._lexicon = lexicon
        self._former: dict[int, list[tuple[FormerLesson, PassCriterion]]] = defaultdict(list)
        for lesson in lexicon.course.former_lessons or ():
            words = tuple(lexicon.word_index[n] for n in lesson.meanings if n in lexicon.word_index)
            for word in words:
                self._former[word].append((lesson, PassCriterion(words, lesson.pass_mark)))

    def _as_it_was(self, word: int, time: datetime) -> tuple[FormerLesson, PassCriterion] | None:
        return next((one for one in self._former.get(word, ()) if time <= one[0].until), None)

    def is_right(self, word: int, outcome: str | bool, time: datetime) -> bool:
        entry, former = self._lexicon.course.words[word], self._as_it_was(word, time)
        return outcome in (True, entry.means, former[0].meanings[entry.id] if former else True)

    def grant(
        self, records: WordRecords, words: Iterable[int], time: datetime, tested: bool
    ) -> None:
        """Mark in `records` what is passed, now that `words` have been taught or `tested`."""
        lexicon = self._lexicon
        found: dict[PassCriterion, None] = {}
        for word in words:
            if former := self._as_it_was(word, time):
                found[former[1]] = None
            if place := lexicon.place.get(word):
                # Someone whose events are dated before an edit must still be able to finish.
                mark = 1.0 if former else lexicon.course.pass_mark
                found[PassCriterion(tuple(lexicon.lessons[place[0]]), mark)] = None
        for criterion in found:
            _grant(records, criterion, tested)


def _grant(records: WordRecords, criterion: PassCriterion, tested: bool) -> None:
    """Pass a lesson's words if they meet the criterion. Words already passed count as right."""
    words = np.array(criterion.words)
    lesson = records[words]
    right = right_in_test(lesson)
    if stuck(lesson).any():  # a shorter test is more easily passed by luck
        right &= lesson["twice"]
    counted = np.count_nonzero(right | lesson["passed"])
    if not counted or counted < (mark := needed(lesson, criterion.pass_mark)):
        return
    # A test may end as soon as it is passed, before every word has been asked.
    examined = (lesson["asked_at"] > 0) | (tested and np.count_nonzero(right) >= mark)
    taught = (lesson["taught_at"] > 0) & ~lesson["lapsed"] & (lesson["misses"] < FAILING)
    passed = words[right | (taught & examined)]
    records["passed"][passed], records["seconds"][passed] = True, 0
