"""A log that has been read, whatever format it came from: on disk, or as compact columns."""

import math
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from itertools import islice
from operator import attrgetter
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.events import EPOCH, UNTIMED, Answer, Interaction, View
from tutelage.formats.logs.account import Account
from tutelage.formats.logs.spool import Entry

MICROSECOND = timedelta(microseconds=1)
NO_TIME = (UNTIMED - EPOCH) // MICROSECOND
_ROWS_AT_ONCE = 2**14
_COLUMNS: dict[str, tuple[Any, Any]] = {  # each one's type, and what stands for none
    "line": (np.int32, 0),
    "answer": (np.int32, 0),
    "time": (np.int64, NO_TIME),
    "duration": (np.float64, math.nan),
    "event_id": (np.dtypes.StringDType(), ""),
}


class LogRow(Struct, frozen=True):
    """One answer of a log, or one view, or any event of an export.

    Attributes:
        event_id: The source's own, if it has one.
    """

    line: int
    learner: str
    answer: Interaction
    time: datetime = UNTIMED
    duration: float | None = None
    event_id: str = ""
    order: float = 0.0
    decision_id: str = ""
    voided: bool = False


class LogMetadata(Struct, frozen=True, kw_only=True):
    """All of a log but its rows.

    Attributes:
        columns: The column that each role was read from.
    """

    format: str
    columns: dict[str, str]
    account: Account
    learners: list[str]
    item_skills: dict[str, list[str]]
    item_resources: dict[str, str]
    learner_classes: dict[str, str]

    def __len__(self) -> int:
        return self.account.kept

    @property
    def notes(self) -> list[str]:
        """What was skipped, merged or assumed."""
        return self.account.notes()

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(s for skills in self.item_skills.values() for s in skills))

    def course(self, course_id: str) -> dict[str, Any]:
        """The skills course that the log implies, as a course file's values."""
        # Where a log names skills and no items, an item stands for every question on its skills.
        by_skill = self.columns.keys() & {"item", "step", "skill"} == {"skill"}
        template = by_skill or self.format == "three-line" or None
        return {
            "id": course_id,
            "kind": "skills",
            "skills": [{"id": skill} for skill in self.skills],
            "items": [
                {"id": item, "skills": skills, "resource": self.item_resources.get(item)}
                | {"template": template}
                for item, skills in self.item_skills.items()
            ],
        }


class AnswerLog(LogMetadata, frozen=True, kw_only=True):
    """A log in memory, with each learner's rows together and in the order in which they count.

    Attributes:
        answers: The distinct answers and views.
        learner: Indexes `learners`, as `answer` does `answers`.
        time: Microseconds since 1970.
    """

    answers: list[Answer | View]
    learner: NDArray[np.int32]
    answer: NDArray[np.int32]
    time: NDArray[np.int64]
    duration: NDArray[np.float64]
    line: NDArray[np.int32]
    event_id: NDArray[Any]

    def period(self) -> tuple[datetime, datetime] | None:
        """The first and last times, if any row has one."""
        last = int(self.time.max())
        first = int(self.time.min(where=self.time != NO_TIME, initial=last))
        return None if last == NO_TIME else (_time(first), _time(last))

    def rows(self) -> Iterator[LogRow]:
        numbers = (self.line, self.learner, self.answer, self.time, self.duration)
        columns = zip(*(column.data for column in numbers), self.event_id, strict=True)
        for line, learner, answer, time, duration, event_id in columns:
            seconds = None if math.isnan(duration) else duration
            name, given = self.learners[learner], self.answers[answer]
            yield LogRow(line, name, given, _time(time), seconds, event_id)


class StreamedLog(LogMetadata, frozen=True, kw_only=True):
    """A log whose rows come to memory one learner at a time.

    Attributes:
        answers: The distinct interactions.
        history: A learner's rows, in the order in which they count.
        filled: The columns of `AnswerLog` that some row has a value for.
    """

    answers: list[Interaction]
    history: Callable[[int], list[Entry]]
    filled: set[str]

    def rows(self) -> Iterator[LogRow]:
        for learner, name in enumerate(self.learners):
            for each in self.history(learner):
                answer, time = self.answers[each.answer], _time(each.time)
                more = (each.event_id, each.order, each.decision_id, each.voided)
                yield LogRow(each.line, name, answer, time, each.duration, *more)

    def load(self) -> AnswerLog:
        sizes = []

        def entries() -> Iterator[Entry]:
            for history in map(self.history, range(len(self.learners))):
                sizes.append(len(history))
                yield from history

        columns: dict[str, Any] = {  # one that no row fills takes no room
            name: np.empty(len(self), kind)
            if name in self.filled
            else np.broadcast_to(np.array(none, kind), len(self))
            for name, (kind, none) in _COLUMNS.items()
        }
        source, start = entries(), 0
        while part := list(islice(source, _ROWS_AT_ONCE)):
            for name in self.filled:
                none, values = _COLUMNS[name][1], map(attrgetter(name), part)
                columns[name][start : start + len(part)] = [
                    none if value is None else value for value in values
                ]
            start += len(part)
        learner = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
        contents = {name: getattr(self, name) for name in LogMetadata.__struct_fields__}
        answers = [each for each in self.answers if isinstance(each, Answer | View)]
        assert len(answers) == len(self.answers)  # it was not read with `every_event`
        return AnswerLog(**contents, **columns, answers=answers, learner=learner)


def _time(microseconds: int | None) -> datetime:
    return UNTIMED if microseconds is None else EPOCH + timedelta(microseconds=microseconds)
