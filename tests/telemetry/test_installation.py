"""Both services and a worker with all of their reporting on, run once for all of these tests."""

import json
import re
import signal
from contextlib import ExitStack
from types import SimpleNamespace

import grpc
import pytest

from tests.support.commands import run_json
from tests.support.courses import applied
from tests.support.monitoring import ROOT, Collector, dashboard_queries, fetch, rules, scrape
from tests.support.processes import RedisServer, Service, wait_until
from tutelage import Client, RefitOutcome, RefitState
from tutelage.core.releases import RefitUpdate
from tutelage.rpc.transports import GrpcTransport
from tutelage.v1.learner_state_pb2 import StartRefitRequest
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub
from tutelage.v1.policy_pb2 import StepRequest
from tutelage.v1.policy_pb2_grpc import PolicyServiceStub
from tutelage_fitter.client import FitterClient

LEARNER, PASSWORD, SERVICE_KEY = "ada.lovelace", "redis-hunter2", "service-" + "hunter2" * 5
TRACE, PARENT = "ab" * 16, "cd" * 8


@pytest.fixture(scope="module")
def seen(redis_binary, tmp_path_factory):
    folder, collector, roles = tmp_path_factory.mktemp("installation"), Collector(), {}
    with ExitStack() as running:
        running.callback(collector.server.stop, 0)
        redis = RedisServer(redis_binary, folder / "redis", "--requirepass", PASSWORD)
        running.callback(redis.kill)
        url = redis.url.replace("//", f"//:{PASSWORD}@")
        key = run_json(
            "key", "create", "--tenant", "school", "--scope", "admin", "--redis-url", url
        )
        reporting = ("--metrics-port", 0, "--log-format", "json", "--log-level", "debug")
        common = ("--redis-url", url, "--port", 0, "--auth", "--service-key", SERVICE_KEY)

        def start(role, *more):
            arguments = (role, *common, *reporting, "--otlp-endpoint", collector.url, *more)
            roles[role] = Service(folder / f"{role}.log", *arguments)
            running.callback(roles[role].kill)
            return roles[role].address

        state = start("learner-state")
        teach_and_refit(state, start("policy", "--address", state), key["key"], start)
        failed = "tutelage_last_refit_failed"
        wait_until(lambda: any(each.name == failed for each in scrape(roles["learner-state"])))
        samples = {role: scrape(service) for role, service in roles.items()}
        pages = [[fetch(s, path)[0] for path in ("/healthz", "/")] for s in roles.values()]
        for service in roles.values():
            service.send(signal.SIGTERM)  # which sends the last spans
        assert [service.process.wait(90) for service in roles.values()] == [0] * 3
    logs = {role: service.log.read_text() for role, service in roles.items()}
    return SimpleNamespace(
        samples=samples, pages=pages, logs=logs, spans=collector.spans, key=key["key"]
    )


def teach_and_refit(state, policy, key, start):
    signed = ("authorization", f"Bearer {key}")
    with Client(state, api_key=key, timeout=60) as client:
        course = applied(client)
        step = StepRequest(course_id=course, learner_id=LEARNER)
        step.event.id, step.event.answer.item_id, step.event.answer.score = LEARNER, "q1", 1
        traced = ("traceparent", f"00-{TRACE}-{PARENT}-01")
        with grpc.insecure_channel(policy) as channel:
            stub = PolicyServiceStub(channel)
            stub.Step(step, 60, (signed, traced, ("x-request-id", "the-step")))
            assert stub.Step.future(step, 60, [("authorization", f"Bearer {key}x")]).exception()

        with FitterClient(GrpcTransport(state, api_key=SERVICE_KEY, tenant="school")) as fitter:
            other, outcome = applied(client), RefitOutcome(reason="planted")
            update = RefitUpdate(state=RefitState.FAILED, outcome=outcome)
            fitter.update_refit(other, client.start_refit(other).id, update)
        with grpc.insecure_channel(state) as channel:
            request, named = StartRefitRequest(course_id=course), ("x-request-id", "the-refit")
            job = LearnerStateServiceStub(channel).StartRefit(request, 60, (signed, named)).refit
        start("worker", "--address", state)
        client.wait_for_refit(course, job.id, timeout=120)


def logged(seen, role):
    on_stdout = re.compile(rf"tutelage {role} ready|worker: Warm shutdown|$").match
    return [json.loads(line) for line in seen.logs[role].splitlines() if not on_stdout(line)]


def test_every_role_logs_json_and_answers_probes(seen):
    for role in seen.logs:
        assert {line["role"] for line in logged(seen, role)} == {role}
        (info,) = (each for each in seen.samples[role] if each.name == "tutelage_info")
        assert info.labels["role"] == role
    assert seen.pages == [[200, 404]] * 3


def test_a_request_id_follows_its_work(seen):
    def under(request_id, role):
        lines = (line for line in logged(seen, role) if line.get("request_id") == request_id)
        return [line.get("method", line["message"]) for line in lines]

    assert under("the-step", "policy") == ["Step"]
    assert "AdvanceLearners" in under("the-step", "learner-state")
    began, ended = under("the-refit", "worker")  # in a spawned child
    assert "attempt 1" in began
    assert "succeeded" in ended
    assert {"StartRefit", "ReadLogs", "UpdateRefit"} <= set(under("the-refit", "learner-state"))


def test_a_step_is_one_trace_through_both_services(seen):
    spans = {
        (service, span.name.rpartition("/")[2]): span
        for service, span in seen.spans
        if span.trace_id.hex() == TRACE
    }
    step = spans.pop(("tutelage-policy", "Step"))
    assert step.parent_span_id.hex() == PARENT
    assert ("tutelage-learner-state", "AdvanceLearners") in spans
    assert {span.parent_span_id for span in spans.values()} == {step.span_id}
    assert TRACE in {line.get("trace_id") for line in logged(seen, "learner-state")}


def test_a_refit_is_one_trace_through_the_broker(seen):
    by_id = {span.span_id: span for _, span in seen.spans}
    (_, reading), *_ = (pair for pair in seen.spans if pair[1].name.endswith("/ReadLogs"))
    task = by_id[reading.parent_span_id]
    assert task.name == "tutelage.refit"
    assert by_id[task.parent_span_id].name.endswith("/StartRefit")


def test_nothing_reported_holds_a_secret_or_a_learner(seen):
    everything = repr((seen.logs, seen.samples, seen.spans))
    assert "UNAUTHENTICATED" in seen.logs["policy"]
    for secret in (LEARNER, PASSWORD, SERVICE_KEY, seen.key):
        assert secret not in everything


def test_what_the_alerts_and_the_dashboard_name_is_exported(seen):
    labels = {}
    for sample in (sample for samples in seen.samples.values() for sample in samples):
        for label, value in {"": "", **sample.labels}.items():
            labels.setdefault(sample.name, {}).setdefault(label, set()).add(value)
    labels["tutelage_calls_total"]["code"] = {code.name for code in grpc.StatusCode}
    recorded = {rule["record"] for rule in rules() if "record" in rule}
    for query in [rule["expr"] for rule in rules()] + dashboard_queries():
        selectors = re.findall(r"([\w:]*(?:tutelage|process)_[\w:]+)(?:\{(.*?)\})?", query)
        assert selectors
        for name, matchers in selectors:
            assert name in labels.keys() | recorded
            for label, values in re.findall(r'(\w+)[=!~]+"([\w|]+)"', matchers):
                assert set(values.split("|")) <= labels[name][label]
        own = {label for name, _ in selectors for label in labels.get(name, ())}
        for grouping in re.findall(r"by \((.*?)\)", query):
            assert set(grouping.split(", ")) <= own | {"namespace"}


def test_every_metric_is_documented(seen):
    names = {each.name for samples in seen.samples.values() for each in samples}
    ours = {re.sub("_(bucket|count|sum)$", "", name) for name in names if "tutelage" in name}
    page = (ROOT / "docs/operating/monitoring.md").read_text(encoding="utf-8")
    assert set(re.findall(r"`(tutelage_\w+)`", page)) == ours
