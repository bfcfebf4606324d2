"""Managing a tenant's API keys."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from tutelage.client.connection import Connection
from tutelage.core.keys import ApiKey
from tutelage.rpc.messages.mirror import from_message
from tutelage.v1 import keys_pb2 as pb
from tutelage.v1.keys_pb2_grpc import KeyServiceStub


class KeyCalls(Connection):
    @cached_property
    def _keys(self) -> KeyServiceStub:
        return self._state_transport.stub(KeyServiceStub)

    def create_key(self, scopes: Sequence[str], *, name: str = "") -> tuple[str, ApiKey]:
        """Create an API key for the caller's tenant.

        Args:
            scopes: What the key may do: any of "teach", "author", "fit" and "admin".
            name: A note of what it is for.

        Returns:
            The secret key, which is never shown again, and its description.

        Raises:
            InvalidArgument: There is no scope, or an unknown one.
        """
        request = pb.CreateKeyRequest(
            scopes=[scopes] if isinstance(scopes, str) else scopes, name=name
        )
        response = self._keys.CreateKey(request, timeout=self._timeout)
        return response.key, from_message(response.api_key, ApiKey)

    def list_keys(self) -> Iterator[ApiKey]:
        """Yield the tenant's keys, oldest first, including revoked ones."""
        for page in self._pages(self._keys.ListKeys, pb.ListKeysRequest()):
            yield from (from_message(key, ApiKey) for key in page.api_keys)

    def revoke_key(self, key_id: str) -> ApiKey:
        """Revoke a key permanently, and return it. Every server refuses it within two seconds.

        Raises:
            NotFound: The tenant has no key with this id.
        """
        response = self._keys.RevokeKey(pb.RevokeKeyRequest(key_id=key_id), timeout=self._timeout)
        return from_message(response.api_key, ApiKey)

    def get_caller(self) -> ApiKey:
        """Return the description of this client's own key, with its tenant and scopes."""
        response = self._keys.GetCaller(pb.GetCallerRequest(), timeout=self._timeout)
        return from_message(response.api_key, ApiKey)
