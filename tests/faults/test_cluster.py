"""A Cluster moves its slots, and loses a master, with `wait=1`."""

import signal
from contextlib import ExitStack, closing

import pytest

from tests.faults.deployment import Deployment
from tests.faults.load import Load
from tests.support.processes import wait_until
from tests.support.topologies import Cluster
from tutelage import Unavailable
from tutelage_learner_state.store.base import Scope
from tutelage_learner_state.store.redis.store import RedisStore


@pytest.fixture(scope="module")
def deployment(redis_binary, shared_redis, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with (
        Cluster(redis_binary, folder, replicated=True) as cluster,
        Deployment(folder, cluster, shared_redis) as running,
    ):
        yield running


def test_resharding_fails_no_call(deployment, client):
    cluster = deployment.store
    masters = [server for server in cluster.servers if server.is_master()]
    with Load(client) as load:
        load.advance()
        with ExitStack() as moves:
            pairs = zip(masters, masters[1:] + masters[:1], strict=True)
            copiers = [moves.enter_context(cluster.moving(*pair)) for pair in pairs]
            wait_until(lambda: cluster.errors("TRYAGAIN"))
            asked = cluster.errors("ASK")
            for copy_keys in copiers:
                copy_keys()
            wait_until(lambda: cluster.errors("ASK") > asked)
    assert load.failures == []


def test_a_repeat_waits_for_a_replica_even_while_its_slot_is_moving(deployment):
    cluster, scope = deployment.store, Scope("moving", "c")
    with closing(RedisStore(cluster.url.removesuffix("?wait=1"), timeout=30)) as hasty:
        hasty.swap(scope, "moved", "record", None, b"1")
    (source,) = (master for master in cluster.replica_of if master.call("KEYS", "*:moved"))
    target = next(master for master in cluster.replica_of if master is not source)
    with cluster.moving(source, target) as copy_keys:
        cluster.replica_of[source].send(signal.SIGSTOP)
        try:
            with closing(RedisStore(cluster.url, 0.5)) as store, pytest.raises(Unavailable):
                store.confirm(scope)
        finally:
            cluster.replica_of[source].send(signal.SIGCONT)
        with closing(RedisStore(cluster.url, 30)) as store:
            store.confirm(scope)
        copy_keys()


def test_kill_9_of_a_master_which_comes_back_as_a_replica(deployment, client):
    cluster = deployment.store
    master = cluster.servers[0]  # the first in the URL
    with Load(client) as load:
        load.advance(then=master.kill)
        load.suffer(Unavailable, "the store is unavailable")
        cluster.fail_over(master)
        master.start()
    assert not master.is_master()
