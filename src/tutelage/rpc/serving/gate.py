"""Who may call, for which tenant, and how often."""

import time
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any, Protocol

from tutelage.core.errors import (
    FailedPrecondition,
    PermissionDenied,
    ResourceExhausted,
    Unauthenticated,
    Unavailable,
)
from tutelage.core.keys import DEFAULT_TENANT, SERVICE, ApiKey, check_tenant
from tutelage.rpc.calls import KEY_HEADER, TENANT_HEADER, Call
from tutelage.rpc.serving.rates import Rate

KEY_SECONDS = 2.0
"""How long a key is trusted without asking again, and so how long a revocation can take."""

_MOST_REMEMBERED = 10_000
_HOW_TO_SEND = "pass --api-key, or send 'authorization: Bearer KEY'"

Headers = Iterable[tuple[str, Any]]


class Keyring(Protocol):
    """What a server knows of API keys."""

    def verify(self, secret: str) -> ApiKey:
        """Describe a key that is in force, and refuse any other."""

    def tenants_with_keys(self) -> Collection[str]:
        """Keys that were revoked or not restored count, since that must not open a tenant."""


class Gate:
    """Turns a call's metadata into a `Call`, or refuses it.

    A key that is presented is always checked, and decides the tenant. A call with no key never
    reaches a tenant that has keys, except `default` on a server that started open.

    Args:
        auth: Every call needs a key.
        allow_anonymous: Start without `auth` even though there are keys.
        rate_limit: Rows a second for each tenant, or 0 for no limit.
    """

    def __init__(
        self,
        keyring: Keyring,
        auth: bool = False,
        allow_anonymous: bool = False,
        rate_limit: float = 0.0,
    ) -> None:
        self._keyring, self._auth = keyring, auth
        self._known: dict[str, tuple[float, ApiKey]] = {}  # good keys only
        self._rate = Rate(rate_limit) if rate_limit else None
        self._default_is_open = allow_anonymous
        if not (auth or allow_anonymous):
            with suppress(Unavailable):  # each call looks instead, once the store is back
                if keyring.tenants_with_keys():
                    raise FailedPrecondition(
                        "the store has or had API keys, so serve it with --auth; to let calls "
                        "with no key reach the tenant 'default' too, pass --allow-anonymous"
                    )
                self._default_is_open = True

    def admit(self, scopes: frozenset[str], metadata: Headers, timeout: float | None) -> Call:
        header, tenant = _credentials(metadata)
        tenant = tenant and check_tenant(tenant)
        key = None
        if header or self._auth:
            key = self._identify(header)
            if scopes.isdisjoint(key.scopes):
                needed = " or ".join(sorted(scopes))
                raise PermissionDenied(f"this call needs a key with the scope {needed}")
            if tenant and key.tenant and tenant != key.tenant:
                raise PermissionDenied("the key belongs to another tenant")
            tenant = key.tenant or tenant
        else:
            self._check_open(tenant or DEFAULT_TENANT)
        onward = ((KEY_HEADER, header),) if header else ()
        if tenant:
            return Call(tenant, timeout, key, (*onward, (TENANT_HEADER, tenant)))
        return Call(DEFAULT_TENANT, timeout, key, onward)

    def tenant_of(self, metadata: Headers) -> str | None:
        """Whose call it is, or None until its key has been admitted once. It never waits."""
        header, tenant = _credentials(metadata)
        if not (header or self._auth):
            return tenant or DEFAULT_TENANT
        known = self._known.get(header)
        return (known[1].tenant or tenant or DEFAULT_TENANT) if known else None

    def charge(self, call: Call, rows: int) -> None:
        """Count rows against the tenant's rate, or refuse them."""
        if not self._rate or (call.key and SERVICE in call.key.scopes):
            return
        if wait := self._rate.spend(call.tenant, rows):
            limit = f"the limit of {self._rate.per_second:g} rows a second"
            raise ResourceExhausted(f"over {limit}; retry in {wait:.2f} s", retry_after=wait)

    def _check_open(self, tenant: str) -> None:
        if self._default_is_open:
            if tenant != DEFAULT_TENANT and tenant in self._keyring.tenants_with_keys():
                raise Unauthenticated(f"this tenant needs an API key: {_HOW_TO_SEND}")
        elif self._keyring.tenants_with_keys():
            raise Unauthenticated(f"this server needs an API key: {_HOW_TO_SEND}")

    def _identify(self, header: str) -> ApiKey:
        now = time.monotonic()
        if (known := self._known.get(header)) and now - known[0] < KEY_SECONDS:
            return known[1]
        scheme, _, secret = header.partition(" ")
        if scheme.lower() != "bearer" or not secret.strip():
            raise Unauthenticated(f"this server needs an API key: {_HOW_TO_SEND}")
        try:
            key = self._keyring.verify(secret.strip())
        except Unauthenticated:
            self._known.pop(header, None)
            raise
        if len(self._known) >= _MOST_REMEMBERED:
            self._known.clear()
        self._known[header] = now, key
        return key


def _credentials(metadata: Headers) -> tuple[str, str]:
    """The header that holds the key, and the tenant that is named. Either may be empty."""
    header = tenant = ""
    for name, value in metadata:
        if name == KEY_HEADER:
            header = value
        elif name == TENANT_HEADER:
            tenant = value or " "  # which is no tenant's name, where "" would mean `default`
    return header, tenant
