"""Learners' current states, and the cache that saves replaying their logs."""

import zlib
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage.core.replay import State, advance, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.telemetry.metrics import REPLAYED_EVENTS, REPLAYS
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Append, LogStatus, LogStore, Scope, Span

PackedState = tuple[State[Any], bytes]
"""A state, and the bytes that `pack` gives for it. They are empty for an initial state."""

_CHECKSUM_BYTES = 4
_REPLAYS = {c: REPLAYS.labels(c) for c in ("behind", "late", "missing", "release", "corrupt")}


def current_states(
    store: LogStore, scope: Scope, engines: Mapping[str, Engine], statuses: Mapping[str, LogStatus]
) -> dict[str, PackedState]:
    """Each learner's state at their status's length, from as little of the log as will do."""
    states, tails = {}, []
    for name, status in statuses.items():
        state, _ = states[name] = _from_cache(engines[name], name, status)
        if state.progress.events < status.length:
            tails.append(Span(name, state.progress.events, status.length))
    if not tails:
        return states
    refreshed = []
    for tail, events in zip(tails, read_logs(store, scope, tails), strict=True):
        name, engine = tail.learner, engines[tail.learner]
        after = advance(engine.model, states[name][0], events)
        _count(tail, statuses[name].cache, late=after is None)
        if after is None:
            (earlier,) = read_logs(store, scope, [Span(name, 0, tail.start)])
            after = replay(engine.model, name, earlier + events)
        states[name] = after, (packed := pack(engine.model, after))
        cache, digest = to_cache(engine, packed), statuses[name].digest
        refreshed.append(Append(name, tail.stop, cache=cache, known_digest=digest))
    with suppress(ResourceExhausted, Unavailable):  # a store that refuses writes can still teach
        store.append(scope, refreshed)
    return states


def to_cache(engine: Engine, packed: bytes) -> bytes:
    """A packed state, stamped with its release and guarded by a checksum."""
    body = engine.release_id.encode() + packed
    return _checksum(body) + body


def _from_cache(engine: Engine, learner: str, status: LogStatus) -> PackedState:
    """The cached state if it is whole and of this release, and otherwise the initial one."""
    cache, stamp = status.cache or b"", engine.release_id.encode()
    checksum, body = cache[:_CHECKSUM_BYTES], cache[_CHECKSUM_BYTES:]
    if body.startswith(stamp) and checksum == _checksum(body):
        state = unpack(engine.model, learner, packed := body[len(stamp) :])
        if state and state.progress.events <= status.length:
            return state, packed
    return replay(engine.model, learner, ()), b""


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
