"""The RPC that proto/tutelage/v1/logs.proto documents."""

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import check_id
from tutelage.rpc.calls import Call
from tutelage.rpc.messages.columns import write_logs
from tutelage.rpc.paging import MAX_SIZE
from tutelage.v1 import logs_pb2 as pb
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.logs.columns import read_columns
from tutelage_learner_state.store.base import Scope, Span, Store


class LogServicer:
    service = pb.DESCRIPTOR.services_by_name["LogService"]

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def ReadLogs(self, request: pb.ReadLogsRequest, call: Call) -> pb.ReadLogsResponse:
        if (count := len(request.spans)) > MAX_SIZE:
            raise InvalidArgument(f"there are {count:,} spans; the limit is {MAX_SIZE:,}", "spans")
        scope = Scope(call.tenant, request.course_id)
        self._catalogue.course(scope)
        spans = [Span(check_id(s.learner_id, "spans"), s.start, s.stop) for s in request.spans]
        if any(span.stop < span.start for span in spans):
            raise InvalidArgument("a span stops before it starts", "spans")
        columns, truncated = read_columns(self._store, scope, spans, request.labels)
        return write_logs(columns.pack(), truncated)
