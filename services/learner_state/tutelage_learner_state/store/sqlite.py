"""The SQLite store: one file, and no server."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tutelage.core.errors import FailedPrecondition, ResourceExhausted, Unavailable
from tutelage.core.learners import LearnerSummary
from tutelage_learner_state.store.base import (
    DEFAULT_TIMEOUT,
    FENCE_SECONDS,
    Append,
    Appended,
    LogStatus,
    Name,
    Scope,
    Span,
    entry_key,
    record_key,
)

_FORMAT = 3
# The column `shelf` holds a record's bucket.
_SCHEMA = """
CREATE TABLE records (
    tenant TEXT, course BLOB, shelf TEXT, name BLOB, value BLOB NOT NULL,
    PRIMARY KEY (tenant, course, shelf, name)
);
CREATE TABLE learners (
    number INTEGER PRIMARY KEY, tenant TEXT NOT NULL, course BLOB NOT NULL, id BLOB NOT NULL,
    length INTEGER NOT NULL DEFAULT 0, cache BLOB, class BLOB NOT NULL DEFAULT x'',
    UNIQUE (tenant, course, id)
);
CREATE TABLE entries (
    learner INTEGER, position INTEGER, id BLOB NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (learner, position), UNIQUE (learner, id)
) WITHOUT ROWID;
CREATE TABLE fences (learner BLOB PRIMARY KEY, until REAL NOT NULL) WITHOUT ROWID
"""
_IN_BUCKET = "tenant = ? AND course = ? AND shelf = ?"
_LEARNER = "tenant = ? AND course = ? AND learners.id = ?"


class SqliteStore:
    """A `Store` in a file that only its owner can read. Threads take turns on one connection."""

    def __init__(self, path: Path, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._timeout = timeout
        self._lock = threading.Lock()
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            self._db = sqlite3.connect(path, timeout, isolation_level=None, check_same_thread=False)
        except (OSError, sqlite3.Error) as error:
            raise FailedPrecondition(f"cannot open {path}: {error}") from None
        try:
            self._prepare()
        except sqlite3.Error as error:
            self._db.close()
            raise FailedPrecondition(f"cannot open {path}: {error}") from None

    def _prepare(self) -> None:
        version = self._version()
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA secure_delete = ON")
        if version == _FORMAT:
            return
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            if not self._version():  # another process may have been first
                for statement in _SCHEMA.split(";"):
                    self._db.execute(statement)
                self._db.execute(f"PRAGMA user_version = {_FORMAT}")

    def _version(self) -> int:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version not in (0, _FORMAT):
            source = "a newer Tutelage" if version > _FORMAT else "before the first release"
            raise sqlite3.DatabaseError(f"it has format {version}, from {source}")
        return int(version)

    def get(self, scope: Scope, bucket: str, name: Name) -> bytes | None:
        with self._transaction():
            return self._get(scope, bucket, name)

    def get_many(self, scope: Scope, bucket: str, names: Sequence[Name]) -> list[bytes | None]:
        with self._transaction():
            return [self._get(scope, bucket, name) for name in names]

    def _get(self, scope: Scope, bucket: str, name: Name) -> bytes | None:
        row = self._db.execute(
            f"SELECT value FROM records WHERE {_IN_BUCKET} AND name = ?",
            (*_columns(scope), bucket, record_key(name)),
        ).fetchone()
        return bytes(row[0]) if row else None

    def get_all(self, scope: Scope, bucket: str) -> list[bytes]:
        with self._transaction():
            query = f"SELECT value FROM records WHERE {_IN_BUCKET}"
            return [value for (value,) in self._db.execute(query, (*_columns(scope), bucket))]

    def swap(
        self,
        scope: Scope,
        bucket: str,
        name: Name,
        old: bytes | None,
        new: bytes | None,
        *,
        urgent: bool = False,
    ) -> bool:
        key = (*_columns(scope), bucket, record_key(name))
        with self._transaction("IMMEDIATE"):
            if self._get(scope, bucket, name) != old:
                return False
            self._db.execute(f"DELETE FROM records WHERE {_IN_BUCKET} AND name = ?", key)
            if new is not None:
                self._db.execute("INSERT INTO records VALUES (?, ?, ?, ?, ?)", (*key, new))
            return True

    def confirm(self, scope: Scope) -> None:
        """There are no replicas, and nothing can be read before it is on the disk."""

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        query = "SELECT shelf, name FROM records WHERE tenant = ? AND course = ? ORDER BY 1, 2"
        with self._transaction():
            return self._db.execute(query, _columns(scope)).fetchall()

    def tenants(self) -> list[str]:
        with self._transaction():
            rows = self._db.execute("SELECT DISTINCT tenant FROM records ORDER BY tenant")
            return [tenant for (tenant,) in rows]

    def statuses(self, scope: Scope, learners: Sequence[str]) -> list[LogStatus]:
        query = f"SELECT length, cache, class FROM learners WHERE {_LEARNER}"
        owner = _columns(scope)
        with self._transaction():
            rows = [
                self._db.execute(query, (*owner, name.encode())).fetchone() for name in learners
            ]
        return [LogStatus(r[0], r[1], r[2].decode()) if r else LogStatus(0, None) for r in rows]

    def statuses_then_get(
        self, scope: Scope, learners: Sequence[str], where: Scope, bucket: str, name: Name
    ) -> tuple[list[LogStatus], bytes | None]:
        return self.statuses(scope, learners), self.get(where, bucket, name)

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]:
        query = (
            f"SELECT value FROM learners JOIN entries ON learner = number WHERE {_LEARNER} "
            "AND position >= ? AND position < ? ORDER BY position"
        )
        arguments = [(*_columns(scope), s.learner.encode(), s.start, s.stop) for s in spans]
        with self._transaction():
            return [[value for (value,) in self._db.execute(query, span)] for span in arguments]

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        with self._transaction("IMMEDIATE"):
            return [self._append(scope, write) for write in writes]

    def _append(self, scope: Scope, write: Append) -> Appended:
        execute, learner = self._db.execute, (*_columns(scope), write.learner.encode())
        row = execute(f"SELECT number, length FROM learners WHERE {_LEARNER}", learner).fetchone()
        number, length = row or (None, 0)
        if length < write.known_length or (not row and self._fenced(scope, write.learner)):
            return Appended([], cached=False, refused=True)
        if not row:
            if not write.entries:
                return Appended([], cached=False)
            query = "INSERT INTO learners (tenant, course, id) VALUES (?, ?, ?)"
            number = execute(query, learner).lastrowid
        keep_cache = write.cache is not None and length == write.known_length
        earlier: list[bytes | None] = []
        for event_id, entry in write.entries:
            key = entry_key(event_id)
            values = (number, length, key, entry)
            if execute("INSERT OR IGNORE INTO entries VALUES (?, ?, ?, ?)", values).rowcount:
                earlier.append(None)
                length += 1
            else:
                query = "SELECT value FROM entries WHERE learner = ? AND id = ?"
                earlier += execute(query, (number, key)).fetchone()
                keep_cache = False
        execute(
            "UPDATE learners SET length = ?, cache = coalesce(?, cache) WHERE number = ?",
            (length, write.cache if keep_cache else None, number),
        )
        if write.class_id and None in earlier:
            query = "UPDATE learners SET class = ? WHERE number = ? AND class = x''"
            execute(query, (write.class_id.encode(), number))
        return Appended(earlier, keep_cache)

    def _fenced(self, scope: Scope, learner: str) -> bool:
        self._drop_old_fences()
        query = "SELECT 1 FROM fences WHERE learner = ?"
        return bool(self._db.execute(query, (scope.key(learner),)).fetchone())

    def _drop_old_fences(self) -> None:
        self._db.execute("DELETE FROM fences WHERE until < ?", (time.time(),))

    def learners(self, scope: Scope, start: str, limit: int) -> list[LearnerSummary]:
        with self._transaction():
            rows = self._db.execute(
                "SELECT id, length, class FROM learners WHERE tenant = ? AND course = ? "
                "AND id >= ? ORDER BY id LIMIT ?",
                (*_columns(scope), start.encode(), limit),
            )
            return [LearnerSummary(name.decode(), length, of.decode()) for name, length, of in rows]

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        with self._transaction("IMMEDIATE"):
            self._drop_old_fences()
            lengths = [sum(self._erase(scope, each) for each in learners) for scope in scopes]
        with self._locked():
            # secure_delete misses the copies of rows that are left behind when pages are balanced.
            self._db.execute("VACUUM")
            if self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                raise sqlite3.OperationalError("a reader keeps erased data in the write-ahead log")
        return lengths

    def _erase(self, scope: Scope, learner: str) -> int:
        execute, key = self._db.execute, (*_columns(scope), learner.encode())
        fence = (scope.key(learner), time.time() + FENCE_SECONDS)
        execute("INSERT OR REPLACE INTO fences VALUES (?, ?)", fence)
        query = (
            f"DELETE FROM entries WHERE learner = (SELECT number FROM learners WHERE {_LEARNER})"
        )
        length = execute(query, key).rowcount
        execute(f"DELETE FROM learners WHERE {_LEARNER}", key)
        return length

    def delete_logs(self, scope: Scope) -> None:
        theirs = "FROM learners WHERE tenant = ? AND course = ?"
        with self._transaction("IMMEDIATE"):
            query = f"DELETE FROM entries WHERE learner IN (SELECT number {theirs})"
            self._db.execute(query, _columns(scope))
            self._db.execute(f"DELETE {theirs}", _columns(scope))

    def remains(self) -> str:
        return ""

    def resume_rewrites(self) -> None:
        """`erase` does not return before the file is rewritten."""

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        with self._transaction("IMMEDIATE"):
            keys = [(scope.key(learner),) for scope in scopes]
            self._db.executemany("DELETE FROM fences WHERE learner = ?", keys)

    def ping(self) -> None:
        with self._transaction():
            self._db.execute("PRAGMA user_version")

    def refuse_loss(self) -> None:
        """SQLite cannot lose a write, since each is synced."""

    def warnings(self) -> list[str]:
        return []

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        with self._locked(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def _locked(self) -> Iterator[None]:
        if not self._lock.acquire(timeout=self._timeout):
            raise Unavailable("the store is unavailable: it is too busy")
        try:
            yield
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
                raise ResourceExhausted("the store's disk is full") from None
            raise Unavailable(f"the store is unavailable: {error}") from None
        finally:
            self._lock.release()


def _columns(scope: Scope) -> tuple[str, bytes]:
    return scope.tenant, scope.key()
