"""A threaded gRPC server for Tutelage's servicers, with health and reflection."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager
from copy import copy
from typing import Protocol

import grpc
from grpc_health.v1 import health, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from msgspec import Struct

from tutelage.core.errors import FailedPrecondition
from tutelage.rpc.calls import Servicer
from tutelage.rpc.serving.dispatch import Dispatcher
from tutelage.rpc.serving.gate import Gate, Keyring
from tutelage.rpc.serving.handlers import Handlers, on_own_threads
from tutelage.rpc.serving.health import reporting
from tutelage.rpc.tls import Tls, server_credentials

DEFAULT_THREADS = 32
GRACE_SECONDS = 10.0
"""How long calls under way may take to finish when a server stops."""

_SIDE_THREADS = 4  # for reflection and health watches; the servicers have their own


class Safeguards(Struct, frozen=True, kw_only=True):
    """How a server protects itself and its callers. Each is a flag of `tutelage serve`."""

    auth: bool = False
    allow_anonymous: bool = False
    service_key: str | None = None
    tls: Tls | None = None
    rate_limit: float = 0.0
    max_waiting: int = 256
    health_port: int | None = None
    max_connection_age: float = 0.0
    drain_seconds: float = 0.0


OPEN = Safeguards()


class HttpListener(Protocol):
    def listening(
        self, dispatcher: Dispatcher, host: str, safeguards: Safeguards, ready: Callable[[], bool]
    ) -> AbstractContextManager[str]:
        """Serve the dispatcher's RPCs over HTTP until the block ends, and yield the URL."""


@contextmanager
def serving(
    servicers: Sequence[Servicer],
    keyring: Keyring,
    host: str,
    port: int | None,
    threads: int,
    safeguards: Safeguards = OPEN,
    http: HttpListener | None = None,
) -> Iterator[str]:
    """Serve until the block ends, and yield the address.

    Args:
        port: The port for gRPC, where 0 picks a free one. With None, only `http` listens.
        http: Serves the same RPCs too, through the same gate and queues.
    """
    gate = Gate(keyring, safeguards.auth, safeguards.allow_anonymous, safeguards.rate_limit)
    board = health.HealthServicer()
    dispatcher = Dispatcher(servicers, gate, threads, safeguards.max_waiting)
    # On the way out: not ready, then the drain, then calls under way, and the health port last.
    with ExitStack() as outermost, ExitStack() as running, reporting(board, servicers) as ready:
        outermost.callback(dispatcher.close)
        if http:
            address = running.enter_context(http.listening(dispatcher, host, safeguards, ready))
        if port is not None:
            handlers = outermost.enter_context(closing(Handlers(dispatcher)))
            server = _server(board, [handlers], safeguards.max_connection_age)
            names = [servicer.service.full_name for servicer in servicers]
            reflection.enable_server_reflection(
                [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
            )
            listening = _listening(server, host, port, safeguards.tls, "--port")
            address = running.enter_context(listening)
        if safeguards.health_port is not None:  # a kubelet's probe cannot speak TLS
            probes = _listening(_server(board), host, safeguards.health_port, None, "--health-port")
            outermost.enter_context(probes)
        running.callback(time.sleep, safeguards.drain_seconds)  # while balancers catch up
        yield address


def _server(
    board: health.HealthServicer, handlers: Sequence[Handlers] = (), max_connection_age: float = 0.0
) -> grpc.Server:
    options = [
        ("grpc.so_reuseport", 0),  # or a second server would silently share the first one's port
        ("grpc.enable_channelz", 0),  # which counts every call, for a service that is not offered
        # Clients ping to find a frozen replica, far more often than gRPC would allow.
        ("grpc.keepalive_permit_without_calls", 1),
        ("grpc.http2.min_ping_interval_without_data_ms", 500),
        ("grpc.http2.max_ping_strikes", 0),
    ]
    if max_connection_age:
        options.append(("grpc.max_connection_age_ms", max(round(1000 * max_connection_age), 1)))
    server = grpc.server(ThreadPoolExecutor(_SIDE_THREADS), [*handlers], options=options)
    own = copy(board)  # the same statuses, but threads that callers of another port cannot hold
    own.Check = on_own_threads(board.Check)  # type: ignore[method-assign]
    health_pb2_grpc.add_HealthServicer_to_server(own, server)
    return server


@contextmanager
def _listening(
    server: grpc.Server, host: str, port: int, tls: Tls | None, flag: str
) -> Iterator[str]:
    host = f"[{host}]" if ":" in host else host
    try:
        if tls:
            port = server.add_secure_port(f"{host}:{port}", server_credentials(tls))
        else:
            port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise FailedPrecondition(
            f"cannot listen on {host}:{port}; if the port is in use, choose another with {flag}"
        ) from None
    server.start()
    try:
        yield f"{host}:{port}"
    finally:
        server.stop(GRACE_SECONDS).wait()
