"""When a learner last did each item, which tells whether their homework is done."""

import struct

from tutelage.skills import bkt
from tutelage.skills.models.records import place

RECORD = struct.Struct("=Id")


def note(records: bytearray, item: int, now: float) -> None:
    """Record that an item was done. Untimed history is older than any homework, so is not kept."""
    if now >= 0:
        records[place(records, RECORD.size, item)] = RECORD.pack(item, now)


def last(records: bytearray, item: int) -> float:
    """When an item was last done, in seconds since 1970, or `NEVER`."""
    record = records[place(records, RECORD.size, item)]
    return RECORD.unpack(record)[1] if record else bkt.NEVER
