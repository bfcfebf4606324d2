"""An event as a log stores it. Logs are most of a store, so the usual values are packed.

A UUID takes 16 bytes, an id of 16 hex digits (such as a decision's) takes 8, and a whole score or
duration is an integer.
"""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct

from tutelage.core.events import Answer, Event, Interaction
from tutelage_learner_state.store.records import Codec

_PACKABLE = re.compile(r"[0-9a-f]{8}(?:[0-9a-f]{8}|(?:-[0-9a-f]{4}){4}[0-9a-f]{8})")


class _Entry(Struct, array_like=True, omit_defaults=True):
    id: Any
    interaction: Interaction
    time: datetime | None = None
    duration: float | None = None
    decision_id: Any = ""
    experiment_id: Any = ""
    arm: str = ""


class RawEntry(_Entry, gc=False):
    """An entry with its ids still packed, and its interaction still encoded."""

    interaction: Raw  # type: ignore[assignment]


_CODEC, _RAW_CODEC = Codec(_Entry, version=2), Codec(RawEntry, version=2)
_INTERACTIONS: Codec[list[Interaction]] = Codec(list[Interaction], version=2)


def encode(event: Event) -> bytes:
    done = event.interaction
    if isinstance(done, Answer):
        done = Answer(done.item_id, _whole(done.score), done.attempt, done.hints, done.not_learned)
    duration = event.duration and _whole(event.duration)
    labels = _pack(event.decision_id), _pack(event.experiment_id), event.arm
    return _CODEC.encode(_Entry(_pack(event.id), done, event.time, duration, *labels))


def decode(data: bytes) -> Event:
    entry = _CODEC.decode(data)
    labels = unpack_id(entry.decision_id), unpack_id(entry.experiment_id), entry.arm
    return Event(unpack_id(entry.id), entry.interaction, entry.time, entry.duration, *labels)


def decode_entries(stored: Sequence[bytes]) -> list[RawEntry]:
    return _RAW_CODEC.decode_many(stored)


def decode_interactions(encoded: Sequence[bytes]) -> list[Interaction]:
    """Decode the `interaction` of some raw entries."""
    return _INTERACTIONS.decode(_INTERACTIONS.encode(list(map(Raw, encoded))))  # type: ignore[arg-type]


def _whole(number: float) -> float:
    return number if number % 1 else int(number)


def _pack(text: str) -> str | bytes:
    return bytes.fromhex(text.replace("-", "")) if text and _PACKABLE.fullmatch(text) else text


def unpack_id(value: str | bytes) -> str:
    if isinstance(value, str):
        return value
    h = value.hex()
    return h if len(value) == 8 else f"{h[:8]}-{h[8:12]}-{h[12:16]}-{h[16:20]}-{h[20:]}"
