"""The Redis store. Each write to a learner is one script.

A learner's keys share a hash tag, so the script touches one Cluster slot:

    tutelage:1:<tenant>:{<learner>}:log     a list of entries
    tutelage:1:<tenant>:{<learner>}:ids     a hash from an event id's digest to its position
    tutelage:1:<tenant>:{<learner>}:cache   a string
    tutelage:1:<tenant>:{<learner>}:class   a string, if the learner has a class
    tutelage:1:<tenant>:{<learner>}:fence   set for some minutes when the learner is erased
    tutelage:1:<tenant>:{<course>}:learners a sorted set of the course's learners
    tutelage:1:<tenant>:{<course>}:<shelf>  a hash of records
    tutelage:1:<tenant>:{<course>}:shelves  a set of the names of those hashes
    tutelage:1:tenants                      a set, so that a backup needs no SCAN
"""

from base64 import urlsafe_b64encode
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import redis
from redis.backoff import NoBackoff
from redis.commands.core import Script
from redis.retry import Retry

from tutelage.core.errors import InvalidArgument, ResourceExhausted, Unavailable
from tutelage.core.ids import digest
from tutelage.core.learners import LearnerSummary
from tutelage_learner_state.store.base import (
    DEFAULT_TIMEOUT,
    FENCE_SECONDS,
    Append,
    Appended,
    Name,
    Scope,
    Snapshot,
    Span,
    entry_key,
    record_key,
)

_SWAP = """
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
if ARGV[3] == '' then
  redis.call('HDEL', KEYS[1], ARGV[1])
else
  redis.call('SADD', KEYS[2], ARGV[4])
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
return 1
"""

_SNAPSHOT = """
local strings = redis.call('MGET', KEYS[3], KEYS[4])
return {redis.call('LLEN', KEYS[1]), strings[1] or '', strings[2] or ''}
"""

# A script that fails keeps its earlier writes, so both keys are read before either is written,
# and the cache comes last. Empty strings stand for nil, whose encoding depends on the protocol.
_APPEND = """
local length = redis.call('LLEN', KEYS[1])
if length < tonumber(ARGV[1]) or (length == 0 and redis.call('EXISTS', KEYS[5]) == 1) then
  return {-1}
end
local keep_cache = ARGV[2] ~= '' and length == tonumber(ARGV[1])
local class = ARGV[3]
local reply = {0}
for i = 4, #ARGV, 2 do
  local position = redis.call('HGET', KEYS[2], ARGV[i])
  if position then
    reply[#reply + 1] = redis.call('LINDEX', KEYS[1], position)
    keep_cache = false
  else
    if class ~= '' then redis.call('SETNX', KEYS[4], class) end
    class = ''
    redis.call('RPUSH', KEYS[1], ARGV[i + 1])
    redis.call('HSET', KEYS[2], ARGV[i], length)
    length = length + 1
    reply[#reply + 1] = ''
  end
end
if keep_cache and length > 0 then
  redis.call('SET', KEYS[3], ARGV[2])
  reply[1] = 1
end
return reply
"""

_ERASE = """
local length = redis.call('LLEN', KEYS[1])
redis.call('SET', KEYS[5], 1, 'EX', ARGV[1])
redis.call('DEL', KEYS[1], KEYS[2], KEYS[3], KEYS[4])
return length
"""

_TENANTS = b"tutelage:1:tenants"
# What the versions that kept no sets of tenants and shelves could write.
_UNLISTED_TENANTS = {b"default"}
_UNLISTED_SHELVES = {b"heads", b"history", b"parts", b"refits", b"releases"}

_SAFE_SETTINGS = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}


class RedisStore:
    """A `Store` on one Redis server."""

    def __init__(self, url: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        try:
            self._redis: Any = redis.Redis.from_url(
                url,
                socket_timeout=timeout,
                socket_connect_timeout=timeout,
                retry=Retry(NoBackoff(), 0),  # the caller has the deadline, so the caller retries
                max_connections=2**31,  # the server's threads bound it
            )
        except ValueError as error:
            raise InvalidArgument(f"the Redis URL is invalid: {error}") from None
        self._swap, self._snapshot, self._append, self._erase = map(
            self._redis.register_script, (_SWAP, _SNAPSHOT, _APPEND, _ERASE)
        )

    def get(self, scope: Scope, shelf: str, name: Name) -> bytes | None:
        with _translated():
            record: bytes | None = self._redis.hget(_course_key(scope, shelf), record_key(name))
        return record

    def get_many(self, scope: Scope, shelf: str, names: Sequence[Name]) -> list[bytes | None]:
        with _translated():
            keys = [record_key(name) for name in names]
            return list(self._redis.hmget(_course_key(scope, shelf), keys)) if keys else []

    def get_all(self, scope: Scope, shelf: str) -> list[bytes]:
        with _translated():
            return list(self._redis.hvals(_course_key(scope, shelf)))

    def swap(
        self, scope: Scope, shelf: str, name: Name, old: bytes | None, new: bytes | None
    ) -> bool:
        keys = [_course_key(scope, shelf), _course_key(scope, "shelves")]
        with _translated():
            if old is None:
                self._redis.sadd(_TENANTS, scope.tenant)
            return bool(self._swap(keys, [record_key(name), old or b"", new or b"", shelf]))

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        with _translated(), self._redis.pipeline(transaction=True) as pipeline:  # in one slot
            listed = self._redis.smembers(_course_key(scope, "shelves"))
            shelves = sorted(shelf.decode() for shelf in _UNLISTED_SHELVES.union(listed))
            for shelf in shelves:
                pipeline.hkeys(_course_key(scope, shelf))
            found = zip(shelves, pipeline.execute(), strict=True)
        return [(shelf, key) for shelf, keys in found for key in sorted(keys)]

    def tenants(self) -> list[str]:
        with _translated():
            return sorted(
                t.decode() for t in _UNLISTED_TENANTS.union(self._redis.smembers(_TENANTS))
            )

    def snapshots(self, scope: Scope, learners: Sequence[str]) -> list[Snapshot]:
        replies = self._run(self._snapshot, [(_learner_keys(scope, name), []) for name in learners])
        return [Snapshot(length, cache or None, name.decode()) for length, cache, name in replies]

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]:
        with _translated(), self._redis.pipeline(transaction=False) as pipeline:
            for span in spans:
                # LRANGE includes its end, and would take -1 to mean the last entry.
                bounds = (span.start, span.stop - 1) if span.stop else (1, 0)
                pipeline.lrange(_learner_keys(scope, span.learner)[0], *bounds)
            return list(pipeline.execute())

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        # The index is in another slot. It is written first, so that no log can be missing from it.
        if new := {
            write.learner: 0 for write in writes if write.entries and not write.known_length
        }:
            with _translated():
                self._redis.zadd(_course_key(scope, "learners"), new)
        calls = []
        for write in writes:
            arguments: list[object] = [write.known_length, write.cache or b"", write.class_id]
            for event_id, entry in write.entries:
                arguments += (entry_key(event_id), entry)
            calls.append((_learner_keys(scope, write.learner), arguments))
        results = [
            Appended([entry or None for entry in earlier], cached=code == 1, refused=code == -1)
            for code, *earlier in self._run(self._append, calls)
        ]
        refused = (w.learner for w, result in zip(writes, results, strict=True) if result.refused)
        if fenced := new.keys() & refused:
            with _translated():
                self._redis.zrem(_course_key(scope, "learners"), *fenced)
        return results

    def learners(self, scope: Scope, start: str, limit: int) -> list[LearnerSummary]:
        with _translated(), self._redis.pipeline(transaction=False) as pipeline:
            index = _course_key(scope, "learners")
            names = [n.decode() for n in self._redis.zrangebylex(index, f"[{start}", "+", 0, limit)]
            for name in names:
                log, _, _, class_key, _ = _learner_keys(scope, name)
                pipeline.llen(log).get(class_key)
            replies = pipeline.execute()
        return [
            LearnerSummary(name, length, (class_id or b"").decode())
            for name, length, class_id in zip(names, replies[::2], replies[1::2], strict=True)
        ]

    def erase(self, scopes: Sequence[Scope], learner: str) -> list[int]:
        calls = [(_learner_keys(scope, learner), [FENCE_SECONDS]) for scope in scopes]
        lengths: list[int] = self._run(self._erase, calls)
        with _translated():
            for scope in scopes:
                self._redis.zrem(_course_key(scope, "learners"), learner)
        return lengths

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        with _translated():
            for scope in scopes:
                self._redis.delete(_learner_keys(scope, learner)[-1])

    def ping(self) -> None:
        with _translated():
            self._redis.ping()

    def warnings(self) -> list[str]:
        try:
            actual = {key: self._redis.config_get(key).get(key) for key in _SAFE_SETTINGS}
        except redis.RedisError as error:  # it is down, or a managed service that hides CONFIG
            return [f"could not check that Redis is durable: {error}"]
        return [
            f"Redis has {key} {actual[key]}, so it can lose acknowledged events; set it to {safe}"
            for key, safe in _SAFE_SETTINGS.items()
            if actual[key] != safe
        ]

    def close(self) -> None:
        self._redis.close()

    def _run(self, script: Script, calls: Sequence[tuple[list[bytes], Any]]) -> list[Any]:
        """Run a script once for each call. redis-py loads it again if the server has lost it."""
        with _translated():
            if len(calls) == 1:  # a pipeline would first spend a round trip on SCRIPT EXISTS
                return [script(*calls[0])]
            with self._redis.pipeline(transaction=False) as pipeline:
                for keys, arguments in calls:
                    script(keys, arguments, client=pipeline)
                return list(pipeline.execute())


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except redis.exceptions.OutOfMemoryError:
        raise ResourceExhausted("the store is out of memory") from None
    except redis.RedisError as error:
        # A pipeline's error begins by quoting the command, with its pupils' data.
        cause = str(error).rpartition("caused error: ")[2]
        raise Unavailable(f"the store is unavailable: {cause}") from None


@lru_cache(maxsize=1024)
def _tenant_prefix(tenant: str) -> bytes:
    return b"tutelage:1:" + urlsafe_b64encode(digest(tenant, size=6))


@lru_cache(maxsize=1024)
def _course_key(scope: Scope, suffix: str) -> bytes:
    tag = urlsafe_b64encode(scope.key())
    return b"%b:{%b}:%b" % (_tenant_prefix(scope.tenant), tag, suffix.encode())


def _learner_keys(scope: Scope, learner: str) -> list[bytes]:
    stem = b"%b:{%b}:" % (_tenant_prefix(scope.tenant), urlsafe_b64encode(scope.key(learner)))
    return [stem + b"log", stem + b"ids", stem + b"cache", stem + b"class", stem + b"fence"]
