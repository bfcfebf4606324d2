"""Releases' fingerprints as they are stored, so that comparing two needs neither to be loaded."""

from contextlib import suppress
from functools import partial

from msgspec import Struct

from tutelage.core.caches import SizedCache
from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage.core.fingerprints import Moves, Renumbering
from tutelage.registry import Engine
from tutelage_learner_state.courses.parts import Parts
from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket

_CACHE_BYTES = 32 * 2**20
_CACHED_SOURCES = 32  # of one release
_BYTES_AN_ENTRY, _BYTES_A_PAIR = 5, 10_000
_CUT_AT = b"\0"  # any byte would do, in digests

_Target = tuple[Scope, str, int]  # a course, a release and its algorithm's version


class _Stored(Struct, frozen=True, array_like=True):
    """`Fingerprints`, with each list as `Parts.add` returned it."""

    shared: bytes
    lists: dict[str, tuple[str, bool]]


class _Comparison(Struct, frozen=True):
    renumbering: Renumbering | None


class FingerprintStore:
    """They depend on the algorithm, so each of its versions stores its own."""

    def __init__(self, store: RecordStore) -> None:
        self._records = Bucket(store, "fingerprints", _Stored)
        self._parts = Parts(store, "fingerprint-lists", _CUT_AT)
        self._compared = SizedCache(self._compare, _memory_of, _CACHE_BYTES, _CACHED_SOURCES)

    def add(self, scope: Scope, engine: Engine) -> None:
        """Store an engine's, unless that has been done. Without them, beliefs are replayed."""
        name = _name(engine.release_id, engine.model.version)
        with suppress(ResourceExhausted, Unavailable):  # a store that refuses writes can teach
            if self._records.get(scope, name) is None:
                found = engine.kind.fingerprints(engine.bundle, engine.model)
                lists = {key: self._parts.add(scope, each) for key, each in found.lists.items()}
                self._records.add(scope, name, _Stored(found.shared, lists))

    def renumbering(self, scope: Scope, source: str, engine: Engine) -> Renumbering | None:
        """How to carry beliefs from the release `source` to an engine's, if any can be."""
        return self._compared((scope, engine.release_id, engine.model.version), source).renumbering

    def _compare(self, target: _Target, source: str) -> _Comparison:
        scope, release_id, version = target
        old, new = self._records.get_many(scope, [_name(r, version) for r in (source, release_id)])
        if not (old and new and old.shared == new.shared):
            return _Comparison(None)
        read = partial(self._parts.get, scope)
        names = () if old == new else new.lists
        return _Comparison({n: Moves(read(*old.lists[n]), read(*new.lists[n])) for n in names})


def _name(release_id: str, version: int) -> str:
    return f"{release_id} {version}"


def _memory_of(found: _Comparison) -> int:
    entries = sum(len(moves.kept) for moves in (found.renumbering or {}).values())
    return _BYTES_A_PAIR + _BYTES_AN_ENTRY * entries
