"""The RPCs that proto/tutelage/v1/data.proto documents."""

from tutelage.core.ids import check_id
from tutelage.rpc.calls import Call
from tutelage.rpc.messages.mirror import to_message
from tutelage.v1 import data_pb2 as pb
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.store.base import Scope, Store


class DataServicer:
    service = pb.DESCRIPTOR.services_by_name["DataService"]

    def __init__(self, store: Store) -> None:
        self._erasures = Erasures(store)

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def EraseLearner(self, request: pb.EraseLearnerRequest, call: Call) -> pb.EraseLearnerResponse:
        receipt = self._erasures.erase(*_target(request, call))
        return pb.EraseLearnerResponse(erasure=to_message(receipt, pb.Erasure))

    def LiftErasure(self, request: pb.LiftErasureRequest, call: Call) -> pb.LiftErasureResponse:
        return pb.LiftErasureResponse(lifted=self._erasures.lift(*_target(request, call)))


def _target(
    request: pb.EraseLearnerRequest | pb.LiftErasureRequest, call: Call
) -> tuple[Scope, str]:
    course = "" if request.all_courses else check_id(request.course_id, "course_id")
    return Scope(call.tenant, course), check_id(request.learner_id, "learner_id")
