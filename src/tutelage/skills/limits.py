"""The bounds that a course sets on its BKT parameters, in the form that the fitters use."""

from itertools import product

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Floats
from tutelage.core.courses import CourseError
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.skills import bkt
from tutelage.skills.course import SkillsCourse
from tutelage.skills.family import MODELS, NAMES, FitSettings
from tutelage.skills.parameters import DEFAULTS

_LEAST = 1e-4  # EM cannot move away from 0 or 1, so a free parameter stays this far from both
_POSSIBLE = np.array([[0, 0, 1e-6, 1e-6, 0], [bkt.CAP] * 5])


class ParameterLimits(Struct, frozen=True):
    """Each parameter's least and greatest value, and a sound starting point between them."""

    low: list[float]
    high: list[float]
    anchor: list[float]

    @classmethod
    def of(cls, settings: FitSettings, skill: str | None, forgets: bool) -> "ParameterLimits":
        """The limits on a skill, or with None on the pooled fit.

        Raises:
            CourseError: No sound parameters lie within them.
        """
        ranges = settings.bounds.model_dump(exclude_none=True)
        own = settings.skill_bounds.get(skill or "")
        ranges |= own.model_dump(exclude_none=True) if own else {}
        low, high = np.clip(np.array([ranges.get(n, (0, 1)) for n in NAMES]).T, *_POSSIBLE[:, None])
        high[-1] = high[-1] if forgets else low[-1]
        low, high = np.clip(_LEAST, low, high), np.clip(1 - _LEAST, low, high)
        # Look for a sound start. Raising `forget` helps, as does lowering any other parameter.
        for values, forget in product((DEFAULTS.values[:-1], [0] * 4), np.arange(0.02, 1, 0.06)):
            anchor = np.clip([*values, forget], low, high).tolist()
            if bkt.is_sound(*anchor):
                return cls(low.tolist(), high.tolist(), anchor)
        raise CourseError(
            "within these bounds, wrong answers would lead to mastery or fail to lose it; "
            "allow a lower init, learn, guess or slip",
            *(("fitting", "skill_bounds", skill or "") if own else ("fitting", "bounds")),
        )

    @property
    def box(self) -> Floats:
        return np.column_stack([self.low, self.high])

    def reached(self, values: tuple[float, ...]) -> tuple[str, ...]:
        """The names of the free parameters that lie at a limit, or at the edge of soundness."""
        found = []
        for which, (value, low, high) in enumerate(zip(values, self.low, self.high, strict=True)):
            beyond = [*values[:which], min(value + 1e-3, bkt.CAP), *values[which + 1 :]]
            at_edge = NAMES[which] != "forget" and not bkt.is_sound(*beyond)
            if low < high and (at_edge or not low + _LEAST < value < high - _LEAST):
                found.append(NAMES[which])
        return tuple(found)


def check_settings(course: SkillsCourse) -> None:
    """Refuse settings that name what the course lacks, or bounds that no fit could keep."""
    settings, known = course.fitting or FitSettings(), {skill.id for skill in course.skills}
    for skill in (None, *settings.skill_bounds):
        if skill is not None and skill not in known:
            raise CourseError(f"there is no skill {quote(skill)}", "fitting", "skill_bounds")
        ParameterLimits.of(settings, skill, forgets=True)
    if settings.learn_by == "resource" and not any(item.resource for item in course.items):
        raise CourseError(
            "it needs items with a resource; give them one in the course file, or for a log pass "
            "--column resource=NAME",
            *("fitting", "learn_by"),
        )


def obstacle(settings: FitSettings, name: str) -> InvalidArgument | None:
    """The reason why the named model cannot be fitted within the bounds, or None if it can."""
    recipe = MODELS[name]
    if recipe.shared and settings.skill_bounds:
        return InvalidArgument(f"{name} has one set of parameters, so no skill can have bounds")
    try:
        for skill in (None, *settings.skill_bounds):
            ParameterLimits.of(settings, skill, recipe.forgets)
    except CourseError as error:
        return error
    return None
