"""What stands between gRPC and a servicer's method: the queue, the gate and error mapping."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from tutelage.core.errors import ResourceExhausted, TutelageError
from tutelage.rpc.calls import Call, Servicer
from tutelage.rpc.gate import Gate
from tutelage.rpc.limits import MAX_BATCH_EVENTS
from tutelage.rpc.scopes import SCOPES_OF
from tutelage.rpc.status import to_status

_Answer = Callable[[Any, grpc.ServicerContext], Any]

_log = logging.getLogger(__name__)


class _Pool(ThreadPoolExecutor):
    def waiting(self) -> int:
        return self._work_queue.qsize()


class Handlers(grpc.GenericRpcHandler):
    """Every RPC of some servicers. A call that finds `max_waiting` others queued is refused.

    gRPC's own `maximum_concurrent_rpcs` would refuse health checks too.
    """

    def __init__(
        self, servicers: Sequence[Servicer], gate: Gate, threads: int, max_waiting: int
    ) -> None:
        self._gate = gate
        self._max_waiting = max_waiting
        # An open stream holds a thread while it idles, so streams get only half of the pool.
        self._pool = _Pool(2 * threads)
        self._streams = threading.Semaphore(threads)
        self._refusal: Any = grpc.stream_stream_rpc_method_handler(on_own_threads(_refuse))
        self._handlers = {
            f"/{servicer.service.full_name}/{rpc.name}": self._handler(servicer, rpc)
            for servicer in servicers
            for rpc in servicer.service.methods
        }

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        handler = self._handlers.get(handler_call_details.method)
        return self._refusal if handler and self._pool.waiting() >= self._max_waiting else handler

    def _handler(self, servicer: Servicer, rpc: MethodDescriptor) -> Any:
        if rpc.name not in SCOPES_OF:
            raise LookupError(f"{rpc.full_name} is missing from the table in rpc/scopes.py")
        sides = (rpc.client_streaming, rpc.server_streaming)
        guard = self._conversation if all(sides) else self._single
        answer = guard(getattr(servicer, rpc.name), rpc)

        def unary(request: Any, context: grpc.ServicerContext) -> Any:
            try:
                return answer(request, context)
            except Exception as error:
                _abort(context, error)

        def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
            try:
                yield from answer(request, context)
            except Exception as error:
                _abort(context, error)

        handle: Any = stream if rpc.server_streaming else unary
        handle.experimental_thread_pool = self._pool
        shape = "_".join("stream" if streaming else "unary" for streaming in sides)
        return getattr(grpc, f"{shape}_rpc_method_handler")(
            handle,
            request_deserializer=GetMessageClass(rpc.input_type).FromString,
            response_serializer=GetMessageClass(rpc.output_type).SerializeToString,
        )

    def _single(self, method: Callable[[Any, Call], Any], rpc: MethodDescriptor) -> _Answer:
        gate, scopes = self._gate, SCOPES_OF[rpc.name]
        batch = "rows" in rpc.input_type.fields_by_name
        free = rpc.name == "GetCaller"  # policy's check of a key, ahead of the call that counts

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            call = gate.admit(scopes, context.invocation_metadata(), context.time_remaining())
            if not free:
                gate.charge(call, _rows(request) if batch else 1)
            return method(request, call)

        return answer

    def _conversation(self, method: Callable[[Any, Call], Any], rpc: MethodDescriptor) -> _Answer:
        """Each message meets the gate, since a stream could outlive its key.

        A stream cannot be retried, so one that is over its tenant's rate is slowed, not refused.
        """
        gate, scopes = self._gate, SCOPES_OF[rpc.name]

        def admit(context: grpc.ServicerContext) -> Call:
            return gate.admit(scopes, context.invocation_metadata(), context.time_remaining())

        def paced(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            for request in requests:
                while context.is_active():
                    try:
                        gate.charge(admit(context), _rows(request))
                    except ResourceExhausted as refusal:
                        time.sleep(min(refusal.retry_after or 1.0, 1.0))
                    else:
                        yield request
                        break

        def answer(requests: Iterator[Any], context: grpc.ServicerContext) -> Iterator[Any]:
            call = admit(context)
            if not self._streams.acquire(blocking=False):
                raise ResourceExhausted("too many streams are open; close one, or raise --threads")
            try:
                yield from method(paced(requests, context), call)
            finally:
                self._streams.release()

        return answer


def on_own_threads(behaviour: Callable[..., Any]) -> Any:
    """Make gRPC run a quick handler where no other call can hold it up."""
    handle: Any = partial(behaviour)
    handle.experimental_thread_pool = ThreadPoolExecutor(2)
    return handle


def _rows(request: Any) -> int:
    return min(len(request.rows), MAX_BATCH_EVENTS) or 1  # a larger batch is refused unread


def _refuse(_: Any, context: grpc.ServicerContext) -> NoReturn:
    _abort(context, ResourceExhausted("the server has too many calls waiting; retry shortly"))


def _abort(context: grpc.ServicerContext, error: Exception) -> NoReturn:
    if isinstance(error, grpc.RpcError):  # the caller hung up in the middle of a stream
        raise error
    if not isinstance(error, TutelageError):
        _log.error("A call failed unexpectedly", exc_info=error)
        error = TutelageError("the server failed unexpectedly; its log has the cause")
    context.abort_with_status(to_status(error))
