"""A master behind Sentinel stalls, dies or is deposed, with `wait=1`."""

import signal
from contextlib import closing

import pytest

from tests.faults.deployment import Deployment
from tests.faults.load import Load, persist
from tests.support.courses import course, refit, simulated_log
from tests.support.topologies import Replicated
from tutelage import Arm, Unavailable
from tutelage.registry import parse_course
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.courses.experiments import Experiments
from tutelage_learner_state.courses.pointers import Intent
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope


@pytest.fixture(scope="module")
def deployment(redis_binary, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sentinel")
    with (
        Replicated(redis_binary, folder) as group,
        Deployment(folder, group, broker=group, store_timeout=1) as running,
    ):
        yield running


def test_a_stalled_redis_is_unavailable_rather_than_past_the_deadline(deployment, client):
    master = deployment.store.master
    with Load(client) as load:
        load.advance(then=lambda: master.send(signal.SIGSTOP))
        with pytest.raises(Unavailable, match="the store is unavailable"):
            client.next_action(load.course, "s")
        load.suffer(Unavailable, "the store is unavailable")
        master.send(signal.SIGCONT)
    assert load.failed_only_with(Unavailable)


def test_an_event_that_only_the_master_has_is_not_acknowledged_as_a_duplicate(deployment, tmp_path):
    group, scope = deployment.store, Scope("twice", "c")
    group.replica.send(signal.SIGSTOP)
    try:
        with closing(open_store(group.url_without_wait, tmp_path, timeout=30)) as hasty:
            hasty.append(scope, [Append("s", 0, [("e", b"1")])])
        with closing(open_store(group.url, tmp_path, 0.5)) as store, pytest.raises(Unavailable):
            store.append(scope, [Append("s", 1, [("e", b"1")])])
    finally:
        group.replica.send(signal.SIGCONT)


def test_a_change_that_only_the_master_has_is_not_acknowledged_on_its_repeat(deployment, tmp_path):
    group, values = deployment.store, course()
    scope, intent = Scope("repeated", values["id"]), Intent(request_id="once")
    arms = [Arm(name="a"), Arm(name="b", teacher="streak")]
    with closing(open_store(group.url_without_wait, tmp_path, timeout=30)) as hasty:
        _, key = Keys(hasty, "repeated").create_key(["teach"])
        changes = [
            lambda store: Catalogue(store).apply("repeated", parse_course(values)),
            lambda store: (c := Catalogue(store)).promote(scope, c.release(scope).id, intent),
            lambda store: Experiments(Catalogue(store)).start(scope, "learner", "", arms, intent),
            lambda store: Experiments(Catalogue(store)).end(scope, "", "b", intent),
            lambda store: Catalogue(store).roll_back(scope, Intent(request_id="back")),
            lambda store: Keys(store, "repeated").revoke_key(key.id),
        ]
        group.replica.send(signal.SIGSTOP)
        try:
            with closing(open_store(group.url, tmp_path, 0.3)) as store:
                for change in changes:
                    change(hasty)
                    change(hasty)
                    with pytest.raises(Unavailable, match=r"reached 0 replicas|Timeout reading"):
                        change(store)
        finally:
            group.replica.send(signal.SIGCONT)


def test_a_failover_to_a_replica_that_is_behind_loses_only_what_did_not_wait(
    deployment, client, tmp_path
):
    group, scope = deployment.store, Scope("hasty", "c")
    with (
        closing(open_store(group.url_without_wait, tmp_path, timeout=30)) as hasty,
        Load(client) as load,
    ):
        load.advance(then=lambda: group.replica.send(signal.SIGSTOP))
        group.master.call("CLIENT KILL", "TYPE", "replica")  # or its socket would keep the writes
        assert hasty.append(scope, [Append("s", 0, [("e", b"1")])])[0].earlier == [None]
        load.suffer(Unavailable, "reached 0 replicas")
        group.master.kill()
        group.replica.send(signal.SIGCONT)
        group.fail_over()

        load.suffer(Unavailable, "reached 0 replicas")
        assert persist(lambda: client.next_action(load.course, "s")).item
        group.rejoin()
        assert persist(lambda: hasty.statuses(scope, ["s"]))[0].length == 0


def test_a_master_that_does_not_know_it_is_deposed_acknowledges_nothing(deployment, client):
    with Load(client) as load:
        load.advance(then=deployment.store.fail_over)
        deployment.store.rejoin()


@pytest.mark.slow
def test_a_worker_follows_its_broker_through_a_failover(deployment, client, serve):
    group = deployment.store
    serve("worker", "--broker-url", group.url, "--address", deployment.services[0].address)
    with Load(client, simulated_log(learners=100)) as load:
        load.advance(then=group.master.kill)
        group.fail_over()
        group.rejoin()
        assert persist(lambda: refit(client, load.course)).outcome.promoted
