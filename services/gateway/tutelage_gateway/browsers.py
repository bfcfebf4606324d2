"""Keeping other sites' pages out, since a browser would let them call a server on its machine."""

import ipaddress
from collections.abc import Collection
from urllib.parse import urlsplit

from aiohttp import web

from tutelage.core.errors import PermissionDenied
from tutelage.core.wording import quote


class BrowserGuard:
    """Refuses a request that a page of another origin made.

    A site can also point its own name at this machine, and so become the same origin. A server
    that needs no key therefore answers only to names that it knows. One that does need a key takes
    any name, as it must behind a proxy, because such a page has no key.

    Args:
        host: The address that the server listens on.
        names: Other names that it is known by.
    """

    def __init__(self, host: str, names: Collection[str], needs_keys: bool) -> None:
        self._names = {"localhost", *(_hostname(name) for name in names), host.lower()}
        self._any_name = needs_keys
        self._loopback_only = host == "localhost" or _is_address(host, loopback=True)

    def check(self, request: web.Request, is_page: bool) -> None:
        """A link from another site may lead to a page, but never to a call or a download."""
        host, origin = request.headers.get("Host"), request.headers.get("Origin")
        if host is not None and not (self._any_name or self._is_known(_hostname(host))):
            raise PermissionDenied(
                f"this server needs no key, so it does not answer to the name {quote(host)}; "
                "serve it with --auth, or add the name with --allow-host"
            )
        foreign = origin is not None and origin.lower() not in (
            f"{scheme}://{host}".lower() for scheme in ("http", "https")
        )
        site = request.headers.get("Sec-Fetch-Site", "none")
        if foreign or not (is_page or site in ("none", "same-origin")):
            raise PermissionDenied("pages of other sites may not call this server; call from yours")

    def _is_known(self, name: str) -> bool:
        return name in self._names or _is_address(name, self._loopback_only)


def _hostname(authority: str) -> str:
    """The name without its port. Anything that is more than those two stays as it is."""
    try:
        parts = urlsplit(f"//{authority}")
    except ValueError:
        return authority
    plain = parts.netloc == authority and parts.username is None
    return parts.hostname or authority if plain else authority


def _is_address(name: str, loopback: bool) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback or not loopback
    except ValueError:
        return False
