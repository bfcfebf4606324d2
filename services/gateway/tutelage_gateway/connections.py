"""Ending connections that are silent, stalled or old, for which aiohttp has no settings."""

import asyncio
import time
from dataclasses import dataclass, field

from aiohttp import web

from tutelage.rpc import limits
from tutelage_gateway import bodies

_SWEEP_SECONDS = 1.0


@dataclass(slots=True)
class _Connection:
    opened: float = field(default_factory=time.monotonic)
    has_asked: bool = False
    unsent: int = 0
    last_read: float = field(default_factory=time.monotonic)


class Connections:
    """Watches a server's connections, on its event loop.

    Args:
        max_age: Seconds after which a response closes its connection, or 0 for never.

    Attributes:
        busy: How many requests are being answered.
    """

    def __init__(self, max_age: float) -> None:
        self._max_age = max_age
        self._known: dict[web.RequestHandler, _Connection] = {}
        self.busy = 0

    def note_request(self, request: web.Request) -> bool:
        """Return whether its connection is young enough to be kept afterwards."""
        if (connection := self._known.get(request.protocol)) is None:
            connection = self._known[request.protocol] = _Connection()
        connection.has_asked = True
        return not self._max_age or time.monotonic() - connection.opened < self._max_age

    async def watch(self, server: web.Server) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            self._known = {c: self._known.get(c) or _Connection() for c in server.connections}
            for handler, connection in self._known.items():
                if handler.transport and _is_dead(connection, handler.transport):
                    handler.transport.abort()


def _is_dead(connection: _Connection, transport: asyncio.Transport) -> bool:
    """Whether its first request's headers are overdue, or it has stopped reading a response."""
    now, unsent = time.monotonic(), transport.get_write_buffer_size()
    if not unsent or unsent != connection.unsent:
        connection.unsent, connection.last_read = unsent, now
    silent = not connection.has_asked and now - connection.opened >= bodies.PATIENCE_SECONDS
    return silent or now - connection.last_read >= limits.IDLE_SECONDS
