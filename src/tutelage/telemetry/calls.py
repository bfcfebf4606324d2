"""What is counted, logged and traced for each gRPC call."""

import logging
from time import perf_counter
from typing import Any

import grpc

from tutelage.core.errors import TutelageError
from tutelage.telemetry import tracing
from tutelage.telemetry.context import CARRIED, REQUEST_ID, request_id
from tutelage.telemetry.metrics import CALL_SECONDS, CALLS

_OUR_FAULTS = ("INTERNAL", "UNAVAILABLE", "DEADLINE_EXCEEDED")
_LEVELS = {
    **dict.fromkeys(_OUR_FAULTS, logging.WARNING),
    # Refusing a flood must stay cheap.
    **dict.fromkeys(("OK", "CANCELLED", "RESOURCE_EXHAUSTED", "UNAUTHENTICATED"), logging.DEBUG),
}

_log = logging.getLogger(__name__)


class Meter:
    """One RPC's metrics, looked up once."""

    def __init__(self, service: str, method: str) -> None:
        self.service, self.method = service, method
        self.seconds = CALL_SECONDS.labels(method)
        self.successes = CALLS.labels(method, "OK")
        CALLS.labels(method, "INTERNAL")  # Prometheus sees a first increase only if it saw the 0


class Watch:
    """Wraps one call, on the thread that answers it.

    Attributes:
        trailers: What gives the request id back. Headers would cost a write of their own.
    """

    __slots__ = ("_meter", "_span", "_started", "trailers")

    def __init__(self, meter: Meter, context: grpc.ServicerContext) -> None:
        self._meter, self._span, self._started = meter, None, perf_counter()
        headers: dict[str, Any] = dict(context.invocation_metadata())
        self.trailers = ((REQUEST_ID, identity := request_id(headers)),)
        context.set_trailing_metadata(self.trailers)
        if tracing.tracer is None:
            CARRIED.set(self.trailers)
            return
        name = f"{meter.service}/{meter.method}"
        about = {"rpc.system": "grpc", "rpc.service": meter.service, "rpc.method": meter.method}
        about["tutelage.request_id"] = identity
        self._span, onward = tracing.tracer.begin(name, "SERVER", headers, about)
        CARRIED.set(self.trailers + onward)

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        meter, seconds = self._meter, perf_counter() - self._started
        code = "OK" if error is None else _code(error)
        meter.seconds.observe(seconds)
        (meter.successes if error is None else CALLS.labels(meter.method, code)).inc()
        unexpected = code == "INTERNAL" and not isinstance(error, TutelageError)
        level = logging.ERROR if unexpected else _LEVELS.get(code, logging.INFO)
        if _log.isEnabledFor(level):
            fields = {"method": meter.method, "code": code, "seconds": round(seconds, 6)}
            if unexpected:
                _log.error("A call failed unexpectedly", exc_info=error, extra={"fields": fields})
            elif code in _OUR_FAULTS:
                _log.warning("A call failed: %s", error, extra={"fields": fields})
            else:  # the message of a caller's mistake quotes their request
                _log.log(level, "A call ended", extra={"fields": fields})
        if self._span and tracing.tracer:
            tracing.tracer.end(self._span, code, failed=code in _OUR_FAULTS)
        CARRIED.set(())


def _code(error: BaseException) -> str:
    if isinstance(error, TutelageError):
        return error.code
    return "CANCELLED" if isinstance(error, grpc.RpcError | GeneratorExit) else "INTERNAL"
