"""What a servicer is, and what it is told of each call."""

from typing import Protocol

from google.protobuf.descriptor import ServiceDescriptor
from msgspec import Struct

from tutelage.core.keys import ApiKey

KEY_HEADER = "authorization"
TENANT_HEADER = "tutelage-tenant"

Metadata = tuple[tuple[str, str], ...]


class Call(Struct, frozen=True):
    """Who is calling, and how many seconds they will wait.

    Attributes:
        key: None if the call has none, or comes from this process.
        metadata: What a call on the caller's behalf must carry. It holds their key: never log it.
    """

    tenant: str
    timeout: float | None
    key: ApiKey | None = None
    metadata: Metadata = ()

    def signed(self, actor: str) -> str:
        """An actor for a release's history: who the caller claims to be, and what they proved."""
        if self.key is None:
            return actor
        return f"{actor} (key {self.key.id})" if actor else f"key {self.key.id}"


class Servicer(Protocol):
    """Has a method `(request, call)` for each RPC of its service, which raises `TutelageError`."""

    @property
    def service(self) -> ServiceDescriptor: ...

    def healthy(self) -> bool: ...


def bearer(key: str) -> tuple[str, str]:
    return KEY_HEADER, f"Bearer {key}"
