"""Redis and each role as processes of their own."""

import signal

import pytest

from tests.skills import oracle
from tests.support.commands import run, run_json
from tests.support.courses import (
    PUBLISHED,
    applied,
    refit,
    simulated_log,
    with_history,
    write_log,
)
from tests.support.processes import wait_until
from tutelage import Client, FailedPrecondition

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

    with Client(learner_state.address) as client:  # whose numbers the oracle knows
        client.apply_course(client.get_course("maths")[1] | {"teacher": PUBLISHED})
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


def test_one_process_schedules_refits_too(serve):
    server = serve("--port", 0, "--refit-interval", 1)
    with Client(server.address) as client:
        course = with_history(client)
        wait_until(lambda: client.get_release(course)[0].origin == "refit")


def test_without_a_broker_refits_are_refused_and_teaching_goes_on(serve):
    with Client(serve("learner-state", "--port", 0).address) as client:
        course = applied(client)
        with pytest.raises(FailedPrecondition, match="broker"):
            refit(client, course)
        assert not client.record(course, "s", item="q1", score=1).duplicate
