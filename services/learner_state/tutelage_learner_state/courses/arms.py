"""The bundles that an experiment's arms run. All have the live course, so events mean the same."""

from typing import Any

import msgspec
from msgspec.structs import replace

from tutelage.core.courses import Course, CourseError
from tutelage.core.errors import FailedPrecondition
from tutelage.core.experiments import Arm
from tutelage.core.kind import Revision
from tutelage.core.releases import Bundle
from tutelage.core.wording import quote
from tutelage.registry import KINDS, check_fit


def arm_bundle(arm: Arm, base: Bundle) -> Bundle:
    """`base` with the arm's changes to its teacher, or `CourseError` if a file could not say so."""
    changes = {key: _value(text) for key, text in arm.settings.items()}
    changes |= {"name": arm.teacher} if arm.teacher else {}
    return with_teacher(base, base.teacher | changes)


def with_teacher(base: Bundle, teacher: dict[str, Any]) -> Bundle:
    course = _taught_by(base, teacher)
    teacher = course.teacher.model_dump(exclude_none=True)
    if teacher == base.teacher:
        return base
    # As if the file had been applied, because some teachers are tuned then.
    tuned = KINDS[course.kind].revise(base, course).bundle.model
    return replace(base, model=tuned, teacher=teacher)


def revised_bundle(arm: Arm, bundle: Bundle, revision: Revision) -> Bundle:
    """The arm's parameters and teacher, on a new revision of the course."""
    model = KINDS[bundle.model.kind].revise(bundle, revision.course).bundle.model
    revised = replace(bundle, course=revision.bundle.course, model=model)
    try:
        _taught_by(revised, revised.teacher)
        check_fit(bundle, revised, "its model")
    except (CourseError, FailedPrecondition) as error:
        raise FailedPrecondition(
            f"the running experiment's arm {quote(arm.name)} could not teach this: {error}"
        ) from None
    return revised


def _taught_by(bundle: Bundle, teacher: dict[str, Any]) -> Course:
    course: Course = KINDS[bundle.model.kind].parse(bundle.course | {"teacher": teacher})
    return course


def _value(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return text
