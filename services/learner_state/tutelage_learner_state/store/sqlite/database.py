"""The SQLite file: its schema, and the one connection on which threads take turns."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tutelage.core.errors import FailedPrecondition, ResourceExhausted, Unavailable
from tutelage_learner_state.store import memberships

# The statements that make each format from the one before. The column `shelf` holds a bucket.
_MIGRATIONS = {
    3: """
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
    """,
    4: """
    CREATE TABLE members (
        tenant TEXT, course BLOB, class BLOB, learner BLOB,
        PRIMARY KEY (tenant, course, class, learner)
    ) WITHOUT ROWID;
    INSERT INTO members SELECT tenant, course, class, id FROM learners WHERE class != x'';
    UPDATE learners SET class = membership_of(class) WHERE class != x'';
    ALTER TABLE learners RENAME COLUMN class TO membership;
    CREATE TABLE checkpoints (
        learner INTEGER, slot INTEGER, value BLOB NOT NULL, PRIMARY KEY (learner, slot)
    );
    CREATE TABLE rewrites (deletions INTEGER NOT NULL, covered INTEGER NOT NULL, owner BLOB);
    INSERT INTO rewrites SELECT EXISTS (SELECT 1 FROM records), 0, NULL
    """,
}
_FORMAT = max(_MIGRATIONS)


class Database:
    """A file that only its owner can read. Errors come out as Tutelage's own."""

    def __init__(self, path: Path, timeout: float) -> None:
        self.path = path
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
        self.execute, self.executemany = self._db.execute, self._db.executemany

    def _prepare(self) -> None:
        version = self._version()
        self._db.execute("PRAGMA journal_mode = WAL")
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA secure_delete = ON")
        if version == _FORMAT:
            return
        self._db.create_function("membership_of", 1, _membership_of)
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            version = self._version()  # another process may have been first
            for migration in (text for made, text in _MIGRATIONS.items() if made > version):
                for statement in migration.split(";"):
                    self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {_FORMAT}")

    def _version(self) -> int:
        (version,) = self._db.execute("PRAGMA user_version").fetchone()
        if version and version not in _MIGRATIONS:
            source = "a newer Tutelage" if version > _FORMAT else "before the first release"
            raise sqlite3.DatabaseError(f"it has format {version}, from {source}")
        return int(version)

    @contextmanager
    def transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        with self.locked(), self._db:
            self._db.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def locked(self) -> Iterator[None]:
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

    def close(self) -> None:
        with self._lock:
            self._db.close()


def _membership_of(class_id: bytes) -> bytes:
    return memberships.encode(memberships.decode(None, class_id))
