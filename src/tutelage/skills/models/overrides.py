"""What teachers' marks and seeds from other courses have done to a learner's skills.

A skill that is marked as mastered counts as mastered whatever the model believes, and the model
goes on following its answers underneath. Reopening a skill, or seeding it, changes the model's own
starting point, after which its answers decide as usual.
"""

from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

LEAST_ANSWERS = 3
"""A reopened skill becomes neither mastered nor stuck before this many answers."""


class Overrides(Struct, frozen=True, array_like=True):
    """Skills by index. Most learners have none.

    Attributes:
        marked: Those that a teacher marked as mastered.
        reopened: Those that a teacher reopened, each with its number of answers until then.
        seeded: Those whose mastery came from another course, and has not been shown here since.
    """

    marked: tuple[int, ...] = ()
    reopened: dict[int, int] = {}
    seeded: tuple[int, ...] = ()

    def marking(self, skills: Iterable[int]) -> "Overrides":
        return replace(self, marked=_with(self.marked, skills))

    def reopening(self, skill: int, answers: int) -> "Overrides":
        return replace(self, reopened=self.reopened | {skill: answers})

    def seeding(self, skills: Iterable[int]) -> "Overrides":
        return replace(self, seeded=_with(self.seeded, skills))

    def unseeding(self, skill: int) -> "Overrides":
        return replace(self, seeded=_without(self.seeded, skill))

    def without(self, skill: int) -> "Overrides":
        reopened = {each: answers for each, answers in self.reopened.items() if each != skill}
        return Overrides(_without(self.marked, skill), reopened, _without(self.seeded, skill))


def _with(skills: Collection[int], more: Iterable[int]) -> tuple[int, ...]:
    return tuple(sorted({*skills, *more}))


def _without(skills: Collection[int], skill: int) -> tuple[int, ...]:
    return tuple(each for each in skills if each != skill)
