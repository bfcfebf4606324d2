"""A course's log as it stood at one moment, in parts that are each read once."""

from collections.abc import Iterator, Sequence
from typing import Self

from tutelage.core.columns import LogColumns, PackedLogs, batches
from tutelage.core.ids import derive_id
from tutelage.core.learners import LearnerSummary
from tutelage_fitter.client import FitterClient

PART_EVENTS = 50_000
_MOST_PARTS = 200

Batch = tuple[list[str], LogColumns]
"""Some learners, and their logs in order of arrival."""


class CourseLog:
    """Remembers each log's length. That fixes the events, through later writes and merges.

    Attributes:
        parts: The learners of each part. A worker that helps another knows only those it is given.
    """

    def __init__(self, client: FitterClient, course_id: str) -> None:
        self._client, self._course_id = client, course_id
        self.parts: dict[int, Sequence[LearnerSummary]] = {}
        self.events, self.digest = 0, ""
        self._kept: dict[int, list[tuple[list[str], PackedLogs]]] = {}

    @classmethod
    def listed(cls, client: FitterClient, course_id: str) -> Self:
        """The whole log as it stands."""
        log, learners = cls(client, course_id), list(client.list_learners(course_id))
        log.events = sum(learner.events for learner in learners)
        log.digest = derive_id(*(f"{learner.events} {learner.id}" for learner in learners))
        size = max(PART_EVENTS, log.events // _MOST_PARTS)
        log.parts = dict(enumerate(batches(learners, _length, size, len(learners))))
        return log

    def assign(self, part: int, learners: Sequence[LearnerSummary]) -> None:
        """Say who is in a part of another worker's log."""
        if self.parts.get(part) != learners:
            self.parts[part] = learners
            self._kept.pop(part, None)

    def read(self, part: int, *, keep: bool) -> Iterator[Batch]:
        """A part's logs. With `keep`, the next reading of it comes from memory."""
        if (found := self._kept.pop(part, None)) is None:
            found = [
                (
                    [learner.id for learner in batch],
                    self._client.read_packed(self._course_id, batch),
                )
                for batch in batches(self.parts[part], _length)
            ]
        if keep:
            self._kept[part] = found
        return ((names, packed.unpack()) for names, packed in found)


def _length(learner: LearnerSummary) -> int:
    return learner.events
