"""Rewriting the tables after an erasure, a few rows at a time, while the store goes on serving.

`secure_delete` zeroes a deleted row, but misses the copies of it that were left in other pages when
those were rebalanced. `VACUUM` would clear them, and would block every write meanwhile. So each
table is copied to a new one instead, which triggers keep in step until it takes the old one's name.
The old one is then emptied, which zeroes all of its pages. Every step is a short transaction.

The table `rewrites` counts the deletions, and how many of them the last whole rewrite covered.
"""

import math
import re
import secrets
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage_learner_state.store.sqlite.database import Database

# Each table that can hold a learner's data: its key, and how many rows take a few milliseconds.
_TABLES = {
    "entries": ("learner, position", 2000),
    "learners": ("number", 300),
    "checkpoints": ("learner, slot", 100),
    "members": ("tenant, course, class, learner", 2000),
    "records": ("tenant, course, shelf, name", 50),
}
_CHANGES = ("INSERT", "UPDATE", "DELETE")
_SPARE_BYTES = 16 * 2**20  # for the write-ahead log, and for the writes made meanwhile
PAUSE_SECONDS = 0.002  # in which a waiting thread takes the lock


class Rewrites:
    def __init__(self, database: Database) -> None:
        self._db = database
        self._running = threading.Lock()
        self._owner = secrets.token_bytes(8)

    def mark_due(self) -> None:
        """Call this in the transaction that deletes something."""
        self._db.execute("UPDATE rewrites SET deletions = deletions + 1")

    def run(self) -> None:
        """Return once the file holds nothing that was deleted before the call."""
        with self._running:
            with self._db.transaction("IMMEDIATE"):
                deletions, covered, _ = self._db.execute("SELECT * FROM rewrites").fetchone()
                if due := deletions > covered:
                    self._db.execute("UPDATE rewrites SET owner = ?", (self._owner,))
            if not due:
                return
            for table in _TABLES:
                self._discard_copy(table)  # of a rewrite that was cut short
            self._check_room()
            for table in _TABLES:
                self._copy(table)
            self._fill_free_pages()
            for table in (*_TABLES, "blanks"):
                self._discard_copy(table)
            with self._db.locked():
                if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                    cause = "a reader keeps erased data in the write-ahead log"
                    raise Unavailable(f"the store is unavailable: {cause}")
            with self._step():
                self._db.execute("UPDATE rewrites SET covered = ?", (deletions,))

    def _check_room(self) -> None:
        """Copies that filled the disk would stay there, and every other write would then fail."""
        with self._db.transaction():
            pages, free, size = (
                self._db.execute(f"PRAGMA {name}").fetchone()[0]
                for name in ("page_count", "freelist_count", "page_size")
            )
        growth = (pages - 2 * free) * size + _SPARE_BYTES
        if (lacking := growth - shutil.disk_usage(self._db.path).free) > 0:
            raise ResourceExhausted(
                "the data is deleted, but clearing its traces from the store's file takes "
                f"{math.ceil(lacking / 1e6):,} MB more disk; make room, and run this again"
            )

    def _copy(self, table: str) -> None:
        """Copy a table, and swap the names, so that `<table>_copy` is the old one."""
        execute, (key, size), copy = self._db.execute, _TABLES[table], f"{table}_copy"
        with self._step():
            (sql,) = execute("SELECT sql FROM sqlite_master WHERE name = ?", (table,)).fetchone()
            execute(f"CREATE TABLE {copy} {sql[sql.index('(') :]}")
            old, new = (re.sub(r"\w+", rf"{row}.\g<0>", key) for row in ("OLD", "NEW"))
            forget = f"DELETE FROM {copy} WHERE ({key}) = ({old});"
            add = f"INSERT INTO {copy} SELECT * FROM {table} WHERE ({key}) = ({new});"
            for change, body in zip(_CHANGES, (add, forget + add, forget), strict=True):
                execute(
                    f"CREATE TRIGGER {copy}_{change} AFTER {change} ON {table} BEGIN {body} END"
                )
        last: tuple[object, ...] | None = ()
        while last is not None:
            with self._step():
                after = f"WHERE ({key}) > ({', '.join('?' * len(last))})" if last else ""
                rows = f"FROM {table} {after} ORDER BY {key}"
                execute(f"INSERT OR IGNORE INTO {copy} SELECT * {rows} LIMIT {size}", last)
                last = execute(f"SELECT {key} {rows} LIMIT 1 OFFSET {size - 1}", last).fetchone()
        with self._step():
            self._drop_triggers(table)
            for before, now in ((table, "swapping"), (copy, table), ("swapping", copy)):
                execute(f"ALTER TABLE {before} RENAME TO {now}")

    def _fill_free_pages(self) -> None:
        """Overwrite any that another program freed without zeroing, such as SQLite's shell."""
        execute, free = self._db.execute, 1
        while free:
            with self._step():
                execute("CREATE TABLE IF NOT EXISTS blanks_copy (zeros BLOB)")
                (free,) = execute("PRAGMA freelist_count").fetchone()
                execute("INSERT INTO blanks_copy VALUES (zeroblob(?))", (min(free, 256) * 4096,))

    def _discard_copy(self, table: str) -> None:
        execute, copy = self._db.execute, f"{table}_copy"
        key, size = _TABLES.get(table, ("rowid", 1))
        some = f"({key}) IN (SELECT {key} FROM {copy} LIMIT {size})"
        while True:
            with self._step():
                self._drop_triggers(table)
                if not execute("SELECT 1 FROM sqlite_master WHERE name = ?", (copy,)).fetchone():
                    return
                if execute(f"DELETE FROM {copy} WHERE {some}").rowcount < size:
                    execute(f"DROP TABLE {copy}")
                    return

    def _drop_triggers(self, table: str) -> None:
        for change in _CHANGES:
            self._db.execute(f"DROP TRIGGER IF EXISTS {table}_copy_{change}")

    @contextmanager
    def _step(self) -> Iterator[None]:
        with self._db.transaction("IMMEDIATE"):
            if self._db.execute("SELECT owner FROM rewrites").fetchone() != (self._owner,):
                raise Unavailable("another process has taken over rewriting the store; try again")
            yield
        time.sleep(PAUSE_SECONDS)
