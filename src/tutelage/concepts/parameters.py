"""A concept release's parameters, and how a course file's declared values change them."""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from tutelage.concepts.course import ConceptCourse, Traits
from tutelage.core.ids import derive_id
from tutelage.core.releases import Model, read_parameters

MODEL_NAME = "hypotheses"

THEORIES = (0.15, 0.15, 0.3, 0.3, 0.1)
"""The prior share of each of `similarity.LEARNERS`, and then of the hypothesis learner."""

LAPSES = np.array([0.02, 0.25, 0.6, 1.0])
"""The shares of their answers that a learner of the mixture might give at random."""

_Share = Annotated[float, Meta(ge=0, le=1)]


class Parameters(Struct, frozen=True, kw_only=True):
    """The course file's `Traits`, as declared or fitted.

    Attributes:
        prior: The fitted prior, a row for each one-versus-all question, or empty if there is none.
        prior_of: The `hypotheses_digest` that it was fitted for. With any other it is not used.
        shares: The fitted share of each of the `THEORIES`, by row, and `LAPSES`, or else empty.
        answers: How many answers the fit was made on.
    """

    alpha: Annotated[float, Meta(gt=0, le=np.finfo(float).max.item())]
    noise: Annotated[float, Meta(ge=1e-6, lt=1)]
    persistence: _Share
    memory: Annotated[float, Meta(gt=0, le=1)]
    prior: list[list[_Share]] = []
    prior_of: str = ""
    shares: list[list[Annotated[float, Meta(gt=0, le=1)]]] = []
    answers: Annotated[int, Meta(ge=0)] = 0

    @classmethod
    def declared(cls, course: ConceptCourse) -> "Parameters":
        return cls(**_traits(course))

    @classmethod
    def from_model(cls, model: Model) -> "Parameters":
        return read_parameters(model, cls)

    def to_model(self) -> Model:
        return Model(kind="concepts", name=MODEL_NAME, parameters=msgspec.to_builtins(self))

    def revised(self, old: ConceptCourse, new: ConceptCourse) -> "Parameters":
        """Apply a course edit: take the traits that it changed, and keep the rest as fitted."""
        return replace(self, **dict(_traits(new).items() - _traits(old).items()))

    def has_prior_for(self, course: ConceptCourse) -> bool:
        return bool(self.prior) and self.prior_of == hypotheses_digest(course)


def _traits(course: ConceptCourse) -> dict[str, Any]:
    return {key: getattr(course, key) for key in Traits.model_fields}


def hypotheses_digest(course: ConceptCourse) -> str:
    """A digest of the classes, hypotheses and declared prior. Releases store it."""
    return derive_id(*course.classes, _rules_text(course))


def rules_digest(course: ConceptCourse) -> str:
    """A digest of the hypotheses and declared prior. A course's `generated` begins with it."""
    return derive_id(_rules_text(course))


def examples_digest(course: ConceptCourse) -> str:
    """A digest of the classes and taught examples. A course's `generated` ends with it."""
    examples = msgspec.msgpack.encode(sorted((e.features, e.label) for e in course.taught))
    return derive_id(*course.classes, examples.hex())


def _rules_text(course: ConceptCourse) -> str:
    return msgspec.msgpack.encode([(h.weights, h.bias, h.prior) for h in course.hypotheses]).hex()
