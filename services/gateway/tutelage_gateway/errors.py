"""Errors as the Connect protocol has them: a JSON object, and an HTTP status that matches."""

import base64
import math
from typing import Any, ClassVar

import msgspec
from aiohttp import web
from google.protobuf import json_format

from tutelage.core.errors import (
    DeadlineExceeded,
    InvalidArgument,
    ResourceExhausted,
    TutelageError,
)
from tutelage.rpc.status import status_message
from tutelage.telemetry.context import REQUEST_ID

STATUS_OF = {
    "INVALID_ARGUMENT": 400,
    "FAILED_PRECONDITION": 400,
    "UNAUTHENTICATED": 401,
    "PERMISSION_DENIED": 403,
    "NOT_FOUND": 404,
    "ALREADY_EXISTS": 409,
    "ABORTED": 409,
    "RESOURCE_EXHAUSTED": 429,
    "INTERNAL": 500,
    "UNIMPLEMENTED": 501,
    "UNAVAILABLE": 503,
    "DEADLINE_EXCEEDED": 504,
}


class HttpError(TutelageError):
    """A fault in the HTTP around a call, for which HTTP has a status of its own."""

    status: ClassVar[int]


class NoSuchPath(HttpError):
    code, status = "UNIMPLEMENTED", 404


class WrongMethod(HttpError):
    code, status = "UNIMPLEMENTED", 405


class TooSlow(HttpError, DeadlineExceeded):
    status = 408


class TooLarge(HttpError, ResourceExhausted):
    """Connect's table has 429 for this code, which would tell a client to send it again."""

    status = 413


class WrongMediaType(HttpError, InvalidArgument):
    status = 415


class UnknownEncoding(HttpError):
    code, status = "UNIMPLEMENTED", 501


def response_headers(request_id: str, media_type: str) -> dict[str, str]:
    """What every answer carries. It may hold pupils' data, which no cache should keep."""
    return {
        "Content-Type": media_type,
        "Cache-Control": "no-store",
        "X-Content-Type-Options": "nosniff",
        REQUEST_ID: request_id,
    }


def error_object(error: TutelageError) -> dict[str, Any]:
    """`field` repeats what the details say, for callers who have no protobuf library."""
    status = status_message(error)
    found = {"code": error.code.lower(), "message": status.message}
    details = [_detail(packed) for packed in status.details]
    if error.field:
        found["field"] = details[0]["debug"]["fieldViolations"][0]["field"]
    return found | ({"details": details} if details else {})


def error_response(error: TutelageError, request_id: str) -> web.Response:
    status = error.status if isinstance(error, HttpError) else STATUS_OF[error.code]
    headers = response_headers(request_id, "application/json")
    if error.retry_after is not None:
        headers["Retry-After"] = str(math.ceil(error.retry_after))
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    body = msgspec.json.encode(error_object(error)) + b"\n"
    response = web.Response(body=body, status=status, headers=headers)
    if isinstance(error, TooSlow | TooLarge):
        response.force_close()
    return response


def _detail(packed: Any) -> dict[str, Any]:
    readable = json_format.MessageToDict(packed)
    del readable["@type"]
    value = base64.b64encode(packed.value).decode().rstrip("=")
    return {"type": packed.TypeName(), "value": value, "debug": readable}
