"""Changes to a course that its log suggests. They are shown to the author, and never applied."""

from msgspec import Struct


class Prerequisite(Struct, frozen=True, kw_only=True):
    """Learners seldom know `skill` without knowing `requires`.

    Attributes:
        strength: The fraction by which not knowing `requires` lowers the chance of knowing `skill`.
        learners: How many learners met both skills.
    """

    skill: str
    requires: str
    strength: float
    learners: int


class SimilarSkills(Struct, frozen=True, kw_only=True):
    """Learners tend to know both skills or neither. `correlation` is between knowing each."""

    skills: tuple[str, str]
    correlation: float
    learners: int


class Suggestions(Struct, frozen=True):
    """Each list has the strongest first. No prerequisite makes a cycle or follows from others."""

    prerequisites: tuple[Prerequisite, ...]
    similar: tuple[SimilarSkills, ...]
