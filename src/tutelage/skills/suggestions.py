"""Changes to a course that its log suggests. They are only ever offered to the author."""

from msgspec import Struct


class Prerequisite(Struct, frozen=True, kw_only=True):
    """Learners seldom know `skill` without `requires`.

    Attributes:
        strength: By what share not knowing `requires` lowers the chance of knowing `skill`.
        learners: How many met both.
    """

    skill: str
    requires: str
    strength: float
    learners: int


class SimilarSkills(Struct, frozen=True, kw_only=True):
    """Learners tend to know both or neither. `correlation` is that of knowing them."""

    skills: tuple[str, str]
    correlation: float
    learners: int


class Suggestions(Struct, frozen=True):
    """The strongest first. The prerequisites have no cycle, and none that others imply."""

    prerequisites: tuple[Prerequisite, ...]
    similar: tuple[SimilarSkills, ...]
