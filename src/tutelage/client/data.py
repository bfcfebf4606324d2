"""Exporting, correcting and erasing learners' data."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec

from tutelage.client.courses import CourseCalls
from tutelage.client.learners import LearnerCalls
from tutelage.client.logs import LogCalls
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Receipt, Reset, Void
from tutelage.core.export import ExportedEvent, entries_of, rows_of
from tutelage.core.ids import derive_id, imported_ids
from tutelage.core.learners import Erasure, Merge
from tutelage.rpc.messages.mirror import from_message
from tutelage.v1 import data_pb2 as pb
from tutelage.v1.data_pb2_grpc import DataServiceStub


class DataCalls(LearnerCalls, LogCalls, CourseCalls):
    @cached_property
    def _data(self) -> DataServiceStub:
        return self._state_transport.stub(DataServiceStub)

    def export_events(self, course: str) -> Iterator[ExportedEvent]:
        """Yield every event as a table row, by learner and then in order of arrival.

        Only about 20,000 events, or one longer log, are held at a time.
        """
        items = self.get_course(course)[1].get("items", ())
        skills = {item["id"]: "~~".join(item["skills"]) for item in items}
        for learner, log in self.read_logs(course, self.list_learners(course)):
            yield from rows_of(learner.id, learner.class_id, log, skills)

    def export_learner(self, course: str, learner: str) -> dict[str, Any]:
        """Return a learner's events in a course, and the belief about them, as JSON values.

        An import stores an email address under a digest. So if `learner` is an address, any logs
        that were imported for it are included, under the key `imported`.
        """
        own, *others = (self._record_of(course, id) for id in (learner, *imported_ids(learner)))
        logs: list[list[object]] = [own["events"], []]
        for other in others:
            if other["events"] not in logs:
                logs.append(other["events"])
                own.setdefault("imported", []).append(other)
        return own

    def _record_of(self, course: str, learner: str) -> dict[str, Any]:
        belief = self.get_learner(course, learner)
        log = [event for _, event in self.list_events(course, learner)]
        record = {"course": course, "learner": learner, "class_id": belief.class_id}
        return dict(msgspec.to_builtins(record | {"events": entries_of(log), "belief": belief}))

    def void_event(self, course: str, learner: str, event_id: str) -> Receipt:
        """Make an event count as if it had never been recorded.

        Returns:
            The receipt for the void, which is marked as a duplicate if the call is repeated.

        Raises:
            NotFound: The learner has no event with this id.
        """
        return self.record(course, learner, Void(event_id), event_id=derive_id("void", event_id))

    def reset_learner(
        self,
        course: str,
        learner: str,
        skills: Sequence[str] | None = None,
        *,
        event_id: str | None = None,
        at: datetime | None = None,
    ) -> Receipt:
        """Let a learner start afresh, keeping their log, and return the reset's receipt.

        Args:
            skills: The skills to reset, or None for the whole course.
            event_id: Pass your own to make repeats of this call harmless.
            at: When the reset happened, with a time zone. The default is now.

        Raises:
            InvalidArgument: `skills` is empty, or names a skill that the course lacks.
        """
        if skills is not None and (isinstance(skills, str) or not skills):
            raise InvalidArgument("skills is a list of one or more, or None for all", "skills")
        reset = Reset(tuple(dict.fromkeys(skills or ())))
        return self.record(course, learner, reset, event_id=event_id, at=at)

    def merge_learners(self, course: str, source: str, into: str) -> Merge:
        """Move a learner's events into another's log, so that both ids mean the same learner.

        It cannot be undone. It is safe to repeat, which also finishes one that was cut short.

        Raises:
            FailedPrecondition: One of them was erased, or `source` was merged into someone else.
        """
        return self._merge(source, into, course_id=course)

    def merge_learners_everywhere(self, source: str, into: str) -> Merge:
        """Merge two learners in every course, including any made later."""
        return self._merge(source, into, all_courses=True)

    def _merge(self, source: str, into: str, **scope: Any) -> Merge:
        request = pb.MergeLearnersRequest(from_learner_id=source, into_learner_id=into, **scope)
        return from_message(self._data.MergeLearners(request, self._document_timeout), Merge)

    def delete_course(self, course: str) -> None:
        """Permanently delete a course, with its learners and releases.

        If this fails part-way, the course already answers no calls; call it again to finish.

        Raises:
            NotFound: There is no such course.
        """
        request = pb.DeleteCourseRequest(course_id=course)
        while not self._data.DeleteCourse(request, timeout=self._document_timeout).done:
            pass

    def erase_learner(self, course: str, learner: str) -> Erasure:
        """Permanently delete a learner from a course, and refuse their events from now on.

        Returns:
            A receipt that counts what was deleted, and does not name the learner.
        """
        return self._erase(pb.EraseLearnerRequest(learner_id=learner, course_id=course))

    def erase_learner_everywhere(self, learner: str) -> Erasure:
        """Erase a learner from every course, including any made later, and return the receipt."""
        return self._erase(pb.EraseLearnerRequest(learner_id=learner, all_courses=True))

    def lift_erasure(self, course: str, learner: str) -> bool:
        """Accept an erased learner's events again. Return False if they were not erased.

        Raises:
            FailedPrecondition: They were erased everywhere, so use `lift_erasure_everywhere`.
        """
        return self._lift(pb.LiftErasureRequest(learner_id=learner, course_id=course))

    def lift_erasure_everywhere(self, learner: str) -> bool:
        """Lift all of a learner's erasures, in any course. Return False if there were none."""
        return self._lift(pb.LiftErasureRequest(learner_id=learner, all_courses=True))

    def _erase(self, request: pb.EraseLearnerRequest) -> Erasure:
        response = self._data.EraseLearner(request, timeout=self._document_timeout)
        return from_message(response.erasure, Erasure)

    def _lift(self, request: pb.LiftErasureRequest) -> bool:
        return self._data.LiftErasure(request, timeout=self._timeout).lifted
