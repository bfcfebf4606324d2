"""Where a class stands, in one form for every kind of course.

A *topic* is a skill, a concept course's class, or a word. A learner's *level* on one is their
mastery for a skill, one less the expected error for a class, and the goodness for a word.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Flags, Floats
from tutelage.core.learners import MasteryBasis


class Marks(NamedTuple):
    """One learner's belief as arrays, with an entry for each of the model's topics.

    Attributes:
        work: A number that changes only with a topic's own events. Models in which any event can
            move every level give it, so that a trace can list just the topics worked on.
        bases: By id, how each mastered topic came to be so, unless it was demonstrated.
    """

    level: Floats
    started: Flags
    mastered: Flags
    stuck: Flags
    work: Floats | None = None
    bases: Mapping[str, MasteryBasis] = {}


class LearnerMarks(Struct, frozen=True, kw_only=True):
    """A learner in a class summary.

    Attributes:
        levels: Only for the topics that they have started.
        bases: How each mastered skill came to be so, for those that were not demonstrated.
    """

    id: str
    class_id: str
    events: int
    release_id: str
    arm: str
    levels: dict[str, float]
    mastered: tuple[str, ...]
    stuck: tuple[str, ...]
    bases: dict[str, MasteryBasis] = {}


class TopicSummary(Struct, frozen=True, kw_only=True):
    """How many learners have started, mastered and are stuck on a topic.

    Attributes:
        mean_level: Over those who have started it, or None if nobody has.
    """

    id: str
    started: int
    mastered: int
    stuck: int
    mean_level: float | None = None


class ClassSummary(Struct, frozen=True):
    """Each topic in the course's order, and each learner by id."""

    topics: tuple[TopicSummary, ...]
    learners: tuple[LearnerMarks, ...]


def named(topics: Sequence[str], flags: Flags) -> tuple[str, ...]:
    return tuple(topics[index] for index in np.flatnonzero(flags).tolist())


def summarise(topics: Sequence[str], learners: Sequence[LearnerMarks]) -> ClassSummary:
    levels = defaultdict(list)
    for learner in learners:
        for topic, level in learner.levels.items():
            levels[topic].append(level)
    mastered = Counter(topic for learner in learners for topic in learner.mastered)
    stuck = Counter(topic for learner in learners for topic in learner.stuck)
    totals = (
        TopicSummary(
            id=topic,
            started=len(found := levels[topic]),
            mastered=mastered[topic],
            stuck=stuck[topic],
            mean_level=sum(found) / len(found) if found else None,
        )
        for topic in topics
    )
    return ClassSummary(tuple(totals), tuple(learners))
