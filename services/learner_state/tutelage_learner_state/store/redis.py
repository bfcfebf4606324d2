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
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from tutelage.core.errors import Unavailable
from tutelage.core.ids import MAX_ID_BYTES, digest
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
from tutelage_learner_state.store.database import Database
from tutelage_learner_state.store.nodes import Command, script

_SWAP = script("""
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
if ARGV[3] == '' then
  redis.call('HDEL', KEYS[1], ARGV[1])
else
  redis.call('SADD', KEYS[2], ARGV[4])
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
return 1
""")

# The shelves are named by the caller, since a script must declare its keys.
_CONTENTS = script("""
local found = {}
for i, key in ipairs(KEYS) do found[i] = redis.call('HKEYS', key) end
return found
""")

_SNAPSHOT = script("""
local strings = redis.call('MGET', KEYS[2], KEYS[3])
return {redis.call('LLEN', KEYS[1]), strings[1], strings[2] or ''}
""")

# A script that fails keeps its earlier writes, so both keys are read before either is written,
# and the cache comes last. An empty argument means none, and false is replied as nil.
_APPEND = script("""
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
    reply[#reply + 1] = false
  end
end
if keep_cache and length > 0 then
  redis.call('SET', KEYS[3], ARGV[2])
  reply[1] = 1
end
return reply
""")

_ERASE = script("""
local length = redis.call('LLEN', KEYS[1])
redis.call('SET', KEYS[5], 1, 'EX', ARGV[1])
redis.call('DEL', KEYS[1], KEYS[2], KEYS[3], KEYS[4])
return length
""")

_TENANTS = b"tutelage:1:tenants"
# What the versions that kept no sets of tenants and shelves could write.
_UNLISTED_TENANTS = {b"default"}
_UNLISTED_SHELVES = {b"heads", b"history", b"parts", b"refits", b"releases"}

_SAFE_SETTINGS = {"appendonly": "yes", "appendfsync": "always", "maxmemory-policy": "noeviction"}


class RedisStore:
    """A `Store` on a Redis server, behind Sentinel, or on a Cluster."""

    def __init__(self, url: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._database = Database(url, timeout)
        self._run = self._database.run

    def get(self, scope: Scope, shelf: str, name: Name) -> bytes | None:
        record: bytes | None = self._one(*_lookup(scope, shelf, name))
        return record

    def get_many(self, scope: Scope, shelf: str, names: Sequence[Name]) -> list[bytes | None]:
        keys = [record_key(name) for name in names]
        return self._one(b"HMGET", _course_key(scope, shelf), *keys) if keys else []

    def get_all(self, scope: Scope, shelf: str) -> list[bytes]:
        return list(self._one(b"HVALS", _course_key(scope, shelf)))

    def swap(
        self, scope: Scope, shelf: str, name: Name, old: bytes | None, new: bytes | None
    ) -> bool:
        if old is None:
            self._write(b"SADD", _TENANTS, scope.tenant)
        keys = _course_key(scope, shelf), _course_key(scope, "shelves")
        return bool(self._write(*_SWAP, 2, *keys, record_key(name), old or b"", new or b"", shelf))

    def confirm(self, scope: Scope) -> None:
        self._write(b"EXISTS", _course_key(scope, "shelves"))

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        listed = self._one(b"SMEMBERS", _course_key(scope, "shelves"))
        shelves = sorted(shelf.decode() for shelf in _UNLISTED_SHELVES.union(listed))
        found = self._one(*_CONTENTS, len(shelves), *(_course_key(scope, s) for s in shelves))
        return [(s, key) for s, keys in zip(shelves, found, strict=True) for key in sorted(keys)]

    def tenants(self) -> list[str]:
        return sorted(t.decode() for t in _UNLISTED_TENANTS.union(self._one(b"SMEMBERS", _TENANTS)))

    def snapshots(self, scope: Scope, learners: Sequence[str]) -> list[Snapshot]:
        return _read_snapshots(self._run([_snapshot(scope, name) for name in learners]))

    def snapshots_then_get(
        self, scope: Scope, learners: Sequence[str], where: Scope, shelf: str, name: Name
    ) -> tuple[list[Snapshot], bytes | None]:
        reads = [_snapshot(scope, learner) for learner in learners]
        *replies, record = self._database.read_then(reads, _usual_lookup(where, shelf, name))
        return _read_snapshots(replies), record

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]:
        # LRANGE includes its end, and would take -1 to mean the last entry.
        bounds = ((s.learner, (s.start, s.stop - 1) if s.stop else (1, 0)) for s in spans)
        return self._run([(b"LRANGE", _learner_keys(scope, n)[0], *ends) for n, ends in bounds])

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        calls, new, durable = [], set(), False
        for write in writes:
            call = [*_APPEND, 5, *_learner_keys(scope, write.learner), write.known_length]
            call += (write.cache or b"", write.class_id)
            for event_id, entry in write.entries:
                call += (entry_key(event_id), entry)
            calls.append(tuple(call))
            if write.entries:
                durable = True
                if not write.known_length:
                    new.add(write.learner)
        if new:  # The index is in another slot. It comes first, so that no log is missing from it.
            members = (each for name in new for each in (0, name))
            self._write(b"ZADD", _course_key(scope, "learners"), *members)
        results = [
            Appended(earlier, code == 1, code == -1) for code, *earlier in self._run(calls, durable)
        ]
        if new and (fenced := new.intersection(_refused(writes, results))):
            self._write(b"ZREM", _course_key(scope, "learners"), *fenced)
        return results

    def learners(self, scope: Scope, start: str, limit: int) -> list[LearnerSummary]:
        index = _course_key(scope, "learners")
        found = self._one(b"ZRANGEBYLEX", index, f"[{start}", b"+", b"LIMIT", 0, limit)
        names = [name.decode() for name in found]
        keys = (_learner_keys(scope, name) for name in names)
        replies = self._run([each for k in keys for each in ((b"LLEN", k[0]), (b"GET", k[3]))])
        return [
            LearnerSummary(name, length, (class_id or b"").decode())
            for name, length, class_id in zip(names, replies[::2], replies[1::2], strict=True)
        ]

    def erase(self, scopes: Sequence[Scope], learner: str) -> list[int]:
        calls = [(*_ERASE, 5, *_learner_keys(scope, learner), FENCE_SECONDS) for scope in scopes]
        lengths: list[int] = self._run(calls, True)
        self._run([(b"ZREM", _course_key(scope, "learners"), learner) for scope in scopes], True)
        return lengths

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        self._run([(b"DEL", _learner_keys(scope, learner)[-1]) for scope in scopes], True)

    def ping(self) -> None:
        # One node will do: the loss of another must not take every replica out of service.
        self._one(b"EXISTS", _TENANTS)

    def warnings(self) -> list[str]:
        try:
            found = [
                (key, value.decode())
                for key in _SAFE_SETTINGS
                for reply in self._database.ask_masters((b"CONFIG", b"GET", key))
                for value in reply[1:]
            ]
        except Unavailable as error:  # it is down, or a managed service that hides CONFIG
            return [f"could not check that Redis is durable: {error}"]
        return [
            f"Redis has {key} {actual}, so it can lose acknowledged events; set it to {safe}"
            for key, actual in dict.fromkeys(found)
            if actual != (safe := _SAFE_SETTINGS[key])
        ]

    def close(self) -> None:
        self._database.close()

    def _one(self, *command: Any) -> Any:
        return self._run([command])[0]

    def _write(self, *command: Any) -> Any:
        return self._run([command], True)[0]


def _lookup(scope: Scope, shelf: str, name: Name) -> Command:
    return b"HGET", _course_key(scope, shelf), record_key(name)


def _snapshot(scope: Scope, learner: str) -> Command:
    log, _, cache, class_key, _ = _learner_keys(scope, learner)
    return *_SNAPSHOT, 3, log, cache, class_key


def _refused(writes: Sequence[Append], results: Sequence[Appended]) -> list[str]:
    return [write.learner for write, result in zip(writes, results, strict=True) if result.refused]


def _read_snapshots(replies: Sequence[Any]) -> list[Snapshot]:
    return [Snapshot(length, cache, name.decode()) for length, cache, name in replies]


@lru_cache(maxsize=1024)
def _tenant_prefix(tenant: str) -> bytes:
    return b"tutelage:1:" + urlsafe_b64encode(digest(tenant, size=6))


@lru_cache(maxsize=1024)
def _usual_lookup(scope: Scope, shelf: str, name: Name) -> Command:
    """For the record that is read with every snapshot, whose name has been checked."""
    return _lookup(scope, shelf, name)


def _stem(scope: Scope, *parts: str) -> bytes:
    return b"%b:{%b}:" % (_tenant_prefix(scope.tenant), urlsafe_b64encode(scope.key(*parts)))


def _course_key(scope: Scope, suffix: str) -> bytes:
    return _stem(scope) + suffix.encode()


@lru_cache(maxsize=2048)  # enough for a batch's write to find those of its read
def _remembered_keys(scope: Scope, learner: str) -> tuple[bytes, ...]:
    stem = _stem(scope, learner)
    return stem + b"log", stem + b"ids", stem + b"cache", stem + b"class", stem + b"fence"


def _learner_keys(scope: Scope, learner: str) -> tuple[bytes, ...]:
    """Ids are not always checked by now, and one that is too long must not stay in memory."""
    if len(learner) > MAX_ID_BYTES or len(scope.course) > MAX_ID_BYTES:
        return _remembered_keys.__wrapped__(scope, learner)
    return _remembered_keys(scope, learner)
