"""The RPCs of the policy service. proto/tutelage/v1/policy.proto documents them."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec
from msgspec.structs import astuple

from tutelage.core import large_json
from tutelage.core.actions import Decision
from tutelage.core.errors import Unavailable
from tutelage.core.ids import derive_id
from tutelage.core.releases import Bundle
from tutelage.core.replay import unpack
from tutelage.registry import Engine, engine_cache
from tutelage.rpc.calls import Call, Metadata
from tutelage.rpc.messages import documents
from tutelage.rpc.messages.decisions import decision_fields, read_options
from tutelage.rpc.messages.events import read_error
from tutelage.rpc.messages.mirror import Fields
from tutelage.rpc.transports import Transport
from tutelage.v1 import policy_pb2 as pb
from tutelage.v1.decisions_pb2 import Turn
from tutelage.v1.learner_state_pb2 import (
    AdvanceLearnersRequest,
    AdvanceLearnersResponse,
    GetReleaseRequest,
)
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub

_LONGEST_WAIT = 60.0

# A release is fetched with the key of whichever call first needs it, which no cache should keep.
_on_behalf: ContextVar[Metadata] = ContextVar("on_behalf")


class PolicyServicer:
    """Makes one call to the learner-state service for each request, and caches releases by id."""

    service = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(self, learner_state: Transport) -> None:
        self._learner_state = learner_state.stub(LearnerStateServiceStub)
        self._engine = engine_cache(self._download)

    def healthy(self) -> bool:
        return True

    def NextAction(self, request: pb.NextActionRequest, call: Call) -> pb.NextActionResponse:
        return pb.NextActionResponse(**self._one(request.course_id, _turn(request), call))

    def Step(self, request: pb.StepRequest, call: Call) -> pb.StepResponse:
        turn = _turn(request) | {"event": request.event}
        result = self._one(request.course_id, turn, call)
        return pb.StepResponse(**result, changes=result["receipt"].changes or None)

    def BatchNextAction(
        self, request: pb.BatchNextActionRequest, call: Call
    ) -> pb.BatchNextActionResponse:
        turns = [_turn(row) for row in request.rows]
        return pb.BatchNextActionResponse(results=self._many(request.course_id, turns, call))

    def BatchStep(self, request: pb.BatchStepRequest, call: Call) -> pb.BatchStepResponse:
        return pb.BatchStepResponse(results=self._many(request.course_id, request.rows, call))

    def _one(self, course_id: str, turn: Fields, call: Call) -> Fields:
        (result,) = self._many(course_id, [turn], call)
        if "error" in result:
            raise read_error(result["error"])
        return result

    def _many(self, course_id: str, turns: Sequence[Turn | Fields], call: Call) -> list[Fields]:
        """The fields of each turn's `TurnResult`."""
        timeout = _LONGEST_WAIT if call.timeout is None else min(call.timeout, _LONGEST_WAIT)
        request = AdvanceLearnersRequest(course_id=course_id, rows=turns)
        response = self._learner_state.AdvanceLearners(request, timeout, call.metadata)
        course = (response.tenant, course_id)
        _on_behalf.set(call.metadata)
        results: list[Fields] = []
        # Sliced, since iterating over a repeated field ends in a costly IndexError.
        for turn, row in zip(request.rows[:], response.results[:], strict=True):
            if row.HasField("error"):
                results.append({"error": row.error})
                continue
            engine = self._engine(course, row.release_id)
            decision = _decide(engine, turn, row)
            results.append({"decision": decision_fields(decision)})
            if row.HasField("receipt"):
                results[-1]["receipt"] = row.receipt
        return results

    def _download(self, course: tuple[str, str], release_id: str) -> Engine:
        _, course_id = course  # the tenant only keeps its cached releases from another's
        request = GetReleaseRequest(course_id=course_id, release_id=release_id)
        pieces = self._learner_state.GetRelease(
            request, timeout=_LONGEST_WAIT, metadata=_on_behalf.get()
        )
        _, document = documents.join(pieces, limit=math.inf)
        return Engine(release_id, msgspec.convert(large_json.decode(document.encode()), Bundle))


def _turn(asker: pb.NextActionRequest | pb.StepRequest | pb.BatchNextActionRequest.Row) -> Fields:
    options = asker.options if asker.HasField("options") else None
    return {"learner_id": asker.learner_id, "options": options, "class_id": asker.class_id}


def _decide(engine: Engine, turn: Turn, row: AdvanceLearnersResponse.Result) -> Decision:
    learner_id, options = turn.learner_id, read_options(turn)
    state = unpack(engine.model, learner_id, row.state)
    if state is None:
        raise Unavailable("the policy and learner-state services run different versions")
    now = datetime.now(UTC)
    if turn.HasField("event"):
        now = engine.kind.decision_time(state.progress.last_time, now)
    belief = engine.model.as_of(state.belief, now)
    choice = engine.teacher.decide(belief, state.progress, options, state.randomness)
    question = (engine.release_id, learner_id, str(state.progress.events), repr(options))
    return Decision(
        *astuple(choice),
        id=derive_id(*question),
        release_id=engine.release_id,
        experiment_id=row.experiment_id,
        arm=row.arm,
    )
