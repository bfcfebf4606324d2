"""Arrays of weights, in the form that a model file holds them."""

import math
from collections.abc import Sequence
from typing import Annotated

import numpy as np
from msgspec import Meta, Struct
from numpy.typing import ArrayLike

from tutelage.core.arrays import Floats, Indices

_LARGEST = 2**24  # float32 holds whole numbers up to this exactly, and sums do not overflow
SURE = 12.0
"""Predictions are clipped to these log odds."""


class Weights(Struct, frozen=True):
    """Little-endian 32-bit floats in row order, which JSON holds as base64."""

    shape: tuple[Annotated[int, Meta(ge=0)], ...]
    data: bytes

    def __post_init__(self) -> None:
        if len(self.data) != 4 * math.prod(self.shape):
            raise ValueError(f"an array's data do not fill its shape, {self.shape}")
        if not (np.abs(self.array) <= _LARGEST).all():
            raise ValueError("an array holds a value that is not a number, or is too large")

    @classmethod
    def of(cls, values: ArrayLike) -> "Weights":
        array = np.asarray(values, "<f4")
        return cls(array.shape, array.tobytes())

    @property
    def array(self) -> Floats:
        return np.frombuffer(self.data, "<f4").reshape(self.shape).astype(np.float64)

    def expect(self, *shape: int) -> None:
        if self.shape != shape:
            raise ValueError(f"an array has the shape {self.shape}, where {shape} is needed")


def rows_of(wanted: Sequence[str], listed: Sequence[str]) -> Indices:
    """The index of each wanted id in a list, or the list's length if the id is not in it."""
    index = {name: row for row, name in enumerate(listed)}
    return np.array([index.get(name, len(listed)) for name in wanted], np.intp)


def chance(log_odds: ArrayLike) -> Floats:
    result: Floats = 1 / (1 + np.exp(-np.clip(log_odds, -SURE, SURE)))
    return result
