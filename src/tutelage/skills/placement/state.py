"""Placement's part of a belief."""

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

# The bits of a skill's flags.
LIKELY = 1
"""The evidence says that it was known."""
MISSED = 2
"""Its latest answer was wrong."""
TO_CHECK = 4
"""Later work has gone badly, so it needs a right answer to stay inferred."""
OWN_ANSWERS = 8
"""It is judged by its own answers alone: it was demonstrated, failed after placement, or reset."""
CARRIED = 16
"""It was mastered when this placement began."""
LOST = 32
"""It was carried, and this placement says that it is forgotten."""
KEPT = 64
"""It was likely when the placement ended, so it stays so while it is more likely than not."""
SOLVED = 128
"""It has had a right answer since the placement began."""

SKILL = np.dtype([("known", "u1"), ("chance", "u1"), ("practice", "u1"), ("flags", "u1")])
"""`known` and `chance` are an `Assessment`'s, in 255ths. `practice` counts the skill's steps that
were more than a first look."""


class PlacementState(Struct, array_like=True):
    """A learner's latest placement, with its assessment, so that reading a belief is cheap.

    Attributes:
        skills: A `SKILL` for each skill of the course.
        evidence: The packed answers that count.
        answers: How many came while the placement was open.
        later: How many have come since, apart from those to a fixed test.
        over: It has had all of its questions, or needs no more.
        again: The platform asked for it.
        last_level: The fraction of the course that was mastered before it, if any was.
        samples, by_factors, unproven: The assessment's.
        proven: Guessing has been ruled out at some point.
        stale: The evidence has changed since it was assessed. Only ever true during an update.
    """

    skills: bytearray
    evidence: bytes = b""
    answers: int = 0
    later: int = 0
    over: bool = False
    again: bool = False
    last_level: float | None = None
    samples: bytes = b""
    by_factors: float = 0.0
    unproven: float = 0.0
    proven: bool = False
    stale: bool = True

    def copy(self) -> "PlacementState":
        return replace(self, skills=self.skills[:])

    def columns(self) -> NDArray[np.void]:
        """`skills` as a structured array. Writing to it changes them."""
        return np.frombuffer(self.skills, SKILL)

    def flags(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.skills, np.uint8)[SKILL.itemsize - 1 :: SKILL.itemsize]
