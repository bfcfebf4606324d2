"""Reading many learners' logs, which travel as packed columns."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from tutelage.client.connection import Connection
from tutelage.core.columns import LogColumns, PackedLogs, batches
from tutelage.core.events import Event
from tutelage.core.learners import LearnerSummary
from tutelage.rpc.messages.columns import read_logs
from tutelage.v1 import logs_pb2 as pb
from tutelage.v1.logs_pb2_grpc import LogServiceStub


class LogCalls(Connection):
    @cached_property
    def _logs(self) -> LogServiceStub:
        return self._state_transport.stub(LogServiceStub)

    def read_logs(
        self, course: str, learners: Iterable[LearnerSummary], *, labels: bool = True
    ) -> Iterator[tuple[LearnerSummary, list[Event]]]:
        """Yield each learner with their log, in order of arrival, as it was when they were listed.

        This is the quick way to read a whole course or class. Anyone erased since is left out,
        and anyone merged into another since still has their own log.

        Args:
            learners: From `list_learners`.
            labels: If False, events have no decision, experiment or arm, and keep their own ids
                only in a log that has a void. That is quicker still.
        """
        for batch in batches(learners, lambda learner: learner.events):
            logs = self._read_packed(course, batch, labels).unpack().logs()
            yield from ((learner, log) for learner, log in zip(batch, logs, strict=True) if log)

    def _read_packed(
        self, course: str, learners: Sequence[LearnerSummary], labels: bool
    ) -> PackedLogs:
        """One of the `batches` of learners. It takes several calls only if a log is large."""
        pieces, lengths, first = [], [0] * len(learners), 0
        while True:
            request = pb.ReadLogsRequest(course_id=course, labels=labels)
            for at, learner in enumerate(learners[first:], first):
                request.spans.add(learner_id=learner.id, start=lengths[at], stop=learner.events)
            response = self._logs.ReadLogs(request, timeout=self._timeout)
            pieces.append(piece := read_logs(response))
            for at, length in enumerate(piece.lengths, first):
                lengths[at] += length
            if not response.truncated:
                break
            first += len(piece.lengths) - 1
        if len(pieces) == 1:
            return piece
        return LogColumns.joined([each.unpack() for each in pieces], lengths).pack()
