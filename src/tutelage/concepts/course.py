"""The course file of a concept course."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tutelage.core.courses import (
    SUM_TOLERANCE,
    Course,
    CourseError,
    Entry,
    Id,
    Payload,
    Section,
    Share,
    check_unique,
)
from tutelage.core.wording import count, first_few, quote

MAX_CLASSES = 100
MAX_EXAMPLES = 100_000
MAX_FEATURES = 1_024
MAX_HYPOTHESES = 5_000
MAX_FEATURE_VALUES = 4_000_000
MAX_WEIGHTS = 100_000
"""Classes times hypotheses: the size of a belief, and the work of each event."""

MAX_PAIRS = 20_000_000
"""Examples times hypotheses, which is the size of the teacher's table."""

LARGEST = 1e100
"""Bounds every number, so that no product of alpha, a weight and a feature overflows."""


def _moderate(value: float) -> float:
    if abs(value) > LARGEST:
        raise ValueError(f"it must be within ±{LARGEST:g}")
    return value


Number = Annotated[float, AfterValidator(_moderate)]


class Example(Entry):
    features: tuple[Number, ...] = Field(min_length=1, max_length=MAX_FEATURES)
    label: Id
    payload: Payload = ""
    explanation: Payload = ""
    difficulty: Share = 0.0
    held_back: bool = False


class Hypothesis(Section):
    weights: tuple[Number, ...]
    bias: Number = 0.0
    prior: Share | None = None
    name: str = Field(default="", max_length=200)


class Synthesis(Section):
    """The box within which the platform can draw any feature vector."""

    low: tuple[Number, ...]
    high: tuple[Number, ...]
    margin: Number = Field(default=0.01, gt=0)


class Traits(Section):
    """The parameters of how learners learn and answer, which a course declares or a fit sets."""

    alpha: float = Field(default=2.0, gt=0)
    noise: float = Field(default=0.1, ge=1e-6, lt=1)
    persistence: Share = 0.3
    memory: float = Field(default=1.0, gt=0, le=1)


class TeacherSettings(Section):
    """`name` and `stop` default to what suits the course; see `defaults.teaching`."""

    name: str | None = None
    stop: Literal["answers", "expected", "published"] | None = None
    budget: int = Field(default=200, ge=1, le=MAX_EXAMPLES)
    skip_exceptions: bool = False
    typicality: float = Field(default=0.0, ge=0, le=10)
    test_every: int | None = Field(default=None, ge=1)
    test_size: int = Field(default=5, ge=1, le=100)
    pass_mark: Share = 0.8


class ConceptCourse(Traits, Course):
    """A concept course file.

    If the hypotheses were generated, `generated` holds digests of them and of the examples that
    they came from, so that an edit to either can be detected.
    """

    classes: tuple[Id, ...] = Field(max_length=MAX_CLASSES)
    epsilon: float | None = Field(default=None, gt=0, lt=1)
    balanced: bool = False
    standardise: bool = True
    teacher: TeacherSettings = TeacherSettings()
    synthesis: Synthesis | None = None
    feature_names: tuple[Id, ...] | None = None
    examples: tuple[Example, ...] = Field(min_length=1)
    hypotheses: tuple[Hypothesis, ...] = Field(default=(), max_length=MAX_HYPOTHESES)
    generated: str | None = None

    @property
    def taught(self) -> list[Example]:
        """The examples that may be shown with their labels."""
        return [example for example in self.examples if not (example.retired or example.held_back)]

    @property
    def dimensions(self) -> int:
        return next(len(example.features) for example in self.examples if not example.retired)


def check_structure(course: ConceptCourse) -> None:
    """Refuse a course whose parts do not fit together, or that is too large."""
    check_unique(course.examples, "examples")
    _check_classes(course)
    _check_lengths(course)
    _check_size(course)
    _check_prior(course.hypotheses)
    if box := course.synthesis:
        for position, (low, high) in enumerate(zip(box.low, box.high, strict=True)):
            if low > high:
                raise CourseError(f"{low} is above its high, {high}", "synthesis", "low", position)


def _check_classes(course: ConceptCourse) -> None:
    classes = set(course.classes)
    if len(classes) < len(course.classes):
        raise CourseError("a class is named twice", "classes")
    if len(classes) < 2:
        raise CourseError("there must be at least two classes to tell apart", "classes")
    for position, example in enumerate(course.examples):
        if not example.retired and example.label not in classes:
            raise CourseError(
                f"there is no class {quote(example.label)}; "
                f"the classes are {first_few(course.classes)}",
                *("examples", position, "label"),
            )
    labels = {example.label for example in course.taught}
    if missing := [name for name in course.classes if name not in labels]:
        raise CourseError(
            f"each class needs an example to teach with, and there is none of {first_few(missing)}",
            "classes",
        )


def _check_lengths(course: ConceptCourse) -> None:
    wanted = course.dimensions

    def check(values: tuple[object, ...] | None, *location: str | int) -> None:
        if values is not None and len(values) != wanted:
            found, features = count(len(values), "value"), count(wanted, "feature")
            raise CourseError(f"it has {found}, but the first example has {features}", *location)

    for position, example in enumerate(course.examples):
        check(None if example.retired else example.features, "examples", position, "features")
    for position, hypothesis in enumerate(course.hypotheses):
        check(hypothesis.weights, "hypotheses", position, "weights")
    check(course.feature_names, "feature_names")
    if course.synthesis:
        check(course.synthesis.low, "synthesis", "low")
        check(course.synthesis.high, "synthesis", "high")


def _check_size(course: ConceptCourse) -> None:
    examples = sum(not example.retired for example in course.examples)
    for size, limit, what in (
        (examples, MAX_EXAMPLES, "examples"),
        (examples * course.dimensions, MAX_FEATURE_VALUES, "feature values in all"),
        (examples * len(course.hypotheses), MAX_PAIRS, "pairs of an example and a hypothesis"),
        (len(course.classes) * len(course.hypotheses), MAX_WEIGHTS, "classes times hypotheses"),
    ):
        if size > limit:
            raise CourseError(f"the course has {size:,} {what}; the limit is {limit:,}")


def _check_prior(hypotheses: tuple[Hypothesis, ...]) -> None:
    priors = [hypothesis.prior for hypothesis in hypotheses]
    if all(prior is None for prior in priors):
        return
    if None in priors:
        raise CourseError(
            "give every hypothesis a prior, or none", "hypotheses", priors.index(None), "prior"
        )
    total = sum(prior or 0.0 for prior in priors)
    if abs(total - 1) > SUM_TOLERANCE:
        raise CourseError(f"the priors add up to {total:.6g}; they must add up to 1", "hypotheses")
