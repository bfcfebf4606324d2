"""Checking a course's questions."""

from tutelage.client.connection import Connection
from tutelage.core.items import ItemStatistics
from tutelage.rpc.messages.mirror import from_message
from tutelage.v1 import reports_pb2 as pb
from tutelage.v1.reports_pb2_grpc import ReportServiceStub

_REPLAY_SECONDS = 1800.0


class ReportCalls(Connection):
    def diagnose_items(self, course: str, class_id: str | None = None) -> list[ItemStatistics]:
        """Return the statistics of each item that has answers, with the suspect ones first.

        The server replays the logs, so this call may take up to half an hour.

        Args:
            class_id: Whose answers. None means every learner's, and "" those who have no class.
        """
        request = pb.DiagnoseItemsRequest(course_id=course, class_id=class_id)
        stub = self._state_transport.stub(ReportServiceStub)
        parts = stub.DiagnoseItems(request, timeout=max(self._timeout, _REPLAY_SECONDS))
        return [from_message(item, ItemStatistics) for part in parts for item in part.items]
