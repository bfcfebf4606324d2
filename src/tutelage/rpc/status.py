"""The one place where domain errors become gRPC statuses, and back."""

from typing import Any

import grpc
from google.rpc import error_details_pb2, status_pb2
from grpc_status import rpc_status

from tutelage.core.errors import BY_CODE, FailedPrecondition, TutelageError, Unavailable
from tutelage.rpc.tls import Tls, advice

# A status travels in the trailers, twice, and gRPC may drop trailers that pass 8 KiB.
_MAX_MESSAGE_BYTES = 1000


class Unreachable(Unavailable):
    """No service answered, as opposed to one that said what it lacks."""


def for_caller(error: BaseException, request_id: str) -> TutelageError:
    """What a caller is told of an error. The message of an unexpected one could quote anything."""
    if isinstance(error, TutelageError):
        return error
    return TutelageError(f"the server failed unexpectedly; its log has request {request_id}")


def to_status(error: TutelageError) -> grpc.Status:
    return rpc_status.to_status(status_message(error))


def status_message(error: TutelageError) -> Any:
    """The `google.rpc.Status` for an error, with a `BadRequest` detail if a field is at fault."""
    message = _shorten(str(error))
    status = status_pb2.Status(code=grpc.StatusCode[error.code].value[0], message=message)
    if error.field:
        detail = error_details_pb2.BadRequest()
        detail.field_violations.add(field=_shorten(error.field), description=message)
        status.details.add().Pack(detail)
    if error.retry_after is not None:
        retry = error_details_pb2.RetryInfo()
        retry.retry_delay.FromNanoseconds(round(error.retry_after * 1e9))
        status.details.add().Pack(retry)
    return status


def from_failure(failure: Any, address: str, tls: Tls | None = None) -> TutelageError:
    """The error that a failed call stands for."""
    code, message = failure.code().name, failure.details() or ""
    status = rpc_status.from_call(failure)
    if status is None:  # gRPC itself refused, before any Tutelage service could answer
        if code == "UNIMPLEMENTED":
            return FailedPrecondition(
                f"the server at {address} does not offer this call; when the roles run apart, "
                "the policy and learner-state services each have their own address"
            )
        message = f"the call to {address} failed: {message}"
        # A server that is stopping cancels the calls that it has received but not begun.
        if code == "UNAVAILABLE" or (code == "CANCELLED" and "Channel closed" not in message):
            return Unreachable("; ".join(filter(None, (message, advice(message, tls)))))
        return error_for(code, message)
    request, retry = error_details_pb2.BadRequest(), error_details_pb2.RetryInfo()
    named = any(detail.Unpack(request) for detail in status.details)
    error = error_for(code, message, request.field_violations[0].field if named else "")
    if any(detail.Unpack(retry) for detail in status.details):
        error.retry_after = retry.retry_delay.ToNanoseconds() / 1e9
    return error


def error_for(code: str, message: str, field: str = "") -> TutelageError:
    return BY_CODE.get(code, TutelageError)(message, field)


def _shorten(text: str) -> str:
    data = text.encode(errors="replace")
    shortened = data[:_MAX_MESSAGE_BYTES].decode(errors="ignore")
    return shortened + "..." * (len(data) > _MAX_MESSAGE_BYTES)
