"""The way from a caller to a servicer's method, over gRPC or HTTP: queue, gate and rate."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError
from google.protobuf.message_factory import GetMessageClass

from tutelage.core.errors import InvalidArgument, ResourceExhausted
from tutelage.rpc.calls import Call, Servicer
from tutelage.rpc.limits import MAX_BATCH_EVENTS
from tutelage.rpc.serving.gate import Gate, Headers
from tutelage.rpc.serving.pool import FairShare, Job, TenantPool
from tutelage.rpc.serving.scopes import SCOPES_OF
from tutelage.telemetry.calls import MethodMetrics

T = TypeVar("T")

_UNIDENTIFIED = ""  # the queue of calls whose key has not been checked yet; it is no tenant's name


class Route:
    """What all calls of one RPC share."""

    def __init__(self, servicer: Servicer, rpc: MethodDescriptor) -> None:
        if rpc.name not in SCOPES_OF:
            raise LookupError(f"{rpc.full_name} is missing from the table in rpc/serving/scopes.py")
        self.rpc, self.method, self.scopes = rpc, getattr(servicer, rpc.name), SCOPES_OF[rpc.name]
        self.many_requests, self.many_responses = rpc.client_streaming, rpc.server_streaming
        self.batch = "rows" in rpc.input_type.fields_by_name
        # The policy service makes these two on a caller's behalf, so they do not count as extra.
        self.charged = rpc.name not in ("GetCaller", "GetRelease")
        self.metrics = MethodMetrics(servicer.service.full_name, rpc.name)
        self.request_type = GetMessageClass(rpc.input_type)
        self.serialise = GetMessageClass(rpc.output_type).SerializeToString

    def parse(self, data: bytes) -> Any:
        try:
            return self.request_type.FromString(data)
        except DecodeError as error:
            raise InvalidArgument(f"the request cannot be read: {error}") from None


class Dispatcher:
    """What all calls to a process share. A tenant may have `max_waiting` calls in the queue.

    gRPC's own `maximum_concurrent_rpcs` would refuse health checks too, and knows no tenants.

    Attributes:
        routes: Each RPC, by its path, such as `/tutelage.v1.PolicyService/Step`.
    """

    def __init__(
        self, servicers: Sequence[Servicer], gate: Gate, threads: int, max_waiting: int
    ) -> None:
        self.routes = {
            f"/{servicer.service.full_name}/{rpc.name}": Route(servicer, rpc)
            for servicer in servicers
            for rpc in servicer.service.methods
        }
        self.gate, self.max_waiting = gate, max_waiting
        # An open stream holds a thread while it idles, so streams get only half of them.
        self.pool = TenantPool(2 * threads)
        self.streams, self.streams_lock = FairShare(2 * threads), threading.Lock()
        self.refusers = ThreadPoolExecutor(2)

    def close(self) -> None:
        self.pool.shutdown()


class Exchange(ABC):
    """One call, from the queue to its servicer. A subclass speaks the caller's protocol."""

    _refusal: Exception | None = None

    def __init__(self, dispatcher: Dispatcher, route: Route, metadata: Headers) -> None:
        self._dispatcher, self._route, self._metadata = dispatcher, route, metadata

    @abstractmethod
    def _receive(self) -> Any:
        """The next request, or None after the last."""

    @abstractmethod
    def _time_remaining(self) -> float | None: ...

    @abstractmethod
    def _is_active(self) -> bool:
        """Whether the caller is still waiting."""

    def admit(self) -> Call:
        if self._refusal:
            raise self._refusal
        timeout = self._time_remaining()
        return self._dispatcher.gate.admit(self._route.scopes, self._metadata, timeout)

    def _enqueue(self, job: Job) -> None:
        """Run `job` in its tenant's turn. If it can have none, run it now, with `admit` raising."""
        if (tenant := self._dispatcher.gate.tenant_of(self._metadata)) is None:
            self._queue(_UNIDENTIFIED, partial(self._identify, job), job)
        else:
            self._queue(tenant, job, job)

    def _queue(self, tenant: str, work: Job, job: Job) -> None:
        if self._dispatcher.pool.waiting(tenant) < self._dispatcher.max_waiting:
            self._dispatcher.pool.submit(tenant, work)
        else:
            message = "the server has too many calls waiting; retry shortly"
            self._refuse(ResourceExhausted(message), job)

    def _identify(self, job: Job) -> None:
        try:
            tenant = self._dispatcher.gate.admit(self._route.scopes, self._metadata, None).tenant
        except Exception as error:
            self._refuse(error, job)
        else:
            self._queue(tenant, job, job)

    def _refuse(self, error: Exception, job: Job) -> None:
        self._refusal = error
        self._dispatcher.refusers.submit(job)

    def _call_method(self) -> Any:
        """The response, or for a stream an iterator of them."""
        route, call = self._route, self.admit()
        if route.many_requests and route.many_responses:
            return self._call_bidirectional(call)
        if route.many_requests:
            self._dispatcher.gate.charge(call, 1)
            return route.method(self._requests(), call)
        if (request := self._receive()) is None:
            raise InvalidArgument("the call has no request")
        if route.charged:
            self._dispatcher.gate.charge(call, _rows(request) if route.batch else 1)
        return route.method(request, call)

    def _call_bidirectional(self, call: Call) -> Iterator[Any]:
        shared = self._dispatcher
        with shared.streams_lock:
            if not shared.streams.take(call.tenant):
                raise ResourceExhausted("too many streams are open; close one, or raise --threads")
        try:
            yield from self._route.method(map(self._paced, self._requests()), call)
        finally:
            with shared.streams_lock:
                shared.streams.give_back(call.tenant)

    def _requests(self) -> Iterator[Any]:
        """The key is checked again for each message, since it may be revoked during a stream."""
        while (request := self._receive()) is not None:
            self.admit()
            yield request

    def _paced(self, request: Any) -> Any:
        """A stream cannot be retried, so one that is over its tenant's rate is slowed."""
        self._within_rate(lambda: self._dispatcher.gate.charge(self.admit(), _rows(request)))
        return request

    def _within_rate(self, attempt: Callable[[], T]) -> T:
        """Try until no rate limit refuses it, or the caller has gone."""
        while self._is_active():
            try:
                return attempt()
            except ResourceExhausted as refusal:
                if refusal.retry_after is None:
                    raise
                time.sleep(min(refusal.retry_after, 1.0))
        raise CancelledError


def _rows(request: Any) -> int:
    return min(len(request.rows), MAX_BATCH_EVENTS) or 1  # a larger batch is refused unread
