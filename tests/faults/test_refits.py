"""Workers, the scheduler and the broker fail, and teaching notices nothing."""

import os
import signal
from datetime import timedelta
from pathlib import Path

import pytest

from tests.faults.load import Load
from tests.faults.valve import Valve
from tests.support.courses import PUBLISHED, simulated_log, with_history
from tests.support.processes import Service, wait_until
from tutelage import DeadlineExceeded, RefitState, Unavailable
from tutelage_fitter import schedule
from tutelage_fitter.client import FitterClient


@pytest.fixture(scope="module")
def valve(deployment):
    with Valve(deployment.state_ports[0]) as relay:
        yield relay


@pytest.fixture(scope="module")
def worker(deployment, valve, tmp_path_factory):
    settings = ("--broker-url", deployment.broker.url, "--address", valve.address)
    log = tmp_path_factory.mktemp("worker") / "log"
    service = Service(log, "worker", *settings, "--concurrency", 2)
    yield service
    service.kill()


@pytest.fixture
def load(client, worker, valve):
    valve.open()
    if not worker.alive:
        worker.start()
    with Load(client, simulated_log(learners=100)) as running:
        yield running
    assert running.failures == []


def finished(load, job):
    job = load.client.wait_for_refit(load.course, job.id, timeout=120)
    assert job.state is RefitState.SUCCEEDED
    return job


def held_refits(load, valve, count=1):
    valve.shut()
    jobs = [load.client.start_refit(load.course, seed=seed) for seed in range(count)]
    wait_until(lambda: len(valve.held) >= count)
    return jobs


def test_kill_9_of_a_worker_in_mid_fit_and_then_of_the_next_ones_children(
    deployment, client, load, worker, valve, monkeypatch
):
    (job,) = held_refits(load, valve)
    worker.kill()
    monkeypatch.setattr(schedule, "LOST_AFTER", timedelta(0))  # as time would
    with FitterClient(deployment.services[0].address, timeout=60) as sweeper:
        schedule.sweep(sweeper)
    with pytest.raises(DeadlineExceeded, match="still queued"):
        client.wait_for_refit(load.course, job.id, timeout=0)

    worker.start()
    wait_until(lambda: len(valve.held) >= 2)
    pid = worker.process.pid
    for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
        if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text():
            os.kill(int(child), signal.SIGKILL)
    valve.open()
    job = finished(load, job)
    assert (job.attempts, job.outcome.promoted) == (3, True)


def test_of_two_refits_at_once_each_is_judged_against_what_it_replaces(client, load, valve):
    original = client.get_release(load.course)[0].id
    jobs = held_refits(load, valve, 2)
    valve.open()
    outcomes = [finished(load, job).outcome for job in jobs]
    first, second = sorted(outcomes, key=lambda each: each.comparison.baseline_id != original)
    assert (first.promoted, first.comparison.baseline_id) == (True, original)
    assert second.comparison.baseline_id == first.release_id
    winner = second if second.promoted else first
    assert client.get_release(load.course)[0].id == winner.release_id


def test_teaching_goes_on_without_the_broker_and_refits_resume_with_it(deployment, client, load):
    load.advance(then=deployment.broker.kill)
    with pytest.raises(Unavailable, match="the broker is unavailable"):
        client.start_refit(load.course, request_id="mine")
    load.advance()
    (queued,) = client.list_refits(load.course)
    with pytest.raises(DeadlineExceeded, match="is a worker running"):
        client.wait_for_refit(load.course, queued.id, timeout=0)
    deployment.broker.start()
    assert client.start_refit(load.course, request_id="mine").id == queued.id
    assert finished(load, queued).outcome.promoted


def test_kill_9_of_the_scheduler_whose_successor_refits_what_is_due(
    deployment, client, load, serve
):
    scheduler = serve("scheduler", "--broker-url", deployment.broker.url, "--refit-interval", 1)
    load.advance(then=scheduler.kill)
    busy = with_history(
        client, simulated_log(learners=100), refit={"min_new_events": 1600}, teacher=PUBLISHED
    )
    quiet = with_history(client, simulated_log(learners=5), teacher=PUBLISHED)
    scheduler.start()
    wait_until(lambda: client.get_release(busy)[0].origin == "refit")
    assert len(list(client.list_refits(busy))) == 1
    assert list(client.list_refits(quiet)) == []
