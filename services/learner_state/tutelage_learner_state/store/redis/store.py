"""The Redis store. Each write to a learner is one script.

A learner's keys share a hash tag, so the script touches one Cluster slot:

    tutelage:1:<tenant>:{<learner>}:log     a list of entries
    tutelage:1:<tenant>:{<learner>}:ids     a hash from an event id's digest to its position,
                                            which also holds a digest of the log
    tutelage:1:<tenant>:{<learner>}:cache   a string
    tutelage:1:<tenant>:{<learner>}:class   a string, if the learner has a class
    tutelage:1:<tenant>:{<learner>}:fence   set for some minutes when the learner is erased
    tutelage:1:<tenant>:{<course>}:learners a sorted set of the course's learners
    tutelage:1:<tenant>:{<course>}:<bucket> a hash of records
    tutelage:1:<tenant>:{<course>}:shelves  a set of the names of those hashes
    tutelage:1:tenants                      a set, so that a backup needs no SCAN
    tutelage:1:rewrites, rewrites-turn      see `rewrites`
"""

from base64 import urlsafe_b64encode
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from tutelage.core.errors import FailedPrecondition, Unavailable
from tutelage.core.ids import MAX_ID_BYTES, digest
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
from tutelage_learner_state.store.redis.database import Database
from tutelage_learner_state.store.redis.loss_check import LossCheck, describe, losses, refusal
from tutelage_learner_state.store.redis.nodes import Command, even_if_full, script
from tutelage_learner_state.store.redis.rewrites import Rewrites

# A full Redis lets a script finish if its first write needs no memory, so an urgent one deletes.
_SWAP = script("""
if (redis.call('HGET', KEYS[1], ARGV[1]) or '') ~= ARGV[2] then return 0 end
if ARGV[3] == '' or ARGV[5] == '1' then redis.call('HDEL', KEYS[1], ARGV[1]) end
if ARGV[3] ~= '' then
  redis.call('SADD', KEYS[2], ARGV[4])
  redis.call('HSET', KEYS[1], ARGV[1], ARGV[3])
end
return 1
""")

# The buckets are named by the caller, since a script must declare its keys.
_CONTENTS = script("""
local found = {}
for i, key in ipairs(KEYS) do found[i] = redis.call('HKEYS', key) end
return found
""")

_STATUS = script("""
local strings = redis.call('MGET', KEYS[2], KEYS[3])
local digest = redis.call('HGET', KEYS[4], 'digest') or ''
return {redis.call('LLEN', KEYS[1]), strings[1], strings[2] or '', digest}
""")

# A script that fails keeps its earlier writes, so both keys are read before either is written,
# and the cache comes last. An empty argument means none, and false is replied as nil.
_APPEND = script("""
local length = redis.call('LLEN', KEYS[1])
if length < tonumber(ARGV[1]) or (length == 0 and redis.call('EXISTS', KEYS[5]) == 1) then
  return {-1}
end
local digest = redis.call('HGET', KEYS[2], 'digest') or ''
local keep_cache = ARGV[2] ~= '' and length == tonumber(ARGV[1])
  and (ARGV[4] == 'any' or ARGV[4] == digest)
local class = ARGV[3]
local reply = {0}
for i = 5, #ARGV, 2 do
  local position = redis.call('HGET', KEYS[2], ARGV[i])
  if position then
    reply[#reply + 1] = redis.call('LINDEX', KEYS[1], position)
    keep_cache = false
  else
    if class ~= '' then redis.call('SETNX', KEYS[4], class) end
    class = ''
    redis.call('RPUSH', KEYS[1], ARGV[i + 1])
    digest = string.sub(redis.sha1hex(digest .. ARGV[i + 1]), 1, 16)
    redis.call('HSET', KEYS[2], 'digest', digest, ARGV[i], length)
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

# The deletion comes first, so that a full Redis takes the fence.
_ERASE = script("""
local length = redis.call('LLEN', KEYS[1])
redis.call('DEL', KEYS[1], KEYS[2], KEYS[3], KEYS[4])
redis.call('SET', KEYS[5], 1, 'EX', ARGV[1])
return length
""")

_DELETED_AT_ONCE = 1000
_TENANTS = b"tutelage:1:tenants"


class RedisStore:
    """A `Store` on a Redis server, behind Sentinel, or on a Cluster."""

    def __init__(self, url: str, timeout: float = DEFAULT_TIMEOUT) -> None:
        self._database = Database(url, timeout)
        self._run = self._database.run
        self._rewrites = Rewrites(self._database)
        self._check: LossCheck | None = None

    def get(self, scope: Scope, bucket: str, name: Name) -> bytes | None:
        record: bytes | None = self._one(*_lookup(scope, bucket, name))
        return record

    def get_many(self, scope: Scope, bucket: str, names: Sequence[Name]) -> list[bytes | None]:
        keys = [record_key(name) for name in names]
        return self._one(b"HMGET", _course_key(scope, bucket), *keys) if keys else []

    def get_all(self, scope: Scope, bucket: str) -> list[bytes]:
        return list(self._one(b"HVALS", _course_key(scope, bucket)))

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
        check = None if urgent else self._check
        if old is None:
            listing = b"SADD", _TENANTS, scope.tenant
            self._run([even_if_full(*listing) if urgent else listing], True, check)
        keys = _course_key(scope, bucket), _course_key(scope, "shelves")
        values = record_key(name), old or b"", new or b"", bucket, int(urgent)
        return bool(self._run([(*_SWAP, 2, *keys, *values)], True, check)[0])

    def confirm(self, scope: Scope) -> None:
        self._run([(b"EXISTS", _course_key(scope, "shelves"))], True)

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        listed = self._one(b"SMEMBERS", _course_key(scope, "shelves"))
        buckets = sorted(bucket.decode() for bucket in listed)
        if not buckets:
            return []
        found = self._one(*_CONTENTS, len(buckets), *(_course_key(scope, s) for s in buckets))
        return [(s, key) for s, keys in zip(buckets, found, strict=True) for key in sorted(keys)]

    def tenants(self) -> list[str]:
        return sorted(t.decode() for t in self._one(b"SMEMBERS", _TENANTS))

    def statuses(self, scope: Scope, learners: Sequence[str]) -> list[LogStatus]:
        return _read_statuses(self._run([_status(scope, name) for name in learners]))

    def statuses_then_get(
        self, scope: Scope, learners: Sequence[str], where: Scope, bucket: str, name: Name
    ) -> tuple[list[LogStatus], bytes | None]:
        reads = [_status(scope, learner) for learner in learners]
        *replies, record = self._database.read_then(reads, _cached_lookup(where, bucket, name))
        return _read_statuses(replies), record

    def read(self, scope: Scope, spans: Sequence[Span]) -> list[list[bytes]]:
        # LRANGE includes its end, and would take -1 to mean the last entry.
        bounds = ((s.learner, (s.start, s.stop - 1) if s.stop else (1, 0)) for s in spans)
        return self._run([(b"LRANGE", _learner_keys(scope, n)[0], *ends) for n, ends in bounds])

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        calls, new, durable = [], set(), False
        for write in writes:
            call = [*_APPEND, 5, *_learner_keys(scope, write.learner), write.known_length]
            known = b"any" if write.known_digest is None else write.known_digest
            call += (write.cache or b"", write.class_id, known)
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
        replies = self._run(calls, durable, self._check if durable else None)
        results = [Appended(earlier, code == 1, code == -1) for code, *earlier in replies]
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

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        keys = (_learner_keys(scope, learner) for scope in scopes for learner in learners)
        calls = [(*_ERASE, 5, *each, FENCE_SECONDS) for each in keys]
        self._rewrites.mark_due()  # in case this process stops after the deletion
        lengths = iter(self._run(calls, True))
        self._run([(b"ZREM", _course_key(scope, "learners"), *learners) for scope in scopes], True)
        self._rewrites.mark_due()  # again, since a rewrite may have begun in between
        self._rewrites.start()
        return [sum(islice(lengths, len(learners))) for _ in scopes]

    def delete_logs(self, scope: Scope) -> None:
        index = _course_key(scope, "learners")
        while names := self._one(b"ZRANGE", index, 0, _DELETED_AT_ONCE - 1):
            self._run([(b"DEL", *_learner_keys(scope, n.decode())[:-1]) for n in names], True)
            self._run([(b"ZREM", index, *names)], True)

    def remains(self) -> str:
        return self._rewrites.remains()

    def resume_rewrites(self) -> None:
        self._rewrites.start()

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        self._run([(b"DEL", _learner_keys(scope, learner)[-1]) for scope in scopes], True)

    def ping(self) -> None:
        # One node will do: the loss of another must not take every replica out of service.
        self._one(b"EXISTS", _TENANTS)

    def refuse_loss(self) -> None:
        self._check = LossCheck()
        with suppress(Unavailable):  # it is checked before the first write instead
            if found := self._losses():
                raise FailedPrecondition(refusal(found))

    def warnings(self) -> list[str]:
        warnings = []
        try:
            if found := self._losses():
                warnings.append(describe(found))
            question = b"CONFIG", b"GET", b"appendfsync"  # which INFO does not tell
            replies = self._database.ask_masters(lambda node: node.ask(question))
        except Unavailable as error:  # it is down, or a managed service that hides CONFIG
            return [*warnings, f"could not check that Redis syncs every write: {error}"]
        return warnings + [
            f"Redis has appendfsync {value}, so a power cut can lose the last events; set always"
            for value in sorted({v.decode() for reply in replies for v in reply[1:]} - {"always"})
        ]

    def _losses(self) -> list[str]:
        return [loss for found in self._database.ask_masters(losses) for loss in found]

    def close(self) -> None:
        self._rewrites.close()
        self._database.close()

    def _one(self, *command: Any) -> Any:
        return self._run([command])[0]

    def _write(self, *command: Any) -> Any:
        return self._run([command], True, self._check)[0]


def _lookup(scope: Scope, bucket: str, name: Name) -> Command:
    return b"HGET", _course_key(scope, bucket), record_key(name)


def _status(scope: Scope, learner: str) -> Command:
    log, ids, cache, class_key, _ = _learner_keys(scope, learner)
    return *_STATUS, 4, log, cache, class_key, ids


def _refused(writes: Sequence[Append], results: Sequence[Appended]) -> list[str]:
    return [write.learner for write, result in zip(writes, results, strict=True) if result.refused]


def _read_statuses(replies: Sequence[Any]) -> list[LogStatus]:
    return [LogStatus(size, cache, name.decode(), digest) for size, cache, name, digest in replies]


@lru_cache(maxsize=1024)
def _tenant_prefix(tenant: str) -> bytes:
    return b"tutelage:1:" + urlsafe_b64encode(digest(tenant, size=6))


@lru_cache(maxsize=1024)
def _cached_lookup(scope: Scope, bucket: str, name: Name) -> Command:
    """For the live pointer, which every call reads. Its name has been checked for length."""
    return _lookup(scope, bucket, name)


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
