import math
import threading
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta
from itertools import count
from queue import SimpleQueue

import grpc
import pytest
from kombu.exceptions import OperationalError
from prometheus_client import REGISTRY

from tests.support import courses
from tests.support.commands import run
from tests.support.courses import PUBLISHED, answer, applied, go_live, with_history
from tests.support.monitoring import page
from tests.support.processes import free_port, wait_until
from tutelage import Answer, Client, Event, NotFound, Refit, RefitOutcome, RefitState, Void
from tutelage.cli.options.telemetry import TelemetryOptions
from tutelage.registry import parse_course
from tutelage.rpc.broker import IN_PROCESS, SWEEP_TASK, celery_app
from tutelage.rpc.transports import DirectTransport
from tutelage.telemetry import logs, metrics
from tutelage.v1.learner_state_pb2 import StreamEventsRequest
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub
from tutelage_fitter.roles import scheduler_thread
from tutelage_learner_state.admin.store_metrics import StoreMetrics
from tutelage_learner_state.api.role import servicers
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners import metrics as write_metrics
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope
from tutelage_learner_state.store.records import Bucket


def test_calls_are_counted_by_status_and_timed(client, growth):
    course = applied(client)
    client.step(course, "s", item="q1", score=1)
    client.step(course, "s", item="q1", score=1)
    with pytest.raises(NotFound):
        client.step("nowhere", "s", item="q1", score=1)
    client.get_course(course)
    assert growth("tutelage_calls_total", method="Step", code="OK") == 2
    assert growth("tutelage_calls_total", method="Step", code="NOT_FOUND") == 1
    assert growth("tutelage_calls_total", method="GetCourse", code="OK") == 1
    assert growth("tutelage_call_seconds_count", method="Step") == 3


def test_a_caller_who_hangs_up_is_no_failure_of_the_server(client, address, growth):
    def counted(code):
        return growth("tutelage_calls_total", method="StreamEvents", code=code)

    requests = SimpleQueue()
    requests.put(StreamEventsRequest(course_id=applied(client)))
    with grpc.insecure_channel(address) as channel:
        stream = LearnerStateServiceStub(channel).StreamEvents(iter(requests.get, None))
        next(stream)
        stream.cancel()
        requests.put(None)
    wait_until(lambda: counted("CANCELLED") + counted("OK"))  # gRPC may first report the end
    assert counted("INTERNAL") == 0


def test_events_are_counted_by_what_became_of_them(client, growth):
    course, first = applied(client), answer("q1", 1)
    events = [first, answer("q1", 0), first, answer("unknown", 1)]
    client.record_batch(course, [("s", event) for event in events])
    client.record_batch(course, [("s", answer("unknown", 1))])
    client.next_action(course, "s")
    results = ("recorded", "duplicate", "refused")
    assert [growth("tutelage_events_total", result=each) for each in results] == [2, 1, 2]


def test_replays_are_counted_by_cause(client, store, growth):
    def read_then_count(cause):
        client.get_learner(course, "s")
        return growth("tutelage_replays_total", cause=cause)

    course = with_history(client, rows=[])
    client.record_batch(course, [("s", answer("add", 1, minute)) for minute in (1, 2, 3)])
    assert read_then_count("missing") == growth("tutelage_replayed_events_total") == 0
    client.record_batch(course, [("s", answer("add", 1, minute=0))])
    assert read_then_count("late") == 1
    go_live(client, course)
    assert read_then_count("release") == read_then_count("release") == 1
    store.append(Scope("default", course), [Append("s", 4, cache=b"not a belief")])
    assert read_then_count("corrupt") == 1
    assert growth("tutelage_replayed_events_total") == 3 * 4


def test_live_log_loss_is_that_of_the_belief_before_each_new_answer(store, growth, monkeypatch):
    monkeypatch.setattr(write_metrics, "REST", 0)
    client = Client(DirectTransport(*servicers(store, None)))  # a shared server may be resting
    course = applied(client, teacher=PUBLISHED)
    client.record_batch(course, [("s", answer("q1", 1, minute=0))])  # history
    right, wrong = Event("right", Answer("q1", 1.0)), Event("wrong", Answer("q1", 0.0))
    for event in (right, right, wrong, Event("void", Void("wrong"))):
        client.record_batch(course, [("ada", event)])
    # From 0.5, a right answer gives 0.9, and learning 0.92.
    first, second = 0.5, 0.92 * 0.9 + 0.08 * 0.1
    found = [
        growth(f"tutelage_sampled_{name}_total", tenant="default", course=course)
        for name in ("answers", "correct", "predicted", "log_loss")
    ]
    assert found == pytest.approx([2, 1, first + second, -math.log(first * (1 - second))])


def test_scoring_rests_for_longer_than_it_works(store, growth, monkeypatch):
    monkeypatch.setattr(write_metrics, "perf_counter", count().__next__)  # a tick for each look
    monkeypatch.setattr(write_metrics, "REST", 10)
    client = Client(DirectTransport(*servicers(store, None)))
    course = applied(client)
    for _ in range(30):
        client.record(course, "s", item="q1", score=1)
    assert growth("tutelage_sampled_answers_total", tenant="default", course=course) == 3


def test_courses_beyond_the_limit_share_their_labels():
    labels = [metrics.course_labels("t", str(n)) for n in range(3 * metrics.MAX_COURSES)]
    assert len(set(labels)) == metrics.MAX_COURSES + 1
    assert (metrics.course_labels("t", "0"), labels[-1]) == (("t", "0"), ("", "(other)"))


def read(store):
    samples = (sample for family in StoreMetrics(store).collect() for sample in family.samples)
    return {(each.name, *each.labels.values()): each.value for each in samples}


def test_refits_are_read_from_the_store(tmp_path):
    def add(course, state, days_ago, silent_for=None, promoted=False):
        then = datetime.now(UTC) - timedelta(days_ago)
        refit = Refit(
            id=f"{state} {days_ago}",
            model="bkt",
            seed=0,
            create_time=then,
            update_time=then if silent_for is None else datetime.now(UTC) - timedelta(silent_for),
            state=state,
            outcome=RefitOutcome(reason="", promoted=promoted) if state.final else None,
        )
        Bucket(store, "refits", Refit).add(Scope("school", course), refit.id, refit)

    with closing(open_store(None, tmp_path, 30)) as store:
        healed, broken = (parse_course(courses.course()) for _ in range(2))
        for each in (healed, broken):
            Catalogue(store).apply("school", each)
        add(healed.id, RefitState.FAILED, 9)
        add(healed.id, RefitState.SUCCEEDED, 8, promoted=True)
        add(healed.id, RefitState.QUEUED, 3, silent_for=0)  # a sweep has just sent it again
        add(healed.id, RefitState.QUEUED, 1)
        add(broken.id, RefitState.SUCCEEDED, 7)
        add(broken.id, RefitState.FAILED, 6)
        add(broken.id, RefitState.RUNNING, 5, silent_for=2)
        assert read(store) == {
            ("tutelage_store_up",): 1,
            ("tutelage_refits_total", "promoted"): 1,
            ("tutelage_refits_total", "not_promoted"): 1,
            ("tutelage_refits_total", "failed"): 2,
            ("tutelage_open_refits", "queued"): 2,
            ("tutelage_open_refits", "running"): 1,
            ("tutelage_last_refit_failed", "school", broken.id): 1,
            ("tutelage_refit_queue_age_seconds",): pytest.approx(3 * 86400, abs=3600),
            ("tutelage_refit_silence_seconds",): pytest.approx(2 * 86400, abs=3600),
        }


def test_a_store_that_is_down_is_reported_and_breaks_no_scrape(own_redis, tmp_path):
    with closing(open_store(own_redis.url, tmp_path, 30)) as store:
        assert read(store)["tutelage_store_up",] == 1
        own_redis.kill()
        assert read(store) == {("tutelage_store_up",): 0}


def test_the_next_sweep_is_put_off_only_by_one_that_was_queued():
    def due():
        return REGISTRY.get_sample_value("tutelage_next_sweep_timestamp_seconds")

    working, broken = map(celery_app, (IN_PROCESS, f"redis://127.0.0.1:{free_port()}"))
    broken.conf.broker_transport_options["max_retries"] = 0
    with scheduler_thread(working, 86400):
        first = due()
        assert first == pytest.approx(time.time() + 86400, abs=3600)
        with pytest.raises(OperationalError):
            broken.send_task(SWEEP_TASK, retry=False)
        assert due() == first
        working.send_task(SWEEP_TASK)
        assert due() > first


def test_healthz_fails_until_the_role_is_ready_and_after_a_thread_dies(monkeypatch):
    def status():
        return page(port, "/healthz")[0]

    monkeypatch.setattr(logs, "configure", lambda *_: None)
    monkeypatch.setattr(logs, "crashed", threading.Event())
    options = TelemetryOptions(metrics_port=(port := free_port()))
    with options.started("scheduler", "127.0.0.1") as ready:
        assert status() == 503
        ready.set()
        assert status() == 200
        logs.crashed.set()
        assert status() == 503
        taken = run("serve", "scheduler", "--metrics-port", port, status=1)
        assert "see --metrics-port" in taken.stderr
