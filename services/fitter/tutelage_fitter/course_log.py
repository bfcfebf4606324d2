"""A course's log as it stood at one moment."""

from collections.abc import Iterator
from itertools import groupby, islice

from tutelage.client import Client
from tutelage.core.callbacks import OnProgress
from tutelage.core.events import Event
from tutelage.core.ids import derive_id


class CourseLog:
    """Remembers each log's length. Logs only grow or are erased, so that fixes the events."""

    def __init__(self, client: Client, course_id: str) -> None:
        self._client = client
        self._course_id = course_id
        self._lengths = {learner.id: learner.events for learner in client.list_learners(course_id)}
        self.events = sum(self._lengths.values())
        self.digest = derive_id(*(f"{length} {name}" for name, length in self._lengths.items()))

    def logs(self, on_progress: OnProgress) -> Iterator[tuple[str, list[Event]]]:
        """Each learner and their log, in order of arrival. Only one is held at a time."""
        read = 0
        for learner, rows in groupby(self._client.list_events(self._course_id), lambda row: row[0]):
            if log := [event for _, event in islice(rows, self._lengths.get(learner, 0))]:
                yield learner, log
                read += len(log)
                on_progress(read / self.events)
