"""Seeing what the engine believes, and why."""

from tutelage.client.connection import Connection
from tutelage.core.summary import ClassSummary, LearnerMarks, summarise
from tutelage.core.trace import Trace
from tutelage.rpc.messages.mirror import from_message
from tutelage.rpc.messages.traces import read_step
from tutelage.v1 import insights_pb2 as pb
from tutelage.v1.insights_pb2_grpc import InsightServiceStub


class InsightCalls(Connection):
    def summarise_class(self, course: str, class_id: str | None = None) -> ClassSummary:
        """Return each learner's levels in a class, and the totals for each topic.

        Args:
            class_id: The class. None means every learner, and "" those who have no class.
        """
        request = pb.SummariseClassRequest(course_id=course, class_id=class_id)
        learners: list[LearnerMarks] = []
        for page in self._pages(
            self._state_transport.stub(InsightServiceStub).SummariseClass, request
        ):
            learners += (from_message(row, LearnerMarks) for row in page.learners)
        return summarise([topic.id for topic in page.topics], learners)

    def trace_learner(self, course: str, learner: str) -> Trace:
        """Return how each of a learner's events moved the belief, under their current release."""
        request = pb.TraceLearnerRequest(course_id=course, learner_id=learner)
        pages = list(
            self._pages(self._state_transport.stub(InsightServiceStub).TraceLearner, request)
        )
        steps = tuple(read_step(step) for page in pages for step in page.steps)
        return Trace(pages[-1].release_id, steps)
