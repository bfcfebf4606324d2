"""The `Picker` protocol: a way of ranking the examples that a teacher could show next."""

from typing import NamedTuple, Protocol

from tutelage.concepts.models.hypothesis import Belief
from tutelage.concepts.models.observations import Observation
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream


class PickRequest(NamedTuple):
    """What a picker is asked.

    Attributes:
        errors: The belief's expected error on each question.
        classes: The classes in the goal.
        questions: The questions of those classes.
        allowed: The course's examples that may be picked.
        listed_only: Whether synthesised examples are ruled out.
        k: How many picks to make at most.
    """

    belief: Belief
    errors: Floats
    progress: Progress
    classes: Flags
    questions: Flags
    allowed: Flags
    listed_only: bool
    k: int
    randomness: RandomStream


class Pick(NamedTuple):
    """An example to show.

    Attributes:
        example: Its place in the course, or None if it is synthesised.
        why: In words that follow "this example".
        chance: The probability that it is picked first.
        useless: It is known that no allowed example would teach anything.
    """

    example: int | None
    seen: Observation
    why: str
    chance: float = 1.0
    useless: bool = False


class Picker(Protocol):
    def pick(self, request: PickRequest) -> list[Pick]:
        """The best examples, in order, or none if none is allowed."""


def showing(space: HypothesisSpace, index: int) -> Observation:
    """One of the course's examples, shown with its label and no question."""
    label, difficulty = int(space.labels[index]), float(space.difficulty[index])
    return Observation(space.features[index], label, difficulty, None, True, index)
