"""Many learners' steps as compact columns: what the fitter and batch prediction work on."""

from hashlib import blake2b
from itertools import chain

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.skills.course import SkillsCourse


class StepTable(Struct, frozen=True):
    """One row for each `Step`, with each learner's rows together and in time order."""

    learner: NDArray[np.int32]
    item: NDArray[np.int32]
    step: NDArray[np.uint8]

    def digest(self) -> str:
        columns = self.learner.tobytes() + self.item.tobytes() + self.step.tobytes()
        return blake2b(columns, digest_size=8).hexdigest()

    def skills(self, course: SkillsCourse) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
        """The bounds between rows, and every row's skills laid end to end."""
        item_skills = course.item_skills()
        sizes = np.array([len(skills) for skills in item_skills])
        flat = np.fromiter(chain.from_iterable(item_skills), np.int32)
        bounds = np.concatenate([[0], np.cumsum(sizes[self.item])])
        shift = (np.cumsum(sizes) - sizes)[self.item] - bounds[:-1]
        return bounds, flat[np.repeat(shift, sizes[self.item]) + np.arange(bounds[-1])]

    def by_skill(
        self, course: SkillsCourse
    ) -> tuple[NDArray[np.uint8], NDArray[np.bool_], NDArray[np.int64]]:
        """Steps by skill and learner, where each sequence starts, and each skill's bounds."""
        bounds, skills = self.skills(course)
        order = np.argsort(skills, kind="stable")
        rows = np.repeat(np.arange(len(self.step)), np.diff(bounds))[order]
        skills = skills[order]
        first = (np.diff(skills, prepend=-1) != 0) | (np.diff(self.learner[rows], prepend=-1) != 0)
        return self.step[rows], first, np.searchsorted(skills, np.arange(len(course.skills) + 1))
