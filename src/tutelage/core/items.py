"""What learners' answers say about each question of a course.

Fields have the meanings that proto/tutelage/v1/reports.proto gives them.
"""

from enum import StrEnum

from msgspec import Struct


class Suspicion(StrEnum):
    """What seems to be wrong with an item."""

    UNSPECIFIED = "unspecified"  # nothing, or only a newer server knows this one
    MISKEYED = "miskeyed"
    WRONG_SKILL = "wrong_skill"
    UNINFORMATIVE = "uninformative"


class ItemStatistics(Struct, frozen=True, kw_only=True):
    """One item, example or word, over each learner's first answer to it.

    Attributes:
        answers: Unlike the rest, this counts repeats too.
        right_share: The mean credit, of which `predicted_share` is the model's forecast.
        discrimination: The correlation between a right answer and how the learner did on other
            items. None if there are under ten learners, or if all answered alike.
        likelier_topic: With `WRONG_SKILL`, the skill that its answers follow.
        reason: The evidence for the suspicion, in words for people.
    """

    id: str
    topics: tuple[str, ...]
    answers: int
    learners: int
    right_share: float
    predicted_share: float
    discrimination: float | None = None
    median_seconds: float | None = None
    suspicion: Suspicion = Suspicion.UNSPECIFIED
    likelier_topic: str = ""
    reason: str = ""
