"""The RPCs that proto/tutelage/v1/insights.proto documents."""

from contextlib import closing

from tutelage.core.ids import check_id
from tutelage.core.summary import summarise
from tutelage.rpc.calls import Call
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage.rpc.messages.mirror import to_message
from tutelage.rpc.messages.traces import write_step
from tutelage.rpc.paging import Page
from tutelage.v1 import insights_pb2 as pb
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.reading import Reader
from tutelage_learner_state.learners.summaries import page_of_marks
from tutelage_learner_state.learners.traces import Traces
from tutelage_learner_state.store.base import Scope, Store


class InsightServicer:
    service = pb.DESCRIPTOR.services_by_name["InsightService"]

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue
        self._reader = Reader(store, catalogue)
        self._traces = Traces(store)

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
        response, room = (
            pb.TraceLearnerResponse(release_id=learner.engine.release_id),
            MAX_PAGE_BYTES,
        )
        with closing(self._traces.steps(scope, learner, first=page.start[0])) as steps:
            for step in steps:
                if len(response.steps) == page.size or room < 0:
                    response.next_page_token = page.token((step.event.id, 0))
                    break
                write_step(step, message := response.steps.add())
                room -= message.ByteSize()
        return response
