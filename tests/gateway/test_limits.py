"""Sizes, slow callers, rates and fairness."""

import gzip
import socket
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from types import SimpleNamespace

import pytest

from tests.gateway.sites import HOST, PATHS, failure, status_of, step
from tests.support.courses import applied, simulated_log, with_history
from tests.support.processes import wait_until
from tutelage import ResourceExhausted
from tutelage.rpc import limits, paging
from tutelage.rpc.serving import rates
from tutelage_gateway import bodies, connections

JSON = "Content-Type: application/json"


@pytest.fixture
def impatient(monkeypatch):
    monkeypatch.setattr(bodies, "PATIENCE_SECONDS", 0.3)
    monkeypatch.setattr(connections, "_SWEEP_SECONDS", 0.05)
    monkeypatch.setattr(limits, "IDLE_SECONDS", 0.3)


def test_what_is_too_large_is_refused_without_being_read(site):
    assert status_of(site.begin("POST", "Step", JSON, f"Content-Length: {4 * 2**20 + 1}")) == 413
    assert status_of(site.begin("PUT", "ApplyCourse", f"Content-Length: {64 * 2**20 + 1}")) == 413
    assert status_of(site.begin("POST", "Step", JSON, "X-Long: " + "x" * 10_000)) == 400
    headers, spaces = {"Content-Type": "application/json"}, b" " * 2**20
    undeclared = site.send("POST", "Step", headers=headers, data=iter([spaces] * 5))
    headers["Content-Encoding"] = "gzip"
    inflating = site.send("POST", "Step", headers=headers, data=gzip.compress(spaces) * 50)
    assert failure(undeclared)[:2] == failure(inflating)[:2] == (413, "resource_exhausted")


def test_a_strangers_body_is_not_waited_for(start):
    site = start(auth=True)
    assert status_of(site.begin("POST", "Step", JSON, "Content-Length: 9")) == 401
    assert status_of(site.begin("PUT", "ApplyCourse", "Content-Length: 9")) == 401


@pytest.mark.parametrize(("method", "rpc"), [("POST", "Step"), ("PUT", "ApplyCourse")])
def test_a_body_that_trickles_is_refused(start, impatient, method, rpc):
    connection = start().begin(method, rpc, JSON, "Content-Length: 10000")
    connection.settimeout(0.05)

    def answered():
        connection.sendall(b" ")
        with suppress(TimeoutError):
            return connection.recv(1, socket.MSG_PEEK)

    wait_until(answered)
    assert status_of(connection) == 408


def test_headers_that_never_end_lose_their_connection(start, impatient):
    with socket.create_connection((HOST, start().port), timeout=60) as connection:
        connection.sendall(b"POST / HTTP/1.1\r\nHost: ")
        with suppress(ConnectionResetError):
            assert connection.recv(1) == b""


def test_slow_bodies_hold_no_thread(start):
    site = start(threads=1)
    waiting = [site.begin("POST", "ListCourses", JSON, "Content-Length: 2") for _ in range(8)]
    assert site.post("ListCourses").ok
    for connection in waiting:
        connection.sendall(b"{}")
    assert {status_of(connection) for connection in waiting} == {200}


def test_a_download_that_is_never_read_gives_up_its_thread(start, impatient):
    site = start(threads=1)
    items = {f"q{n}": {"skills": ["add"], "payload": "x" * 4000} for n in range(3000)}
    with site.grpc() as client:
        path = f"{PATHS['GetCourse']}?course_id={applied(client, {'add': {}}, items)}"
    stalled = [site.begin("GET", path) for _ in range(2)]
    assert all(connection.recv(1) for connection in stalled)
    assert site.post("ListCourses").ok
    for connection in stalled:
        connection.close()


def test_http_and_grpc_spend_one_allowance(start, new_key, monkeypatch):
    site, oak, elm = start(auth=True, rate_limit=10), new_key("oak"), new_key("elm")
    monkeypatch.setattr(rates, "time", SimpleNamespace(monotonic=lambda: 1e9))
    with site.grpc(api_key=oak) as client:
        name = applied(client)
        rows = [{"learnerId": str(n)} for n in range(29)]
        assert site.post("BatchNextAction", {"courseId": name, "rows": rows}, oak).ok
        with pytest.raises(ResourceExhausted):
            client.next_action(name, "ada")
    refused = site.post("Step", step(name), oak)
    assert failure(refused)[:2] == (429, "resource_exhausted")
    assert refused.headers["Retry-After"] == "3"
    assert refused.json()["details"][0]["type"] == "google.rpc.RetryInfo"
    assert site.post("ListCourses", key=elm).ok


@pytest.mark.parametrize("apart", [False, True])
def test_an_export_over_the_rate_is_slowed_and_whole(start, monkeypatch, apart):
    with start().grpc() as client:
        name = with_history(client, simulated_log(learners=4))
    monkeypatch.setattr(paging, "MAX_EVENTS", 1)
    response = start(apart=apart, rate_limit=50).get("/export/events", course_id=name)
    assert len(response.text.splitlines()) == 1 + 64


def test_a_tenant_that_fills_its_queue_is_refused_and_holds_up_no_other(
    start, store, new_key, monkeypatch
):
    site, resume = start(auth=True, threads=1, max_waiting=2), threading.Event()
    oak, elm, get_all = new_key("oak"), new_key("elm"), store.get_all
    assert all(site.post("GetCaller", key=key).ok for key in (oak, elm))
    monkeypatch.setattr(store, "get_all", lambda *what: resume.wait(60) and get_all(*what))
    with ThreadPoolExecutor(5) as pool:
        calls = [pool.submit(site.post, "ListCourses", key=oak) for _ in range(5)]
        try:
            assert next(as_completed(calls)).result().status_code == 429
            assert site.post("GetCaller", key=elm).ok
            assert site.get("/healthz").ok
        finally:
            resume.set()
    assert sorted(call.result().status_code for call in calls) == [200] * 4 + [429]
