"""Keeping learners' ids and secrets out of what is logged.

Our own messages hold neither. The danger is an exception, whose message can quote any value, such
as `KeyError('ada')`. So a log gives its type and where it was raised, and not what it says.
"""

import re
import traceback
from collections.abc import Iterable, Iterator

# Base classes of the errors whose messages name only machines and files, and so may be logged.
_PLAIN_SPOKEN = {
    "tutelage.core.errors.TutelageError",
    "builtins.ImportError",
    "builtins.MemoryError",
    "builtins.OSError",
    "billiard.exceptions.WorkerLostError",
    "celery.beat.SchedulingError",
    "kombu.exceptions.OperationalError",
    "redis.exceptions.ConnectionError",
    "redis.exceptions.TimeoutError",
}
_SECRETS = re.compile(r"(://)[^\s/]*(?=@)|(password=|Bearer )[^\s&'\"]+")


def scrub(text: str, errors: Iterable[BaseException] = ()) -> str:
    """`text` without credentials, and without the messages of `errors` that may quote data."""
    for error in errors:
        if not _safe_to_quote(error):
            for said in filter(None, (repr(error), str(error))):
                text = re.sub(rf"(?<!\w){re.escape(said)}(?!\w)", type(error).__name__, text)
    return _SECRETS.sub(r"\1\2***", text)


def trace_of(error: BaseException) -> str:
    """A traceback, causes first, with lines of source and no values."""
    parts = []
    for link in reversed(list(causes(error))):
        frames = "".join(traceback.format_tb(link.__traceback__))
        said = link if _safe_to_quote(link) else "(its message is withheld)"
        parts.append(f"Traceback (most recent call last):\n{frames}{type(link).__name__}: {said}")
    return scrub("\n\nWhich led to:\n\n".join(parts))


def causes(error: BaseException | None) -> Iterator[BaseException]:
    """An error, then what caused it, and so on."""
    seen = set()
    while error is not None and id(error) not in seen:
        seen.add(id(error))
        yield error
        error = error.__cause__ or (None if error.__suppress_context__ else error.__context__)


def _safe_to_quote(error: BaseException) -> bool:
    return any(f"{c.__module__}.{c.__name__}" in _PLAIN_SPOKEN for c in type(error).__mro__)
