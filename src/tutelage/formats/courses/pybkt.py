"""The table that pyBKT's `Model.params()` returns: a row for each skill, parameter and class."""

import math
from statistics import mean

from msgspec.structs import replace

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import finding, first_few, quote
from tutelage.formats.tables.loaded import LoadedTable
from tutelage.registry import parse_course
from tutelage.skills.course import SkillsCourse
from tutelage.skills.family import NAMES
from tutelage.skills.parameters import Detail, Parameters, SkillParameters, Variant

_OURS = dict(zip(("prior", "learns", "guesses", "slips", "forgets"), NAMES, strict=True))
_NO_PAIR = {"Default", "N/A"}  # the extra class of learn rates under multiprior and multipair
_MARGIN = 1e-6
_MISSING = "left out skills with a value missing"
_UNSOUND = "left out skills on which wrong answers could lead to mastery, or fail to lose it"
_MOVED = f"moved a value of 0 or 1 inward by {_MARGIN:g} for"
_MEAN = "took the mean of the classes' forgets for"

_Classes = dict[str, dict[str, float]]
"""One skill's values, by our name for the parameter and then by class."""


def read_parameters(table: LoadedTable) -> tuple[Parameters, list[str]]:
    """The skills that can be served, and notes on the rest and on what was changed."""
    kept = Parameters(skills={}, details={})
    found: dict[str, list[str]] = {problem: [] for problem in (_MISSING, _UNSOUND, _MOVED, _MEAN)}
    for skill, given in _by_skill(table).items():
        own = {name: {g: _bounded(name, v) for g, v in given[name].items()} for name in given}
        alone = _of_skill(skill, own)
        if any(map(math.isnan, alone.skills[skill].values)):
            found[_MISSING].append(skill)
        elif alone.unsound() or not alone.skills[skill].coherent:
            found[_UNSOUND].append(skill)
        else:
            kept.skills.update(alone.skills)
            kept.details.update(alone.details)
            found[_MOVED] += [skill] * (own != given)
            found[_MEAN] += [skill] * (len(set(given["forget"].values())) > 1)
    notes = [note for problem, skills in found.items() for note in finding(problem, skills)]
    if not kept.skills:
        raise InvalidArgument(f"no skill can be used: {'; '.join(notes)}")
    return kept, notes


def _bounded(name: str, value: float) -> float:
    """Move values of 0 and 1 inward, since an answer of probability 0 would divide by zero."""
    return min(max(value, _MARGIN * (name in ("guess", "slip"))), 1 - _MARGIN)


def _of_skill(skill: str, own: _Classes) -> Parameters:
    """The table does not say whether a class is an item or a template, so either can match it."""
    init, learn, guess, slip, forget = (mean(own[name].values()) for name in NAMES)
    means = SkillParameters(init, learn, guess, slip, forget)
    variants: dict[str, Variant] = {}
    usual = Variant(learn, guess, slip)
    for name in (name for name in ("learn", "guess", "slip") if len(own[name]) > 1):
        for group, value in own[name].items():
            variants[group] = replace(variants.get(group, usual), **{name: value})
    details = {skill: Detail(items=variants, resources=variants)} if variants else {}
    return Parameters(skills={skill: means}, details=details)


def merged(course: Course, parameters: Parameters) -> tuple[Course, list[str]]:
    """The course with these parameters declared, and notes on skills that only one side has."""
    if not isinstance(course, SkillsCourse):
        raise InvalidArgument(f"a {course.kind} course has no BKT parameters")
    ids, fitted = dict.fromkeys(skill.id for skill in course.skills), parameters.skills
    if ids.keys().isdisjoint(fitted):
        both = f"it has {first_few(ids)}, and pyBKT {first_few(fitted)}"
        raise InvalidArgument(f"it has none of pyBKT's skills: {both}")
    values = {name: dict(zip(NAMES, own.values, strict=True)) for name, own in fitted.items()}
    averaged = "a model file would keep each class's values, but a course file has their mean for"
    notes = finding("left out skills that the course lacks", (s for s in fitted if s not in ids))
    notes += finding("the course keeps what it had for", (s for s in ids if s not in fitted))
    notes += finding(averaged, (skill for skill in parameters.details if skill in ids))
    skills = [dict(skill) | values.get(skill.id, {}) for skill in course.skills]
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
        if (group := group or "default") in classes:
            raise table.fault(row, f"{quote(skill)} has {param} twice for the class {quote(group)}")
        try:  # it is empty if pyBKT's fit failed
            classes[group] = number = float(value.replace(",", ".") or "nan")
        except ValueError:
            number = math.inf
        if number < 0 or number > 1 + _MARGIN:
            raise table.fault(row, f"the value {quote(value)} is not a number from 0 to 1")
    for skill, own in by_skill.items():
        own.setdefault("forget", {"default": 0.0})
        if missing := [theirs for theirs, ours in _OURS.items() if ours not in own]:
            raise InvalidArgument(f"{quote(skill)} has no row for {' or '.join(missing)}")
        if own["learn"].keys() & _NO_PAIR and len(own["learn"]) > 1:
            cause = "multiprior or multipair, which have no counterpart here; fit it without them"
            raise InvalidArgument(f"{quote(skill)} has learn rates from {cause}")
    return by_skill
