"""Fixed-size records in a bytearray, sorted by the 32-bit index with which each begins.

A belief keeps its sparse tables like this, because bytes are quick to copy and to encode.
"""

from bisect import bisect_left

import numpy as np

from tutelage.core.fingerprints import Moves


def place(records: bytearray, size: int, index: int) -> slice:
    """The position of the record with an index, or an empty slice where it should be inserted."""
    indices = memoryview(records).cast("I")[:: size // 4]
    at = bisect_left(indices, index)
    return slice(at * size, (at + (at < len(indices) and indices[at] == index)) * size)


def renumbered(records: bytearray, size: int, moves: Moves) -> bytearray:
    """The same records under the indices that they have moved to."""
    rows = np.frombuffer(records, np.uint32).reshape(-1, size // 4).copy()
    rows[:, 0] = moves.many(rows[:, 0])
    return bytearray(rows[rows[:, 0].argsort()].tobytes())
