"""Learners' current states, and the cache that saves replaying their logs."""

import zlib
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from msgspec.structs import replace

from tutelage.core.errors import ResourceExhausted, Unavailable
from tutelage.core.events import Event
from tutelage.core.replay import State, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.telemetry.metrics import REPLAYED_EVENTS, REPLAYS
from tutelage_learner_state.courses.fingerprints import FingerprintStore
from tutelage_learner_state.learners.checkpoints import SHORT_LOG, advance_saving
from tutelage_learner_state.logs.reading import read_logs
from tutelage_learner_state.store.base import Append, LogStatus, LogStore, Scope, Span

PackedState = tuple[State[Any], bytes]
"""A state, and the bytes that `pack` gives for it. They are empty for an initial state."""

_CHECKSUM_BYTES = 4
_REPLAYS = {c: REPLAYS.labels(c) for c in ("behind", "late", "missing", "release", "corrupt")}


def current_states(
    store: LogStore,
    fingerprints: FingerprintStore,
    scope: Scope,
    engines: Mapping[str, Engine],
    statuses: Mapping[str, LogStatus],
) -> dict[str, PackedState]:
    """Each learner's state at their status's length, from as little of the log as will do."""
    states, tails, from_cache = {}, [], partial(_from_cache, fingerprints, scope)
    for name, status in statuses.items():
        state, _ = states[name] = from_cache(engines[name], name, status.cache, status.length)
        if state.progress.events < status.length:
            tails.append(Span(name, state.progress.events, status.length))
    if not tails:
        return states
    refreshed = []
    for tail, events in zip(tails, read_logs(store, scope, tails), strict=True):
        name, engine = tail.learner, engines[tail.learner]
        status = statuses[name]
        after, saved = advance_saving(engine.model, states[name][0], events)
        REPLAYED_EVENTS.inc(len(events))
        _REPLAYS[_cause(tail, status.cache, late=after is None)].inc()
        if after is None:
            after, saved = _replay_late(store, fingerprints, scope, engine, tail, events)
        states[name] = after, (packed := pack(engine.model, after))
        refreshed.append(caching(engine, status, Append(name, tail.stop), packed, saved))
    with suppress(ResourceExhausted, Unavailable):  # a store that refuses writes can still teach
        store.append(scope, refreshed)
    return states


def earlier_state(
    store: LogStore,
    fingerprints: FingerprintStore,
    scope: Scope,
    engine: Engine,
    learner: str,
    length: int,
) -> State[Any]:
    """A learner's state when their log had this length, from a checkpoint if there is one."""
    return _replay_late(store, fingerprints, scope, engine, Span(learner, length, length), ())[0]


def caching(
    engine: Engine, status: LogStatus, write: Append, packed: bytes, saved: Mapping[int, State[Any]]
) -> Append:
    """The write, with the packed state that follows it and any checkpoints."""
    checkpoints = {slot: _to_cache(engine, pack(engine.model, s)) for slot, s in saved.items()}
    cache = _to_cache(engine, packed)
    return replace(write, cache=cache, known_digest=status.digest, checkpoints=checkpoints)


def _replay_late(
    store: LogStore,
    fingerprints: FingerprintStore,
    scope: Scope,
    engine: Engine,
    tail: Span,
    events: Sequence[Event],
) -> tuple[State[Any], dict[int, State[Any]]]:
    """Fold in a log's last `events` from a checkpoint before them, or else from its start."""
    name, log, start = tail.learner, list(events), tail.start
    stored = store.checkpoints(scope, name) if start >= SHORT_LOG else []
    found = (_from_cache(fingerprints, scope, engine, name, c, start)[0] for c in (*stored, None))
    for state in sorted(found, key=lambda state: -state.progress.events):
        (earlier,) = read_logs(store, scope, [Span(name, state.progress.events, start)])
        REPLAYED_EVENTS.inc(len(earlier))
        log, start = earlier + log, state.progress.events
        after, saved = advance_saving(engine.model, state, log)
        if after:
            break
    assert after  # since the last state tried is the initial one
    return after, saved


def _to_cache(engine: Engine, packed: bytes) -> bytes:
    """A packed state, stamped with its release and guarded by a checksum."""
    body = engine.release_id.encode() + packed
    return _checksum(body) + body


def _from_cache(
    fingerprints: FingerprintStore,
    scope: Scope,
    engine: Engine,
    learner: str,
    cache: bytes | None,
    length: int,
) -> PackedState:
    """The cached state if it is whole, holds in this release and is within `length`.

    Otherwise the initial one.
    """
    if cache and _is_whole(cache):
        start = _CHECKSUM_BYTES + len(engine.release_id)
        stamp, packed = cache[_CHECKSUM_BYTES:start].decode(), cache[start:]
        if stamp != engine.release_id:
            moves = fingerprints.renumbering(scope, stamp, engine)
            packed = b"" if moves is None else engine.carry(packed, moves)
        state = unpack(engine.model, learner, packed)
        if state and state.progress.events <= length:
            return state, packed
    return replay(engine.model, learner, ()), b""


def _cause(tail: Span, cache: bytes | None, late: bool) -> str:
    if tail.start:
        return "late" if late else "behind"
    if not cache:
        return "missing"
    return "release" if _is_whole(cache) else "corrupt"


def _is_whole(cache: bytes) -> bool:
    return cache[:_CHECKSUM_BYTES] == _checksum(cache[_CHECKSUM_BYTES:])


def _checksum(body: bytes) -> bytes:
    return zlib.crc32(body).to_bytes(_CHECKSUM_BYTES)
