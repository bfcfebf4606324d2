"""What stands between gRPC and a servicer's method: the queue, the gate, errors, metrics."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from tutelage.core.errors import InvalidArgument, ResourceExhausted, TutelageError
from tutelage.rpc.calls import Call, Metadata, Servicer
from tutelage.rpc.limits import MAX_BATCH_EVENTS
from tutelage.rpc.serving.gate import Gate, Headers
from tutelage.rpc.serving.idle import IdleCalls
from tutelage.rpc.serving.pool import FairShare, Job, TenantPool
from tutelage.rpc.serving.scopes import SCOPES_OF
from tutelage.rpc.status import to_status
from tutelage.telemetry.calls import CallObserver, MethodMetrics

_UNIDENTIFIED = ""  # the queue of calls whose key has not been checked yet; it is no tenant's name
_SUBMITTED: Future[None] = Future()  # gRPC reads no job's result
_SUBMITTED.set_result(None)


class Handlers(grpc.GenericRpcHandler):
    """Handles every RPC of some servicers. A tenant may have `max_waiting` calls in the queue.

    gRPC's own `maximum_concurrent_rpcs` would refuse health checks too, and knows no tenants.
    """

    def __init__(
        self, servicers: Sequence[Servicer], gate: Gate, threads: int, max_waiting: int
    ) -> None:
        self._routes = {
            f"/{servicer.service.full_name}/{rpc.name}": _Route(servicer, rpc)
            for servicer in servicers
            for rpc in servicer.service.methods
        }
        self.gate, self.max_waiting = gate, max_waiting
        # An open stream holds a thread while it idles, so streams get only half of them.
        self.pool = TenantPool(2 * threads)
        self.streams, self.streams_lock = FairShare(2 * threads), threading.Lock()
        self.refusers = ThreadPoolExecutor(2)
        self.idle = IdleCalls()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        if route := self._routes.get(handler_call_details.method):
            return route.handler(_Exchange(self, route, handler_call_details.invocation_metadata))
        return None

    def close(self) -> None:
        self.pool.shutdown()
        self.idle.close()


class _Route:
    """What all calls of one RPC share."""

    def __init__(self, servicer: Servicer, rpc: MethodDescriptor) -> None:
        if rpc.name not in SCOPES_OF:
            raise LookupError(f"{rpc.full_name} is missing from the table in rpc/serving/scopes.py")
        self.method, self.scopes = getattr(servicer, rpc.name), SCOPES_OF[rpc.name]
        self.many_requests, self.many_responses = rpc.client_streaming, rpc.server_streaming
        self.batch = "rows" in rpc.input_type.fields_by_name
        # The policy service makes these two on a caller's behalf, so they do not count as extra.
        self.charged = rpc.name not in ("GetCaller", "GetRelease")
        self.metrics = MethodMetrics(servicer.service.full_name, rpc.name)
        self.parse = GetMessageClass(rpc.input_type).FromString
        self._serialise = GetMessageClass(rpc.output_type).SerializeToString

    def handler(self, exchange: "_Exchange") -> Any:
        """Even a single request is taken as a stream. Otherwise gRPC would hold a thread until it
        arrived, before any key was checked and with no way to end the wait.
        """
        handle: Any = partial(exchange.answer_many if self.many_responses else exchange.answer)
        handle.experimental_thread_pool = exchange
        if self.many_responses:
            handle.experimental_non_blocking = True  # which hands `answer_many` its `send`
            return grpc.stream_stream_rpc_method_handler(handle, None, self._serialise)
        return grpc.stream_unary_rpc_method_handler(handle, None, self._serialise)


class _Exchange(ThreadPoolExecutor):
    """One call, from the queue to its status.

    It is its own executor, so as to queue under its tenant. gRPC insists on this base class.
    """

    _context: grpc.ServicerContext
    _trailers: Metadata
    _send: Callable[[Any], None] | None = None
    _refusal: Exception | None = None

    def __init__(self, server: Handlers, route: _Route, metadata: Headers) -> None:
        self._server, self._route, self._metadata = server, route, metadata

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        job = partial(fn, *args, **kwargs)
        if (tenant := self._server.gate.tenant_of(self._metadata)) is None:
            self._queue(_UNIDENTIFIED, partial(self._identify, job), job)
        else:
            self._queue(tenant, job, job)
        return _SUBMITTED

    def _queue(self, tenant: str, work: Job, job: Job) -> None:
        if self._server.pool.waiting(tenant) < self._server.max_waiting:
            self._server.pool.submit(tenant, work)
        else:
            message = "the server has too many calls waiting; retry shortly"
            self._refuse(ResourceExhausted(message), job)

    def _identify(self, job: Job) -> None:
        try:
            tenant = self._server.gate.admit(self._route.scopes, self._metadata, None).tenant
        except Exception as error:
            self._refuse(error, job)
        else:
            self._queue(tenant, job, job)

    def _refuse(self, error: Exception, job: Job) -> None:
        self._refusal = error
        self._server.refusers.submit(job)

    def answer(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Any:
        observer = self._begin(context)
        try:
            with observer:
                return self._call_method(requests)
        except Exception as error:
            status = self._status(error)
            context.abort(status.code, status.details)

    def answer_many(
        self, requests: Iterator[bytes], context: grpc.ServicerContext, send: Callable[[Any], None]
    ) -> None:
        observer, self._finishing, self._send = self._begin(context), threading.Lock(), send
        try:
            with observer, closing(self._call_method(requests)) as responses:
                for response in responses:
                    self._wait_for_caller(send, response)
        except Exception as error:
            self._finish(error)
        else:
            self._finish(None)

    def _begin(self, context: grpc.ServicerContext) -> CallObserver:
        observer = CallObserver(self._route.metrics, context)
        self._context, self._trailers = context, observer.trailers
        return observer

    def _call_method(self, requests: Iterator[bytes]) -> Any:
        route, call = self._route, self.admit()
        if route.many_requests and route.many_responses:
            return self._call_bidirectional(requests, call)
        if route.many_requests:
            self._server.gate.charge(call, 1)
            return route.method(self._each(requests), call)
        if (request := self._receive(requests)) is None:
            raise InvalidArgument("the call has no request")
        if route.charged:
            self._server.gate.charge(call, _rows(request) if route.batch else 1)
        return route.method(request, call)

    def _call_bidirectional(self, requests: Iterator[bytes], call: Call) -> Iterator[Any]:
        server = self._server
        with server.streams_lock:
            if not server.streams.take(call.tenant):
                raise ResourceExhausted("too many streams are open; close one, or raise --threads")
        try:
            yield from self._route.method(map(self._paced, self._each(requests)), call)
        finally:
            with server.streams_lock:
                server.streams.give_back(call.tenant)

    def _each(self, requests: Iterator[bytes]) -> Iterator[Any]:
        """The key is checked again for each message, since it may be revoked during a stream."""
        while (request := self._receive(requests)) is not None:
            self.admit()
            yield request

    def _paced(self, request: Any) -> Any:
        """A stream cannot be retried, so one that is over its tenant's rate is slowed."""
        while self._context.is_active():
            try:
                self._server.gate.charge(self.admit(), _rows(request))
            except ResourceExhausted as refusal:
                time.sleep(min(refusal.retry_after or 1.0, 1.0))
            else:
                return request
        raise grpc.RpcError

    def _receive(self, requests: Iterator[bytes]) -> Any:
        """The next request, or None after the last."""
        data = self._wait_for_caller(next, requests, None)
        try:
            return None if data is None else self._route.parse(data)
        except DecodeError as error:
            raise InvalidArgument(f"the request cannot be read: {error}") from None

    def _wait_for_caller(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        self._server.idle.add(self)
        try:
            result = operation(*arguments)
        finally:
            self._server.idle.remove(self)
        if self._refusal:  # or an upload that was ended could pass for a whole one
            raise self._refusal
        return result

    def admit(self) -> Call:
        if self._refusal:
            raise self._refusal
        timeout = self._context.time_remaining()
        return self._server.gate.admit(self._route.scopes, self._metadata, timeout)

    def end(self, error: TutelageError) -> None:
        """From another thread. Only a stream of responses can be given a reason, and that waits
        behind any response that the caller has not read, so a second try cancels.
        """
        self._refusal = error
        if not self._finish(error):
            self._context.cancel()

    def _finish(self, error: Exception | None) -> bool:
        """Send the status of a stream of responses, which gRPC must never be asked to do twice."""
        if not (self._send and self._finishing.acquire(blocking=False)):
            return False
        if error:
            status = self._status(error)
            self._context.set_code(status.code)
            self._context.set_details(status.details)
        self._send(None)
        return True

    def _status(self, error: Exception) -> grpc.Status:
        if not isinstance(error, TutelageError):
            request = self._trailers[0][1]
            error = TutelageError(f"the server failed unexpectedly; its log has request {request}")
        status = to_status(error)
        self._context.set_trailing_metadata((*status.trailing_metadata, *self._trailers))
        return status


def on_own_threads(behaviour: Callable[..., Any]) -> Any:
    """Make gRPC run a quick handler where no other call can hold it up."""
    handle: Any = partial(behaviour)
    handle.experimental_thread_pool = ThreadPoolExecutor(2)
    return handle


def _rows(request: Any) -> int:
    return min(len(request.rows), MAX_BATCH_EVENTS) or 1  # a larger batch is refused unread
