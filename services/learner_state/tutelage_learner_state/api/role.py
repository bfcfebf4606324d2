"""Everything that the learner-state role serves."""

from celery import Celery

from tutelage.rpc.calls import Servicer
from tutelage_learner_state.api.data import DataServicer
from tutelage_learner_state.api.insights import InsightServicer
from tutelage_learner_state.api.keys import KeyServicer
from tutelage_learner_state.api.learner_state import LearnerStateServicer
from tutelage_learner_state.api.logs import LogServicer
from tutelage_learner_state.api.reports import ReportServicer
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.store.base import Store


def servicers(store: Store, celery: Celery | None) -> list[Servicer]:
    catalogue = Catalogue(store)  # one, so that they share its cache of releases
    return [
        LearnerStateServicer(store, catalogue, celery),
        InsightServicer(store, catalogue),
        ReportServicer(store, catalogue),
        DataServicer(store),
        LogServicer(store, catalogue),
        KeyServicer(store),
    ]
