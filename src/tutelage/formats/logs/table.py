"""A log in memory: compact columns, whatever format it came from."""

import math
from array import array
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, UNTIMED, Answer
from tutelage.core.ids import check_id
from tutelage.core.words import count, quote

_MICROSECOND = timedelta(microseconds=1)
_NO_TIME = (UNTIMED - EPOCH) // _MICROSECOND
_FIRST_YEAR = timedelta(days=365) // _MICROSECOND
_PARTIAL = (
    "had a partial score, which is wrong unless it reaches --pass-score or the course's "
    "grading.pass_score, by default 1"
)


class Row(Struct, frozen=True):
    """One answer of a log. `event_id` is the source's own, if it has one."""

    line: int
    learner: str
    answer: Answer
    time: datetime = UNTIMED
    duration: float | None = None
    event_id: str = ""
    order: float = 0.0


class AnswerLog(Struct, frozen=True, kw_only=True):
    """A log's rows, with each learner's together and in the order in which they count.

    Attributes:
        columns: The column that each role was read from.
        notes: What was skipped, merged or assumed.
        answers: The distinct answers, which `answer` indexes as `learner` does `learners`.
        time: Microseconds since 1970.
    """

    format: str
    columns: dict[str, str]
    notes: list[str]
    learners: list[str]
    answers: list[Answer]
    item_skills: dict[str, list[str]]
    item_resources: dict[str, str]
    learner_classes: dict[str, str]
    event_ids: dict[int, str]
    learner: NDArray[np.int32]
    answer: NDArray[np.int32]
    time: NDArray[np.int64]
    duration: NDArray[np.float64]
    line: NDArray[np.int32]

    def __len__(self) -> int:
        return len(self.line)

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(s for skills in self.item_skills.values() for s in skills))

    def period(self) -> tuple[datetime, datetime] | None:
        """The first and last times, if any row has one."""
        last = int(self.time.max())
        first = int(self.time.min(where=self.time != _NO_TIME, initial=last))
        return None if last == _NO_TIME else (_time(first), _time(last))

    def rows(self) -> Iterator[Row]:
        columns = (self.line, self.learner, self.answer, self.time, self.duration)
        for line, learner, answer, time, duration in zip(*(c.data for c in columns), strict=True):
            yield Row(
                line,
                self.learners[learner],
                self.answers[answer],
                _time(time),
                None if math.isnan(duration) else duration,
                self.event_ids.get(line, ""),
            )

    def course(self, course_id: str) -> dict[str, Any]:
        """The skills course that the log implies, as a course file's values."""
        return {
            "id": course_id,
            "kind": "skills",
            "skills": [{"id": skill} for skill in self.skills],
            "items": [
                {"id": item, "skills": skills, "resource": self.item_resources.get(item)}
                for item, skills in self.item_skills.items()
            ],
        }


class _Column:
    """Numbers that take no room until one of them is not the `usual` one."""

    def __init__(self, code: str, usual: float | None = None) -> None:
        self._values: array[Any] = array(code)
        self._usual = usual

    def put(self, row: int, value: float) -> None:
        if self._values or value != self._usual:
            self._fill(row)
            self._values.append(value)

    def _fill(self, rows: int) -> None:
        if rows > len(self._values):
            self._values.extend(repeat(self._usual, rows - len(self._values)))

    def view(self, rows: int) -> NDArray[Any] | None:
        """None if every number is the usual one."""
        if self._values:
            self._fill(rows)
        return np.asarray(self._values) if self._values else None

    def take(self, order: NDArray[np.intp]) -> NDArray[Any]:
        """The numbers in that order. The column is emptied, so that they are not held twice."""
        values, code = self.view(len(order)), self._values.typecode
        self._values = array(code)
        usual = np.broadcast_to(np.array(self._usual or 0, code), len(order))
        return usual if values is None else values[order]


class LogBuilder:
    """Collects rows in the order of the file. Their numbers count a `unit`."""

    def __init__(self, unit: str = "line") -> None:
        self._unit, self._rows = unit, 0
        self._item_resources: dict[str, str] = {}
        self._learners: dict[str, int] = {}
        self._learner_classes: dict[str, str] = {}
        self._answers: dict[Answer, int] = {}
        self._item_skills: dict[str, list[str]] = {}
        self._by_event_id: dict[tuple[str, str], Row] = {}
        self._findings: dict[str, list[int]] = {}
        self._learner, self._answer, self._line = _Column("i"), _Column("i"), _Column("i")
        self._time = _Column("q", _NO_TIME)
        self._duration, self._order = _Column("d", math.nan), _Column("d", 0.0)

    def note(self, finding: str, line: int) -> None:
        """Count a row toward something that the user should know."""
        self._findings.setdefault(finding, [0, line])[0] += 1

    def give_resource(self, item: str, resource: str) -> None:
        first = self._item_resources.setdefault(item, check_id(resource, "the resource"))
        if first != resource:
            raise InvalidArgument(
                f"the item {quote(item)} has the resources {quote(first)} and {quote(resource)}, "
                "and can have only one; name a finer column with --column item=NAME"
            )

    def give_class(self, row: Row, class_id: str) -> None:
        first = self._learner_classes.setdefault(row.learner, check_id(class_id, "the class"))
        if first != class_id:
            self.note("gave a learner another class, and the first is kept", row.line)

    def add(self, row: Row, skills: Sequence[str]) -> None:
        """Add an answer. Rows that share an event id are one answer, with all of their skills."""
        if row.learner not in self._learners:
            self._learners[check_id(row.learner, "the learner")] = len(self._learners)
        varies = self._add_skills(row.answer.item_id, skills)
        if row.event_id and self._repeats(row):
            self.note("merged into an earlier row with the same event id", row.line)
            return
        if varies:
            self.note("gave an item more skills, which count for all of its answers", row.line)
        if 0 < row.answer.score < 1:
            self.note(_PARTIAL, row.line)
        at, self._rows = self._rows, self._rows + 1
        self._learner.put(at, self._learners[row.learner])
        self._answer.put(at, self._answers.setdefault(row.answer, len(self._answers)))
        self._line.put(at, row.line)
        if row.time is not UNTIMED:
            self._time.put(at, (row.time - EPOCH) // _MICROSECOND)
        if row.duration is not None:
            self._duration.put(at, row.duration)
        if row.order:
            self._order.put(at, row.order)

    def _add_skills(self, item: str, skills: Sequence[str]) -> bool:
        """Say whether the item was known, and with fewer skills."""
        known = self._item_skills.get(item)
        if known == skills:
            return False
        merged = dict.fromkeys([*(known or ()), *(check_id(s, "a skill") for s in skills)])
        self._item_skills[check_id(item, "the item")] = list(merged)
        return known is not None and len(merged) > len(known)

    def _repeats(self, row: Row) -> bool:
        key = row.learner, check_id(row.event_id, "the event id")
        first = self._by_event_id.setdefault(key, row)
        if first.answer != row.answer:
            raise InvalidArgument(
                f"the event id {quote(row.event_id)} is also on {self._unit} {first.line}, with "
                "another item or outcome; name the right columns with --column item=NAME and "
                "--column event=NAME"
            )
        return first is not row

    def finish(self, format_name: str, columns: dict[str, str]) -> AnswerLog:
        notes = [
            f"{count(rows, 'row')} {finding} (first on {self._unit} {first})"
            for finding, (rows, first) in self._findings.items()
        ]
        if not self._rows:
            raise InvalidArgument("; ".join(["it holds no answers", *notes]))
        notes += self._check_times()
        keys = (column.view(self._rows) for column in (self._order, self._time, self._learner))
        order = np.lexsort([key for key in keys if key is not None])
        return AnswerLog(
            format=format_name,
            columns=columns,
            notes=notes,
            learners=list(self._learners),
            answers=list(self._answers),
            item_skills=self._item_skills,
            event_ids={row.line: row.event_id for row in self._by_event_id.values()},
            item_resources=self._item_resources,
            learner_classes=self._learner_classes,
            learner=self._learner.take(order),
            answer=self._answer.take(order),
            time=self._time.take(order),
            duration=self._duration.take(order),
            line=self._line.take(order),
        )

    def _check_times(self) -> list[str]:
        time = self._time.view(self._rows)
        if time is None or not time.any(where=time != _NO_TIME):
            self._time = _Column("q", _NO_TIME)
        elif time.max() < _FIRST_YEAR:
            return [
                "the times are small numbers, read as seconds since 1970; if they do not give the "
                "order of the answers, pass --column time="
            ]
        return []


def _time(microseconds: int) -> datetime:
    return EPOCH + timedelta(microseconds=microseconds)
