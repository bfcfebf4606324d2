"""A threaded gRPC server for Tutelage's servicers, with health and reflection."""

import logging
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NoReturn, Protocol

import grpc
from google.protobuf.descriptor import ServiceDescriptor
from google.protobuf.message_factory import GetMessageClass
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection
from msgspec import Struct

from tutelage.core.errors import FailedPrecondition, ResourceExhausted, TutelageError
from tutelage.rpc.status import to_status

DEFAULT_TENANT = "default"
DEFAULT_THREADS = 32

_HEALTH_SECONDS = 1.0
_GRACE_SECONDS = 10.0

_log = logging.getLogger(__name__)


class Call(Struct, frozen=True):
    """Who is calling, and how many seconds they will wait."""

    tenant: str
    timeout: float | None


class Servicer(Protocol):
    """Has a method `(request, call)` for each RPC of its service, which raises `TutelageError`."""

    @property
    def service(self) -> ServiceDescriptor: ...

    def healthy(self) -> bool: ...


@contextmanager
def serving(servicers: Sequence[Servicer], host: str, port: int, threads: int) -> Iterator[str]:
    """Serve until the block ends, and yield the address. Port 0 picks a free one."""
    # With SO_REUSEPORT, a second server would silently share the port with the first.
    server = grpc.server(ThreadPoolExecutor(2 * threads), options=[("grpc.so_reuseport", 0)])
    # An open stream holds a thread while it idles, so streams get only half of the pool.
    streams = threading.Semaphore(threads)
    server.add_generic_rpc_handlers([_handlers(servicer, streams) for servicer in servicers])
    names = [servicer.service.full_name for servicer in servicers]
    reflection.enable_server_reflection(
        [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
    )
    board = health.HealthServicer()
    health_pb2_grpc.add_HealthServicer_to_server(board, server)
    host = f"[{host}]" if ":" in host else host
    try:
        port = server.add_insecure_port(f"{host}:{port}")
    except RuntimeError:
        raise FailedPrecondition(
            f"cannot listen on {host}:{port}; if the port is in use, choose another with --port"
        ) from None

    stopping = threading.Event()

    def watch_health() -> None:
        while not stopping.wait(_HEALTH_SECONDS):
            _post_health(board, servicers)

    _post_health(board, servicers)
    server.start()
    watcher = threading.Thread(target=watch_health, name="health", daemon=True)
    watcher.start()
    try:
        yield f"{host}:{port}"
    finally:
        stopping.set()
        board.enter_graceful_shutdown()
        server.stop(_GRACE_SECONDS).wait()
        watcher.join()


def _post_health(board: health.HealthServicer, servicers: Sequence[Servicer]) -> None:
    well = {servicer.service.full_name: servicer.healthy() for servicer in servicers}
    status = health_pb2.HealthCheckResponse
    for name, healthy in (*well.items(), ("", all(well.values()))):
        board.set(name, status.SERVING if healthy else status.NOT_SERVING)


def _handlers(servicer: Servicer, streams: threading.Semaphore) -> grpc.GenericRpcHandler:
    handlers = {}
    for method in servicer.service.methods:
        sides = (method.client_streaming, method.server_streaming)
        shape = "_".join("stream" if streaming else "unary" for streaming in sides)
        guard = _guard_stream if method.server_streaming else _guard
        behaviour = getattr(servicer, method.name)
        handlers[method.name] = getattr(grpc, f"{shape}_rpc_method_handler")(
            guard(_rationed(behaviour, streams) if all(sides) else behaviour),
            request_deserializer=GetMessageClass(method.input_type).FromString,
            response_serializer=GetMessageClass(method.output_type).SerializeToString,
        )
    return grpc.method_handlers_generic_handler(servicer.service.full_name, handlers)


def _rationed(
    method: Callable[[Any, Call], Any], places: threading.Semaphore
) -> Callable[[Any, Call], Any]:
    def stream(requests: Any, call: Call) -> Iterator[Any]:
        if not places.acquire(blocking=False):
            raise ResourceExhausted("too many streams are open; close one, or raise --threads")
        try:
            yield from method(requests, call)
        finally:
            places.release()

    return stream


def _guard(method: Callable[[Any, Call], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def handle(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return method(request, _identify(context))
        except Exception as error:
            _abort(context, error)

    return handle


def _guard_stream(method: Callable[[Any, Call], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def handle(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        try:
            yield from method(request, _identify(context))
        except Exception as error:
            _abort(context, error)

    return handle


def _identify(context: grpc.ServicerContext) -> Call:
    """There are no credentials yet, so every caller belongs to one tenant."""
    return Call(DEFAULT_TENANT, context.time_remaining())


def _abort(context: grpc.ServicerContext, error: Exception) -> NoReturn:
    if isinstance(error, grpc.RpcError):  # the caller hung up in the middle of a stream
        raise error
    if not isinstance(error, TutelageError):
        _log.error("A call failed unexpectedly", exc_info=error)
        error = TutelageError("the server failed unexpectedly; its log has the cause")
    context.abort_with_status(to_status(error))
