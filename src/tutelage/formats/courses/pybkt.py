"""The table that pyBKT's `Model.params()` returns: a row for each skill, parameter and class."""

import math
from statistics import fmean

from msgspec.structs import replace

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.releases import Model
from tutelage.core.wording import count, first_few, quote
from tutelage.formats.tables.loaded import LoadedTable
from tutelage.registry import parse_course
from tutelage.skills.course import SkillsCourse
from tutelage.skills.family import NAMES
from tutelage.skills.parameters import Detail, Parameters, SkillParameters, Variant, finding

_OURS = dict(zip(("prior", "learns", "guesses", "slips", "forgets"), NAMES, strict=True))
_DEFAULT = "default"
_NO_PAIR = {"Default", "N/A"}  # the extra class of learn rates under multiprior and multipair
_MARGIN = 1e-6

_Classes = dict[str, dict[str, float]]
"""One skill's values, by our name for the parameter and then by class."""


def read_parameters(table: LoadedTable) -> tuple[Parameters, list[str]]:
    """The skills that can be served, and notes on the rest and on what was changed."""
    by_skill = _by_skill(table)
    unfitted = [skill for skill, own in by_skill.items() if any(map(math.isnan, _values(own)))]
    for skill in unfitted:
        del by_skill[skill]
    bounded = {skill: _bounded(own) for skill, own in by_skill.items()}
    means = {skill: _means(own) for skill, own in bounded.items()}
    # The table does not say whether a class is an item or a template, so either can match it.
    details = {
        skill: Detail(items=found, resources=found)
        for skill, own in bounded.items()
        if (found := _variants(own, means[skill]))
    }
    unsound = set(Parameters(skills=means, details=details).unsound())
    unsound |= {skill for skill, own in means.items() if not own.coherent}
    kept = [skill for skill in by_skill if skill not in unsound]
    notes = [
        *finding("left out skills with a value missing", unfitted),
        *finding(
            "left out skills on which wrong answers could lead to mastery, or fail to lose it",
            (skill for skill in by_skill if skill in unsound),
        ),
        *finding(
            f"moved a value of 0 or 1 inward by {_MARGIN:g} for",
            (skill for skill in kept if bounded[skill] != by_skill[skill]),
        ),
        *finding(
            "took the mean of the classes' forgets for",
            (skill for skill in kept if len(set(by_skill[skill]["forget"].values())) > 1),
        ),
    ]
    if not kept:
        raise InvalidArgument(f"no skill can be used: {'; '.join(notes)}")
    details = {skill: details[skill] for skill in kept if skill in details}
    return Parameters(skills={skill: means[skill] for skill in kept}, details=details), notes


def as_model(parameters: Parameters) -> Model:
    forgets = any(own.forget for own in parameters.skills.values())
    return parameters.to_model("bkt-f" if forgets else "bkt")


def merged(course: Course, parameters: Parameters) -> tuple[Course, list[str]]:
    """The course with these parameters declared, and notes on skills that only one side has."""
    if not isinstance(course, SkillsCourse):
        raise InvalidArgument(f"a {course.kind} course has no BKT parameters")
    ids, fitted = dict.fromkeys(skill.id for skill in course.skills), parameters.skills
    if ids.keys().isdisjoint(fitted):
        raise InvalidArgument(
            f"it has none of pyBKT's skills: it has {first_few(ids)}, and pyBKT {first_few(fitted)}"
        )
    skills = [
        dict(skill) | dict(zip(NAMES, fitted[skill.id].values, strict=True))
        if skill.id in fitted
        else skill
        for skill in course.skills
    ]
    notes = [
        *finding("left out skills that the course lacks", (s for s in fitted if s not in ids)),
        *finding("the course keeps what it had for", (s for s in ids if s not in fitted)),
        *finding(
            "a model file would keep each class's values, but a course file has their mean for",
            (skill for skill in parameters.details if skill in ids),
        ),
    ]
    return parse_course(dict(course) | {"skills": skills}), notes


def _by_skill(table: LoadedTable) -> dict[str, _Classes]:
    by_skill: dict[str, _Classes] = {}
    skill = param = ""
    columns = (table.texts(role) for role in ("skill", "param", "class", "value"))
    for row, (named, called, group, value) in enumerate(zip(*columns, strict=True)):
        # A spreadsheet or a printout of the index gives each name only on its first row.
        skill, param = named or skill, called.lower() or param
        if not skill:
            raise table.fault(row, "the skill is empty")
        if param not in _OURS:
            raise table.fault(row, f"the param {quote(param)} is none of {', '.join(_OURS)}")
        classes = by_skill.setdefault(skill, {}).setdefault(_OURS[param], {})
        if (group := group or _DEFAULT) in classes:
            raise table.fault(row, f"{quote(skill)} has {param} twice for the class {quote(group)}")
        classes[group] = _number(table, row, value)
    for skill, own in by_skill.items():
        own.setdefault("forget", {_DEFAULT: 0.0})
        if missing := [theirs for theirs, ours in _OURS.items() if ours not in own]:
            raise InvalidArgument(f"{quote(skill)} has no row for {' or '.join(missing)}")
        if (classes := own["learn"]).keys() & _NO_PAIR and len(classes) > 1:
            raise InvalidArgument(
                f"{quote(skill)} has {count(len(classes), 'learn rate')} from multiprior or "
                "multipair, which have no counterpart here; fit it without them"
            )
    return by_skill


def _number(table: LoadedTable, row: int, text: str) -> float:
    """NaN if pyBKT's fit failed, which pandas saves as an empty cell."""
    try:
        value = float(text.replace(",", ".") or "nan")
    except ValueError:
        value = math.inf
    if value < 0 or value > 1 + _MARGIN:
        raise table.fault(row, f"the value {quote(text)} is not a number from 0 to 1")
    return value


def _values(own: _Classes) -> list[float]:
    return [value for classes in own.values() for value in classes.values()]


def _bounded(own: _Classes) -> _Classes:
    """Move values of 0 and 1 inward, since an answer of probability 0 would divide by zero."""
    return {
        name: {
            group: min(max(value, _MARGIN * (name in ("guess", "slip"))), 1 - _MARGIN)
            for group, value in classes.items()
        }
        for name, classes in own.items()
    }


def _means(own: _Classes) -> SkillParameters:
    init, learn, guess, slip, forget = (fmean(own[name].values()) for name in NAMES)
    return SkillParameters(init, learn, max(guess, _MARGIN), max(slip, _MARGIN), forget)


def _variants(own: _Classes, means: SkillParameters) -> dict[str, Variant]:
    variants: dict[str, Variant] = {}
    usual = Variant(means.learn, means.guess, means.slip)
    for name in ("learn", "guess", "slip"):
        for group, value in own[name].items():
            if len(own[name]) > 1:
                variants[group] = replace(variants.get(group, usual), **{name: value})
    return variants
