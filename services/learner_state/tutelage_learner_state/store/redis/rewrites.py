"""Making Redis rewrite its files after an erasure, since they keep what was deleted.

The pending work is kept in Redis, so any process can finish it. One hash counts the erasures. It
also holds, for each file of each server, what that count was when the file's last rewrite began.
A file whose count is behind is due. Servers are known by their run id, so one that has restarted,
or a replica that has come back, is due too.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress

import redis

from tutelage.core.errors import TutelageError
from tutelage_learner_state.store.redis.database import Database
from tutelage_learner_state.store.redis.nodes import even_if_full
from tutelage_learner_state.store.redis.servers import File, Server

REST_SECONDS = 60.0
"""The least time from the end of one round of rewrites to the start of the next."""

_REST_FACTOR = 4  # and it is at least this many times as long as the round took
_LOOK_SECONDS, _POLL_SECONDS, _CATCH_UP_SECONDS = 5.0, 0.1, 10.0
_COUNTS, _TURN, _ERASURES = b"tutelage:1:rewrites", b"tutelage:1:rewrites-turn", b"erasures"
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")

_log = logging.getLogger(__name__)


class Rewrites:
    """Processes take turns, and the one whose turn it is rewrites one server at a time."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._woken, self._closed = threading.Event(), threading.Event()
        self._unstarted = threading.Lock()
        self._thread = threading.Thread(target=self._work, name="redis rewrites", daemon=True)

    def mark_due(self) -> None:
        """Note that every file written so far may hold something that has been erased."""
        self._database.run([even_if_full(b"HINCRBY", _COUNTS, _ERASURES, 1)], durable=True)

    def start(self) -> None:
        """Rewrite whatever is due, in the background, until `close`."""
        self._woken.set()
        if self._unstarted.acquire(blocking=False):
            self._thread.start()

    def remains(self) -> str:
        """A sentence on the files that cannot be rewritten, if there are any."""
        places = []
        for server in self._database.servers():
            try:
                if not server.info:
                    raise redis.ConnectionError
                reasons = ((file, server.obstacle(file)) for file in server.files())
                places += [f"the {file.name}, as {why}" for file, why in reasons if why]
            except redis.RedisError:
                places.append("the files of a server that could not be reached or asked for INFO")
        listed = "; ".join(dict.fromkeys(places))
        return listed and f"The events stay in these until Redis writes them anew: {listed}."

    def close(self) -> None:
        self._closed.set()
        self._woken.set()
        if self._thread.is_alive():
            self._thread.join(1)  # it may be waiting for a server that hangs

    def _work(self) -> None:
        while not self._closed.is_set():
            self._woken.clear()
            try:
                with suppress(TutelageError):  # Redis is down, which calls report
                    self._round()
            except Exception:
                _log.exception("Could not rewrite Redis's files after an erasure")
            self._woken.wait(min(_LOOK_SECONDS, REST_SECONDS))

    def _round(self) -> None:
        fields, taken = self._database.run([(b"HGETALL", _COUNTS), (b"EXISTS", _TURN)])
        counts = dict(zip(fields[::2], fields[1::2], strict=True))
        if taken or not (erasures := counts.pop(_ERASURES, None)):
            return
        # Found after the count was read, so that each replica's offset covers those erasures.
        servers = {s.info.get("run_id", "").encode(): s for s in self._database.servers() if s.info}
        due = {name: server for name, server in servers.items() if counts.get(name) != erasures}
        if not (due and self._hold_turn(REST_SECONDS, b"NX")):
            return
        started = time.monotonic()
        done = {name for name, count in counts.items() if count == erasures}
        for name, server in due.items():
            with suppress(redis.RedisError):  # it stays due, and must not hold up the others
                self._rewrite_all(name, server, done, erasures)
        if gone := [name for name in counts if name.partition(b" ")[0] not in servers]:
            self._database.run([(b"HDEL", _COUNTS, *gone)])
        if not self._closed.is_set():
            self._hold_turn(max(REST_SECONDS, _REST_FACTOR * (time.monotonic() - started)))

    def _hold_turn(self, seconds: float, *condition: bytes) -> bool:
        command = even_if_full(b"SET", _TURN, 1, b"PX", round(1000 * seconds), *condition)
        return bool(self._database.run([command])[0])

    def _rewrite_all(self, name: bytes, server: Server, done: set[bytes], erasures: bytes) -> None:
        def caught_up(info: dict[str, str]) -> bool:
            return int(info.get("slave_repl_offset", 0)) >= server.offset

        def note(field: bytes) -> None:
            self._database.run([even_if_full(b"HSET", _COUNTS, field, erasures)])
            done.add(field)

        if self._wait(server, caught_up, _CATCH_UP_SECONDS):
            files = {b"%b %b" % (name, file.command): file for file in server.files()}
            for field, file in files.items():
                if field not in done and self._rewrite(server, file):
                    note(field)
            if done.issuperset(files):
                note(name)

    def _rewrite(self, server: Server, file: File) -> bool:
        # One that is under way may have begun before the erasure, so it does not count.
        if not self._wait(server, _idle):
            return False
        try:
            server.node.ask((file.command,))
        except redis.ResponseError:  # it is forbidden, which receipts say, or Redis is busy again
            return False
        if not (info := self._wait(server, _idle)):
            return False
        if info.get(file.status) == "err":
            _log.warning("Redis failed to rewrite its %s after an erasure; see its log", file.name)
            return False
        return True

    def _wait(
        self, server: Server, done: Callable[[dict[str, str]], bool], seconds: float = float("inf")
    ) -> dict[str, str] | None:
        """The server's INFO once it is `done`, unless time runs out or the server restarts."""
        deadline, renew_at = time.monotonic() + seconds, 0.0
        while not self._closed.is_set() and (now := time.monotonic()) < deadline:
            info = server.node.info()
            if info.get("run_id") != server.info.get("run_id"):
                break
            if now >= renew_at:
                renew_at = now + REST_SECONDS / 4
                self._hold_turn(REST_SECONDS)
            if done(info):
                return info
            self._closed.wait(_POLL_SECONDS)
        return None


def _idle(info: dict[str, str]) -> bool:
    return all(info.get(field, "0") == "0" for field in _BUSY)
