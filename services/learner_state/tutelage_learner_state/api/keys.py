"""The RPCs on keys and tenants. proto/tutelage/v1/keys.proto documents them."""

from tutelage.core.errors import FailedPrecondition
from tutelage.core.keys import ApiKey
from tutelage.rpc.calls import Call
from tutelage.rpc.messages.mirror import to_message
from tutelage.rpc.paging import Page
from tutelage.v1 import keys_pb2 as pb
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store.base import Store


class KeyServicer:
    service = pb.DESCRIPTOR.services_by_name["KeyService"]

    def __init__(self, store: Store) -> None:
        self._store = store

    def healthy(self) -> bool:
        """The store's health is told by the service that teaches."""
        return True

    def CreateKey(self, request: pb.CreateKeyRequest, call: Call) -> pb.CreateKeyResponse:
        secret, key = self._keys(call).create_key(request.scopes, name=request.name)
        return pb.CreateKeyResponse(key=secret, api_key=to_message(key, pb.ApiKey))

    def ListKeys(self, request: pb.ListKeysRequest, call: Call) -> pb.ListKeysResponse:
        keys, token = Page(request, "keys").cut(self._keys(call).list_keys(), lambda key: key.id)
        messages = [to_message(key, pb.ApiKey) for key in keys]
        return pb.ListKeysResponse(api_keys=messages, next_page_token=token)

    def RevokeKey(self, request: pb.RevokeKeyRequest, call: Call) -> pb.RevokeKeyResponse:
        key = self._keys(call).revoke_key(request.key_id)
        return pb.RevokeKeyResponse(api_key=to_message(key, pb.ApiKey))

    def GetCaller(self, request: pb.GetCallerRequest, call: Call) -> pb.GetCallerResponse:
        return pb.GetCallerResponse(api_key=to_message(_caller(call), pb.ApiKey))

    def ListTenants(self, request: pb.ListTenantsRequest, call: Call) -> pb.ListTenantsResponse:
        everyone = [tenant for tenant in self._store.tenants() if tenant]
        tenants, token = Page(request, "tenants").cut(everyone, str)
        return pb.ListTenantsResponse(tenants=tenants, next_page_token=token)

    def _keys(self, call: Call) -> Keys:
        return Keys(self._store, _caller(call).tenant)


def _caller(call: Call) -> ApiKey:
    """A call with no key makes none, or anyone could keep a way in for when a server is closed."""
    if call.key is None:
        raise FailedPrecondition(
            "this call needs an API key, even without --auth; make the first one in the store, "
            "with `tutelage key create --data-dir` or `--redis-url`"
        )
    return call.key
