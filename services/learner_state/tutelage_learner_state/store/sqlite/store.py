"""Records and logs as rows of SQLite tables."""

import time
from collections.abc import Sequence
from pathlib import Path

from tutelage.core.classes import Membership
from tutelage.core.learners import LearnerSummary
from tutelage_learner_state.store import memberships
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
from tutelage_learner_state.store.sqlite.database import Database
from tutelage_learner_state.store.sqlite.rewrites import PAUSE_SECONDS, Rewrites

_IN_BUCKET = "tenant = ? AND course = ? AND shelf = ?"
_DELETED_AT_ONCE = 5000  # entries
_LEARNER = "tenant = ? AND course = ? AND learners.id = ?"


class SqliteStore:
    """A `Store` in one file."""

    def __init__(self, path: Path, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._db = Database(path, timeout)
        self._transaction = self._db.transaction
        self._rewrites = Rewrites(self._db)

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
        query = f"SELECT length, cache, membership FROM learners WHERE {_LEARNER}"
        owner = _columns(scope)
        with self._transaction():
            rows = [
                self._db.execute(query, (*owner, name.encode())).fetchone() for name in learners
            ]
        return [
            LogStatus(r[0], r[1], memberships.decode(r[2])) if r else LogStatus(0, None)
            for r in rows
        ]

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
        if keep_cache and write.checkpoints:
            rows = [(number, *each) for each in write.checkpoints.items()]
            self._db.executemany("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", rows)
        deciding = earlier if write.moved_by is None else [earlier[write.moved_by]]
        if write.membership and None in deciding:
            self._set_membership(learner, write.membership)
        return Appended(earlier, keep_cache)

    def _set_membership(self, learner: tuple[str, bytes, bytes], membership: Membership) -> None:
        execute, new = self._db.execute, memberships.encode(membership)
        (old,) = execute(f"SELECT membership FROM learners WHERE {_LEARNER}", learner).fetchone()
        if new[: memberships.TIME_DIGITS] >= old[: memberships.TIME_DIGITS]:
            execute(f"UPDATE learners SET membership = ? WHERE {_LEARNER}", (new, *learner))
            self._move(learner, memberships.decode(old).class_ids, membership.class_ids)

    def _move(
        self, learner: tuple[str, bytes, bytes], old: Sequence[str], new: Sequence[str]
    ) -> None:
        """Keep the index of classes in step with a learner's membership."""
        tenant, course, name = learner
        for class_id in set(old).symmetric_difference(new):
            query = (
                "INSERT INTO members VALUES (?, ?, ?, ?)"
                if class_id in new
                else "DELETE FROM members WHERE (tenant, course, class, learner) = (?, ?, ?, ?)"
            )
            self._db.execute(query, (tenant, course, class_id.encode(), name))

    def checkpoints(self, scope: Scope, learner: str) -> list[bytes]:
        query = f"SELECT value FROM learners JOIN checkpoints ON learner = number WHERE {_LEARNER}"
        with self._transaction():
            rows = self._db.execute(query, (*_columns(scope), learner.encode()))
            return [value for (value,) in rows]

    def _fenced(self, scope: Scope, learner: str) -> bool:
        self._drop_old_fences()
        query = "SELECT 1 FROM fences WHERE learner = ?"
        return bool(self._db.execute(query, (scope.key(learner),)).fetchone())

    def _drop_old_fences(self) -> None:
        self._db.execute("DELETE FROM fences WHERE until < ?", (time.time(),))

    def learners(
        self, scope: Scope, start: str, limit: int, class_id: str = ""
    ) -> list[LearnerSummary]:
        source = (
            "members CROSS JOIN learners USING (tenant, course) "
            "WHERE class = :class AND id = learner AND learner >= :start"
            if class_id
            else "learners WHERE id >= :start"
        )
        query = (
            f"SELECT id, length, membership FROM {source} AND tenant = :tenant "
            f"AND course = :course ORDER BY {'learner' if class_id else 'id'} LIMIT :limit"
        )
        values = {"tenant": scope.tenant, "course": scope.key(), "limit": limit}
        values |= {"class": class_id.encode(), "start": start.encode()}
        with self._transaction():
            rows = self._db.execute(query, values).fetchall()
        return [memberships.summary(r[0].decode(), r[1], memberships.decode(r[2])) for r in rows]

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        with self._transaction("IMMEDIATE"):
            self._drop_old_fences()
            lengths = [sum(self._erase(scope, each) for each in learners) for scope in scopes]
        self._rewrites.run()
        return lengths

    def delete_log(self, scope: Scope, learner: str, known_length: int) -> bool:
        query, key = f"SELECT length FROM learners WHERE {_LEARNER}", learner.encode()
        with self._transaction("IMMEDIATE"):
            (length,) = self._db.execute(query, (*_columns(scope), key)).fetchone() or (0,)
            if length == known_length:
                self._erase(scope, learner)
            return bool(length == known_length)

    def _erase(self, scope: Scope, learner: str) -> int:
        fence = (scope.key(learner), time.time() + FENCE_SECONDS)
        self._db.execute("INSERT OR REPLACE INTO fences VALUES (?, ?)", fence)
        return self._delete((*_columns(scope), learner.encode()))

    def _delete(self, learner: tuple[str, bytes, bytes]) -> int:
        execute = self._db.execute
        query = f"SELECT number, membership FROM learners WHERE {_LEARNER}"
        if not (row := execute(query, learner).fetchone()):
            return 0
        self._rewrites.mark_due()
        self._move(learner, memberships.decode(row[1]).class_ids, ())
        execute("DELETE FROM learners WHERE number = ?", row[:1])
        execute("DELETE FROM checkpoints WHERE learner = ?", row[:1])
        return execute("DELETE FROM entries WHERE learner = ?", row[:1]).rowcount

    def delete_logs(self, scope: Scope) -> bool:
        query = "SELECT tenant, course, id FROM learners WHERE tenant = ? AND course = ? LIMIT 500"
        with self._transaction("IMMEDIATE"):
            learners, room = self._db.execute(query, _columns(scope)).fetchall(), _DELETED_AT_ONCE
            for learner in learners:
                if (room := room - self._delete(learner)) < 0:
                    break
        time.sleep(PAUSE_SECONDS)
        return bool(learners)

    def rewrite_files(self) -> None:
        with self._transaction("IMMEDIATE"):
            self._rewrites.mark_due()
        self._rewrites.run()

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
        self._db.close()


def _columns(scope: Scope) -> tuple[str, bytes]:
    return scope.tenant, scope.key()
