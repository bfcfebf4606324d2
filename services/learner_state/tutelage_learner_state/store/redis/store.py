"""The Redis store. Each write to a learner is one script."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import islice
from typing import Any

from tutelage.core.errors import FailedPrecondition, ResourceExhausted, Unavailable
from tutelage.core.learners import LearnerSummary
from tutelage_learner_state.store import memberships
from tutelage_learner_state.store.base import (
    CHECKPOINTS,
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
from tutelage_learner_state.store.redis import index
from tutelage_learner_state.store.redis.database import Database
from tutelage_learner_state.store.redis.keys import TENANTS, course_key, learner_keys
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

# These three take a learner's keys in the order of `LearnerKeys`.
_STATUS = script("""
local strings = redis.call('MGET', KEYS[3], KEYS[4], KEYS[5])
local digest = redis.call('HGET', KEYS[2], 'digest') or ''
return {redis.call('LLEN', KEYS[1]), strings[1], strings[2], strings[3], digest}
""")

# A script that fails keeps its earlier writes, so both keys are read before either is written,
# and the cache comes last. An empty argument means none, and false is replied as nil.
_APPEND = script(f"""
local length = redis.call('LLEN', KEYS[1])
if length < tonumber(ARGV[1]) or (length == 0 and redis.call('EXISTS', KEYS[7]) == 1) then
  return {{-1}}
end
local digest = redis.call('HGET', KEYS[2], 'digest') or ''
local keep_cache = ARGV[2] ~= '' and length == tonumber(ARGV[1])
  and (ARGV[4] == 'any' or ARGV[4] == digest)
local function time_of(stored) return tonumber(string.sub(stored, 1, {memberships.TIME_DIGITS})) end
local moves = ARGV[3] ~= '' and time_of(ARGV[3]) >= time_of(redis.call('GET', KEYS[4]) or '0')
local reply = {{0}}
for i = {6 + CHECKPOINTS}, #ARGV, 2 do
  local position = redis.call('HGET', KEYS[2], ARGV[i])
  if position then
    reply[#reply + 1] = redis.call('LINDEX', KEYS[1], position)
    keep_cache = false
  else
    if moves and (ARGV[5] == 'any' or tonumber(ARGV[5]) == #reply - 1) then
      redis.call('SET', KEYS[4], ARGV[3])
      moves = false
    end
    redis.call('RPUSH', KEYS[1], ARGV[i + 1])
    digest = string.sub(redis.sha1hex(digest .. ARGV[i + 1]), 1, 16)
    redis.call('HSET', KEYS[2], 'digest', digest, ARGV[i], length)
    length = length + 1
    reply[#reply + 1] = false
  end
end
if keep_cache and length > 0 then
  redis.call('SET', KEYS[3], ARGV[2])
  for slot = 0, {CHECKPOINTS - 1} do
    if ARGV[6 + slot] ~= '' then redis.call('HSET', KEYS[6], slot, ARGV[6 + slot]) end
  end
  reply[1] = 1
end
return reply
""")

# The deletion comes first, so that a full Redis takes the fence. ARGV[2] is any length to expect.
_ERASE = script("""
local length = redis.call('LLEN', KEYS[1])
if ARGV[2] and length ~= tonumber(ARGV[2]) then return -1 end
redis.call('DEL', unpack(KEYS, 1, 6))
redis.call('SET', KEYS[7], 1, 'EX', ARGV[1])
return length
""")

_AT_ONCE = 1000
_NO_CHECKPOINTS = (b"",) * CHECKPOINTS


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
        return self._one(b"HMGET", course_key(scope, bucket), *keys) if keys else []

    def get_all(self, scope: Scope, bucket: str) -> list[bytes]:
        return list(self._one(b"HVALS", course_key(scope, bucket)))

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
            listing = b"SADD", TENANTS, scope.tenant
            self._run([even_if_full(*listing) if urgent else listing], True, check)
        keys = course_key(scope, bucket), course_key(scope, "shelves")
        values = record_key(name), old or b"", new or b"", bucket, int(urgent)
        return bool(self._run([(*_SWAP, 2, *keys, *values)], True, check)[0])

    def confirm(self, scope: Scope) -> None:
        self._run([(b"EXISTS", course_key(scope, "shelves"))], True)

    def contents(self, scope: Scope) -> list[tuple[str, bytes]]:
        listed = self._one(b"SMEMBERS", course_key(scope, "shelves"))
        buckets = sorted(bucket.decode() for bucket in listed)
        if not buckets:
            return []
        found = self._one(*_CONTENTS, len(buckets), *(course_key(scope, s) for s in buckets))
        return [(s, key) for s, keys in zip(buckets, found, strict=True) for key in sorted(keys)]

    def tenants(self) -> list[str]:
        return sorted(t.decode() for t in self._one(b"SMEMBERS", TENANTS))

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
        return self._run([(b"LRANGE", learner_keys(scope, n).log, *ends) for n, ends in bounds])

    def append(self, scope: Scope, writes: Sequence[Append]) -> list[Appended]:
        durable = any(write.entries for write in writes)
        new = [write.learner for write in writes if write.entries and not write.known_length]
        joined = {write.learner: write.joined for write in writes if write.joined}
        if new or joined:
            self._run([index.add(scope, new, joined)], True, self._check)
        calls = [_append(scope, write) for write in writes]
        replies = self._run(calls, durable, self._check if durable else None)
        results = [Appended(earlier, code == 1, code == -1) for code, *earlier in replies]
        if new and (fenced := set(new).intersection(_refused(writes, results))):
            self._run([index.remove(scope, fenced)], True, self._check)
        return results

    def checkpoints(self, scope: Scope, learner: str) -> list[bytes]:
        return list(self._one(b"HVALS", learner_keys(scope, learner).checkpoints))

    def learners(
        self, scope: Scope, start: str, limit: int, class_id: str = ""
    ) -> list[LearnerSummary]:
        if class_id:
            try:
                self._index_classes(scope)
            except ResourceExhausted:  # a full Redis takes no index, so everyone is listed
                class_id = ""
        names = index.names_in(self._one(*index.page(scope, class_id, start, limit)), class_id)
        keys = (learner_keys(scope, name) for name in names)
        reads = (((b"LLEN", k.log), (b"MGET", k.classes, k.only_class)) for k in keys)
        replies = self._run([command for pair in reads for command in pair])
        return [
            memberships.summary(name, length, memberships.decode(*classes))
            for name, length, classes in zip(names, replies[::2], replies[1::2], strict=True)
        ]

    def _index_classes(self, scope: Scope) -> None:
        """Index a course that was stored with no index of classes. It resumes if cut short."""
        key = index.progress_key(scope)
        progress = self._one(b"GET", key) or b">"
        while progress != index.DONE:
            if not (found := self.learners(scope, progress[1:].decode(), _AT_ONCE)):
                return
            progress = b">" + found[-1].id.encode() if len(found) == _AT_ONCE else index.DONE
            self._run([index.add(scope, (), {each.id: each.class_ids for each in found})], True)
            self._run([(b"SET", key, progress)], True)

    def erase(self, scopes: Sequence[Scope], *learners: str) -> list[int]:
        keys = (learner_keys(scope, learner) for scope in scopes for learner in learners)
        calls = [(*_ERASE, len(each), *each, FENCE_SECONDS) for each in keys]
        self._rewrites.mark_due()  # in case this process stops after the deletion
        lengths = iter(self._run(calls, True))
        self._run([index.remove(scope, learners) for scope in scopes], True)
        self.rewrite_files()  # again, since a rewrite may have begun in between
        return [sum(islice(lengths, len(learners))) for _ in scopes]

    def delete_log(self, scope: Scope, learner: str, known_length: int) -> bool:
        keys = learner_keys(scope, learner)
        if self._run([(*_ERASE, len(keys), *keys, FENCE_SECONDS, known_length)], True)[0] < 0:
            return False
        self._run([index.remove(scope, [learner])], True)
        return True

    def delete_logs(self, scope: Scope) -> bool:
        names = index.names_in(self._one(*index.page(scope, "", "", _AT_ONCE)), "")
        self._run([(b"DEL", *learner_keys(scope, name)[:-1]) for name in names], True)
        self._run([index.remove(scope, names)], True)
        return bool(names)

    def rewrite_files(self) -> None:
        self._rewrites.mark_due()
        self._rewrites.start()

    def remains(self) -> str:
        return self._rewrites.remains()

    def resume_rewrites(self) -> None:
        self._rewrites.start()

    def unfence(self, scopes: Sequence[Scope], learner: str) -> None:
        self._run([(b"DEL", learner_keys(scope, learner).fence) for scope in scopes], True)

    def ping(self) -> None:
        # One node will do: the loss of another must not take every replica out of service.
        self._one(b"EXISTS", TENANTS)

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


def _lookup(scope: Scope, bucket: str, name: Name) -> Command:
    return b"HGET", course_key(scope, bucket), record_key(name)


def _status(scope: Scope, learner: str) -> Command:
    return *_STATUS, 5, *learner_keys(scope, learner)[:5]


def _append(scope: Scope, write: Append) -> Command:
    keys, saved = learner_keys(scope, write.learner), write.checkpoints
    call = [*_APPEND, len(keys), *keys, write.known_length, write.cache or b""]
    call.append(memberships.encode(write.membership) if write.membership else b"")
    call.append(b"any" if write.known_digest is None else write.known_digest)
    call.append(b"any" if write.moved_by is None else write.moved_by)
    call += [saved.get(slot, b"") for slot in range(CHECKPOINTS)] if saved else _NO_CHECKPOINTS
    for event_id, entry in write.entries:
        call += (entry_key(event_id), entry)
    return tuple(call)


def _refused(writes: Sequence[Append], results: Sequence[Appended]) -> list[str]:
    return [write.learner for write, result in zip(writes, results, strict=True) if result.refused]


def _read_statuses(replies: Sequence[Any]) -> list[LogStatus]:
    return [
        LogStatus(length, cache, memberships.decode(classes, only_class), digest)
        for length, cache, classes, only_class, digest in replies
    ]


@lru_cache(maxsize=1024)
def _cached_lookup(scope: Scope, bucket: str, name: Name) -> Command:
    """For the live pointer, which every call reads. Its name has been checked for length."""
    return _lookup(scope, bucket, name)
