"""The public client, plus the calls that only the fitter makes."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from tutelage.client import Client
from tutelage.core.columns import PackedLogs
from tutelage.core.learners import LearnerSummary
from tutelage.core.releases import Refit, RefitUpdate
from tutelage.rpc.messages.mirror import from_message, to_message
from tutelage.rpc.transports import Transport
from tutelage.v1.keys_pb2 import ListTenantsRequest
from tutelage.v1.learner_state_pb2 import UpdateRefitRequest

CALL_SECONDS = 60.0


class Connect(Protocol):
    """Makes a transport to the learner-state service that acts for one tenant."""

    def __call__(self, *, tenant: str) -> Transport: ...


class FitterClient(Client):
    def list_tenants(self) -> Iterator[str]:
        for page in self._pages(self._keys.ListTenants, ListTenantsRequest()):
            yield from page.tenants

    def read_packed(self, course: str, learners: Sequence[LearnerSummary]) -> PackedLogs:
        return self._read_packed(course, learners, labels=False)

    def update_refit(self, course: str, refit: str, update: RefitUpdate) -> Refit:
        request = to_message(update, UpdateRefitRequest)
        request.course_id, request.refit_id = course, refit
        return from_message(self._state.UpdateRefit(request, timeout=self._timeout).refit, Refit)
