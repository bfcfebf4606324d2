"""Learners' current states, and the cache that saves replaying their logs."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage.core.replay import State, advance, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.telemetry.metrics import REPLAYED_EVENTS, REPLAYS
from tutelage_learner_state.learners.logs import read_logs
from tutelage_learner_state.store.base import Append, Scope, Snapshot, Span, Store

_CHECKSUM_BYTES = 4
_REPLAYS = {c: REPLAYS.labels(c) for c in ("behind", "late", "missing", "release", "corrupt")}


def current_states(
    store: Store, scope: Scope, engines: Mapping[str, Engine], snapshots: Mapping[str, Snapshot]
) -> dict[str, State[Any]]:
    """Each learner's state at the snapshot's length, from as little of the log as will do."""
    states, tails = {}, []
    for name, snapshot in snapshots.items():
        state = states[name] = _from_cache(engines[name], name, snapshot)
        if state.progress.events < snapshot.length:
            tails.append(Span(name, state.progress.events, snapshot.length))
    if not tails:
        return states
    refreshed = []
    for tail, events in zip(tails, read_logs(store, scope, tails), strict=True):
        name, engine = tail.learner, engines[tail.learner]
        after = advance(engine.model, states[name], events)
        _count(tail, snapshots[name].cache, late=after is None)
        if after is None:
            (earlier,) = read_logs(store, scope, [Span(name, 0, tail.start)])
            after = replay(engine.model, name, earlier + events)
        states[name] = after
        cache, digest = to_cache(engine, after), snapshots[name].digest
        refreshed.append(Append(name, tail.stop, cache=cache, known_digest=digest))
    with suppress(ResourceExhausted, Unavailable):  # a store that refuses writes can still teach
        store.append(scope, refreshed)
    return states


def to_cache(engine: Engine, state: State[Any]) -> bytes:
    """A state, stamped with its release and guarded by a checksum."""
    body = engine.release_id.encode() + pack(engine.model, state)
    return _checksum(body) + body


def _from_cache(engine: Engine, learner: str, snapshot: Snapshot) -> State[Any]:
    """The cached state if it is whole and of this release, and otherwise the initial one."""
    cache, stamp = snapshot.cache or b"", engine.release_id.encode()
    checksum, body = cache[:_CHECKSUM_BYTES], cache[_CHECKSUM_BYTES:]
    if body.startswith(stamp) and checksum == _checksum(body):
        state = unpack(engine.model, learner, body[len(stamp) :])
        if state and state.progress.events <= snapshot.length:
            return state
    return replay(engine.model, learner, ())


def _count(tail: Span, cache: bytes | None, late: bool) -> None:
    if tail.start:
        cause = "late" if late else "behind"
    elif not cache:
        cause = "missing"
    else:
        whole = cache[:_CHECKSUM_BYTES] == _checksum(cache[_CHECKSUM_BYTES:])
        cause = "release" if whole else "corrupt"
    _REPLAYS[cause].inc()
    REPLAYED_EVENTS.inc(tail.stop - (0 if late else tail.start))


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)
