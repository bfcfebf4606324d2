"""What is particular to each store: how it fails, and what it warns of."""

import signal
import sqlite3
import stat
from contextlib import closing, contextmanager

import pytest
from redis.crc import key_slot

from tests.support.courses import applied
from tutelage import Client, FailedPrecondition, ResourceExhausted, Unavailable
from tutelage.embedded import serve_all
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope
from tutelage_learner_state.store.sqlite import SqliteStore


@contextmanager
def served(redis_url, directory):
    with (
        closing(open_store(redis_url, directory, timeout=1)) as store,
        serve_all(store) as address,
        Client(address, timeout=5) as client,
    ):
        yield client, applied(client)


def test_a_dead_redis_is_unavailable_and_service_resumes_with_it(own_redis, tmp_path):
    with served(own_redis.url, tmp_path) as (client, course):
        client.record(course, "s", item="q1", score=1)
        own_redis.kill()
        with pytest.raises(Unavailable, match="the store is unavailable"):
            client.step(course, "s", item="q1", score=0)
        own_redis.start()  # which has also lost the scripts
        client.step(course, "s", item="q1", score=1)
        assert client.get_learner(course, "s").events == 2


def test_a_stalled_redis_is_unavailable_rather_than_past_the_deadline(own_redis, tmp_path):
    with served(own_redis.url, tmp_path) as (client, course):
        own_redis.send(signal.SIGSTOP)
        with pytest.raises(Unavailable, match="the store is unavailable"):
            client.next_action(course, "s")
        own_redis.send(signal.SIGCONT)
        assert client.next_action(course, "s").item == "q1"


def test_a_full_redis_refuses_writes_and_still_teaches(own_redis, tmp_path):
    with served(own_redis.url, tmp_path) as (client, course):
        client.record(course, "s", item="q1", score=1)
        own_redis.call("DEL", *own_redis.call("KEYS", "*:cache"))
        own_redis.call("CONFIG SET", "maxmemory", 1)
        with pytest.raises(ResourceExhausted):
            client.record(course, "s", item="q1", score=0)
        assert client.next_action(course, "s").action.mastery == pytest.approx(0.92)


def test_a_locked_sqlite_file_is_unavailable(tmp_path):
    with served(None, tmp_path) as (client, course):
        with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as intruder:
            intruder.execute("BEGIN IMMEDIATE")
            with pytest.raises(Unavailable, match="locked"):
                client.record(course, "s", item="q1", score=1)
        assert client.get_learner(course, "s").events == 0


def test_redis_settings_that_can_lose_events_are_named(own_redis, tmp_path):
    with closing(open_store(own_redis.url, tmp_path)) as store:
        assert store.warnings() == []
        own_redis.call("CONFIG SET", "appendfsync", "everysec")
        own_redis.call("CONFIG SET", "maxmemory-policy", "allkeys-lru")
        first, second = store.warnings()
    assert "appendfsync everysec" in first
    assert "allkeys-lru" in second


def test_a_learners_keys_share_a_cluster_slot_and_hold_no_id(own_redis, tmp_path):
    with closing(open_store(own_redis.url, tmp_path)) as store:
        store.append(Scope("school", "maths"), [Append("{ada}", 0, [("e", b"1")], b"c")])
    keys = own_redis.call("KEYS", "*")
    assert len(keys) == 4
    assert len({key_slot(key) for key in keys if not key.endswith(b":learners")}) == 1
    assert not any(word in key for key in keys for word in (b"school", b"maths", b"{ada}"))


def test_the_sqlite_file_is_private(tmp_path):
    SqliteStore(tmp_path / "new" / "db").close()
    assert stat.S_IMODE((tmp_path / "new" / "db").stat().st_mode) == 0o600


def test_a_file_that_is_foreign_or_newer_is_left_alone(tmp_path):
    (tmp_path / "notes").write_text("not a database, but precious " * 10)
    with closing(sqlite3.connect(tmp_path / "newer")) as db:
        db.execute("PRAGMA user_version = 99")
    for name, message in (("notes", "not a database"), ("newer", "newer Tutelage")):
        before = (tmp_path / name).read_bytes()
        with pytest.raises(FailedPrecondition, match=message):
            SqliteStore(tmp_path / name)
        assert (tmp_path / name).read_bytes() == before
