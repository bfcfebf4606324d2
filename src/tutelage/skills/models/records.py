"""Fixed-size records in a bytearray, sorted by the 32-bit index with which each begins.

A belief keeps its sparse tables like this, because bytes are quick to copy and to encode.
"""

from bisect import bisect_left


def place(records: bytearray, size: int, index: int) -> slice:
    """The position of the record with an index, or an empty slice where it should be inserted."""
    indices = memoryview(records).cast("I")[:: size // 4]
    at = bisect_left(indices, index)
    return slice(at * size, (at + (at < len(indices) and indices[at] == index)) * size)
