"""Turning on a process's logs, traces and metrics."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from typing import TypedDict

from tutelage.telemetry import logs, tracing
from tutelage.telemetry.metrics import INFO


class Settings(TypedDict, total=False):
    """Plain values, so that they can travel to a worker's children among Celery's own."""

    log_format: str
    log_level: str
    otlp_endpoint: str | None


@contextmanager
def reporting(role: str, settings: Settings) -> Iterator[None]:
    """Spans are sent until the block ends. The log stays set up, for whatever ends the process."""
    running = version("tutelage")
    with ExitStack() as stack:
        if endpoint := settings.get("otlp_endpoint"):
            stack.enter_context(tracing.exporting(endpoint, role, running))
        as_json = settings.get("log_format") == "json"
        logs.configure(role, as_json, settings.get("log_level", "info"))
        INFO.labels(role, running).set(1)
        yield
