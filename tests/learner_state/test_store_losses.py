"""A Redis that can lose events is refused, and one that has lost some leaves no belief wrong."""

from contextlib import closing

import pytest

from tests.faults.load import persist
from tests.faults.valve import Endpoint
from tests.support.commands import run_apart
from tests.support.courses import PUBLISHED, answer, applied
from tests.support.processes import DURABLE, RedisServer, wait_until
from tests.support.stores import Interrupted, client_on, empty_redis
from tests.support.topologies import HOST, wait_for_replica
from tutelage import Client, FailedPrecondition, Unavailable
from tutelage.cli.admin.serve import opened_store
from tutelage_learner_state.store.redis.store import RedisStore


def test_serve_takes_a_stock_redis_only_when_told_to(shared_redis, serve):
    settings = ("learner-state", "--port", 0, "--redis-url", shared_redis.url)
    refusal = run_apart("serve", *settings, status=1).stderr
    assert "appendonly yes" in refusal
    assert "--allow-data-loss" in refusal
    with Client(serve(*settings, "--allow-data-loss").address, timeout=60) as client:
        client.record(applied(client), "s", item="q1", score=1)


@pytest.mark.parametrize("policy", ["allkeys-lru", "volatile-ttl"])
def test_eviction_is_refused_where_config_is_hidden(own_redis, tmp_path, policy):
    own_redis.call("CONFIG SET", "maxmemory-policy", policy)
    with opened_store(own_redis.url, tmp_path, 30):
        pass  # with no limit, it evicts nothing
    own_redis.call("CONFIG SET", "maxmemory", "1gb")
    own_redis.call("ACL SETUSER", "default", "-config")
    with pytest.raises(FailedPrecondition, match=policy), opened_store(own_redis.url, tmp_path, 30):
        pass


@pytest.mark.parametrize("kind", ["redis", "cluster"])
def test_a_later_change_stops_writes_until_it_is_undone(kind, request, tmp_path):
    redis = empty_redis(kind, request)

    def configure(limit, policy):
        for server in redis.servers:
            server.call("CONFIG SET", "maxmemory", limit, "maxmemory-policy", policy)

    def failure():
        try:
            client.record(course, "s", item="q1", score=1)
        except Unavailable as error:
            return str(error)

    with opened_store(redis.url, tmp_path, 30) as store:
        course = applied(client := client_on(store))
        configure("1gb", "allkeys-lru")
        try:
            assert "maxmemory-policy noeviction" in wait_until(failure)
            client.next_action(course, "s")
            client.erase_learner(course, "t")
        finally:
            configure(0, "noeviction")
        wait_until(lambda: not failure())


def test_a_redis_that_was_down_at_the_start_is_checked_before_any_write(own_redis, tmp_path):
    own_redis.kill()
    with opened_store(own_redis.url, tmp_path, 30) as store:
        own_redis.command += ["--appendonly", "no"]
        own_redis.start()
        with pytest.raises(Unavailable, match="appendonly yes"):
            applied(client_on(store))
    assert own_redis.call("DBSIZE") == 0


@pytest.fixture
def pair(own_redis, redis_binary, tmp_path):
    """A master and its replica, and an address that leads to the first."""
    own_redis.call("CONFIG SET", "repl-diskless-sync-delay", 0)
    following = ("--replicaof", HOST, own_redis.port)
    replica = RedisServer(redis_binary, tmp_path / "replica", *DURABLE, *following)
    try:
        wait_for_replica(own_redis)
        with Endpoint(own_redis.port) as endpoint:
            yield own_redis, replica, endpoint
    finally:
        replica.kill()


def test_no_write_fails_after_a_failover_behind_one_address(pair):
    master, replica, endpoint = pair
    with closing(RedisStore(f"redis://{endpoint.address}", 30)) as store:
        course = applied(client := client_on(store))
        wait_for_replica(master)
        replica.call("REPLICAOF", "NO", "ONE")
        endpoint.port = replica.port
        master.call("REPLICAOF", HOST, replica.port)
        for _ in range(40):
            client.record(course, "s", item="q1", score=1)
        assert client.get_learner(course, "s").events == 40
    with closing(RedisStore(master.url, 30)) as store, pytest.raises(Unavailable, match="replica"):
        applied(client_on(store))


@pytest.mark.parametrize("held", ["read", "write"])
def test_a_call_held_through_a_failover_caches_nothing_that_rests_on_a_lost_event(pair, held):
    master, replica, endpoint = pair
    first, lost, other, last, late = (
        answer("q1", score, minute=minute) for minute, score in enumerate((1, 1, 0, 1, 1))
    )

    def record(client, learner, *events):
        assert not any(r.error for r in client.record_batch(course, [(learner, e) for e in events]))

    def lose_and_grow_back():
        endpoint.port = replica.port
        master.kill()
        persist(store.ping)
        record(client, "s", other, last)  # to the same length, and with the same last event

    with closing(RedisStore(f"redis://{endpoint.address}", 30)) as store:
        course = applied(client := client_on(store), teacher=PUBLISHED)
        record(client, "s", first)
        wait_for_replica(master)
        replica.call("REPLICAOF", "NO", "ONE")
        record(client, "s", lost, last)
        slow = client_on(Interrupted(store, "append", lose_and_grow_back))
        if held == "read":
            master.call("DEL", *master.call("KEYS", "*:cache"))
            slow.get_learner(course, "s")
            record(client, "s", late)
        else:
            record(slow, "s", late)
        record(client, "twin", first, other, last, late)
        assert client.get_learner(course, "s").skills == client.get_learner(course, "twin").skills
