"""Learners' current states, and the cache that saves replaying their logs."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage.core.replay import State, advance, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.telemetry.metrics import REPLAYED_EVENTS, REPLAYS
from tutelage_learner_state.logs import read_logs
from tutelage_learner_state.store.base import Append, Scope, Snapshot, Span, Store

_CHECKSUM_BYTES = 4
_REPLAYS = {c: REPLAYS.labels(c) for c in ("behind", "late", "missing", "release", "corrupt")}


def current_states(
    store: Store, scope: Scope, engine: Engine, snapshots: Mapping[str, Snapshot]
) -> dict[str, State[Any]]:
    """Each learner's state at the snapshot's length, from as little of the log as will do."""
    states = {name: _from_cache(engine, name, snapshot) for name, snapshot in snapshots.items()}
    tails = [
        Span(name, state.progress.events, snapshots[name].length)
        for name, state in states.items()
        if state.progress.events < snapshots[name].length
    ]
    if not tails:
        return states
    for tail, events in zip(tails, read_logs(store, scope, tails), strict=True):
        state = advance(engine.model, states[tail.learner], events)
        _count(tail, snapshots[tail.learner].cache, late=state is None)
        if state is None:
            (earlier,) = read_logs(store, scope, [Span(tail.learner, 0, tail.start)])
            state = replay(engine.model, tail.learner, earlier + events)
        states[tail.learner] = state
    refreshed = [
        Append(t.learner, t.stop, cache=to_cache(engine, states[t.learner])) for t in tails
    ]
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
