"""OATutor's content: its course plans, the skills of each step, and each skill's parameters."""

import re
from collections.abc import Collection, Container, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, field
from msgspec.structs import asdict, fields

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, finding, quote
from tutelage.formats.files.text import naming, read_text
from tutelage.registry import parse_course
from tutelage.skills.bkt import THRESHOLD

_PLANS, _STEPS = "coursePlans.json", "skillModel.json"
_PARAMETERS = ("defaultBKTParams.json", "bktParams.json")

T = TypeVar("T")
_Label = str | int | float | None  # they come from a spreadsheet, whose cells need not be text


class _Lesson(Struct, rename="camel"):
    id: str
    name: _Label = ""
    topics: _Label = ""
    allow_recycle: bool = False
    learning_objectives: dict[str, float] = {}  # OATutor reads the skills, and not their values


class _Plan(Struct):
    name: str = field(name="courseName")
    lessons: list[_Lesson]
    license: _Label = field(default="", name="courseLicense")
    source: _Label = field(default="", name="courseOER")

    @property
    def skills(self) -> list[str]:
        return list(dict.fromkeys(s for each in self.lessons for s in each.learning_objectives))


class _Parameters(Struct):
    init: float = field(name="probMastery")
    learn: float = field(name="probTransit")
    guess: float = field(name="probGuess")
    slip: float = field(name="probSlip")


def folder_of(source: Path) -> Path | None:
    """The folder of OATutor's files, if `source` is a folder or one of them."""
    if source.is_dir():
        return source
    if source.name not in (_PLANS, _STEPS, *_PARAMETERS):
        return None
    return source.parent.parent if source.parent.name == "bkt-params" else source.parent


class OatutorContent:
    """The three files, which all of the courses share. `plans` are by the id that each gets."""

    def __init__(self, folder: Path) -> None:
        self._steps = _read([folder / _STEPS], dict[str, list[str]])
        places = [base / name for name in _PARAMETERS for base in (folder, folder / "bkt-params")]
        self._parameters = _read(places, dict[str, _Parameters])
        self.plans: dict[str, _Plan] = {}
        for plan in _read([folder / _PLANS], list[_Plan]):
            name = _slug(plan.name) or "course"
            while name in self.plans:
                name += "-2"
            self.plans[name] = plan
        raw = _read([folder / _PLANS], list[dict[str, Any]])
        lessons = (lesson for plan in raw for lesson in plan["lessons"])
        self._unread = _unknown(raw, _Plan) + _unknown(lessons, _Lesson)

    def choose(self, name: str | None) -> tuple[list[str], list[str]]:
        """The id of the course with this name or id, or else all ids, and notes on what is lost."""
        if name is not None and _slug(name) not in self.plans:
            choices = ", ".join(self.plans)
            raise InvalidArgument(f"there is no course {quote(name)}; choose from {choices}")
        taught = {skill for plan in self.plans.values() for skill in plan.skills if skill.strip()}
        idle = [step for step, tags in self._steps.items() if not name and taught.isdisjoint(tags)]
        notes = _note("left out {} that no lesson teaches", "step", idle)
        notes += _note("left out {} with no counterpart", "key", self._unread)
        return [_slug(name)] if name else list(self.plans), notes

    def convert(self, key: str, course_id: str) -> tuple[Course, dict[str, Any], list[str]] | None:
        """A course, its lessons for the platform, and notes. None if no skill of it has a step."""
        plan, practised = self.plans[key], {tag for tags in self._steps.values() for tag in tags}
        named = [skill for skill in plan.skills if skill.strip()]
        if not (skills := {s: self._parameters.get(s) for s in named if s in practised}):
            return None
        steps = {s: dict.fromkeys(tags) for s, tags in self._steps.items() if skills.keys() & tags}
        recycles = any(lesson.allow_recycle for lesson in plan.lessons)
        values: dict[str, Any] = {"id": course_id, "kind": "skills", "title": plan.name[:200]}
        values["skills"] = [{"id": s} | (asdict(own) if own else {}) for s, own in skills.items()]
        values["items"] = [
            {"id": step, "skills": [s for s in steps[step] if s in skills], "problem": of}
            for step, of in _with_problems(steps)
        ]
        lessons = [_lesson(lesson, skills) for lesson in plan.lessons]
        tagged = {tag for tags in steps.values() for tag in tags}
        nameless = {skill for skill in {*plan.skills, *tagged} if not skill.strip()}
        foreign = tagged - nameless - skills.keys()
        empty = [lesson["name"] or lesson["id"] for lesson in lessons if not lesson["goal"]]
        strict = [each.id for each in plan.lessons if recycles and not each.allow_recycle]
        notes = _note("left out {} with no name", "skill", nameless)
        notes += _note("left out {} with no step", "skill", set(named) - practised)
        notes += _note("left out {} that its steps have but its lessons do not", "skill", foreign)
        notes += _note("left out {} with nothing to practise", "lesson", empty)
        notes += _note("steps can repeat in {} that forbade it", "lesson", strict)
        notes += _note("gave {} the default parameters", "skill", skills.keys() - self._parameters)
        about = {"source": str(plan.source or ""), "license": str(plan.license or "")}
        usable = [each for each in lessons if each["goal"]]  # an empty goal means the whole course
        course = parse_course(values | {"teacher": {"recycle": recycles}})
        return course, {"course": course_id, **about, "lessons": usable}, notes


def _with_problems(steps: Iterable[str]) -> Iterator[tuple[str, str | None]]:
    """Each step, in order within its problem, and that problem if it has several.

    A step's id is its problem's followed by one character, which counts up from "a".
    """
    problems: dict[tuple[str, bool], list[str]] = {}
    for step in steps:
        lettered = len(step) > 1 and step[-1] >= "a"
        problems.setdefault((step[:-1] if lettered else step, lettered), []).append(step)
    for (problem, _), own in problems.items():
        yield from ((step, problem if len(own) > 1 else None) for step in sorted(own))


def _lesson(lesson: _Lesson, skills: Container[str]) -> dict[str, Any]:
    thresholds = {skill: THRESHOLD for skill in lesson.learning_objectives if skill in skills}
    about = {"id": lesson.id, "name": str(lesson.name or ""), "topics": str(lesson.topics or "")}
    return about | {"goal": list(thresholds), "thresholds": thresholds}


def _read(places: list[Path], shape: type[T]) -> T:
    path = next((place for place in places if place.exists()), places[0])
    with naming(path):
        if not path.exists():
            needed = f"{_PLANS}, {_STEPS} and {_PARAMETERS[0]}"
            raise InvalidArgument(f"it is missing; a folder of OATutor's content has {needed}")
        try:
            return msgspec.json.decode(read_text(path), type=shape)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InvalidArgument(f"it is not as OATutor writes it: {error}") from None


def _unknown(entries: Iterable[dict[str, Any]], shape: type[Struct]) -> list[str]:
    known = {each.encode_name for each in fields(shape)}
    return list({key for entry in entries for key in entry} - known)


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold())[:60].strip("-")


def _note(form: str, noun: str, names: Collection[str]) -> list[str]:
    return finding(form.format(count(len(names), noun)), sorted(names), most=30)
