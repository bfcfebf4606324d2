"""Two ways for a generated stub to reach a service. Either fails with a `TutelageError`."""

import random
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial, partialmethod
from typing import Any, TypeVar, cast

import grpc

from tutelage.core.errors import InvalidArgument, TutelageError, Unavailable
from tutelage.core.keys import DEFAULT_TENANT, check_tenant
from tutelage.rpc.calls import TENANT_HEADER, Call, Metadata, Servicer, bearer
from tutelage.rpc.status import from_failure
from tutelage.rpc.tls import Tls
from tutelage.telemetry.context import CARRIED

Stub = TypeVar("Stub")

_FIRST_PAUSE = 0.1
_CHANNEL_OPTIONS: list[tuple[str, Any]] = [
    ("grpc.max_receive_message_length", -1),  # a batch of beliefs can pass the default 4 MiB
    ("grpc.enable_channelz", 0),
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.dns_min_time_between_resolutions_ms", 1000),  # replicas can all move within 30 s
]
# A server that leaves a ping unanswered is dropped within 3 s. gRPC answers without Python, so a
# busy one is not. Pings go only during calls, and pause after two until more is sent, which even a
# server with gRPC's default limits permits.
_PINGING = [
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 2000),
    ("grpc.http2.ping_timeout_ms", 2000),  # without which gRPC waits a minute all the same
]
# A stream has no deadline and no second try, so its pings allow for a slow line.
_PINGING_PATIENTLY = [
    ("grpc.keepalive_time_ms", 1000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
]
_UNSHARED = [("grpc.use_local_subchannel_pool", 1)]
_UNANSWERED = re.compile(r"(ping|keepalive)[ _](watchdog )?timeout")


class Transport(ABC):
    """As much of a channel as a generated stub uses."""

    def stub(self, stub_type: Callable[[grpc.Channel], Stub]) -> Stub:
        return stub_type(cast(grpc.Channel, self))

    @abstractmethod
    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        """A function of a request, or an iterator of them, a `timeout` and more `metadata`."""

    @abstractmethod
    def close(self) -> None: ...

    def _bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        """`partialmethod` would bind the abstract method itself, rather than its override."""
        return self.bind(shape, path, **codecs)

    unary_unary = partialmethod(_bind, "unary_unary")
    unary_stream = partialmethod(_bind, "unary_stream")
    stream_unary = partialmethod(_bind, "stream_unary")
    stream_stream = partialmethod(_bind, "stream_stream")


class DirectTransport(Transport):
    """Calls servicers in this process, with no socket between and no key asked for."""

    def __init__(self, *servicers: Servicer, tenant: str | None = None) -> None:
        self._servicers = {servicer.service.full_name: servicer for servicer in servicers}
        self._metadata = ((TENANT_HEADER, tenant),) if tenant else ()

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        _, service, name = path.split("/")

        def call(request: Any, timeout: float | None = None, metadata: Metadata = ()) -> Any:
            metadata += self._metadata
            tenant = dict(metadata).get(TENANT_HEADER, DEFAULT_TENANT)
            method = getattr(self._servicers[service], name)
            return method(request, Call(tenant, timeout, None, metadata))

        return call

    def close(self) -> None:
        """The servicers belong to whoever made them."""


class GrpcTransport(Transport):
    """Calls a server, and tries again while it is unavailable. Every write is safe to repeat.

    A ping goes unanswered if the server is frozen, but also if it is stuck behind a large message
    on a slow line. So a call that is dropped for that is made again on new connections, with no
    pings: a frozen server never finishes connecting, and a slow line gets all the time left.

    Args:
        retry_on: The error that is worth `retries` more tries.
        wait_for_rate: Wait out a rate limit, if the deadline allows.
    """

    def __init__(
        self,
        address: str,
        retries: int = 0,
        *,
        api_key: str | None = None,
        tenant: str | None = None,
        tls: Tls | None = None,
        retry_on: type[TutelageError] = Unavailable,
        wait_for_rate: bool = False,
    ) -> None:
        self._address, self._tls = address, tls
        self._retries, self._retry_on, self._wait_for_rate = retries, retry_on, wait_for_rate
        self._metadata: Metadata = (bearer(check_key(api_key)),) if api_key else ()
        if tenant is not None:
            self._metadata += ((TENANT_HEADER, check_tenant(tenant)),)
        self._open: Callable[..., grpc.Channel] = partial(grpc.insecure_channel, address)
        self._options = _CHANNEL_OPTIONS.copy()
        if tls:
            credentials = grpc.ssl_channel_credentials(*tls.read())
            self._open = partial(grpc.secure_channel, address, credentials)
            if tls.server_name:
                self._options.append(("grpc.ssl_target_name_override", tls.server_name))
        self._channel = self._open(self._options + _PINGING)
        self._others: set[grpc.Channel] = set()

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        usual = getattr(self._channel, shape)(path, **codecs)

        @contextmanager
        def new_connection(*options: tuple[str, Any]) -> Iterator[Any]:
            with self._open([*self._options, *_UNSHARED, *options]) as channel:
                self._others.add(channel)
                try:
                    yield getattr(channel, shape)(path, **codecs)
                finally:
                    self._others.discard(channel)

        def open_stream(
            requests: Iterable[Any], timeout: float | None = None, metadata: Metadata = ()
        ) -> Iterator[Any]:
            with new_connection(*_PINGING_PATIENTLY) as method:
                try:
                    yield from method(requests, timeout, self._metadata + metadata + CARRIED.get())
                except grpc.RpcError as failure:
                    raise from_failure(failure, self._address, self._tls) from None

        def call(request: Any, timeout: float, metadata: Metadata = ()) -> Any:
            metadata += self._metadata + CARRIED.get()
            pieces = list(request) if shape == "stream_unary" else None

            def send(method: Any, left: float) -> Any:
                response = method(request if pieces is None else iter(pieces), left, metadata)
                return list(response) if shape == "unary_stream" else response

            def attempt(left: float) -> Any:
                deadline = time.monotonic() + left
                try:
                    return send(usual, left)
                except grpc.RpcError as failure:
                    dropped = failure.code() is grpc.StatusCode.UNAVAILABLE
                    if not (dropped and _UNANSWERED.search(failure.details() or "")):
                        raise
                with new_connection() as method:
                    return send(method, deadline - time.monotonic())

            return self._with_retries(attempt, timeout)

        return open_stream if shape == "stream_stream" else call

    def _with_retries(self, attempt: Callable[[float], Any], timeout: float) -> Any:
        deadline, retry = time.monotonic() + timeout, 0
        while True:
            started = time.monotonic()
            try:
                return attempt(deadline - started)
            except grpc.RpcError as failure:
                error = from_failure(failure, self._address, self._tls)
            if self._wait_for_rate and error.retry_after is not None:
                pause = error.retry_after
            elif isinstance(error, self._retry_on) and retry < self._retries:
                pause = _FIRST_PAUSE * 2**retry * random.uniform(0.8, 1.2)
                retry += 1
            else:
                raise error
            # A try that the deadline would cut off only swaps the real cause for a vaguer one.
            if time.monotonic() + pause + 1.5 * (time.monotonic() - started) >= deadline:
                raise error
            time.sleep(pause)

    def close(self) -> None:
        for channel in (self._channel, *self._others):
            channel.close()


def check_key(key: str) -> str:
    """A key without a file's last newline. gRPC's own complaint about a bad one would quote it."""
    key = key.strip()
    if not (key and key.isascii() and key.isprintable()):
        raise InvalidArgument("a key is one line of ASCII", "api_key")
    return key
