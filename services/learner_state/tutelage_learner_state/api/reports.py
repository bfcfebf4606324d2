"""The RPCs that proto/tutelage/v1/reports.proto documents."""

from collections.abc import Iterator
from datetime import UTC, datetime

from tutelage.core.errors import NotFound
from tutelage.core.ids import check_id
from tutelage.core.wording import quote
from tutelage.registry import Engine
from tutelage.report import documents
from tutelage.report.standings import LearnerRow
from tutelage.report.survey import Survey
from tutelage.rpc.calls import Call
from tutelage.rpc.limits import MAX_PAGE_BYTES
from tutelage.rpc.messages.decisions import decision_fields, read_options
from tutelage.rpc.messages.events import read_event
from tutelage.rpc.messages.mirror import to_message
from tutelage.rpc.messages.traces import write_step
from tutelage.v1 import reports_pb2 as pb
from tutelage.v1.decisions_pb2 import Turn
from tutelage.v1.insights_pb2 import LearnerMarks
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.reading import Reader
from tutelage_learner_state.learners.surveys import Surveys
from tutelage_learner_state.learners.trials import try_course
from tutelage_learner_state.store.base import Scope, Store

_ForClass = pb.DiagnoseItemsRequest | pb.GetCourseReportRequest | pb.GetClassReportRequest


class ReportServicer:
    service = pb.DESCRIPTOR.services_by_name["ReportService"]

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._reader = Reader(store, catalogue)
        self._surveys = Surveys(store, self._reader)

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def DiagnoseItems(
        self, request: pb.DiagnoseItemsRequest, call: Call
    ) -> Iterator[pb.DiagnoseItemsResponse]:
        scope = Scope(call.tenant, request.course_id)
        survey = self._surveys.begin(self._live(scope))
        for done in self._surveys.replay(scope, survey, _class_of(request)):
            yield pb.DiagnoseItemsResponse(progress=done)
        response, room = pb.DiagnoseItemsResponse(progress=1), MAX_PAGE_BYTES
        for item in survey.items():
            response.items.append(message := to_message(item, pb.ItemStatistics))
            if (room := room - message.ByteSize()) < 0:
                yield response
                response, room = pb.DiagnoseItemsResponse(progress=1), MAX_PAGE_BYTES
        yield response

    def TryCourse(self, request: pb.TryCourseRequest, call: Call) -> pb.TryCourseResponse:
        live = self._live(Scope(call.tenant, request.course_id))
        options = read_options(Turn(options=request.options))
        trial = try_course(live, list(map(read_event, request.events)), options)
        response = pb.TryCourseResponse(
            decision=decision_fields(trial.decision), marks=to_message(trial.marks, LearnerMarks)
        )
        if trial.step:
            write_step(trial.step, response.step)
        return response

    def GetCourseReport(
        self, request: pb.GetCourseReportRequest, call: Call
    ) -> Iterator[pb.GetCourseReportResponse]:
        live = self._live(scope := Scope(call.tenant, request.course_id))
        if request.analyse:
            survey = self._surveys.begin(live)
            for done in self._surveys.replay(scope, survey, _class_of(request)):
                yield pb.GetCourseReportResponse(progress=done)
            document = documents.analysis(survey)
        else:
            document = documents.outline(live, live.course.title or live.course.id)
        for piece in _pieces(document):
            yield pb.GetCourseReportResponse(progress=1, data=piece)

    def GetClassReport(
        self, request: pb.GetClassReportRequest, call: Call
    ) -> Iterator[pb.GetClassReportResponse]:
        scope, now = Scope(call.tenant, request.course_id), datetime.now(UTC)
        rows: list[LearnerRow] = []
        if request.learner_id:
            survey = self._one_learner(scope, request.learner_id)
            rows, document = survey.rows, documents.one_learner(survey)
        else:
            lookup = self._reader.look_up(scope, [])
            for batch in self._surveys.rows(scope, lookup.live, _class_of(request), now):
                rows += batch
                yield pb.GetClassReportResponse(learners=len(rows))
            document = documents.standings(lookup.live, rows, now, bool(lookup.experiment))
        for piece in _pieces(document):
            yield pb.GetClassReportResponse(learners=len(rows), data=piece)

    def _one_learner(self, scope: Scope, name: str) -> Survey:
        lookup = self._reader.look_up(scope, [check_id(name, "learner_id")])
        (learner,) = self._reader.load(lookup).values()
        if not learner.state.progress.events:
            raise NotFound(f"there is no learner {quote(name)}", "learner_id")
        survey = Survey(lookup.live, scope.course, datetime.now(UTC), None)
        self._surveys.add(scope, survey, learner)
        return survey

    def _live(self, scope: Scope) -> Engine:
        return self._catalogue.engine(scope, self._catalogue.course(scope).release_id)


def _class_of(request: _ForClass) -> str | None:
    return request.class_id if request.HasField("class_id") else None


def _pieces(document: bytes) -> Iterator[bytes]:
    return (document[at : at + MAX_PAGE_BYTES] for at in range(0, len(document), MAX_PAGE_BYTES))
