"""The services die, and are replaced."""

import signal

import pytest

from tests.faults.deployment import together
from tests.faults.load import Load, persist
from tests.skills import oracle
from tests.support.courses import PLANTED, PUBLISHED, answer, applied, go_live, simulated_log
from tests.support.processes import Service, free_port
from tutelage import Client, RefitState, Unavailable


@pytest.mark.parametrize("role", ["learner-state", "policy"])
def test_kill_9_of_every_replica_of_a_service(deployment, client, role):
    first, second = replicas = deployment.roles[role]
    with Load(client) as load:
        load.advance(then=first.kill)
        load.advance(then=second.kill)
        load.suffer(Unavailable)
        with pytest.raises(Unavailable):
            client.next_action(load.course, "s")
        together(Service.start, replicas)
    assert load.failed_only_with(Unavailable)


def test_a_rolling_restart_fails_no_call(deployment):
    # gRPC cancels a call that arrives just as its server stops, so it takes one retry.
    with deployment.client(retries=1) as client, Load(client) as load:
        for service in deployment.services:
            load.advance(then=lambda service=service: service.send(signal.SIGTERM))
            assert service.process.wait(90) == 0
            service.start()
            deployment.wait_for_callers(service)
    assert load.failures == []


def test_two_replicas_that_are_sent_the_same_events_record_each_once(deployment, client):
    course, events = (
        applied(client, teacher=PUBLISHED),
        [answer("q1", n % 3 > 0, minute=n) for n in range(100)],
    )
    one, other = (replica.address for replica in deployment.roles["learner-state"])
    with Client(one, timeout=60) as first, Client(other, timeout=60) as second:
        sends = [(replica, [("s", event)]) for event in events for replica in (first, second)]
        receipts = together(lambda send: send[0].record_batch(course, send[1])[0], sends)
        assert sum(not receipt.duplicate for receipt in receipts) == len(events)
        second.get_learner(course, "s")
        go_live(first, course)
        replayed = oracle.mastery_after(PLANTED["add"], [e.interaction.score for e in events])
        assert second.get_learner(course, "s").skills["add"].mastery == pytest.approx(replayed)


def test_kill_9_of_one_process_on_sqlite_which_resumes_its_refit(serve):
    server = serve("--port", free_port())
    with (
        Client(server.address, timeout=60, retries=0) as client,
        Load(client, simulated_log()) as load,
    ):
        load.advance()
        job = client.start_refit(load.course)
        load.advance(then=server.kill)
        load.suffer(Unavailable)
        server.start()
        job = persist(lambda: client.wait_for_refit(load.course, job.id, timeout=120))
        assert (job.state, job.outcome.promoted) == (RefitState.SUCCEEDED, True)
