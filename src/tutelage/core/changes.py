"""The news that an event can bring: a skill, class or word was mastered, lost or became stuck."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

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


class Milestones(NamedTuple):
    """A byte for each of a model's topics, 1 if it is so and 0 if not. Bytes compare quickest."""

    mastered: bytes
    stuck: bytes

    def onto(self, topics: Sequence[str], others: Sequence[str]) -> "Milestones":
        """The same for another list of topics. Those that are new are neither."""
        columns = (dict(zip(topics, column, strict=True)) for column in self)
        return Milestones(*(bytes(each.get(topic, 0) for topic in others) for each in columns))


def changes_between(
    topics: Sequence[str], before: Milestones, after: Milestones
) -> tuple[TopicChange, ...]:
    """The news, in the order of `topics`. One topic can be lost and become stuck at once."""
    if before == after:
        return ()
    found = []
    for topic, was, was_stuck, now, stuck in zip(topics, *before, *after, strict=True):
        if was != now:
            found.append(TopicChange(topic, ChangeKind.MASTERED if now else ChangeKind.LOST))
        if stuck > was_stuck:
            found.append(TopicChange(topic, ChangeKind.STUCK))
    return tuple(found)


def still_true(
    changes: Sequence[TopicChange], topics: Sequence[str], now: Milestones
) -> tuple[TopicChange, ...]:
    """The changes that later events have not undone."""

    def holds(change: TopicChange) -> bool:
        column = now.stuck if change.kind is ChangeKind.STUCK else now.mastered
        return column[topics.index(change.topic)] != (change.kind is ChangeKind.LOST)

    return tuple(filter(holds, changes))
