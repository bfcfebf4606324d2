"""What is particular to each store: its keys, files and warnings. tests/faults has the rest."""

import signal
import sqlite3
import stat
from contextlib import closing

import pytest
from redis.crc import key_slot

from tests.faults.load import persist
from tests.support.courses import applied
from tests.support.stores import client_on
from tutelage import FailedPrecondition, Unavailable
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope, Span
from tutelage_learner_state.store.sqlite.store import SqliteStore


def test_a_locked_sqlite_file_is_unavailable(tmp_path):
    with closing(open_store(None, tmp_path, timeout=0.1)) as store:
        client = client_on(store)
        course = applied(client)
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
        own_redis.call("CONFIG SET", "maxmemory", "1gb")
        second, first = store.warnings()
    assert "appendfsync everysec" in first
    assert "allkeys-lru" in second


def test_a_learners_keys_share_a_cluster_slot_and_hold_no_id(own_redis, tmp_path):
    with closing(open_store(own_redis.url, tmp_path)) as store:
        store.append(Scope("school", "maths"), [Append("{ada}", 0, [("e", b"1")], b"c")])
    keys = own_redis.call("KEYS", "*")
    own = [key for key in keys if not key.endswith((b":learners", b":classes-indexed"))]
    assert (len(own), len(set(map(key_slot, own)))) == (3, 1)
    assert not any(word in key for key in keys for word in (b"school", b"maths", b"{ada}"))


def test_replies_far_larger_than_one_read_arrive_whole_and_in_order(own_redis, tmp_path):
    scope, entries = Scope("t", "c"), [bytes([n]) * 70_001 for n in range(30)]
    with closing(open_store(own_redis.url, tmp_path, timeout=30)) as store:
        store.append(scope, [Append(str(n), 0, [("e", e)]) for n, e in enumerate(entries)])
        logs = store.read(scope, [Span(str(n), 0, 1) for n in range(30)])
    assert logs == [[entry] for entry in entries]


def test_a_reply_that_comes_too_late_is_never_taken_for_the_next(own_redis, tmp_path):
    scope = Scope("t", "c")
    with closing(open_store(own_redis.url, tmp_path, timeout=0.5)) as store:
        for name in "ab":
            store.swap(scope, "shelf", name, None, name.encode())
        own_redis.send(signal.SIGSTOP)
        with pytest.raises(Unavailable, match="Timeout reading"):
            store.get(scope, "shelf", "a")
        own_redis.send(signal.SIGCONT)
        assert persist(lambda: store.get(scope, "shelf", "b")) == b"b"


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
