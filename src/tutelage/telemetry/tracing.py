"""OpenTelemetry spans, for which nothing is loaded unless `exporting` is entered."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from tutelage.core.errors import FailedPrecondition, InvalidArgument
from tutelage.telemetry.context import Headers

if TYPE_CHECKING:
    from opentelemetry.trace import Span

_EXPORT_SECONDS = 3  # which is also how long a dead collector can hold up an exit


class Tracer:
    """Continues W3C trace contexts. Spans name the work and its status, and hold no data."""

    def __init__(self, endpoint: str, role: str, version: str) -> None:
        from opentelemetry import trace
        from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
        from opentelemetry.sdk.resources import OTELResourceDetector, Resource
        from opentelemetry.sdk.trace import TracerProvider
        from opentelemetry.sdk.trace.export import BatchSpanProcessor
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        own = Resource.create({"service.name": f"tutelage-{role}", "service.version": version})
        resource = own.merge(OTELResourceDetector().detect())  # so that OTEL_SERVICE_NAME wins
        self.provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        exporter = OTLPSpanExporter(endpoint, timeout=_EXPORT_SECONDS)
        self.provider.add_span_processor(BatchSpanProcessor(exporter))
        self._api = trace
        self._tracer = self.provider.get_tracer("tutelage", version)
        self._propagator = TraceContextTextMapPropagator()

    def begin(
        self, name: str, kind: str, headers: Mapping[str, Any], attributes: Mapping[str, str]
    ) -> tuple["Span", Headers]:
        """A span under the one that `headers` name, and the headers that name it in turn."""
        parent = self._propagator.extract(headers)
        span = self._tracer.start_span(name, parent, self._api.SpanKind[kind], attributes)
        onward: dict[str, str] = {}
        self._propagator.inject(onward, self._api.set_span_in_context(span))
        return span, tuple(onward.items())

    def end(self, span: "Span", code: str, failed: bool) -> None:
        span.set_attribute("tutelage.code", code)
        if failed:
            span.set_status(self._api.StatusCode.ERROR, code)
        span.end()


tracer: Tracer | None = None


@contextmanager
def exporting(endpoint: str, role: str, version: str) -> Iterator[None]:
    """Send this process's spans to an OTLP collector over gRPC, until the block ends."""
    global tracer
    if not _is_url(endpoint):
        raise InvalidArgument("--otlp-endpoint must be http://HOST:PORT, or https:// for TLS")
    try:
        tracer = started = Tracer(endpoint, role, version)
    except ImportError:
        raise FailedPrecondition(
            "--otlp-endpoint needs OpenTelemetry: pip install 'tutelage[tracing]'"
        ) from None
    try:
        yield
    finally:
        tracer = None
        started.provider.shutdown()


def _is_url(endpoint: str) -> bool:
    try:
        url = urlsplit(endpoint)
        return url.scheme in ("http", "https") and bool(url.hostname) and url.port != 0
    except ValueError:
        return False
