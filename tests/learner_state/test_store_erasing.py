"""Erasing on Redis: its files are written anew, and it works when Redis is full."""

import signal
from contextlib import ExitStack, closing

import pytest

from tests.support.courses import answer, applied
from tests.support.processes import DURABLE, RedisServer, wait_until
from tests.support.stores import REDISES, client_on, empty_redis
from tests.support.topologies import HOST, Cluster, wait_for_replica
from tutelage import Answer, Client, Event, ResourceExhausted
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.store.redis import rewrites
from tutelage_learner_state.store.redis.store import RedisStore

TURN = "tutelage:1:rewrites-turn"


@pytest.fixture
def start(redis_binary, tmp_path):
    with ExitStack() as running:
        folders = (tmp_path / f"redis-{number}" for number in range(10))

        def started(*settings, master=None):
            settings += ("--rdbcompression", "no", "--repl-diskless-sync-delay", 0)
            settings += ("--replicaof", HOST, master.port) if master else ()
            server = RedisServer(redis_binary, next(folders), *DURABLE, *settings)
            running.callback(server.kill)
            if master:
                wait_for_replica(master)
            return server

        yield started


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(rewrites, "REST_SECONDS", 0.3)
    monkeypatch.setattr(rewrites, "_REST_FACTOR", 0)


def taught(client, *names):
    course = applied(client)
    for name in (*names, "bob-babbage"):
        client.record_batch(course, [(name, Event(f"{name}-event", Answer("q1", 1.0)))])
    return course


def wait_until_gone(word, *servers):
    wait_until(lambda: not any(server.holds(word) for server in servers), 30)
    assert any(server.holds("bob-babbage") for server in servers)


@pytest.mark.parametrize("kind", ["sentinel", "cluster"])
def test_every_server_of_a_group_rewrites_its_files(kind, request, redis_binary, tmp_path):
    with ExitStack() as running:
        if kind == "cluster":
            group = running.enter_context(Cluster(redis_binary, tmp_path, replicated=True))
        else:
            group = empty_redis(kind, request)
        client = client_on(running.enter_context(closing(RedisStore(group.url, 30))))
        course = taught(client, "ada-lovelace")
        for server in group.servers:
            server.call("CONFIG SET", "rdbcompression", "no")
            wait_until(server.is_idle)
            server.call("SAVE")
        assert sum(server.holds("ada-lovelace-event") for server in group.servers) == 2
        assert client.erase_learner(course, "ada-lovelace").remains == ""
        wait_until_gone("ada-lovelace", *group.servers)


def test_a_replica_that_was_away_rewrites_when_it_is_back(start, hasty):
    master = start()
    near, away = start(master=master), start(master=master)
    with closing(RedisStore(master.url, 30)) as store:
        course = taught(client := client_on(store), "ada-lovelace")
        wait_until(lambda: near.holds("ada-lovelace") and away.holds("ada-lovelace"))
        away.kill()
        client.erase_learner(course, "ada-lovelace")
        wait_until_gone("ada-lovelace", master, near)
        away.start()
        wait_until_gone("ada-lovelace", away)


def test_a_rewrite_that_began_before_the_erasure_does_not_count(start):
    server = start("--rdb-key-save-delay", 50_000)
    with closing(RedisStore(server.url, 30)) as store:
        course = taught(client := client_on(store), "ada-lovelace")
        server.call("BGREWRITEAOF")
        client.erase_learner(course, "ada-lovelace")
        wait_until_gone("ada-lovelace", server)
    assert not list(server.directory.glob("*.rdb")), "no snapshot is made where none was kept"


def test_erasures_in_a_rest_share_one_rewrite_which_the_next_process_makes(start, serve):
    server, names = start(), [f"pupil-{number}" for number in range(5)]
    first = serve("learner-state", "--port", 0, "--redis-url", server.url)
    with Client(first.address, timeout=60) as client:
        course = taught(client, "ada-lovelace", *names)
        before = server.info("persistence")["aof_rewrites"]
        client.erase_learner(course, "ada-lovelace")
        wait_until_gone("ada-lovelace", server)
        for name in names:
            client.erase_learner(course, name)
    first.kill()
    assert server.holds("pupil-")
    server.call("DEL", TURN)  # as a minute would
    first.start()
    wait_until_gone("pupil-", server)
    assert server.info("persistence")["aof_rewrites"] == before + 2


@pytest.mark.parametrize(
    "ban",
    [
        ("--rename-command", "BGREWRITEAOF", ""),
        ("--user", "default", "on", "nopass", "~*", "&*", "+@all", "-bgrewriteaof"),
    ],
)
def test_the_receipt_says_what_a_server_forbids_and_the_rest_is_rewritten(start, ban):
    master = start(*ban)
    replica = start(master=master)
    with closing(RedisStore(master.url, 30)) as store:
        course = taught(client := client_on(store), "ada-lovelace")
        wait_until(lambda: replica.holds("ada-lovelace"))
        remains = client.erase_learner(course, "ada-lovelace").remains
        assert remains.endswith(": the append-only file, as Redis forbids BGREWRITEAOF.")
        wait_until_gone("ada-lovelace", replica)


def test_the_receipt_tells_of_a_replica_that_does_not_answer(start):
    master = start()
    start(master=master).send(signal.SIGSTOP)
    with closing(RedisStore(master.url, 1)) as store:
        course = taught(client := client_on(store), "ada-lovelace")
        assert "could not be reached" in client.erase_learner(course, "ada-lovelace").remains


@pytest.fixture(params=REDISES)
def full(request):
    """A store with a course, on servers that have since run out of memory."""
    redis = empty_redis(request.param, request)
    masters = [server for server in redis.servers if server.is_master()]
    with closing(RedisStore(redis.url, 30)) as store:
        course = taught(client_on(store), "ada-lovelace")
        _, key = Keys(store, "default").create_key(["admin"])
        for server in masters:
            server.call("CONFIG SET", "maxmemory", 1)
        try:
            yield store, course, key, redis.servers
        finally:
            for server in masters:
                server.call("CONFIG SET", "maxmemory", 0)


def test_a_full_redis_erases_and_takes_nothing_else(full):
    store, course, _, servers = full
    client = client_on(store)
    assert client.erase_learner_everywhere("ada-lovelace").events == 1
    assert client.erase_learner(course, "ada-lovelace").remains == ""
    assert [learner.id for learner in client.list_learners(course)] == ["bob-babbage"]
    wait_until_gone("ada-lovelace", *servers)
    assert "erased" in str(
        client.record_batch(course, [("ada-lovelace", answer("q1", 1))])[0].error
    )
    with pytest.raises(ResourceExhausted):
        client.record(course, "bob-babbage", item="q1", score=1)
    with pytest.raises(ResourceExhausted):
        applied(client)
    assert client.lift_erasure_everywhere("ada-lovelace")


def test_a_full_redis_revokes_a_key(full):
    store, _, key, _ = full
    assert Keys(store, "default").revoke_key(key.id).revoke_time
