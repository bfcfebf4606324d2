"""How a role that has no store checks keys."""

from tutelage.core.keys import ApiKey
from tutelage.rpc.calls import bearer
from tutelage.rpc.messages.mirror import from_message
from tutelage.rpc.transports import Transport
from tutelage.v1.keys_pb2 import GetCallerRequest
from tutelage.v1.keys_pb2_grpc import KeyServiceStub

_SECONDS = 5.0


class RemoteKeyring:
    """Asks the learner-state service whose key it is."""

    def __init__(self, learner_state: Transport) -> None:
        self._keys = learner_state.stub(KeyServiceStub)

    def verify(self, secret: str) -> ApiKey:
        response = self._keys.GetCaller(
            GetCallerRequest(), timeout=_SECONDS, metadata=(bearer(secret),)
        )
        return from_message(response.api_key, ApiKey)

    def tenants_with_keys(self) -> tuple[str, ...]:
        """Learner-state knows them, and refuses a call with no key when it is passed on."""
        return ()
