"""Replicas that freeze, and those that only look as if they had."""

import ctypes
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import grpc
import pytest

from tests.faults.deployment import together
from tests.faults.valve import Endpoint
from tests.support.courses import applied
from tutelage.rpc.transports import GrpcTransport


def test_a_frozen_replicas_calls_are_taken_by_the_other(deployment, client):
    course, frozen = applied(client), [replicas[0] for replicas in deployment.roles.values()]
    for _ in range(4):
        client.next_action(course, "s")
    for service in frozen:
        service.send(signal.SIGSTOP)
    try:
        together(lambda _: client.step(course, "s", item="q1", score=1), range(6))
        for _ in range(6):
            client.record(course, "s", item="q1", score=1)
    finally:
        for service in frozen:
            service.send(signal.SIGCONT)
    assert client.get_learner(course, "s").events == 12


class SlowLine(Endpoint):
    def _before_passing(self, connection, replied):
        time.sleep(0.2 * (replied > 10_000))


@pytest.fixture
def plain_server():
    """One with gRPC's default limits on pings. Yields its port and the requests that it had."""
    requests = []

    def reply(request, _):
        requests.append(request)
        if request == b"busy":
            ctypes.PyDLL(None).sleep(4)  # which holds the interpreter's lock
            time.sleep(2)
        return bytes(1_000_000 if request == b"large" else 0)

    methods = {"Reply": grpc.unary_unary_rpc_method_handler(reply)}
    with ThreadPoolExecutor(2) as pool:
        server = grpc.server(pool, [grpc.method_handlers_generic_handler("test", methods)])
        port = server.add_insecure_port("127.0.0.1:0")
        server.start()
        yield port, requests
        server.stop(0).wait()


def test_a_server_that_is_busy_in_python_and_limits_pings_is_not_dropped(plain_server):
    port, requests = plain_server
    with closing(GrpcTransport(f"127.0.0.1:{port}")) as link:
        link.unary_unary("/test/Reply")(b"busy", 60)
    assert requests == [b"busy"]


def test_a_large_reply_gets_through_a_slow_line(plain_server):
    with SlowLine(plain_server[0]) as line, closing(GrpcTransport(line.address)) as link:
        assert len(link.unary_unary("/test/Reply")(b"large", 60)) == 1_000_000


def test_sigterm_stops_a_paused_process_whichever_thread_receives_it(serve):
    service = serve("--port", 0)
    pid = service.process.pid
    threads = {int(task.name) for task in Path(f"/proc/{pid}/task").iterdir()} - {pid}
    service.send(signal.SIGSTOP)
    os.waitpid(pid, os.WUNTRACED)
    assert ctypes.CDLL(None).tgkill(pid, max(threads), signal.SIGTERM) == 0
    service.send(signal.SIGCONT)
    assert service.process.wait(60) == 0
