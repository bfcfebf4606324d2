"""The HTTP port for Prometheus and for probes."""

import logging
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http import HTTPStatus
from socketserver import ThreadingTCPServer
from typing import Any

from prometheus_client import MetricsHandler, disable_created_metrics

from tutelage.core.errors import FailedPrecondition

_log = logging.getLogger(__name__)


class _Server(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, host: str, port: int, healthy: Callable[[], bool]) -> None:
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        self.healthy = healthy
        super().__init__((host, port), _Handler)

    def handle_error(self, request: Any, client_address: Any) -> None:
        _log.warning("A request to the metrics port failed", exc_info=True)


class _Handler(MetricsHandler):
    server: _Server
    timeout = 10  # or a silent caller would hold a thread for ever

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        if path == "/metrics":
            super().do_GET()
        elif path != "/healthz":
            self.send_error(HTTPStatus.NOT_FOUND, explain="Try /metrics or /healthz")
        elif self.server.healthy():
            self.send_response(HTTPStatus.OK)
            self.end_headers()
            self.wfile.write(b"ok\n")
        else:
            self.send_error(HTTPStatus.SERVICE_UNAVAILABLE)


@contextmanager
def serving_metrics(host: str, port: int, healthy: Callable[[], bool]) -> Iterator[int]:
    """Serve /metrics and /healthz until the block ends, and yield the port. 0 picks a free one."""
    disable_created_metrics()  # type: ignore[no-untyped-call]
    try:
        server = _Server(host, port, healthy)
    except OSError as error:
        raise FailedPrecondition(
            f"cannot serve metrics on {host}:{port}: {error.strerror}; see --metrics-port"
        ) from None
    with server:
        threading.Thread(target=server.serve_forever, name="metrics", daemon=True).start()
        try:
            yield server.server_address[1]
        finally:
            server.shutdown()
