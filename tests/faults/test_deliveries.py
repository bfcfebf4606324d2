"""The broker delivers twice, fails over, or is named by another program's variables."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from functools import partial

import pytest

from tests.faults.valve import Endpoint
from tests.support.courses import refit, simulated_log, with_history
from tests.support.processes import TUTELAGE, RedisServer, free_port, wait_until
from tutelage import Client, RefitState
from tutelage.rpc.broker import celery_app
from tutelage.rpc.transports import GrpcTransport
from tutelage.skills.fitting.fitter import BktFitter
from tutelage_fitter import schedule
from tutelage_fitter.client import FitterClient
from tutelage_fitter.tasks import refit_task

ROWS = simulated_log(learners=100)


def test_a_long_quiet_refit_runs_once_though_it_is_delivered_again(own_redis, serve, monkeypatch):
    state = serve("learner-state", "--port", 0, "--redis-url", own_redis.url)
    entered, resume, fit = threading.Event(), threading.Event(), BktFitter.fit

    def held(*arguments):
        entered.set()
        assert resume.wait(90)
        return fit(*arguments)

    monkeypatch.setattr(BktFitter, "fit", held)
    monkeypatch.setattr(schedule, "LOST_AFTER", timedelta(seconds=5))
    with (
        closing(celery_app(own_redis.url)) as app,
        app.connection() as broker,
        ThreadPoolExecutor(1) as first_worker,
        FitterClient(state.address, timeout=60) as client,
    ):
        try:
            course = with_history(client, ROWS)
            job = client.start_refit(course)
            app.conf.learner_state = partial(GrpcTransport, state.address)
            delivery = broker.default_channel.basic_get("tutelage")
            first_worker.submit(app.tasks[refit_task.name], course, job.id)
            assert entered.wait(60)
            (tag,) = own_redis.call("ZRANGE", "unacked_index", 0, -1)
            own_redis.call("ZADD", "unacked_index", 1, tag)  # as an hour would
            serve("worker", "--broker-url", own_redis.url, "--address", state.address)
            wait_until(lambda: own_redis.call("ZSCORE", "unacked_index", tag) != 1)
            wait_until(lambda: not own_redis.call("EXISTS", "unacked", "tutelage"))
            schedule.sweep(client)
            job = client.get_refit(course, job.id)
            assert (job.state, job.attempts) == (RefitState.RUNNING, 1)
        finally:
            resume.set()
        delivery.ack()
        job = client.wait_for_refit(course, job.id, timeout=120)
    assert (job.attempts, job.outcome.promoted) == (1, True)


@pytest.fixture
def foreign(tmp_path):
    """Variables for another Celery program, none of which would work."""
    nowhere = f"redis://127.0.0.1:{free_port()}/0"
    urls = ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND")
    modules = ("CELERY_CONFIG_MODULE", "CELERY_LOADER", "DJANGO_SETTINGS_MODULE")
    return {f"CELERY_{name}": nowhere for name in urls} | dict.fromkeys(modules, "no_such.module")


def test_another_programs_variables_change_no_setting(foreign, monkeypatch):
    for name, value in foreign.items():
        monkeypatch.setenv(name, value)
    conf = celery_app("memory://ours/").conf
    assert conf.broker_url == conf.broker_read_url == conf.broker_write_url == "memory://ours/"
    assert conf.result_backend is None


@pytest.mark.parametrize("role", ["all", "learner-state"])
def test_a_refit_runs_beside_another_programs_variables(role, foreign, own_redis, serve):
    program = ["env", *(f"{name}={value}" for name, value in foreign.items()), *TUTELAGE]
    state = serve(role, "--port", 0, "--redis-url", own_redis.url, program=program)
    if role != "all":
        serve("worker", "--broker-url", own_redis.url, "--address", state.address, program=program)
    with Client(state.address, timeout=60) as client:
        assert refit(client, with_history(client, ROWS)).outcome.promoted


def test_sweeps_go_on_after_the_broker_fails_over_behind_one_address(
    own_redis, redis_binary, serve, tmp_path, request
):
    successor = RedisServer(redis_binary, tmp_path / "successor")
    request.addfinalizer(successor.kill)

    def calls(server, command):
        stats = server.info("commandstats").get(f"cmdstat_{command}", {})
        return stats.get("calls", 0)

    with Endpoint(own_redis.port) as endpoint:
        broker = ("--broker-url", f"redis://{endpoint.address}/0")
        serve("worker", *broker, "--address", f"127.0.0.1:{free_port()}")
        serve("scheduler", *broker, "--refit-interval", 0.3)
        wait_until(lambda: calls(own_redis, "lpush"))
        endpoint.port = successor.port
        own_redis.call("REPLICAOF", "127.0.0.1", successor.port)
        wait_until(lambda: calls(successor, "lpush"), 20)
        wait_until(lambda: calls(successor, "brpop"), 20)
