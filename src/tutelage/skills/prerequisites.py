"""A course's prerequisite graph, as arrays."""

from collections.abc import Iterable, Sequence

import numpy as np

from tutelage.core.arrays import Flags, Indices
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.skills.course import SkillsCourse


class Prerequisites:
    """Skills are indices in the course's order.

    Attributes:
        active: For each skill, whether it is not retired.
        requires: Each skill's direct prerequisites.
        dependant, prerequisite: The two ends of every edge.
    """

    def __init__(self, course: SkillsCourse) -> None:
        self._index = index = {skill.id: number for number, skill in enumerate(course.skills)}
        self.active: Flags = np.array([not skill.retired for skill in course.skills])
        self.requires = [[index[name] for name in skill.requires] for skill in course.skills]
        edges = sorted((skill, each) for skill, needs in enumerate(self.requires) for each in needs)
        self.dependant, self.prerequisite = np.array(edges, np.intp).reshape(-1, 2).T.copy()

    def mask(self, skills: Indices | list[int]) -> Flags:
        mask = np.zeros(len(self.active), bool)
        mask[skills] = True
        return mask

    def find(self, names: Sequence[str], field: str) -> list[int]:
        """The skills of a goal, or `InvalidArgument` naming `field`."""
        skills = []
        for name in names:
            skill = self._index.get(name)
            if skill is None or not self.active[skill]:
                problem = "is not in the course" if skill is None else "is retired"
                raise InvalidArgument(f"the skill {quote(name)} {problem}", field)
            skills.append(skill)
        return skills

    def leading_to(self, skills: Iterable[int]) -> Flags:
        """These skills, their prerequisites, and so on down."""
        needed, pending = np.zeros_like(self.active), list(skills)
        while pending:
            skill = pending.pop()
            if not needed[skill]:
                needed[skill] = True
                pending += self.requires[skill]
        return needed

    def reaching(self, goal: list[int]) -> Flags:
        """The skills that lead to a goal. With no goal, that is all of them."""
        return self.leading_to(goal) if goal else self.active

    def wanted(self, goal: list[int], done: Flags) -> Flags:
        """The skills that are not done, of those that lead to the goal's undone ones or of all."""
        needed = self.leading_to(s for s in goal if not done[s]) if goal else self.active
        wanted: Flags = np.greater(needed, done)  # on flags this is a & ~b, in one operation
        return wanted

    def locked(self, mastered: Flags) -> Flags:
        """The skills that have a prerequisite which is not mastered."""
        return self.mask(self.dependant.compress(~mastered.take(self.prerequisite)))
