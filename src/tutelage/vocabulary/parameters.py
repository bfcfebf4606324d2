"""A release's parameters: what is assumed of learners, and each teacher's tuned settings."""

from typing import Annotated

from pydantic import Field

from tutelage.core.courses import CourseError, Section, Share, validate
from tutelage.core.errors import InvalidArgument
from tutelage.core.releases import Model
from tutelage.vocabulary.course import Assumptions, Costs, VocabularyCourse

MODEL_NAME = "particles"

UNTRAINED = (-12.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, -3.0, 60.0, 0.0, -38.0)
"""Where the macro-controller's training starts: teach weak words, ask a little, test when good."""

WEIGHTS = (-19.357, -1.084, -14.128, 3.121, 8.383, -1.167, -18.108, -2.514, 62.251, 32.236, -41.607)
"""The weights after training on the reference worlds, as `make weights` prints them."""

Weight = Annotated[float, Field(ge=-1e6, le=1e6)]


class Schedule(Section):
    """A baseline's settings.

    Attributes:
        first: Teaches for each word before the first test.
        later: The same between tests, for each word that the baseline goes back to.
        focus: An image is drawn by its share of the word's concept, raised to this power.
    """

    first: float = Field(gt=0, le=1000)
    later: float = Field(gt=0, le=1000)
    focus: float = Field(default=4.0, ge=0, le=32)


class Tuning(Section):
    """Each teacher's tuned settings. For `greedy`, it sets how likely a pass must be to test."""

    greedy: Share = 0.55
    policy_gradient: tuple[Weight, ...] = Field(default=WEIGHTS, min_length=11, max_length=11)
    random_word: Schedule = Schedule(first=6, later=2)
    missed_words: Schedule = Schedule(first=5, later=2)


class Parameters(Assumptions):
    """The assumptions and tuning of a release, and how many `answers` they were fitted on."""

    tuning: Tuning = Tuning()
    answers: int = Field(default=0, ge=0)

    @classmethod
    def declared(cls, course: VocabularyCourse) -> "Parameters":
        return cls(**{key: getattr(course, key) for key in Assumptions.model_fields})

    @classmethod
    def from_model(cls, model: Model) -> "Parameters":
        try:
            return validate(cls, model.parameters)
        except CourseError as error:
            raise InvalidArgument(f"the model's parameters are invalid: {error}") from None

    def to_model(self) -> Model:
        return Model(kind="vocabulary", name=MODEL_NAME, parameters=self.model_dump(mode="json"))

    def revised(self, old: VocabularyCourse, new: VocabularyCourse) -> "Parameters":
        """Apply a course edit: take the values that it changed, and keep the rest as fitted."""
        costs = self.costs.model_copy(update=_changes(Costs, old.costs, new.costs))
        return self.model_copy(update=_changes(Assumptions, old, new) | {"costs": costs})

    def with_setting(self, teacher: str, value: object) -> "Parameters":
        tuning = self.tuning.model_copy(update={teacher.replace("-", "_"): value})
        return self.model_copy(update={"tuning": tuning})


def _changes(form: type[Section], old: Section, new: Section) -> dict[str, object]:
    keys = (key for key in form.model_fields if getattr(old, key) != getattr(new, key))
    return {key: getattr(new, key) for key in keys}
