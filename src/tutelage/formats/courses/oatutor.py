"""OATutor's content: its course plans, the skills of each step, and each skill's parameters."""

import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, quote
from tutelage.formats.files.text import naming, read_text
from tutelage.registry import parse_course
from tutelage.skills.bkt import THRESHOLD

_PLANS, _STEPS = "coursePlans.json", "skillModel.json"
_PARAMETERS = ("defaultBKTParams.json", "bktParams.json")
_LISTED = 30

T = TypeVar("T")
_Label = str | int | float | None  # they come from a spreadsheet, whose cells need not be text


class _Lesson(Struct, rename="camel"):
    id: str
    name: _Label = ""
    topics: _Label = ""
    allow_recycle: bool = False
    learning_objectives: dict[str, float] = {}  # OATutor reads the skills, and not their values


class _Plan(Struct, rename="camel"):
    course_name: str
    lessons: list[_Lesson]
    course_license: _Label = ""
    source: _Label = msgspec.field(default="", name="courseOER")


class _Parameters(Struct):
    init: float = msgspec.field(name="probMastery")
    learn: float = msgspec.field(name="probTransit")
    guess: float = msgspec.field(name="probGuess")
    slip: float = msgspec.field(name="probSlip")


class ConvertedCourse(NamedTuple):
    """One of OATutor's courses. `lessons` is for the platform, which passes a lesson's `goal`."""

    course: Course
    lessons: dict[str, Any]
    notes: list[str]


def folder_of(source: Path) -> Path | None:
    """The folder of OATutor's files, if `source` is a folder or one of them."""
    if source.is_dir():
        return source
    if source.name not in (_PLANS, _STEPS, *_PARAMETERS):
        return None
    return source.parent.parent if source.parent.name == "bkt-params" else source.parent


class OatutorContent:
    """The three files, which all of the courses share.

    Attributes:
        plans: By the id that each course gets.
    """

    def __init__(self, folder: Path) -> None:
        self._steps = _read([folder / _STEPS], dict[str, list[str]])
        places = [base / name for name in _PARAMETERS for base in (folder, folder / "bkt-params")]
        self._parameters = _read(places, dict[str, _Parameters])
        self._practised = {skill for skills in self._steps.values() for skill in skills}
        self.plans: dict[str, _Plan] = {}
        for plan in _read([folder / _PLANS], list[_Plan]):
            name = _slug(plan.course_name) or "course"
            while name in self.plans:
                name += "-2"
            self.plans[name] = plan
        raw = _read([folder / _PLANS], list[dict[str, Any]])
        self._unread = _unknown(raw, _Plan) + _unknown(
            (lesson for plan in raw for lesson in plan["lessons"]), _Lesson
        )

    def find(self, name: str) -> str:
        """The id of the course with this name or id."""
        if _slug(name) not in self.plans:
            choices = ", ".join(self.plans)
            raise InvalidArgument(f"there is no course {quote(name)}; choose from {choices}")
        return _slug(name)

    def notes(self, whole: bool) -> list[str]:
        """Notes on what every course leaves out. Steps are listed only in a `whole` conversion."""
        taught = {
            skill
            for plan in self.plans.values()
            for lesson in plan.lessons
            for skill in lesson.learning_objectives
            if skill.strip()
        }
        idle = [step for step, skills in self._steps.items() if whole and taught.isdisjoint(skills)]
        return [
            *_note("left out", "step", "that no lesson teaches", idle),
            *_note("left out", "key", "with no counterpart", self._unread),
        ]

    def convert(self, key: str, course_id: str) -> ConvertedCourse | None:
        """Convert one course, or return None if none of its skills has a step."""
        plan = self.plans[key]
        asked = dict.fromkeys(s for lesson in plan.lessons for s in lesson.learning_objectives)
        named = [skill for skill in asked if skill.strip()]
        skills = dict.fromkeys(skill for skill in named if skill in self._practised)
        if not skills:
            return None
        steps = {s: tags for s, tags in self._steps.items() if not skills.keys().isdisjoint(tags)}
        recycles = any(lesson.allow_recycle for lesson in plan.lessons)
        course = parse_course(
            {
                "id": course_id,
                "kind": "skills",
                "title": plan.course_name[:200],
                "teacher": {"recycle": recycles},
                "skills": list(map(self._skill, skills)),
                "items": [
                    {
                        "id": step,
                        "skills": [tag for tag in dict.fromkeys(steps[step]) if tag in skills],
                        "problem": problem,
                    }
                    for step, problem in _with_problems(steps)
                ],
            }
        )
        lessons = [_lesson(lesson, skills) for lesson in plan.lessons]
        tagged = dict.fromkeys(tag for tags in steps.values() for tag in tags)
        nameless = [skill for skill in asked | tagged if not skill.strip()]
        foreign = [tag for tag in tagged if tag.strip() and tag not in skills]
        empty = [lesson["name"] or lesson["id"] for lesson in lessons if not lesson["goal"]]
        strict = [each.id for each in plan.lessons if recycles and not each.allow_recycle]
        notes = [
            *_note("left out", "skill", "with no name", nameless),
            *_note("left out", "skill", "with no step", [s for s in named if s not in skills]),
            *_note("left out", "skill", "that its steps have but its lessons do not", foreign),
            *_note("left out", "lesson", "with nothing to practise", empty),
            *_note("steps can repeat in", "lesson", "that forbade it", strict),
            *_note("gave", "skill", "the default parameters", skills.keys() - self._parameters),
        ]
        about = {
            "course": course_id,
            "source": _text(plan.source),
            "license": _text(plan.course_license),
        }
        # An empty goal would mean the whole course.
        return ConvertedCourse(
            course, about | {"lessons": [x for x in lessons if x["goal"]]}, notes
        )

    def _skill(self, name: str) -> dict[str, Any]:
        own = self._parameters.get(name)
        return {"id": name} | (msgspec.structs.asdict(own) if own else {})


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
    about = {"id": lesson.id, "name": _text(lesson.name), "topics": _text(lesson.topics)}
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
    known = {field.encode_name for field in msgspec.structs.fields(shape)}
    return list({key for entry in entries for key in entry} - known)


def _text(label: _Label) -> str:
    return str(label or "")


def _slug(name: str) -> str:
    return re.sub(r"[\W_]+", "-", name.casefold())[:60].strip("-")


def _note(verb: str, noun: str, cause: str, found: Iterable[str]) -> list[str]:
    names = sorted(found)
    listed = ", ".join(map(quote, names[:_LISTED])) + ", ..." * (len(names) > _LISTED)
    return [f"{verb} {count(len(names), noun)} {cause}: {listed}"] if names else []
