"""One log for a whole process, libraries included, as text or as a JSON object on each line."""

import json
import logging
import sys
import threading
from datetime import UTC, datetime
from typing import Any

from tutelage.telemetry.context import CARRIED, REQUEST_ID
from tutelage.telemetry.redaction import causes, scrub, trace_of

_OURS = (
    "tutelage",
    "tutelage_learner_state",
    "tutelage_policy",
    "tutelage_fitter",
    "tutelage_gateway",
)

crashed = threading.Event()
"""Set once a thread has died of an error, after which the process needs a restart."""

_log = logging.getLogger(__name__)


class Formatter(logging.Formatter):
    """Adds the ids of the request under way, and any `extra={"fields": ...}`."""

    def __init__(self, role: str, as_json: bool) -> None:
        super().__init__()
        self._role = role
        self._as_json = as_json

    def format(self, record: logging.LogRecord) -> str:
        error = record.exc_info[1] if record.exc_info else None
        values = record.args.values() if isinstance(record.args, dict) else record.args or ()
        quoted = [value for value in (record.msg, *values) if isinstance(value, BaseException)]
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        message = scrub(record.getMessage(), [*causes(error), *quoted]).strip()
        fields = getattr(record, "fields", {}) | _ids()
        if not self._as_json:
            words = [time, record.levelname, message, *(f"{k}={v}" for k, v in fields.items())]
            return " ".join(words) + (f"\n{trace_of(error)}" if error else "")
        line = {"time": time, "level": record.levelname.lower(), "message": message}
        line |= {"role": self._role, "logger": record.name, **fields}
        return json.dumps(line | ({"traceback": trace_of(error)} if error else {}))


class _Handler(logging.StreamHandler[Any]):
    def handleError(self, record: logging.LogRecord) -> None:
        """The usual one prints the record's arguments as they are."""
        if isinstance(sys.exception(), OSError):  # stderr itself is at fault
            return
        where = (record.pathname, record.lineno)
        _log.error("The message at %s:%s could not be formatted", *where)


def configure(role: str, as_json: bool, level: str) -> None:
    """Log to stderr. Libraries keep to warnings, since below that they print what they carry."""
    handler = _Handler()
    handler.setFormatter(Formatter(role, as_json))
    least = logging.getLevelNamesMapping()[level.upper()]
    logging.root.handlers = [handler]
    pool = logging.getLogger("multiprocessing")  # Celery's pool keeps it apart from the root
    pool.handlers, pool.propagate = [handler], False
    logging.root.setLevel(max(least, logging.WARNING))
    for name in _OURS:
        logging.getLogger(name).setLevel(least)
    logging.captureWarnings(True)
    sys.excepthook = lambda _, error, __: _crash(error)
    threading.excepthook = lambda death: _crash(death.exc_value)


def _crash(error: BaseException | None) -> None:
    if not isinstance(error, SystemExit):
        crashed.set()
        _log.critical("The thread %s died", threading.current_thread().name, exc_info=error)


def _ids() -> dict[str, str]:
    carried = dict(CARRIED.get())
    ids = {"request_id": carried[REQUEST_ID]} if carried else {}
    if parent := carried.get("traceparent"):
        ids["trace_id"] = parent.split("-")[1]
    return ids
