"""A course's index of its learners, and of who is in which class. It is all in one Cluster slot.

    learners          a sorted set of every learner
    by-class          a sorted set of a class's digest followed by a learner
    classes-of        a hash from a learner to those digests, so that an erasure finds them
    classes-indexed   "done", or ">" and the learner up to whom an older store has been indexed

A learner is listed before their log or their classes are written, so nobody is ever missing. One
who leaves a class stays listed under it, since removing them could undo a move back that is under
way. Readers therefore check each learner's membership.
"""

from collections.abc import Iterable, Mapping, Sequence

from tutelage.core.ids import digest
from tutelage_learner_state.store.base import Scope
from tutelage_learner_state.store.redis.keys import course_key
from tutelage_learner_state.store.redis.nodes import Command, script

DONE = b"done"

_DIGEST_BYTES = 8

# ARGV is a count, that many new learners, and then pairs of a learner and a class's digest.
_ADD = script("""
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('SET', KEYS[4], 'done') end
local new = tonumber(ARGV[1])
for i = 2, new + 1 do redis.call('ZADD', KEYS[1], 0, ARGV[i]) end
for i = new + 2, #ARGV, 2 do
  local learner, class = ARGV[i], ARGV[i + 1]
  if redis.call('ZSCORE', KEYS[1], learner)
    and redis.call('ZADD', KEYS[2], 0, class .. learner) == 1 then
    redis.call('HSET', KEYS[3], learner, (redis.call('HGET', KEYS[3], learner) or '') .. class)
  end
end
""")

_REMOVE = script(f"""
for _, learner in ipairs(ARGV) do
  redis.call('ZREM', KEYS[1], learner)
  local classes = redis.call('HGET', KEYS[3], learner) or ''
  for at = 1, #classes, {_DIGEST_BYTES} do
    redis.call('ZREM', KEYS[2], string.sub(classes, at, at + {_DIGEST_BYTES - 1}) .. learner)
  end
  redis.call('HDEL', KEYS[3], learner)
  if redis.call('GET', KEYS[4]) == '>' .. learner then redis.call('DEL', KEYS[4]) end
end
if redis.call('EXISTS', KEYS[1]) == 0 then redis.call('DEL', KEYS[4]) end
""")


def add(scope: Scope, new: Sequence[str], classes: Mapping[str, Iterable[str]]) -> Command:
    """List some new learners, and the classes that these or other learners have joined."""
    pairs = (x for name, own in classes.items() for each in own for x in (name, _digest(each)))
    return *_ADD, 4, *_keys(scope), len(new), *new, *pairs


def remove(scope: Scope, learners: Iterable[str]) -> Command:
    return *_REMOVE, 4, *_keys(scope), *learners


def page(scope: Scope, class_id: str, start: str, limit: int) -> Command:
    """Asks for the learners from `start` on: those listed under a class, or with "" all."""
    everyone, by_class, _, _ = _keys(scope)
    if not class_id:
        return b"ZRANGEBYLEX", everyone, f"[{start}", b"+", b"LIMIT", 0, limit
    first, end = (b"[" + _digest(class_id) + text for text in (start.encode(), b"\xff"))
    return b"ZRANGEBYLEX", by_class, first, end, b"LIMIT", 0, limit


def names_in(reply: Sequence[bytes], class_id: str) -> list[str]:
    """The learners in the reply to `page`."""
    return [member[_DIGEST_BYTES if class_id else 0 :].decode() for member in reply]


def progress_key(scope: Scope) -> bytes:
    return course_key(scope, "classes-indexed")


def _keys(scope: Scope) -> tuple[bytes, ...]:
    names = ("learners", "by-class", "classes-of")
    return *(course_key(scope, name) for name in names), progress_key(scope)


def _digest(class_id: str) -> bytes:
    return digest(class_id, size=_DIGEST_BYTES)
