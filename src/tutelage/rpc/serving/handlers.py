"""The gRPC side of a call: its messages, its trailers and its status."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from functools import partial
from typing import Any

import grpc

from tutelage.core.errors import TutelageError
from tutelage.rpc.calls import Metadata
from tutelage.rpc.serving.dispatch import Dispatcher, Exchange, Route
from tutelage.rpc.serving.gate import Headers
from tutelage.rpc.serving.idle import IdleCalls
from tutelage.rpc.status import for_caller, to_status
from tutelage.telemetry.calls import CallObserver

_SUBMITTED: Future[None] = Future()  # gRPC reads no job's result
_SUBMITTED.set_result(None)


class Handlers(grpc.GenericRpcHandler):
    """Handles every RPC of a dispatcher."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher, self._idle = dispatcher, IdleCalls()

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        """Even a single request is taken as a stream. Otherwise gRPC would hold a thread until it
        arrived, before any key was checked and with no way to end the wait.
        """
        if not (route := self._dispatcher.routes.get(handler_call_details.method)):
            return None
        metadata = handler_call_details.invocation_metadata
        exchange = _GrpcExchange(self._dispatcher, route, metadata, self._idle)
        handle: Any = partial(exchange.answer_many if route.many_responses else exchange.answer)
        handle.experimental_thread_pool = exchange
        if route.many_responses:
            handle.experimental_non_blocking = True  # which hands `answer_many` its `send`
            return grpc.stream_stream_rpc_method_handler(handle, None, route.serialise)
        return grpc.stream_unary_rpc_method_handler(handle, None, route.serialise)

    def close(self) -> None:
        self._idle.close()


class _GrpcExchange(Exchange, ThreadPoolExecutor):
    """It is its own executor, so as to queue under its tenant. gRPC insists on that base class."""

    _incoming: Iterator[bytes]
    _context: grpc.ServicerContext
    _trailers: Metadata
    _send: Callable[[Any], None] | None = None

    def __init__(
        self, dispatcher: Dispatcher, route: Route, metadata: Headers, idle: IdleCalls
    ) -> None:
        Exchange.__init__(self, dispatcher, route, metadata)
        self._idle = idle

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        self._enqueue(partial(fn, *args, **kwargs))
        return _SUBMITTED

    def answer(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> Any:
        observer = self._begin(requests, context)
        try:
            with observer:
                return self._call_method()
        except Exception as error:
            status = self._status(error)
            context.abort(status.code, status.details)

    def answer_many(
        self, requests: Iterator[bytes], context: grpc.ServicerContext, send: Callable[[Any], None]
    ) -> None:
        observer = self._begin(requests, context)
        self._finishing, self._send = threading.Lock(), send
        try:
            with observer, closing(self._call_method()) as responses:
                for response in responses:
                    self._wait_for_caller(send, response)
        except Exception as error:
            self._finish(error)
        else:
            self._finish(None)

    def end(self, error: TutelageError) -> None:
        """From another thread. Only a stream of responses can be given a reason, and that waits
        behind any response that the caller has not read, so a second try cancels.
        """
        self._refusal = error
        if not self._finish(error):
            self._context.cancel()

    def _begin(self, requests: Iterator[bytes], context: grpc.ServicerContext) -> CallObserver:
        observer = CallObserver(self._route.metrics, dict(self._metadata))
        self._incoming, self._context, self._trailers = requests, context, observer.trailers
        context.set_trailing_metadata(self._trailers)
        return observer

    def _receive(self) -> Any:
        data = self._wait_for_caller(next, self._incoming, None)
        return None if data is None else self._route.parse(data)

    def _time_remaining(self) -> float | None:
        return self._context.time_remaining()

    def _is_active(self) -> bool:
        return self._context.is_active()

    def _wait_for_caller(self, operation: Callable[..., Any], *arguments: Any) -> Any:
        self._idle.add(self)
        try:
            result = operation(*arguments)
        finally:
            self._idle.remove(self)
        if self._refusal:  # or an upload that was ended could pass for a whole one
            raise self._refusal
        return result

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
        status = to_status(for_caller(error, self._trailers[0][1]))
        self._context.set_trailing_metadata((*status.trailing_metadata, *self._trailers))
        return status


def on_own_threads(behaviour: Callable[..., Any]) -> Any:
    """Make gRPC run a quick handler where no other call can hold it up."""
    handle: Any = partial(behaviour)
    handle.experimental_thread_pool = ThreadPoolExecutor(2)
    return handle
