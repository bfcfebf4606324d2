"""Recording events, and reading learners."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice

from tutelage.client.connection import Connection, make_id
from tutelage.client.streams import converse
from tutelage.core.classes import FormerClass
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer, ClassChange, Event, Interaction, Receipt, SkillAnswer, View
from tutelage.core.learners import Learner, LearnerSummary
from tutelage.rpc.messages.events import read_event, read_receipt, write_event
from tutelage.rpc.messages.mirror import from_message
from tutelage.v1 import learner_state_pb2 as pb

EventRow = tuple[str, Event] | tuple[str, Event, str]
"""A learner, their event, and perhaps their class."""


class LearnerCalls(Connection):
    def record(
        self,
        course: str,
        learner: str,
        interaction: Interaction | None = None,
        *,
        item: str | None = None,
        score: float | None = None,
        viewed: bool = False,
        skills: Sequence[str] = (),
        difficulty: float | None = None,
        event_id: str | None = None,
        at: datetime | None = None,
        attempt: int = 1,
        hints: int = 0,
        duration: float | None = None,
        decision_id: str = "",
        class_id: str = "",
    ) -> Receipt:
        """Record one event: an `interaction`, an `item` with its outcome, or `skills` with a score.

        Args:
            interaction: What happened, such as the result of `ShowExample.shown` or `Test.taken`.
            item: The id of the item that was answered or viewed.
            score: From 0 to 1.
            viewed: In place of a score: the item was shown, and not answered.
            skills: In place of an item: the skills of a question that the course does not list.
            difficulty: How hard that question was, on the scale of an item's `difficulty`.
            event_id: Pass your own to make repeats of this whole call harmless.
            at: When it happened, with a time zone. The default is now.
            attempt: Which try at this showing of the item it is.
            hints: How many hints came before the answer.
            duration: Seconds spent.
            decision_id: The decision that led to it.
            class_id: The learner's class. If they are not in it, they move to it.

        Returns:
            A receipt with the event's id, whether it had already been recorded, and its `changes`.

        Raises:
            InvalidArgument: The event is malformed, or does not fit the course.
            AlreadyExists: The learner has a different event with this `event_id`.
            FailedPrecondition: The learner has been erased.
        """
        request = pb.RecordEventRequest(course_id=course, learner_id=learner, class_id=class_id)
        interaction = read_interaction(
            interaction, item, score, viewed, attempt, hints, skills, difficulty
        )
        write_event(Event(make_id(event_id), interaction, at, duration, decision_id), request.event)
        return read_receipt(self._state.RecordEvent(request, timeout=self._timeout).receipt)

    def record_batch(
        self, course: str, rows: Iterable[EventRow], *, skip_changes: bool = False
    ) -> list[Receipt]:
        """Record up to 1,000 rows, each (learner, event) or (learner, event, class id).

        Args:
            skip_changes: Leave the receipts' `changes` empty, which saves time in a bulk import.

        Returns:
            A receipt for each row, in order. A row that fails has the error in its receipt, and
            does not stop the others.
        """
        request = pb.BatchRecordEventsRequest(course_id=course, skip_changes=skip_changes)
        _write_rows(rows, request)
        response = self._state.BatchRecordEvents(request, timeout=self._timeout)
        return [read_receipt(receipt) for receipt in response.receipts]

    def record_stream(
        self, course: str, rows: Iterable[EventRow], *, batch_size: int = 1
    ) -> Iterator[Receipt]:
        """Record rows as they come, over a stream, and yield each one's receipt.

        Each message carries `batch_size` rows, as in `record_batch`. The stream has no deadline
        and is not retried, so after a failure, send again any row that has no receipt.
        """
        if batch_size < 1:
            raise InvalidArgument("batch_size must be at least 1", "batch_size")

        def requests(source: Iterator[EventRow]) -> Iterator[pb.StreamEventsRequest]:
            while batch := list(islice(source, batch_size)):
                request = pb.StreamEventsRequest(course_id=course)
                _write_rows(batch, request)
                yield request

        for response in converse(self._state.StreamEvents, requests(iter(rows))):
            yield from map(read_receipt, response.receipts)

    def get_learner(
        self, course: str, learner: str, *, items: Sequence[str] = (), goal: Sequence[str] = ()
    ) -> Learner:
        """Return what is believed about a learner, with P(correct) for each of `items`.

        A learner who has no events gets the belief about a new learner. In a skills course, `goal`
        narrows `ready` and `expected_score` to some skills.

        Raises:
            InvalidArgument: One of `items` or of `goal` is not in the course.
        """
        request = pb.GetLearnerRequest(
            course_id=course, learner_id=learner, item_ids=items, goal=goal
        )
        return from_message(self._state.GetLearner(request, timeout=self._timeout).learner, Learner)

    def list_learners(self, course: str, class_id: str | None = None) -> Iterator[LearnerSummary]:
        """Yield each learner who has events, in order of id.

        Args:
            class_id: Only the learners in this class, or with "" those who have no class.
        """
        request = pb.ListLearnersRequest(course_id=course, class_id=class_id)
        found: dict[str, LearnerSummary] = {}
        for page in self._pages(self._state.ListLearners, request):
            for row in (*page.learners, *page.merged):
                former = (FormerClass(f.class_id, f.last_experiment) for f in row.former_classes[:])
                classes = row.class_id, tuple(row.class_ids[:]), tuple(former)
                found[row.id] = LearnerSummary(row.id, row.events, *classes)
        yield from (found[name] for name in sorted(found) if found[name].events)

    def move_learner(
        self,
        course: str,
        learner: str,
        class_ids: Sequence[str],
        *,
        event_id: str | None = None,
        at: datetime | None = None,
    ) -> Receipt:
        """Put a learner in these classes and no others, and return the event's receipt.

        Args:
            class_ids: The first becomes their `class_id`. With none, they leave every class.
            event_id: Pass your own to make repeats of this call harmless.
            at: When they moved, with a time zone. The default is now.
        """
        if isinstance(class_ids, str):
            raise InvalidArgument("class_ids is a list of classes", "class_ids")
        change = ClassChange(tuple(dict.fromkeys(class_ids)))
        return self.record(course, learner, change, event_id=event_id, at=at)

    def list_events(self, course: str, learner: str | None = None) -> Iterator[tuple[str, Event]]:
        """Yield (learner, event) for one learner or all, by learner and then by arrival."""
        request = pb.ListEventsRequest(course_id=course, learner_id=learner)
        for page in self._pages(self._state.ListEvents, request):
            yield from ((row.learner_id, read_event(row.event)) for row in page.rows)


def read_interaction(
    given: Interaction | None,
    item: str | None,
    score: float | None,
    viewed: bool,
    attempt: int,
    hints: int,
    skills: Sequence[str],
    difficulty: float | None,
) -> Interaction:
    if skills or difficulty is not None:
        if not skills or score is None or (given, item, viewed) != (None, None, False):
            cause = "a question with no item takes skills, a score and perhaps a difficulty"
            raise InvalidArgument(f"{cause}, and no item or interaction", "event")
        return SkillAnswer(skill_list(skills), score, difficulty, attempt, hints)
    if given is not None and (item, score, viewed, attempt, hints) == (None, None, False, 1, 0):
        return given
    if given is not None or item is None:
        raise InvalidArgument(
            "give either an interaction, or an item or skills with the outcome", "event"
        )
    if viewed == (score is not None):
        raise InvalidArgument(
            "give either a score, or say that the item was only viewed", "event.answer.score"
        )
    return View(item) if score is None else Answer(item, score, attempt, hints)


def skill_list(skills: Sequence[str]) -> tuple[str, ...]:
    if isinstance(skills, str):
        raise InvalidArgument("skills takes a list of ids, not one id", "skills")
    return tuple(dict.fromkeys(skills))


def _write_rows(
    rows: Iterable[EventRow], request: pb.BatchRecordEventsRequest | pb.StreamEventsRequest
) -> None:
    for row in rows:
        class_id = row[2] if len(row) == 3 else ""
        write_event(row[1], request.rows.add(learner_id=row[0], class_id=class_id).event)
