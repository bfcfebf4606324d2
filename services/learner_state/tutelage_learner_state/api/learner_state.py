"""The servicer of proto/tutelage/v1/learner_state.proto."""

from celery import Celery

from tutelage.core.errors import Unavailable
from tutelage.v1 import learner_state_pb2 as pb
from tutelage_learner_state.api.courses import CourseHandlers
from tutelage_learner_state.api.learners import LearnerHandlers
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.store.base import Store


class LearnerStateServicer(LearnerHandlers, CourseHandlers):
    service = pb.DESCRIPTOR.services_by_name["LearnerStateService"]

    def __init__(self, store: Store, catalogue: Catalogue, celery: Celery | None) -> None:
        LearnerHandlers.__init__(self, store, catalogue)
        CourseHandlers.__init__(self, store, catalogue, celery)

    def healthy(self) -> bool:
        try:
            self._store.ping()
        except Unavailable:
            return False
        return True
