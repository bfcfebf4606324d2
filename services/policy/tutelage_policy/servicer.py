"""The RPCs of the policy service. proto/tutelage/v1/policy.proto documents them."""

import math
from collections.abc import Sequence
from contextvars import ContextVar
from datetime import UTC, datetime

import msgspec
from msgspec.structs import astuple

from tutelage.core.actions import Decision, Options
from tutelage.core.errors import Unavailable
from tutelage.core.ids import derive_id
from tutelage.core.keys import ApiKey
from tutelage.core.releases import Bundle
from tutelage.core.replay import unpack
from tutelage.registry import Engine, engine_cache
from tutelage.rpc import documents
from tutelage.rpc.calls import Call, Metadata, bearer
from tutelage.rpc.decisions import decision_message, read_options
from tutelage.rpc.events import read_error
from tutelage.rpc.links import Link
from tutelage.rpc.mirror import from_message
from tutelage.v1 import policy_pb2 as pb
from tutelage.v1.decisions_pb2 import Turn
from tutelage.v1.keys_pb2 import GetCallerRequest
from tutelage.v1.keys_pb2_grpc import KeyServiceStub
from tutelage.v1.learner_state_pb2 import (
    AdvanceLearnersRequest,
    AdvanceLearnersResponse,
    GetReleaseRequest,
)
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub

_LONGEST_WAIT = 60.0
_KEY_SECONDS = 5.0

# A release is fetched with the key of whichever call first needs it, which no cache should keep.
_on_behalf: ContextVar[Metadata] = ContextVar("on_behalf")


class PolicyServicer:
    """Makes one call to the learner-state service for each request, and caches releases by id."""

    service = pb.DESCRIPTOR.services_by_name["PolicyService"]

    def __init__(self, learner_state: Link) -> None:
        self._learner_state = learner_state.stub(LearnerStateServiceStub)
        self._keys = learner_state.stub(KeyServiceStub)
        self._engine = engine_cache(self._download)

    def healthy(self) -> bool:
        return True

    def verify(self, key: str) -> ApiKey:
        """There is no store here, so learner-state is asked whose key it is."""
        response = self._keys.GetCaller(
            GetCallerRequest(), timeout=_KEY_SECONDS, metadata=(bearer(key),)
        )
        return from_message(response.api_key, ApiKey)

    def NextAction(self, request: pb.NextActionRequest, call: Call) -> pb.NextActionResponse:
        turn = Turn(
            learner_id=request.learner_id, options=request.options, class_id=request.class_id
        )
        return pb.NextActionResponse(decision=self._one(request.course_id, turn, call).decision)

    def Step(self, request: pb.StepRequest, call: Call) -> pb.StepResponse:
        turn = Turn(
            learner_id=request.learner_id,
            event=request.event,
            options=request.options,
            class_id=request.class_id,
        )
        result = self._one(request.course_id, turn, call)
        return pb.StepResponse(decision=result.decision, receipt=result.receipt)

    def BatchNextAction(
        self, request: pb.BatchNextActionRequest, call: Call
    ) -> pb.BatchNextActionResponse:
        turns = [
            Turn(learner_id=row.learner_id, options=row.options, class_id=row.class_id)
            for row in request.rows
        ]
        return pb.BatchNextActionResponse(results=self._many(request.course_id, turns, call))

    def BatchStep(self, request: pb.BatchStepRequest, call: Call) -> pb.BatchStepResponse:
        return pb.BatchStepResponse(results=self._many(request.course_id, request.rows, call))

    def _one(self, course_id: str, turn: Turn, call: Call) -> pb.TurnResult:
        (result,) = self._many(course_id, [turn], call)
        if result.HasField("error"):
            raise read_error(result.error)
        return result

    def _many(self, course_id: str, turns: Sequence[Turn], call: Call) -> list[pb.TurnResult]:
        timeout = _LONGEST_WAIT if call.timeout is None else min(call.timeout, _LONGEST_WAIT)
        request = AdvanceLearnersRequest(course_id=course_id, rows=turns)
        response = self._learner_state.AdvanceLearners(
            request, timeout=timeout, metadata=call.metadata
        )
        course = (response.tenant or call.tenant, course_id)
        _on_behalf.set(call.metadata)
        results = []
        for turn, row in zip(turns, response.results, strict=True):
            if row.HasField("error"):
                results.append(pb.TurnResult(error=row.error))
                continue
            # An older learner-state service names the release only once.
            engine = self._engine(course, row.release_id or response.release_id)
            decision = _decide(engine, turn.learner_id, row, read_options(turn.options))
            receipt = row.receipt if row.HasField("receipt") else None
            results.append(pb.TurnResult(decision=decision_message(decision), receipt=receipt))
        return results

    def _download(self, course: tuple[str, str], release_id: str) -> Engine:
        _, course_id = course  # the tenant only keeps its cached releases from another's
        request = GetReleaseRequest(course_id=course_id, release_id=release_id)
        pieces = self._learner_state.GetRelease(
            request, timeout=_LONGEST_WAIT, metadata=_on_behalf.get()
        )
        _, document = documents.join(pieces, limit=math.inf)
        return Engine(release_id, msgspec.json.decode(document, type=Bundle))


def _decide(
    engine: Engine, learner_id: str, row: AdvanceLearnersResponse.Result, options: Options
) -> Decision:
    state = unpack(engine.model, learner_id, row.state)
    if state is None:
        raise Unavailable("the policy and learner-state services run different versions")
    belief = engine.model.as_of(state.belief, datetime.now(UTC))
    choice = engine.teacher.decide(belief, state.progress, options, state.dice)
    question = (engine.release_id, learner_id, str(state.progress.events), repr(options))
    return Decision(
        *astuple(choice),
        id=derive_id(*question),
        release_id=engine.release_id,
        experiment_id=row.experiment_id,
        arm=row.arm,
    )
