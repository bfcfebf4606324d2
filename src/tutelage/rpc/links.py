"""Two ways for a generated stub to reach a service. Either fails with a `TutelageError`."""

import random
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import partialmethod
from typing import Any, TypeVar, cast

import grpc

from tutelage.core.errors import Unavailable
from tutelage.rpc.server import DEFAULT_TENANT, Call, Servicer
from tutelage.rpc.status import from_failure

Stub = TypeVar("Stub")

_FIRST_PAUSE = 0.1
_CHANNEL_OPTIONS = [
    ("grpc.max_receive_message_length", -1),  # a batch of beliefs can pass the default 4 MiB
    ("grpc.lb_policy_name", "round_robin"),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
]


class Link(ABC):
    """As much of a channel as a generated stub uses."""

    def stub(self, stub_type: Callable[[grpc.Channel], Stub]) -> Stub:
        return stub_type(cast(grpc.Channel, self))

    @abstractmethod
    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        """A function of a request, or an iterator of them, and a `timeout` in seconds."""

    @abstractmethod
    def close(self) -> None: ...

    def _bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        """`partialmethod` would bind the abstract method itself, rather than its override."""
        return self.bind(shape, path, **codecs)

    unary_unary = partialmethod(_bind, "unary_unary")
    unary_stream = partialmethod(_bind, "unary_stream")
    stream_unary = partialmethod(_bind, "stream_unary")
    stream_stream = partialmethod(_bind, "stream_stream")


class DirectLink(Link):
    """Calls servicers in this process, with no socket between."""

    def __init__(self, *servicers: Servicer) -> None:
        self._servicers = {servicer.service.full_name: servicer for servicer in servicers}

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        def call(request: Any, timeout: float | None = None) -> Any:
            _, service, name = path.split("/")
            method = getattr(self._servicers[service], name)
            return method(request, Call(DEFAULT_TENANT, timeout))

        return call

    def close(self) -> None:
        """The servicers belong to whoever made them."""


class RemoteLink(Link):
    """Calls a server, and tries again while it is unavailable. Every write is safe to repeat."""

    def __init__(self, address: str, retries: int = 0) -> None:
        self._address = address
        self._retries = retries
        self._channel = grpc.insecure_channel(address, _CHANNEL_OPTIONS)

    def bind(self, shape: str, path: str, **codecs: Any) -> Callable[..., Any]:
        method = getattr(self._channel, shape)(path, **codecs)

        def converse(requests: Iterable[Any], timeout: float | None = None) -> Iterator[Any]:
            responses = method(requests, timeout=timeout)
            try:
                yield from responses
            except grpc.RpcError as failure:
                raise from_failure(failure, self._address) from None
            finally:
                responses.cancel()

        def call(request: Any, timeout: float) -> Any:
            if shape == "stream_unary":
                pieces = list(request)
                return self._persist(lambda left: method(iter(pieces), timeout=left), timeout)
            if shape == "unary_stream":
                return self._persist(lambda left: list(method(request, timeout=left)), timeout)
            return self._persist(lambda left: method(request, timeout=left), timeout)

        return converse if shape == "stream_stream" else call

    def _persist(self, attempt: Callable[[float], Any], timeout: float) -> Any:
        deadline = time.monotonic() + timeout
        for retry in range(self._retries + 1):
            started = time.monotonic()
            try:
                return attempt(deadline - started)
            except grpc.RpcError as failure:
                error = from_failure(failure, self._address)
            pause = _FIRST_PAUSE * 2**retry * random.uniform(0.8, 1.2)
            # A try that the deadline would cut off only swaps the real cause for a vaguer one.
            fits = time.monotonic() + pause + 1.5 * (time.monotonic() - started) < deadline
            if not (isinstance(error, Unavailable) and fits and retry < self._retries):
                break
            time.sleep(pause)
        raise error

    def close(self) -> None:
        self._channel.close()
