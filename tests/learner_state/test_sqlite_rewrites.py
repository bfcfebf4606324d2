"""SQLite's tables are rewritten after an erasure while writes go on, and none of those is lost."""

import shutil
import sqlite3
from contextlib import closing
from itertools import count
from types import SimpleNamespace

import pytest

from tutelage.core.classes import Membership
from tutelage.core.errors import ResourceExhausted
from tutelage_learner_state.store import SQLITE_FILE, open_store
from tutelage_learner_state.store.base import Append, Scope, Span
from tutelage_learner_state.store.sqlite import rewrites

SCOPE = Scope("t", "c")


@pytest.fixture
def store(tmp_path, monkeypatch):
    small = {table: (key, 16) for table, (key, _) in rewrites._TABLES.items()}
    monkeypatch.setattr(rewrites, "_TABLES", small)
    with closing(open_store(None, tmp_path)) as opened:
        for name in ("secret", *map(str, range(40))):
            entries = [(str(n), f"{name} {n}".encode()) for n in range(3)]
            opened.append(SCOPE, [Append(name, 0, entries, b"c", Membership(("7b",)))])
        yield opened


def between_steps(monkeypatch, act):
    monkeypatch.setattr(rewrites, "time", SimpleNamespace(sleep=lambda _: act()))


def files(folder):
    return b"".join(path.read_bytes() for path in folder.iterdir())


def test_writes_between_any_two_steps_are_kept(store, monkeypatch, tmp_path):
    numbers, logs, saved = count(), {str(n): 3 for n in range(40)}, {}

    def write():
        number = next(numbers)
        name, value = str(number * 7 % 50), b"%d" % number
        moved = Membership((f"class {number % 2}",))
        entry = [(f"new {number}", value)]
        store.append(
            SCOPE, [Append(name, logs.get(name, 0), entry, value, moved, None, (), {0: value})]
        )
        logs[name], saved[name] = logs.get(name, 0) + 1, value
        assert store.swap(SCOPE, "b", "r", b"%d" % (number - 1) if number else None, value)

    between_steps(monkeypatch, write)
    assert store.erase([SCOPE], "secret") == [3]
    assert next(numbers) > 40
    assert b"secret" not in files(tmp_path)
    for name, length in logs.items():
        (status,), (log,) = store.statuses(SCOPE, [name]), store.read(SCOPE, [Span(name, 0, 99)])
        assert (status.length, len(log), status.cache) == (length, length, saved.get(name, b"c"))
        assert store.checkpoints(SCOPE, name) == ([saved[name]] if name in saved else [])
        assert name in [s.id for s in store.learners(SCOPE, "", 99, status.membership.class_id)]


@pytest.mark.parametrize("steps", [1, 2, 5, 12, 15, 25])
def test_a_rewrite_that_is_cut_short_is_finished_by_the_next(store, monkeypatch, tmp_path, steps):
    left = count(steps, -1)
    between_steps(monkeypatch, lambda: 1 / next(left))
    with pytest.raises(ZeroDivisionError):
        store.erase([SCOPE], "secret")
    between_steps(monkeypatch, lambda: None)
    store.append(SCOPE, [Append("0", 3, [("late", b"late")])])
    assert store.erase([SCOPE], "secret") == [0]
    assert b"secret" not in files(tmp_path)
    with closing(sqlite3.connect(tmp_path / SQLITE_FILE)) as db:
        assert db.execute("SELECT count(*) FROM entries").fetchone() == (121,)
        assert not db.execute("SELECT * FROM sqlite_master WHERE name LIKE '%copy%'").fetchall()


def test_a_rewrite_that_would_fill_the_disk_leaves_the_room_to_other_writes(
    store, monkeypatch, tmp_path
):
    (pages,) = store._db.execute("PRAGMA page_count").fetchone()
    store._db.execute(f"PRAGMA max_page_count = {pages + 6}")
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=6 * 4096))
    with pytest.raises(ResourceExhausted, match="make room"):
        store.erase([SCOPE], "secret")
    store.append(SCOPE, [Append("0", 3, [("late", bytes(3 * 4096))])])
    monkeypatch.undo()
    store._db.execute(f"PRAGMA max_page_count = {pages * 10}")
    store.erase([SCOPE], "secret")
    assert b"secret" not in files(tmp_path)


def test_erasing_an_unknown_id_rewrites_nothing(store, monkeypatch):
    between_steps(monkeypatch, lambda: pytest.fail("the tables were rewritten"))
    assert store.erase([SCOPE], "nobody") == [0]
