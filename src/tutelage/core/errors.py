"""The errors that callers see. Each names the gRPC status that it travels as."""

from collections.abc import Mapping
from typing import ClassVar


class TutelageError(Exception):
    """The base of every error that Tutelage raises on purpose.

    Attributes:
        code: The name of its gRPC status.
        field: The input at fault, or "".
        retry_after: Seconds until a rate limit would let the call through, or None.
    """

    code: ClassVar[str] = "INTERNAL"

    def __init__(self, message: str, field: str = "", retry_after: float | None = None) -> None:
        super().__init__(message)
        self.field = field
        self.retry_after = retry_after


class InvalidArgument(TutelageError):
    """The input is wrong, and nothing was stored."""

    code = "INVALID_ARGUMENT"


class Unauthenticated(TutelageError):
    """The API key is missing, unknown or revoked."""

    code = "UNAUTHENTICATED"


class PermissionDenied(TutelageError):
    """The API key lacks the scope, or belongs to another tenant."""

    code = "PERMISSION_DENIED"


class NotFound(TutelageError):
    """There is no such course, release, experiment, refit or event."""

    code = "NOT_FOUND"


class AlreadyExists(TutelageError):
    """An id is taken by something different."""

    code = "ALREADY_EXISTS"


class FailedPrecondition(TutelageError):
    """The request is valid, but the current state of the course or server rules it out."""

    code = "FAILED_PRECONDITION"


class Aborted(TutelageError):
    """Someone else changed it first. Read it again before retrying."""

    code = "ABORTED"


class ResourceExhausted(TutelageError):
    """A message is too large, a limit on calls was reached, or the store is full."""

    code = "RESOURCE_EXHAUSTED"


class Unavailable(TutelageError):
    """A service, the store or the broker is out of reach. Retrying is safe."""

    code = "UNAVAILABLE"


class DeadlineExceeded(TutelageError):
    """Time ran out. A write may have happened, and retrying it with the same id is safe."""

    code = "DEADLINE_EXCEEDED"


BY_CODE: Mapping[str, type[TutelageError]] = {
    error.code: error for error in TutelageError.__subclasses__()
}
