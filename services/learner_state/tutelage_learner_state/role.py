"""Everything that the learner-state role serves."""

from celery import Celery

from tutelage.rpc.calls import Servicer
from tutelage_learner_state.catalogue import Catalogue
from tutelage_learner_state.data_servicer import DataServicer
from tutelage_learner_state.insights_servicer import InsightServicer
from tutelage_learner_state.keys_servicer import KeyServicer
from tutelage_learner_state.servicer import LearnerStateServicer
from tutelage_learner_state.store.base import Store


def servicers(store: Store, celery: Celery | None) -> list[Servicer]:
    catalogue = Catalogue(store)  # one, so that they share its cache of releases
    return [
        LearnerStateServicer(store, catalogue, celery),
        InsightServicer(store, catalogue),
        DataServicer(store),
        KeyServicer(store),
    ]
