"""The news that an event can bring: a skill, class or word was mastered, lost or became stuck."""

from enum import StrEnum

from msgspec import Struct


class ChangeKind(StrEnum):
    """What happened to a skill, class or word."""

    UNSPECIFIED = "unspecified"  # a kind that only a newer server knows reads as this
    MASTERED = "mastered"
    LOST = "lost"
    STUCK = "stuck"


class TopicChange(Struct, frozen=True):
    """News about one skill, class or word."""

    topic: str
    kind: ChangeKind
