"""A log that has been read, whatever format it came from."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import repeat
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.events import EPOCH, UNTIMED, Interaction
from tutelage.formats.logs.account import Account
from tutelage.formats.tables.spool import Spool

MICROSECOND = timedelta(microseconds=1)
NO_TIME = (UNTIMED - EPOCH) // MICROSECOND
_OPTIONAL = {"time": NO_TIME, "duration": None, "event": "", "decision": "", "voided": False}
COLUMNS = {"line": 0, "learner": 0, "answer": 0, **_OPTIONAL}
"""In the order of `LogRow`'s fields, with what stands for each in a log that lacks it."""


class LogRow(Struct, frozen=True):
    """An answer, a view, or any event of an export. `event_id` is the source's own, if any."""

    line: int
    learner: str
    answer: Interaction
    time: datetime = UNTIMED
    duration: float | None = None
    event_id: str = ""
    decision_id: str = ""
    voided: bool = False


@dataclass(repr=False, eq=False)
class AnswerLog:
    """Each learner's rows together, in the order in which they count.

    The rows wait in a spool. `rows` streams them, and a column comes to memory when it is used.

    Attributes:
        columns: The column that each role was read from.
        interactions: The distinct ones, which the column `answer` indexes.
        parts: The rows, in frames of whole learners.
    """

    account: Account
    format: str = ""
    columns: dict[str, str] = field(default_factory=dict)
    learners: list[str] = field(default_factory=list)
    interactions: list[Interaction] = field(default_factory=list)
    item_skills: dict[str, list[str]] = field(default_factory=dict)
    item_resources: dict[str, str] = field(default_factory=dict)
    learner_classes: dict[str, str] = field(default_factory=dict)
    parts: Spool = field(default_factory=Spool)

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

    def column(self, name: str) -> NDArray[Any]:
        """`line`, `learner`, `answer`, or `time` in microseconds since 1970."""
        values, start = np.empty(len(self), np.int64 if name == "time" else np.int32), 0
        for frame in self.parts.frames():
            if name not in frame:  # a log with no times needs no room
                return np.broadcast_to(np.int64(NO_TIME), len(self))
            values[start : start + len(frame)] = frame[name].to_numpy()
            start += len(frame)
        return values

    def period(self) -> tuple[datetime, datetime] | None:
        """The first and last times, if any row has one."""
        last = int((times := self.column("time")).max())
        first = int(times.min(where=times != NO_TIME, initial=last))
        return None if last == NO_TIME else (as_datetime(first), as_datetime(last))

    def rows(self) -> Iterator[LogRow]:
        for frame in self.parts.frames():
            columns = (frame[n] if n in frame else repeat(none) for n, none in COLUMNS.items())
            for line, learner, answer, time, *rest in zip(*columns, strict=False):
                done = self.interactions[answer]
                yield LogRow(line, self.learners[learner], done, as_datetime(time), *rest)


def as_datetime(microseconds: int) -> datetime:
    return UNTIMED if microseconds == NO_TIME else EPOCH + timedelta(microseconds=microseconds)
