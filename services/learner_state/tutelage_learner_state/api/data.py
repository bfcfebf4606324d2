"""The RPCs that proto/tutelage/v1/data.proto documents."""

from tutelage.core.ids import check_id
from tutelage.rpc.calls import Call
from tutelage.rpc.messages.mirror import to_message
from tutelage.v1 import data_pb2 as pb
from tutelage_learner_state.courses.deletion import delete_course
from tutelage_learner_state.learners.erasures import Erasures
from tutelage_learner_state.learners.merges import Merges
from tutelage_learner_state.store.base import Scope, Store


class DataServicer:
    service = pb.DESCRIPTOR.services_by_name["DataService"]

    def __init__(self, store: Store) -> None:
        self._store = store
        self._erasures = Erasures(store)
        self._merges = Merges(store)

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def EraseLearner(self, request: pb.EraseLearnerRequest, call: Call) -> pb.EraseLearnerResponse:
        receipt = self._erasures.erase(*_target(request, call))
        return pb.EraseLearnerResponse(erasure=to_message(receipt, pb.Erasure))

    def LiftErasure(self, request: pb.LiftErasureRequest, call: Call) -> pb.LiftErasureResponse:
        return pb.LiftErasureResponse(lifted=self._erasures.lift(*_target(request, call)))

    def MergeLearners(
        self, request: pb.MergeLearnersRequest, call: Call
    ) -> pb.MergeLearnersResponse:
        source = check_id(request.from_learner_id, "from_learner_id")
        target = check_id(request.into_learner_id, "into_learner_id")
        merge = self._merges.merge(_scope(request, call), source, target)
        return to_message(merge, pb.MergeLearnersResponse)

    def DeleteCourse(self, request: pb.DeleteCourseRequest, call: Call) -> pb.DeleteCourseResponse:
        scope = Scope(call.tenant, check_id(request.course_id, "course_id"))
        return pb.DeleteCourseResponse(done=delete_course(self._store, scope))


def _scope(
    request: pb.EraseLearnerRequest | pb.LiftErasureRequest | pb.MergeLearnersRequest, call: Call
) -> Scope:
    course = "" if request.all_courses else check_id(request.course_id, "course_id")
    return Scope(call.tenant, course)


def _target(
    request: pb.EraseLearnerRequest | pb.LiftErasureRequest, call: Call
) -> tuple[Scope, str]:
    return _scope(request, call), check_id(request.learner_id, "learner_id")
