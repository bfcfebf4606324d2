"""The HTTP server: aiohttp on a thread of its own, which hands calls to the dispatcher."""

import asyncio
import logging
import socket
import threading
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

import uvloop
from aiohttp import web
from aiohttp.http import HttpProcessingError

from tutelage.core.errors import FailedPrecondition
from tutelage.rpc.serving.dispatch import Dispatcher
from tutelage.rpc.serving.server import GRACE_SECONDS, Safeguards
from tutelage.rpc.tls import server_context
from tutelage_gateway import bodies
from tutelage_gateway.app import application
from tutelage_gateway.browsers import BrowserGuard
from tutelage_gateway.connections import Connections

# Longer than the minute for which balancers keep an idle connection, so that they close it first.
_KEEP_ALIVE_SECONDS = 75.0
_BACKLOG = 1024


def _is_our_fault(record: logging.LogRecord) -> bool:
    """aiohttp logs each malformed request as an error, and a flood of them must stay cheap."""
    malformed = HttpProcessingError | web.RequestPayloadError
    return not (record.exc_info and isinstance(record.exc_info[1], malformed))


_log = logging.getLogger(__name__)
_log.addFilter(_is_our_fault)


class HttpServer:
    """The `http` of `tutelage.rpc.serving.server.serving`.

    Args:
        port: 0 picks a free one.
        names: The host names that it answers to when it needs no key, besides `localhost`.

    Attributes:
        url: Where it is, once it listens.
    """

    url: str

    def __init__(self, port: int = 0, names: Collection[str] = ()) -> None:
        self._port, self._names = port, names

    @contextmanager
    def listening(
        self, dispatcher: Dispatcher, host: str, safeguards: Safeguards, ready: Callable[[], bool]
    ) -> Iterator[str]:
        guard = BrowserGuard(host, self._names, safeguards.auth)
        connections = Connections(safeguards.max_connection_age)
        runner = web.AppRunner(
            application(dispatcher, guard, connections, ready),
            access_log=None,
            auto_decompress=False,
            logger=_log,
            keepalive_timeout=_KEEP_ALIVE_SECONDS,
            shutdown_timeout=0.5,
        )
        tls = server_context(safeguards.tls) if safeguards.tls else None
        shown, stopping = f"[{host}]" if ":" in host else host, threading.Event()

        async def serve() -> None:
            await runner.setup()
            assert runner.server
            handshake = bodies.PATIENCE_SECONDS if tls else None
            listener = await asyncio.get_running_loop().create_server(
                runner.server,
                sock=bound,
                backlog=_BACKLOG,
                ssl=tls,
                ssl_handshake_timeout=handshake,
            )
            watching = asyncio.create_task(connections.watch(runner.server))
            await asyncio.to_thread(stopping.wait)
            listener.close()
            deadline = time.monotonic() + GRACE_SECONDS
            while connections.busy and time.monotonic() < deadline:
                await asyncio.sleep(0.02)  # aiohttp's own wait would cut off uploads
            watching.cancel()
            await runner.cleanup()

        bound = self._bind(host, shown)
        self.url = f"{'https' if tls else 'http'}://{shown}:{bound.getsockname()[1]}"
        thread = threading.Thread(target=lambda: uvloop.run(serve()), name="http", daemon=True)
        thread.start()
        try:
            yield self.url
        finally:
            stopping.set()
            thread.join()

    def _bind(self, host: str, shown: str) -> socket.socket:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        try:
            return socket.create_server(
                (host, self._port), family=family, backlog=_BACKLOG, dualstack_ipv6=host == "::"
            )
        except OSError:
            raise FailedPrecondition(
                f"cannot listen on {shown}:{self._port}; "
                "if the port is in use, choose another with --http-port"
            ) from None
