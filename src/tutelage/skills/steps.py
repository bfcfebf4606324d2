"""Many learners' steps as compact columns, for fitting and for predicting in bulk."""

from collections.abc import Iterator
from hashlib import blake2b
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.bkt import StepKind


class StepTable(Struct, frozen=True):
    """One row for each step, with each learner's rows together and in time order.

    Attributes:
        learner: The learner's number, which never falls from one row to the next.
        step: A `StepKind`.
        time: Microseconds since 1970, or negative if unknown.
        partial: Whether any step came from a score between 0 and 1.
    """

    learner: NDArray[np.int32]
    item: NDArray[np.int32]
    step: NDArray[np.uint8]
    time: NDArray[np.int64]
    partial: bool = False

    def __len__(self) -> int:
        return len(self.step)

    def __getitem__(self, rows: slice | Flags | Indices) -> "StepTable":
        columns = (self.learner[rows], self.item[rows], self.step[rows], self.time[rows])
        return StepTable(*columns, self.partial)

    @property
    def answered(self) -> Flags:
        return np.not_equal(self.step, StepKind.INSTRUCTED)

    @property
    def correct(self) -> Flags:
        return (self.step & 1).view(np.bool_)

    @property
    def seconds(self) -> Floats:
        return self.time / 1e6

    def bounds(self) -> Indices:
        """The row at which each learner begins, followed by the number of rows."""
        changes = np.flatnonzero(self.learner[1:] != self.learner[:-1]) + 1
        return np.concatenate([[0], changes, [len(self)]]) if len(self) else np.zeros(1, np.intp)

    def spans(self, seconds: float) -> bool:
        """Whether any learner came back after a gap of at least that many seconds."""
        same = (self.learner[1:] == self.learner[:-1]) & (self.time[:-1] >= 0)
        return bool((same & (np.diff(self.time) >= seconds * 1e6)).any())

    def digest(self) -> str:
        hasher = blake2b(digest_size=8)
        for column in (self.learner, self.item, self.step):
            hasher.update(np.ascontiguousarray(column).data)
        return hasher.hexdigest()

    def folds(self, folds: int, rng: np.random.Generator) -> NDArray[np.int16]:
        """Each row's fold. A learner's rows stay together, and folds have equally many learners."""
        sizes = np.diff(self.bounds())
        return np.repeat((rng.permutation(len(sizes)) % folds).astype(np.int16), sizes)

    def sample(
        self, most: int, rng: np.random.Generator, longest: int | None = None
    ) -> "StepTable":
        """Random learners with up to `most` rows in all, each cut to their first `longest` rows.

        If `longest` is not given and the table is too large, no learner keeps more than a twentieth
        of `most`.
        """
        bounds = self.bounds()
        sizes = np.minimum(np.diff(bounds), longest or (most if len(self) <= most else most // 20))
        order = rng.permutation(len(sizes))
        sizes[order[np.cumsum(sizes[order]) > most]] = 0
        if sizes.sum() == len(self):
            return self
        return self[
            np.repeat(bounds[:-1] - np.cumsum(sizes) + sizes, sizes) + np.arange(sizes.sum())
        ]

    def parts(self, rows: int = 200_000) -> Iterator["StepTable"]:
        """The table in pieces of about `rows` rows, which never split a learner."""
        bounds = self.bounds()
        cuts = bounds[np.searchsorted(bounds, np.arange(0, len(self), rows))]
        for start, end in pairwise(np.unique([*cuts, len(self)])):
            yield self[start:end]
