"""Limits on rate and concurrency, health, and restarts."""

import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing
from types import SimpleNamespace

import grpc
import pytest
from grpc_health.v1.health_pb2 import HealthCheckRequest, HealthCheckResponse
from grpc_health.v1.health_pb2_grpc import HealthStub

from tests.support.courses import answer, applied
from tests.support.processes import free_port, wait_until
from tutelage import Client, ResourceExhausted
from tutelage.cli.embedded import serve_all
from tutelage.cli.options.security import SecurityOptions
from tutelage.rpc.serving import rates, server
from tutelage.rpc.serving.remote_keyring import RemoteKeyring
from tutelage.rpc.serving.server import Safeguards, serving
from tutelage.rpc.status import Unreachable
from tutelage.rpc.transports import GrpcTransport
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.api.role import servicers
from tutelage_policy.servicer import PolicyServicer


def healthy(address, service=""):
    with grpc.insecure_channel(address) as channel:
        response = HealthStub(channel).Check(HealthCheckRequest(service=service), timeout=30)
    return response.status == HealthCheckResponse.SERVING


def test_a_tenants_rate_counts_rows_and_spares_other_tenants(start, new_key, monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    now = 0.0
    monkeypatch.setattr(rates, "time", clock)
    address = start(auth=True, rate_limit=10)
    with (
        Client(address, api_key=new_key("oak")) as oak,
        Client(address, api_key=new_key("elm")) as elm,
    ):
        name = applied(oak)
        oak.record_batch(name, [("s", answer("q1", 1)) for _ in range(29)])
        with pytest.raises(ResourceExhausted, match="10 rows a second") as refusal:
            oak.step(name, "s", item="q1", score=1)
        assert refusal.value.retry_after == pytest.approx(2, abs=0.01)  # 30 taken, of 10
        assert applied(elm)
        now = 2.01
        assert oak.get_learner(name, "s").events == 29


def test_streams_and_patient_clients_are_slowed_and_lose_nothing(start):
    with Client(start(rate_limit=400), wait_for_rate=True, timeout=60) as client:
        name = applied(client)
        client.record_batch(name, [("s", answer("q1", 1)) for _ in range(500)])
        assert len(list(client.record_stream(name, [("s", answer("q1", 1))] * 50))) == 50
        assert client.get_learner(name, "s").events == 501


def test_a_full_server_refuses_at_once_and_still_answers_health_checks(store, monkeypatch):
    resume, get_all = threading.Event(), store.get_all
    with (
        serving(
            servicers(store, None),
            StoredKeyring(store),
            "127.0.0.1",
            0,
            1,
            Safeguards(max_waiting=2),
        ) as address,
        Client(address, timeout=60) as client,
        ThreadPoolExecutor(8) as pool,
    ):
        monkeypatch.setattr(store, "get_all", lambda *what: resume.wait(60) and get_all(*what))
        calls = as_completed([pool.submit(list, client.list_courses()) for _ in range(8)])
        for _ in range(4):  # two can run, and two wait
            assert "too many calls waiting" in str(next(calls).exception())
        assert healthy(address)
        resume.set()
        assert [call.exception() for call in calls].count(None) >= 2
        assert list(client.list_courses()) == []


def test_callers_with_no_key_cannot_hold_threads_by_sending_nothing(store, new_key):
    done, path = threading.Event(), "/tutelage.v1.LearnerStateService/ListCourses"
    with (
        serve_all(store, threads=1, safeguards=Safeguards(auth=True)) as address,
        grpc.insecure_channel(address) as channel,
        Client(address, api_key=new_key("oak"), timeout=60) as client,
    ):
        idle = [channel.stream_unary(path).future(iter(done.wait, True), 60) for _ in range(4)]
        try:
            assert {call.code() for call in idle} == {grpc.StatusCode.UNAUTHENTICATED}
            assert list(client.list_courses()) == []
        finally:
            done.set()


def test_a_batch_that_overdraws_the_rate_still_gets_a_cold_policy_its_release(start, monkeypatch):
    with Client(start(rate_limit=10)) as client:
        name = applied(client)
        monkeypatch.setattr(rates, "time", SimpleNamespace(monotonic=lambda: 1e9))
        client.record_batch(name, [("s", answer("q1", 1)) for _ in range(40)])
        assert client.get_release(name)[0].live


@pytest.mark.parametrize(
    ("role", "settings", "phrase"),
    [
        ("policy", {"auth": True}, "unencrypted"),
        ("worker", {"service_key": "k" * 16}, "unencrypted"),
        ("policy", {"rate_limit": 5}, "share one"),
        ("learner-state", {"service_key": "k" * 16}, "closes nothing"),
        ("all", {"tls": True}, "pass --tls-cert"),
    ],
)
def test_settings_that_only_look_safe_get_a_warning(role, settings, phrase):
    (doubt,) = SecurityOptions(**settings).warnings(role, "learner-state.example:50051")
    assert phrase in doubt


def test_a_draining_server_is_live_and_answers_but_is_not_ready(store, monkeypatch):
    port, seen = free_port(), []
    probe = f"127.0.0.1:{port}"

    def drain(seconds):
        seen.extend([seconds, healthy(probe), healthy(probe, "live"), applied(client)])

    monkeypatch.setattr(server, "time", SimpleNamespace(sleep=drain))
    safeguards = Safeguards(health_port=port, drain_seconds=5)
    with serving(
        servicers(store, None), StoredKeyring(store), "127.0.0.1", 0, 2, safeguards
    ) as address:
        client = Client(address)
        assert healthy(probe)
    client.close()
    assert seen[:3] == [5, False, True]


def test_a_rolling_restart_of_learner_state_fails_no_call_through_policy(store):
    ports, stop, done = [free_port(), free_port()], threading.Event(), []
    replicas = {port: ExitStack() for port in ports}

    def restart(port):
        replicas[port].close()
        safeguards = Safeguards(max_connection_age=0.2, drain_seconds=0.05)
        replica = serving(
            servicers(store, None), StoredKeyring(store), "127.0.0.1", port, 4, safeguards
        )
        return replicas[port].enter_context(replica)

    def learn(learner):
        while not stop.is_set():
            done.append(client.step(name, learner, item="q1", score=0))

    state = "ipv4:" + ",".join(map(restart, ports))
    with (
        replicas[ports[0]],
        replicas[ports[1]],
        closing(GrpcTransport(state, 3, retry_on=Unreachable)) as link,
        serving([PolicyServicer(link)], RemoteKeyring(link), "127.0.0.1", 0, 4) as policy,
        Client(state, policy_address=policy, timeout=60) as client,
        ThreadPoolExecutor(3) as pool,
    ):
        name = applied(client)
        learners = [pool.submit(learn, learner) for learner in "abc"]
        try:
            for port in ports * 2:
                restart(port)
                target = len(done) + 20
                wait_until(lambda n=target: len(done) > n or any(f.done() for f in learners))
        finally:
            stop.set()
        assert [learner.exception() for learner in learners] == [None] * 3
        assert sum(learner.events for learner in client.list_learners(name)) == len(done)
