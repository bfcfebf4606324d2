"""The RPCs that proto/tutelage/v1/insights.proto documents."""

from tutelage.v1 import insights_pb2 as pb
from tutelage_learner_state.catalogue import Catalogue
from tutelage_learner_state.store.base import Store


class InsightServicer:
    service = pb.DESCRIPTOR.services_by_name["InsightService"]

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True
