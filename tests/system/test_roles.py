"""Redis and each role as processes of their own."""

import os
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.skills import oracle
from tests.support.commands import run, run_json
from tests.support.courses import (
    PLANTED,
    answer,
    applied,
    go_live,
    refit,
    simulated_log,
    with_history,
    write_log,
)
from tests.support.processes import free_port, wait_until
from tutelage import Client, DeadlineExceeded, FailedPrecondition, RefitState, Unavailable

SLOW = [pytest.mark.slow, pytest.mark.timeout(900)]


@pytest.fixture
def learner_state(own_redis, serve):
    return serve("learner-state", "--port", 0, "--redis-url", own_redis.url)


@pytest.fixture
def start_worker(own_redis, learner_state, serve):
    return lambda: serve(
        "worker", "--broker-url", own_redis.url, "--address", learner_state.address
    )


@pytest.fixture(params=["simulated", pytest.param("assist09-dkt", marks=SLOW)])
def history(request, tmp_path):
    """A log, how many answers it holds, and a model."""
    if request.param == "simulated":
        return write_log(tmp_path / "log.csv", simulated_log()), 3200, "bkt"
    return request.getfixturevalue("datasets") / "assist09-dkt" / "train.csv", 407_967, "auto"


def test_the_main_job(history, learner_state, start_worker, serve):
    log, answers, model = history
    worker = start_worker()
    policy = serve("policy", "--port", 0, "--address", learner_state.address)
    at = {"TUTELAGE_ADDRESS": learner_state.address, "TUTELAGE_POLICY_ADDRESS": policy.address}
    first, second = (run_json("import", "maths", log, "--create", **at) for _ in range(2))
    assert (first["recorded"], first["duplicates"]) == (answers, 0)
    assert (second["recorded"], second["duplicates"]) == (0, answers)

    result = run_json("refit", "maths", "--model", model, "--wait", **at)
    assert (result["promoted"], result["events"]) == (True, answers)

    with Client(learner_state.address, policy_address=policy.address, timeout=60) as client:
        parameters = client.get_release("maths")[1].model.parameters["skills"]
        names = [learner.id for learner in client.list_learners("maths")][:200]
        decisions = client.next_action_batch("maths", names)
        assert {decision.release_id for decision in decisions} == {result["release"]}
        practising = [(n, d.action) for n, d in zip(names, decisions, strict=True) if d.item]
        assert len(practising) > 100
        for name, action in practising:
            log = [event.interaction for _, event in client.list_events("maths", name)]
            rights = [answer.score for answer in log if answer.item_id == action.item]
            assert action.mastery == pytest.approx(
                oracle.mastery_after(parameters[action.skill], rights)
            )
    assert run_json("next", "maths", names[0], **at)["item"] == decisions[0].item
    wrong_door = run("next", "maths", "s", "--address", learner_state.address, status=1)
    assert "their own address" in wrong_door.stderr
    for service in (worker, policy, learner_state):
        service.send(signal.SIGTERM)
        assert service.process.wait(60) == 0
        assert "Traceback" not in service.log.read_text()


def test_the_scheduler_refits_a_course_with_enough_new_events(
    own_redis, learner_state, start_worker, serve
):
    with Client(learner_state.address) as client:
        busy, quiet = with_history(client), with_history(client, simulated_log(learners=5))
        start_worker()
        serve("scheduler", "--broker-url", own_redis.url, "--refit-interval", 1)
        wait_until(lambda: client.get_release(busy)[0].origin == "refit")
        assert len(list(client.list_refits(busy))) == 1
        assert list(client.list_refits(quiet)) == []


def test_two_replicas_share_one_learner_and_see_a_promotion_at_once(
    own_redis, learner_state, serve
):
    other = serve("learner-state", "--port", 0, "--redis-url", own_redis.url)
    with Client(learner_state.address) as first, Client(other.address) as second:
        course, events = applied(first), [answer("q1", n % 3 > 0, minute=n) for n in range(100)]
        with ThreadPoolExecutor(16) as pool:
            sends = [
                pool.submit(replica.record_batch, course, [("s", event)])
                for event in events
                for replica in (first, second)
            ]
        assert sum(not send.result()[0].duplicate for send in sends) == len(events)
        second.get_learner(course, "s")
        go_live(first, course)
        replayed = oracle.mastery_after(PLANTED["add"], [e.interaction.score for e in events])
        assert second.get_learner(course, "s").skills["add"].mastery == pytest.approx(replayed)


def test_one_process_schedules_refits_too(serve):
    server = serve("--port", 0, "--refit-interval", 1)
    with Client(server.address) as client:
        course = with_history(client)
        wait_until(lambda: client.get_release(course)[0].origin == "refit")


def test_a_refit_waits_for_a_worker_and_survives_the_death_of_its_child(
    learner_state, start_worker
):
    with Client(learner_state.address) as client:
        course = with_history(client, simulated_log(learners=2000))
        job = client.start_refit(course)
        with pytest.raises(DeadlineExceeded, match="is a worker running"):
            client.wait_for_refit(course, job.id, timeout=0)
        pid = start_worker().process.pid
        wait_until(lambda: client.get_refit(course, job.id).attempts)
        for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split():
            if "spawn_main" in Path(f"/proc/{child}/cmdline").read_text():
                os.kill(int(child), signal.SIGKILL)
        job = client.wait_for_refit(course, job.id, timeout=120)
        assert (job.attempts, job.outcome.promoted) == (2, True)


def test_one_process_resumes_the_refit_that_it_was_killed_in(serve):
    server = serve("--port", free_port())
    with Client(server.address) as client:
        course = with_history(client, simulated_log(learners=1000))
        job = client.start_refit(course)
        server.kill()
        server.start()
        assert client.wait_for_refit(course, job.id, timeout=120).state is RefitState.SUCCEEDED


@pytest.mark.parametrize("broker", ["down", "absent"])
def test_without_a_broker_refits_are_refused_and_teaching_goes_on(serve, broker):
    url = ("--broker-url", f"redis://127.0.0.1:{free_port()}") if broker == "down" else ()
    with Client(serve("learner-state", "--port", 0, *url).address) as client:
        course = applied(client)
        with pytest.raises(Unavailable if url else FailedPrecondition, match="broker"):
            refit(client, course)
        assert not client.record(course, "s", item="q1", score=1).duplicate


def test_the_policy_service_is_unavailable_while_learner_state_is(serve):
    state = serve("learner-state", "--port", free_port())
    policy = serve("policy", "--port", 0, "--address", state.address)
    with Client(state.address, policy_address=policy.address) as client:
        course = applied(client)
        state.kill()
        with pytest.raises(Unavailable):
            client.next_action(course, "s")
        state.start()
        assert client.next_action(course, "s").item == "q1"
