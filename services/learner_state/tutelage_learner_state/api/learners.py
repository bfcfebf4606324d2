"""The RPCs of `LearnerStateService` that record events and read learners."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import repeat

from msgspec.structs import asdict

from tutelage.core.actions import Turn
from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.events import Receipt
from tutelage.core.ids import check_id
from tutelage.core.learners import Learner
from tutelage.rpc import limits
from tutelage.rpc.calls import Call
from tutelage.rpc.messages.decisions import read_turn
from tutelage.rpc.messages.events import error_message, read_event, receipt_fields, write_event
from tutelage.rpc.messages.mirror import Fields, to_message
from tutelage.rpc.paging import MAX_EVENTS, Page
from tutelage.v1 import decisions_pb2, events_pb2, learners_pb2
from tutelage.v1 import learner_state_pb2 as pb
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.checks import ParsedTurn, Result
from tutelage_learner_state.learners.reading import CurrentLearner, Reader
from tutelage_learner_state.learners.recording import Recorder
from tutelage_learner_state.logs.forwarding import Forwardings
from tutelage_learner_state.logs.reading import merged_since, page_of_events, page_of_learners
from tutelage_learner_state.store.base import Scope, Store


class LearnerHandlers:
    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue
        self._reader = Reader(store, catalogue)
        self._recorder = Recorder(store, self._reader)

    def RecordEvent(self, request: pb.RecordEventRequest, call: Call) -> pb.RecordEventResponse:
        row = Turn(request.learner_id, read_event(request.event), class_id=request.class_id)
        (result,) = self._recorder.record(Scope(call.tenant, request.course_id), [row]).results
        if isinstance(result, TutelageError):
            raise result
        return pb.RecordEventResponse(receipt=receipt_fields(result) if result else None)

    def BatchRecordEvents(
        self, request: pb.BatchRecordEventsRequest, call: Call
    ) -> pb.BatchRecordEventsResponse:
        receipts = self._record(
            Scope(call.tenant, request.course_id), request.rows, not request.skip_changes
        )
        return pb.BatchRecordEventsResponse(receipts=receipts)

    def StreamEvents(
        self, requests: Iterator[pb.StreamEventsRequest], call: Call
    ) -> Iterator[pb.StreamEventsResponse]:
        for request in requests:
            receipts = self._record(Scope(call.tenant, request.course_id), request.rows)
            yield pb.StreamEventsResponse(receipts=receipts)

    def _record(
        self, scope: Scope, rows: Sequence[events_pb2.LearnerEvent], with_changes: bool = True
    ) -> list[Fields]:
        limits.check_batch(rows, limits.MAX_BATCH_EVENTS)
        turns = [_parse_turn(row) for row in rows]
        results = self._recorder.record(scope, turns, with_changes=with_changes).results
        return [
            receipt_fields(r if isinstance(r, Receipt) else Receipt(rows[n].event.id, error=r))
            for n, r in enumerate(results)
        ]

    def ListEvents(self, request: pb.ListEventsRequest, call: Call) -> pb.ListEventsResponse:
        scope = self._existing(call, request.course_id)
        only = (
            check_id(request.learner_id, "learner_id") if request.HasField("learner_id") else None
        )
        page = Page(request, "events", scope.course, only or "", max_size=MAX_EVENTS)
        events, following = page_of_events(
            self._store, scope, only, page.start, page.size, limits.MAX_PAGE_BYTES
        )
        response = pb.ListEventsResponse(next_page_token=page.token(following))
        for learner, event, class_id in events:
            write_event(event, response.rows.add(learner_id=learner, class_id=class_id).event)
        return response

    def GetLearner(self, request: pb.GetLearnerRequest, call: Call) -> pb.GetLearnerResponse:
        name = check_id(request.learner_id, "learner_id")
        current = self._reader.read(Scope(call.tenant, request.course_id), name)
        model, state = current.engine.model, current.state
        belief = model.as_of(state.belief, datetime.now(UTC))
        description = model.describe(belief, request.item_ids, request.goal)
        if request.goal and description.expected_score is None:
            raise InvalidArgument("only a skills course describes a learner by a goal", "goal")
        learner = Learner(
            id=name,
            release_id=current.engine.release_id,
            class_id=current.membership.class_id,
            class_ids=current.membership.class_ids,
            experiment_id=current.experiment_id,
            arm=current.arm,
            events=state.progress.events,
            seconds_spent=state.progress.seconds_spent,
            **asdict(description),
        )
        return pb.GetLearnerResponse(learner=to_message(learner, learners_pb2.Learner))

    def ListLearners(self, request: pb.ListLearnersRequest, call: Call) -> pb.ListLearnersResponse:
        scope = self._existing(call, request.course_id)
        only = request.class_id if request.HasField("class_id") else None
        page = Page(request, "learners", scope.course, repr(only))
        # A token's position is the count as the listing began, which the last page looks back to.
        count = page.start[1] if request.page_token else Forwardings(self._store).count(scope)
        learners, following = page_of_learners(self._store, scope, page.start, page.size, only)
        merged = [] if following else merged_since(self._store, scope, count, only)
        return pb.ListLearnersResponse(
            learners=(to_message(each, learners_pb2.LearnerSummary) for each in learners),
            merged=(to_message(each, learners_pb2.LearnerSummary) for each in merged),
            next_page_token=page.token(following and (following[0], count)),
        )

    def AdvanceLearners(
        self, request: pb.AdvanceLearnersRequest, call: Call
    ) -> pb.AdvanceLearnersResponse:
        limits.check_batch(request.rows, limits.MAX_BATCH_DECISIONS)
        rows = list(map(_parse_turn, request.rows[:]))  # a slice is cheaper to iterate over
        scope = Scope(call.tenant, request.course_id)
        recorded = self._recorder.record(scope, rows, with_learners=True)
        return pb.AdvanceLearnersResponse(
            release_id=recorded.release_id,
            tenant=call.tenant,
            results=map(_advanced, rows, recorded.results, repeat(recorded.learners)),
        )

    def _existing(self, call: Call, course_id: str) -> Scope:
        scope = Scope(call.tenant, course_id)
        self._catalogue.course(scope)
        return scope


def _parse_turn(row: events_pb2.LearnerEvent | decisions_pb2.Turn) -> ParsedTurn:
    try:
        if isinstance(row, decisions_pb2.Turn):
            return read_turn(row)
        return Turn(row.learner_id, read_event(row.event), class_id=row.class_id)
    except InvalidArgument as error:
        return error


def _advanced(turn: ParsedTurn, result: Result, learners: Mapping[str, CurrentLearner]) -> Fields:
    if isinstance(result, TutelageError):
        return {"error": error_message(result)}
    assert isinstance(turn, Turn)
    learner = learners[turn.learner_id]
    fields: Fields = {"state": learner.packed_state(), "release_id": learner.engine.release_id}
    if result:
        fields["receipt"] = receipt_fields(result)
    if learner.experiment:
        fields["experiment_id"], fields["arm"] = learner.experiment.id, learner.arm
    return fields
