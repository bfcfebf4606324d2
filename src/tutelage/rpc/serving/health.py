"""gRPC health: "" and each service's name say whether it is ready, and "live" that it runs."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from grpc_health.v1.health import HealthServicer
from grpc_health.v1.health_pb2 import HealthCheckResponse

from tutelage.rpc.calls import Servicer

_SECONDS = 1.0


@contextmanager
def reporting(board: HealthServicer, servicers: Sequence[Servicer]) -> Iterator[Callable[[], bool]]:
    """Keep the statuses current. After the block nothing is ready, though the process is live.

    Yields:
        A function that tells whether every service is ready.
    """
    posted: dict[str, bool] = {}
    stopping, posting = threading.Event(), threading.Lock()

    def post() -> None:
        well = {s.service.full_name: not stopping.is_set() and s.healthy() for s in servicers}
        with posting:
            for name, healthy in (*well.items(), ("", all(well.values()))):
                ready = healthy and not stopping.is_set()  # it may have been set during the check
                posted[name] = ready
                board.set(
                    name, HealthCheckResponse.SERVING if ready else HealthCheckResponse.NOT_SERVING
                )

    def watch() -> None:
        while not stopping.wait(_SECONDS):
            post()

    board.set("live", HealthCheckResponse.SERVING)
    post()
    watcher = threading.Thread(target=watch, name="health", daemon=True)
    watcher.start()
    try:
        yield lambda: posted[""]
    finally:
        stopping.set()
        post()
        watcher.join()
