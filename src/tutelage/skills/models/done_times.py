"""When a learner last did each item, which tells whether their homework is done.

The records are sorted by item, and kept as bytes so that a belief is quick to copy and to encode.
"""

import struct
from bisect import bisect_left

from tutelage.skills import bkt

_RECORD = struct.Struct("=Id")
_WORDS = _RECORD.size // 4


def note(records: bytearray, item: int, now: float) -> None:
    """Record that an item was done. Untimed history is older than any homework, so is not kept."""
    if now >= 0:
        records[_place(records, item)] = _RECORD.pack(item, now)


def last(records: bytearray, item: int) -> float:
    """When an item was last done, in seconds since 1970, or `NEVER`."""
    record = records[_place(records, item)]
    return _RECORD.unpack(record)[1] if record else bkt.NEVER


def _place(records: bytearray, item: int) -> slice:
    """The position of an item's record, or an empty slice where it should be inserted."""
    items = memoryview(records).cast("I")[::_WORDS]
    at = bisect_left(items, item)
    end = at + (at < len(items) and items[at] == item)
    return slice(at * _RECORD.size, end * _RECORD.size)
