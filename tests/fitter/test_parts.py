"""A log that is read and compared in parts, by the kernel or by other workers."""

from contextlib import closing

import pytest
from msgspec.structs import asdict

from tests.support.courses import refit, simulated_log, with_history
from tests.support.processes import wait_until
from tutelage import Aborted
from tutelage.core.releases import RefitState, RefitUpdate
from tutelage.rpc.broker import celery_app
from tutelage.rpc.transports import DirectTransport
from tutelage.skills import kind
from tutelage_fitter import course_log, fanout
from tutelage_fitter.client import FitterClient
from tutelage_fitter.parts import Helper
from tutelage_fitter.refit import run_refit
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.api.role import servicers
from tutelage_learner_state.store.redis.store import RedisStore

ROWS = [(f"lovelace{row[0]}", *row[1:]) for row in simulated_log(learners=150)]
SERVICE_KEY = "a-secret-that-workers-share"


def corrected_course(client):
    """Its refits are never promoted, so each meets the same live release."""
    course = with_history(client, ROWS, refit={"margin": 1e6})
    for number in range(0, 150, 10):
        (_, first), *_ = client.list_events(course, f"lovelaces{number}")
        client.void_event(course, f"lovelaces{number}", first.id)
        client.reset_learner(course, f"lovelaces{number + 1}", ["add"] if number % 20 else None)
        client.record(course, f"lovelaces{number + 2}", item="add", score=0.6)
    return course


def result(client, course, outcome):
    model = client.get_release(course, outcome.release_id)[1].model
    return outcome.reason, outcome.events, model, asdict(outcome.comparison) | {"baseline_id": 0}


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_refit_reads_each_event_once_and_ends_alike_in_parts_in_the_kernel(client, monkeypatch):
    course, read, reading = corrected_course(client), [], FitterClient.read_packed
    *expected, scores = result(client, course, refit(client, course).outcome)

    def counted(*arguments):
        read.append(sum((found := reading(*arguments)).lengths))
        return found

    monkeypatch.setattr(FitterClient, "read_packed", counted)
    monkeypatch.setattr(course_log, "PART_EVENTS", 300)
    monkeypatch.setattr(kind, "KERNEL_EVENTS", 0)
    found = result(client, course, refit(client, course).outcome)
    assert found == (*expected, pytest.approx(scores, rel=1e-9))
    assert (len(read) > 5, sum(read)) == (True, expected[1])
    assert scores["masteries_gained"] + scores["masteries_lost"] > 0


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_refit_that_merges_overtake_ends_as_if_they_had_come_later(client, store, monkeypatch):
    monkeypatch.setattr(course_log, "PART_EVENTS", 1000)
    course, helper, left = corrected_course(client), Helper(), []
    expected = result(client, course, refit(client, course).outcome)

    def connect(tenant=None):
        return DirectTransport(*servicers(store, celery_app("memory://")))  # which no worker reads

    class Overtaken(fanout.Workers):
        def map_parts(self, work, parts, job):
            for number in range(3):
                client.merge_learners(course, f"lovelaces{number}", "lovelaces99")
            for part in parts:
                try:
                    yield helper.run(connect, "default", job, part)
                except Aborted:
                    left.append(part)
                    yield work(part)

    fitter = FitterClient(connect())
    job = fitter.start_refit(course)
    fitter.update_refit(course, job.id, RefitUpdate(state=RefitState.RUNNING))
    outcome = run_refit(fitter, course, job, lambda *_: None, Overtaken())
    assert result(client, course, outcome) == expected
    assert len(set(left)) == 2  # the parts that hold the guests


def test_another_worker_reads_and_compares_for_a_tenant_and_the_broker_learns_no_id(
    own_redis, serve, monkeypatch
):
    monkeypatch.setattr(course_log, "PART_EVENTS", 300)
    with closing(RedisStore(own_redis.url)) as store:
        key, _ = Keys(store, "oak").create_key(["admin"])
    # The refit's own message goes to a database that no worker reads, so that this test runs it.
    unread, broker = (own_redis.url.removesuffix("0") + number for number in "12")
    shared = ("--redis-url", own_redis.url, "--service-key", SERVICE_KEY)
    state = serve("learner-state", "--port", 0, "--auth", "--broker-url", unread, *shared)
    serve("worker", "--address", state.address, "--broker-url", broker, *shared)
    own, carried = [], []

    class Slow(fanout.Workers):
        def map_parts(self, work, parts, job):
            def held(part):
                wait_until(lambda: len(results()) == len(parts))  # the job is posted there too
                carried.extend([*parts, *(fanout.posted(app.backend, n) for n in results())])
                own.append(part)
                return work(part)

            return super().map_parts(held, parts, job)

    def results():
        names = app.backend.client.keys("celery-task-meta-*")
        return [name.decode().removeprefix("celery-task-meta-") for name in names]

    with (
        closing(celery_app(broker)) as app,
        FitterClient(state.address, api_key=key, timeout=60) as client,
    ):
        app.conf.result_backend, course, found = broker, corrected_course(client), []
        for workers in (fanout.ALONE, Slow(app, "oak")):
            job = client.start_refit(course)
            client.update_refit(course, job.id, RefitUpdate(state=RefitState.RUNNING))
            outcome = run_refit(client, course, job, lambda *_: None, workers)
            found.append(result(client, course, outcome))
        assert found[0] == found[1]
        assert (len(own), results()) == (2, [])
        assert len(carried) > 30
        assert not any(b"lovelace" in data for data in carried)
