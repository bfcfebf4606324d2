"""The options for metrics, logs and traces, which every role of `serve` takes."""

import logging
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Annotated, Literal

from tutelage.cli.options.common import setting

if TYPE_CHECKING:
    from tutelage.telemetry.process import Settings

_log = logging.getLogger(__name__)


class TelemetryOptions:
    def __init__(
        self,
        metrics_port: Annotated[
            int | None,
            setting(
                "--metrics-port",
                "Serve /metrics and /healthz over HTTP on this port of --host.",
                min=0,
                max=65535,
            ),
        ] = None,
        log_format: Annotated[
            Literal["text", "json"],
            setting("--log-format", "The format of the log on standard error."),
        ] = "text",
        log_level: Annotated[
            Literal["debug", "info", "warning", "error"],
            setting(
                "--log-level",
                "The least severe messages to log; debug logs every call.",
                case_sensitive=False,
            ),
        ] = "info",
        otlp_endpoint: Annotated[
            str | None,
            setting(
                "--otlp-endpoint",
                "Send OpenTelemetry traces to this gRPC endpoint, such as http://localhost:4317.",
            ),
        ] = None,
    ) -> None:
        self.metrics_port = metrics_port
        self.settings: Settings = {
            "log_format": log_format,
            "log_level": log_level,
            "otlp_endpoint": otlp_endpoint,
        }

    @contextmanager
    def started(self, role: str, host: str) -> Iterator[threading.Event]:
        """Run logging, metrics and tracing for the length of the block.

        Yields:
            An event to set once the role is ready. Until then, /healthz fails.
        """
        from tutelage.telemetry.endpoint import serving_metrics
        from tutelage.telemetry.logs import crashed
        from tutelage.telemetry.process import reporting

        ready = threading.Event()
        with reporting(role, self.settings), ExitStack() as running:
            if self.metrics_port is not None:
                endpoint = serving_metrics(
                    host, self.metrics_port, lambda: ready.is_set() and not crashed.is_set()
                )
                _log.info("Serving metrics on port %d", running.enter_context(endpoint))
            yield ready
