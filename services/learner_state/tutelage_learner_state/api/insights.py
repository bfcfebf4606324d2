"""The RPCs that proto/tutelage/v1/insights.proto documents."""

from tutelage.core.ids import check_id
from tutelage.core.summary import summarise
from tutelage.core.trace import trace
from tutelage.rpc.calls import Call
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage.rpc.messages.mirror import to_message
from tutelage.rpc.messages.traces import write_step
from tutelage.rpc.paging import Page
from tutelage.v1 import insights_pb2 as pb
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.reading import Reader
from tutelage_learner_state.learners.summaries import page_of_marks
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Scope, Span, Store


class InsightServicer:
    service = pb.DESCRIPTOR.services_by_name["InsightService"]

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue
        self._reader = Reader(store, catalogue)

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def SummariseClass(
        self, request: pb.SummariseClassRequest, call: Call
    ) -> pb.SummariseClassResponse:
        scope = Scope(call.tenant, request.course_id)
        only = request.class_id if request.HasField("class_id") else None
        page = Page(request, "summary", scope.course, repr(only))
        learners, following = page_of_marks(self._store, self._reader, scope, only, page)
        live = self._catalogue.engine(scope, self._catalogue.course(scope).release_id)
        response = to_message(summarise(live.model.topics, learners), pb.SummariseClassResponse)
        response.next_page_token = page.token(following)
        return response

    def TraceLearner(self, request: pb.TraceLearnerRequest, call: Call) -> pb.TraceLearnerResponse:
        scope = Scope(call.tenant, request.course_id)
        name = check_id(request.learner_id, "learner_id")
        page = Page(request, "trace", scope.course, name)
        learner = self._reader.read(scope, name)
        engine, name, length = learner.engine, learner.id, learner.state.progress.events
        (log,) = read_logs(self._store, scope, [Span(name, 0, length)]) if length else ([],)
        response, room = pb.TraceLearnerResponse(release_id=engine.release_id), MAX_PAGE_BYTES
        for step in trace(engine.model, name, log, first=page.start[0]):
            if len(response.steps) == page.size or room < 0:
                response.next_page_token = page.token((step.event.id, 0))
                break
            write_step(step, message := response.steps.add())
            room -= message.ByteSize()
        return response
