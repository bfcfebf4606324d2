"""Tenants, and the API keys that open them."""

import re
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

DEFAULT_TENANT = "default"
SCOPES = TEACH, AUTHOR, FIT, ADMIN = "teach", "author", "fit", "admin"
SERVICE = "service"
"""The scope that only the service key has."""

_TENANT = re.compile(r"[A-Za-z0-9][\w.-]{0,62}", re.ASCII)


class ApiKey(Struct, frozen=True, kw_only=True):
    """The description of an API key, without its secret. The `id` is safe to show."""

    id: str
    tenant: str
    scopes: tuple[str, ...]
    name: str = ""
    create_time: datetime | None = None
    revoke_time: datetime | None = None


def check_tenant(tenant: str) -> str:
    """Return a tenant's name if it is valid. Unlike an id, it must be safe in a gRPC header."""
    if not _TENANT.fullmatch(tenant):
        raise InvalidArgument(
            "a tenant's name is a letter or digit, then up to 62 of those or of '.', '_' and '-'",
            "tenant",
        )
    return tenant


def check_scopes(scopes: Iterable[str]) -> tuple[str, ...]:
    asked = set(scopes)
    if (unknown := asked.difference(SCOPES)) or not asked:
        problem = f"there is no scope {quote(min(unknown))}" if unknown else "a key needs a scope"
        raise InvalidArgument(f"{problem}; choose from {', '.join(SCOPES)}", "scopes")
    return tuple(scope for scope in SCOPES if scope in asked)
