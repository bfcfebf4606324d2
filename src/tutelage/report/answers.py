"""Every answer in a report, as columns."""

import math
from array import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from tutelage.core.arrays import Flags, Floats, Indices


class Question(NamedTuple):
    """An item and its topics' indices. The id is empty if the course does not list it."""

    id: str
    topics: tuple[int, ...]


class AnswerTable(Struct, frozen=True):
    """A row for each answer. Each learner's rows are together, and in time order.

    Attributes:
        question: An index in `questions`.
        right: The credit, from 0 to 1.
        seconds: NaN if unknown.
    """

    questions: Sequence[Question]
    learner: Indices
    question: Indices
    right: Floats
    predicted: Floats
    seconds: Floats

    def __len__(self) -> int:
        return len(self.right)

    def where(self, rows: Flags) -> "AnswerTable":
        questions, *columns = astuple(self)
        return AnswerTable(questions, *(column[rows] for column in columns))

    def first_answers(self) -> "AnswerTable":
        """Each learner's first answer to each item. A question with no id is new every time."""
        first = np.array([not question.id for question in self.questions], bool)[self.question]
        pairs = self.learner * len(self.questions) + self.question
        first[np.unique(pairs, return_index=True)[1]] = True
        return self.where(first)

    def by_topic(self) -> tuple[Indices, Indices]:
        """A row and a topic, for each topic of each answer. The rows stay in order."""
        sizes = np.array([len(question.topics) for question in self.questions], np.intp)
        topics = np.array([t for question in self.questions for t in question.topics], np.intp)
        counts = sizes[self.question]
        rows = np.repeat(np.arange(len(self)), counts)
        within = np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
        return rows, topics[(np.cumsum(sizes) - sizes)[self.question[rows]] + within]

    def totals(self, values: Floats | None = None) -> Floats:
        """For each question, the sum of a column, or with none the number of rows."""
        return np.bincount(self.question, values, len(self.questions)).astype(float)


class AnswerCollector:
    """Builds an `AnswerTable` a row at a time."""

    def __init__(self) -> None:
        self._index: dict[Question, int] = {}
        self._keys, self._values = array("i"), array("d")

    def __len__(self) -> int:
        return len(self._keys) // 2

    def add(
        self,
        learner: int,
        question: Question,
        right: float,
        predicted: float,
        seconds: float | None,
    ) -> None:
        self._keys.extend((learner, self._index.setdefault(question, len(self._index))))
        self._values.extend((right, predicted, math.nan if seconds is None else seconds))

    def table(self) -> AnswerTable:
        learner, question = np.array(self._keys, np.intp).reshape(-1, 2).T
        right, predicted, seconds = np.array(self._values).reshape(-1, 3).T
        return AnswerTable(list(self._index), learner, question, right, predicted, seconds)


def grouped(keys: Indices, values: Floats, groups: int) -> list[Floats]:
    """The values for each key from 0 to `groups` - 1, in their own order."""
    ends = np.cumsum(np.bincount(keys, minlength=groups))
    return np.split(values[np.argsort(keys, kind="stable")], ends[:-1])[:groups]
