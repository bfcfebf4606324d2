"""What stands between gRPC and a servicer's method: the queue, the gate, errors, metrics."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NoReturn

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from tutelage.core.errors import InvalidArgument, ResourceExhausted, TutelageError
from tutelage.rpc.calls import Call, Metadata, Servicer
from tutelage.rpc.gate import Gate
from tutelage.rpc.limits import MAX_BATCH_EVENTS
from tutelage.rpc.pool import Pool
from tutelage.rpc.scopes import SCOPES_OF
from tutelage.rpc.status import to_status
from tutelage.telemetry.calls import Meter, Watch

_Answer = Callable[[Any, grpc.ServicerContext], Any]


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
        self._pool = Pool(2 * threads)
        self._streams = threading.Semaphore(threads)
        self._refusers = ThreadPoolExecutor(2)
        self._handlers = {
            f"/{servicer.service.full_name}/{rpc.name}": self._handler(servicer, rpc)
            for servicer in servicers
            for rpc in servicer.service.methods
        }

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        routes = self._handlers.get(handler_call_details.method)
        if routes is None:
            return None
        usual, wary, refusal = routes
        if self._pool.waiting() >= self._max_waiting:
            return refusal
        return usual if self._gate.has_met(handler_call_details.invocation_metadata) else wary

    def close(self) -> None:
        self._pool.shutdown()

    def _handler(self, servicer: Servicer, rpc: MethodDescriptor) -> tuple[Any, Any, Any]:
        """The RPC's usual handler, the one for a key not met before, and the one that refuses."""
        if rpc.name not in SCOPES_OF:
            raise LookupError(f"{rpc.full_name} is missing from the table in rpc/scopes.py")
        sides = (rpc.client_streaming, rpc.server_streaming)
        guard = self._conversation if all(sides) else self._single
        answer = guard(getattr(servicer, rpc.name), rpc)
        meter = Meter(servicer.service.full_name, rpc.name)
        refuse = _watched(_refuse, meter, streaming=False)
        refuse.experimental_thread_pool = self._refusers

        def handler(behaviour: _Answer, client_streaming: bool) -> Any:
            handle = _watched(behaviour, meter, rpc.server_streaming)
            handle.experimental_thread_pool = self._pool
            streaming = (client_streaming, rpc.server_streaming)
            shape = "_".join("stream" if side else "unary" for side in streaming)
            return getattr(grpc, f"{shape}_rpc_method_handler")(
                handle,
                request_deserializer=GetMessageClass(rpc.input_type).FromString,
                response_serializer=GetMessageClass(rpc.output_type).SerializeToString,
            )

        # gRPC holds a thread for a single request until it arrives, which a stranger need never
        # let it. Taken as a stream, it is waited for only once the key has passed.
        def key_first(requests: Iterator[Any], context: grpc.ServicerContext) -> Any:
            self._gate.admit(SCOPES_OF[rpc.name], context.invocation_metadata(), None)
            if (request := next(requests, None)) is None:
                raise InvalidArgument("the call has no request")
            return answer(request, context)

        usual = handler(answer, rpc.client_streaming)
        wary = usual if rpc.client_streaming else handler(key_first, True)
        return usual, wary, grpc.stream_stream_rpc_method_handler(refuse)

    def _single(self, method: Callable[[Any, Call], Any], rpc: MethodDescriptor) -> _Answer:
        gate, scopes = self._gate, SCOPES_OF[rpc.name]
        batch = "rows" in rpc.input_type.fields_by_name
        # Policy makes these two beside the call that counts.
        metered = gate.rate_limit > 0 and rpc.name not in ("GetCaller", "GetRelease")

        def answer(request: Any, context: grpc.ServicerContext) -> Any:
            call = gate.admit(scopes, context.invocation_metadata(), context.time_remaining())
            if metered:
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


def _refuse(*_: Any) -> NoReturn:
    raise ResourceExhausted("the server has too many calls waiting; retry shortly")


def _watched(answer: _Answer, meter: Meter, streaming: bool) -> Any:
    """`answer`, measured and logged, with its errors as statuses."""

    def unary(request: Any, context: grpc.ServicerContext) -> Any:
        watch = Watch(meter, context)
        try:
            with watch:
                return answer(request, context)
        except Exception as error:
            _abort(context, error, watch.trailers)

    def stream(request: Any, context: grpc.ServicerContext) -> Iterator[Any]:
        watch = Watch(meter, context)
        try:
            with watch:
                yield from answer(request, context)
        except Exception as error:
            _abort(context, error, watch.trailers)

    return stream if streaming else unary


def _abort(context: grpc.ServicerContext, error: Exception, trailers: Metadata) -> NoReturn:
    if isinstance(error, grpc.RpcError):  # the caller hung up in the middle of a stream
        raise error
    if not isinstance(error, TutelageError):
        request_id = trailers[0][1]
        error = TutelageError(f"the server failed unexpectedly; its log has request {request_id}")
    status = to_status(error)
    context.set_trailing_metadata((*status.trailing_metadata, *trailers))
    context.abort(status.code, status.details)
