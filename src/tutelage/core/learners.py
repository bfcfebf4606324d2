"""What the API reports about a learner: their state on each skill, class or word."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from tutelage.core.classes import FormerClass


class MasteryBasis(StrEnum):
    """How a skill came to be mastered."""

    UNSPECIFIED = "unspecified"  # it is not mastered, or only a newer server knows this basis
    DEMONSTRATED = "demonstrated"  # by answers on it
    INFERRED = "inferred"  # from answers on other skills
    MARKED = "marked"  # by a teacher
    SEEDED = "seeded"  # from another course


class ExpectedScore(Struct, frozen=True):
    """The fraction of right answers expected on a long test of some skills, with a 90% interval."""

    mean: float
    low: float
    high: float


class SkillState(Struct, frozen=True, kw_only=True):
    """A learner's standing on one skill.

    Attributes:
        mastery: From 0 to 1. It reaches the skill's threshold exactly when it is mastered.
        p_correct: P(the next answer on it is right).
        mastered: Whether it counts as mastered, for goals and prerequisites.
        answers: How many answers were evidence about it.
        fitted: False while it runs on declared, pooled or default parameters.
        stuck: Whether practice has stopped helping with it.
    """

    mastery: float
    p_correct: float
    mastered: bool
    answers: int
    fitted: bool
    stuck: bool = False
    basis: MasteryBasis = MasteryBasis.UNSPECIFIED
    title: str = ""


class ClassState(Struct, frozen=True, kw_only=True):
    """How well a learner tells one class from the rest.

    Attributes:
        expected_error: The learner's overall error, if they knew every class as well as this one.
        mastered: Whether a test has confirmed it or, with listed hypotheses, that error is within
            epsilon and the answers agree.
    """

    expected_error: float
    mastered: bool


class WordState(Struct, frozen=True, kw_only=True):
    """A learner's standing on one word.

    Attributes:
        goodness: Their expected belief in its right meaning.
        p_correct: P(they would name that meaning in a test).
        passed: Whether they have passed it with its lesson, and not missed it since.
        stuck: Whether teaching has stopped helping with it.
    """

    lesson: str
    goodness: float
    p_correct: float
    passed: bool
    stuck: bool = False


class BeliefDescription(Struct, frozen=True, kw_only=True):
    """What a learner model says of a belief. Each course kind fills in its own fields.

    Attributes:
        items: P(correct) for each item, example or word that was asked about.
        expected_error: The share of examples that the learner is expected to misclassify.
        ability: Under a skills model that has one, how far it raises the log odds of an answer.
        ready: The skills that can be learned next on the way to the goal, in the course's order.
        expected_score: In a skills course, how the learner would do on a test of the goal.
        placement_questions_left: The most that are still to come. 0 once placement is over.
    """

    skills: dict[str, SkillState] = {}
    items: dict[str, float] = {}
    classes: dict[str, ClassState] = {}
    expected_error: float | None = None
    words: dict[str, WordState] = {}
    ability: float | None = None
    ready: tuple[str, ...] = ()
    expected_score: ExpectedScore | None = None
    placement_questions_left: int = 0


class Learner(BeliefDescription, frozen=True, kw_only=True):
    """What the engine believes about one learner, after `events` events."""

    id: str
    release_id: str
    events: int
    seconds_spent: float
    class_id: str = ""
    class_ids: tuple[str, ...] = ()
    experiment_id: str = ""
    arm: str = ""


class LearnerSummary(Struct, frozen=True, omit_defaults=True):
    """A learner in a listing, with the length of their log."""

    id: str
    events: int
    class_id: str = ""
    class_ids: tuple[str, ...] = ()
    former_classes: tuple[FormerClass, ...] = ()


class Erasure(Struct, frozen=True, kw_only=True):
    """The receipt for erasing a learner. It does not name them.

    Attributes:
        id: The keyed digest under which the erasure is remembered.
        events: How many were deleted, in how many `courses`.
        duplicate: The learner had been erased before, and this is that receipt.
        remains: A sentence on what the store's files still hold and will go on holding, if any.
    """

    id: str
    erase_time: datetime
    events: int
    courses: int
    duplicate: bool = False
    remains: str = ""


class Merge(Struct, frozen=True, kw_only=True):
    """What a call to merge two learners did.

    Attributes:
        events: How many it moved, in how many `courses`.
        duplicate: The two had been merged before, and nothing was left to move.
    """

    events: int
    courses: int
    duplicate: bool = False
