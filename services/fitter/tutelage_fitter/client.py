"""The public client, plus the one call that only the fitter makes."""

from tutelage.client import Client
from tutelage.core.releases import Refit, RefitUpdate
from tutelage.rpc.mirror import from_message, to_message
from tutelage.v1.learner_state_pb2 import UpdateRefitRequest


class FitterClient(Client):
    def update_refit(self, course: str, refit: str, update: RefitUpdate) -> Refit:
        request = to_message(update, UpdateRefitRequest)
        request.course_id, request.refit_id = course, refit
        return from_message(self._state.UpdateRefit(request, timeout=self._timeout).refit, Refit)
