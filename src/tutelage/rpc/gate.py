"""Who may call, for which tenant, and how often."""

import threading
import time
from collections.abc import Callable, Iterable
from typing import Any

from tutelage.core.errors import PermissionDenied, ResourceExhausted, Unauthenticated
from tutelage.core.keys import DEFAULT_TENANT, SERVICE, ApiKey, check_tenant
from tutelage.rpc.calls import KEY_HEADER, TENANT_HEADER, Call

KEY_SECONDS = 2.0
"""How long a key is trusted without asking again, and so how long a revocation can take."""

_MOST_REMEMBERED = 10_000

Verify = Callable[[str], ApiKey]
"""Describes a key that is in force, and raises `Unauthenticated` for any other."""


class Gate:
    """Turns a call's metadata into a `Call`, or refuses it.

    Args:
        verify: None lets everyone in.
        rate_limit: Rows a second for each tenant, or 0 for no limit.
    """

    def __init__(self, verify: Verify | None = None, rate_limit: float = 0.0) -> None:
        self._verify = verify
        self._known: dict[str, tuple[float, ApiKey]] = {}  # good keys only
        self.rate_limit = rate_limit
        self._paid_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def admit(
        self, scopes: frozenset[str], metadata: Iterable[tuple[str, Any]], timeout: float | None
    ) -> Call:
        header = tenant = ""
        for name, value in metadata:
            if name == KEY_HEADER:
                header = value
            elif name == TENANT_HEADER:
                tenant = check_tenant(value)
        key = None
        if self._verify:
            key = self._identify(self._verify, header)
            if scopes.isdisjoint(key.scopes):
                needed = " or ".join(sorted(scopes))
                raise PermissionDenied(f"this call needs a key with the scope {needed}")
            if tenant and key.tenant and tenant != key.tenant:
                raise PermissionDenied("the key belongs to another tenant")
            tenant = key.tenant or tenant
        # Passed on even if unchecked here, since the next server may check it.
        onward = ((KEY_HEADER, header),) if header else ()
        if tenant:
            return Call(tenant, timeout, key, (*onward, (TENANT_HEADER, tenant)))
        return Call(DEFAULT_TENANT, timeout, key, onward)

    def has_met(self, metadata: Iterable[tuple[str, Any]]) -> bool:
        """Whether the call's key has been good before, or none is needed. It never waits."""
        return not self._verify or any(n == KEY_HEADER and v in self._known for n, v in metadata)

    def _identify(self, verify: Verify, header: str) -> ApiKey:
        now = time.monotonic()
        if (known := self._known.get(header)) and now - known[0] < KEY_SECONDS:
            return known[1]
        scheme, _, secret = header.partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthenticated(
                "this server needs an API key: pass --api-key, or send 'authorization: Bearer KEY'"
            )
        key = verify(secret.strip())
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[header] = now, key
        return key

    def charge(self, call: Call, rows: int) -> None:
        """Count rows against the tenant's rate, or refuse them.

        The bucket holds a second's worth. It may be overdrawn, or a large batch could never pass.
        """
        if not self.rate_limit or (call.key and SERVICE in call.key.scopes):
            return
        with self._lock:
            now = time.monotonic()
            paid_until = max(self._paid_until.get(call.tenant, now), now)
            if (wait := paid_until - now - 1.0) >= 0:
                message = (
                    f"over the limit of {self.rate_limit:g} rows a second; retry in {wait:.2f} s"
                )
                raise ResourceExhausted(message, retry_after=wait + 0.001)
            if len(self._paid_until) >= _MOST_REMEMBERED:
                self._paid_until = {t: end for t, end in self._paid_until.items() if end > now}
            self._paid_until[call.tenant] = paid_until + rows / self.rate_limit
