"""Courses, releases and refits as the API reports them.

Fields carry the names, and have the meanings, that proto/tutelage/v1/catalogue.proto gives them.
The store keeps some of these structs by field name, so a new field needs a default.
"""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import Meta, Struct

from tutelage.core.errors import InvalidArgument

_StructT = TypeVar("_StructT", bound=Struct)

# Provenance can come from a user's model file, and must still fit its message once stored.
_Uint32 = Annotated[int, Meta(ge=0, lt=2**32)]


class CourseInfo(Struct, frozen=True, kw_only=True):
    """A course as it stands now."""

    id: str
    kind: str
    revision: int
    release_id: str


class Change(Struct, frozen=True):
    """One difference between a course and the file applied to it."""

    action: str
    subject: str
    id: str
    detail: str = ""


class Applied(Struct, frozen=True, kw_only=True):
    """What applying a course file did, or would do. Only the first changes are listed."""

    course: CourseInfo | None = None
    changes: tuple[Change, ...] = ()
    total_changes: int = 0
    warnings: tuple[str, ...] = ()
    refusal: str = ""


class Comparison(Struct, frozen=True, kw_only=True):
    """A candidate against the live release, on learners that the fit never saw."""

    baseline_id: Annotated[str, Meta(max_length=512)]
    learners: _Uint32
    answers: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    baseline_log_loss: float
    log_loss: float
    standard_error: float
    changed_learners: _Uint32
    masteries_gained: _Uint32 = 0
    masteries_lost: _Uint32 = 0
    baseline_wrong_share: float | None = None
    wrong_share: float | None = None


class Provenance(Struct, frozen=True, kw_only=True):
    """Where fitted parameters came from."""

    snapshot: str = ""
    seed: _Uint32 = 0
    refit_id: str = ""
    comparison: Comparison | None = None


class Promotion(Struct, frozen=True, kw_only=True):
    """A moment at which a release went live."""

    time: datetime
    actor: str
    action: str


class Release(Struct, frozen=True, kw_only=True):
    """A course revision, parameters and a teacher. Only the last three fields ever change."""

    id: str
    revision: int
    model: str
    teacher: str
    create_time: datetime
    origin: str
    parent_id: str = ""
    provenance: Provenance | None = None
    promotions: tuple[Promotion, ...] = ()
    live: bool = False
    held: bool = False


class Model(Struct, frozen=True, kw_only=True):
    """A learner model's name, and its parameters as JSON values that only its kind reads."""

    kind: str
    name: str
    parameters: dict[str, Any]


def read_parameters(model: Model, form: type[_StructT]) -> _StructT:
    """A model's parameters as its kind's own struct, or `InvalidArgument`."""
    try:
        return msgspec.convert(model.parameters, form)
    except msgspec.ValidationError as error:
        raise InvalidArgument(f"the model's parameters are invalid: {error}") from None


class Bundle(Struct, frozen=True, kw_only=True):
    """Everything needed to run a release, as JSON values."""

    course: dict[str, Any]
    model: Model
    teacher: dict[str, Any]


class RefitState(StrEnum):
    """The stage that a refit has reached."""

    UNSPECIFIED = "unspecified"
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"

    @property
    def final(self) -> bool:
        return self in (RefitState.SUCCEEDED, RefitState.FAILED)


class RefitOutcome(Struct, frozen=True, kw_only=True):
    """How a refit ended. `release_id` is what it published, whether or not that went live."""

    reason: str
    promoted: bool = False
    release_id: str = ""
    events: int = 0
    comparison: Comparison | None = None
    warnings: tuple[str, ...] = ()
    model: str = ""


class RefitUpdate(Struct, frozen=True, kw_only=True):
    """A worker's report of a refit's progress or outcome."""

    state: RefitState
    new_attempt: bool = False
    stage: str = ""
    progress: float = 0.0
    outcome: RefitOutcome | None = None


class Refit(Struct, frozen=True, kw_only=True):
    """A job that fits a course's model to its log."""

    id: str
    model: str
    seed: int
    create_time: datetime
    update_time: datetime
    state: RefitState = RefitState.QUEUED
    attempts: int = 0
    stage: str = ""
    progress: float = 0.0
    outcome: RefitOutcome | None = None
