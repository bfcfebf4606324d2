"""Randomness that a replay can reproduce."""

import numpy as np
from msgspec import Struct

from tutelage.core.ids import digest


class RandomStream(Struct, frozen=True):
    """The random numbers for one learner at one position in their log.

    The generator is counter-based, so no draw depends on an earlier one: asking for an action
    cannot change a belief, and any replica gets the same numbers.
    """

    seed: str
    position: int

    def generator(self, purpose: str) -> np.random.Generator:
        key = digest(self.seed, str(self.position), purpose, size=16)
        return np.random.Generator(np.random.Philox(key=int.from_bytes(key)))
