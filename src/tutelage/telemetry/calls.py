"""What is counted, logged and traced for each call, over gRPC or HTTP."""

import logging
from collections.abc import Mapping
from concurrent.futures import CancelledError
from time import perf_counter
from typing import Any

import grpc

from tutelage.core.errors import TutelageError
from tutelage.telemetry import tracing
from tutelage.telemetry.context import CARRIED, REQUEST_ID, request_id
from tutelage.telemetry.metrics import CALL_SECONDS, CALLS

_OUR_FAULTS = ("INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED")
_QUIET = ("OK", "CANCELLED", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED")  # a flood must stay cheap

_log = logging.getLogger(__name__)


class MethodMetrics:
    """One RPC's metrics, looked up once."""

    def __init__(self, service: str, method: str) -> None:
        self.service, self.method = service, method
        self.seconds = CALL_SECONDS.labels(method)
        self.succeeded = CALLS.labels(method, "OK")
        CALLS.labels(method, "INTERNAL")  # Prometheus sees a first increase only after a 0

    def count(self, code: str, seconds: float) -> None:
        (self.succeeded if code == "OK" else CALLS.labels(self.method, code)).inc()
        self.seconds.observe(seconds)


class CallObserver:
    """Wraps one call, on the thread that answers it.

    Attributes:
        trailers: They return the request id to the caller. In gRPC, headers would cost a write.
    """

    __slots__ = ("_metrics", "_span", "_started", "trailers")

    def __init__(
        self, metrics: MethodMetrics, headers: Mapping[str, Any], system: str = "grpc"
    ) -> None:
        self._metrics, self._span, self._started = metrics, None, perf_counter()
        self.trailers = ((REQUEST_ID, identity := request_id(headers)),)
        if tracing.tracer is None:
            CARRIED.set(self.trailers)
            return
        name = f"{metrics.service}/{metrics.method}"
        about = {"rpc.system": system, "rpc.service": metrics.service, "rpc.method": metrics.method}
        about["tutelage.request_id"] = identity
        self._span, onward = tracing.tracer.begin(name, "SERVER", headers, about)
        CARRIED.set(self.trailers + onward)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        seconds = perf_counter() - self._started
        code = "OK" if error is None else _code(error)
        self._metrics.count(code, seconds)
        if error or _log.isEnabledFor(logging.DEBUG):
            _report(self._metrics.method, code, seconds, error)
        if self._span and tracing.tracer:
            tracing.tracer.end(self._span, code, failed=code in _OUR_FAULTS)
        CARRIED.set(())


def _report(method: str, code: str, seconds: float, error: BaseException | None) -> None:
    extra = {"fields": {"method": method, "code": code, "seconds": round(seconds, 6)}}
    if code == "INTERNAL" and not isinstance(error, TutelageError):
        _log.error("A call failed unexpectedly", exc_info=error, extra=extra)
    elif code in _OUR_FAULTS:
        _log.warning("A call failed: %s", error, extra=extra)
    else:  # the message of a caller's mistake quotes their request
        _log.log(logging.DEBUG if code in _QUIET else logging.INFO, "A call ended", extra=extra)


def _code(error: BaseException) -> str:
    if isinstance(error, TutelageError):
        return error.code
    gone = isinstance(error, grpc.RpcError | GeneratorExit | CancelledError)
    return "CANCELLED" if gone else "INTERNAL"
