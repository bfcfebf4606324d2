"""Decoding JSON of many megabytes in steps, between which other threads can run."""

from typing import Any

import msgspec
from msgspec import Raw

_BYTES_AT_ONCE = 1_000_000


def decode(data: bytes | Raw) -> Any:
    """What `msgspec.json.decode` gives. That holds the interpreter until it has finished."""
    if len(data) > _BYTES_AT_ONCE:
        match bytes(memoryview(data)[:1]):
            case b"{":
                members = msgspec.json.decode(data, type=dict[str, Raw])
                return {key: decode(value) for key, value in members.items()}
            case b"[":
                return [decode(value) for value in msgspec.json.decode(data, type=list[Raw])]
    return msgspec.json.decode(data)
