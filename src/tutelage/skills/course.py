"""The course file of a skills course, and the checks of its structure."""

from collections import Counter
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Literal

from pydantic import Field

from tutelage.core.courses import (
    Course,
    CourseError,
    Entry,
    Id,
    Payload,
    Section,
    check_size,
    check_unique,
)
from tutelage.core.events import MAX_DIFFICULTY, Answer, Interaction, SkillAnswer
from tutelage.core.wording import quote
from tutelage.skills.bkt import THRESHOLD, StepKind
from tutelage.skills.family import FitSettings

MAX_SKILLS = 20_000
MAX_ITEMS = 200_000
MAX_PLACEMENT_QUESTIONS = 200
DEFAULT_SECONDS = 30.0
LEAST_ITEMS = 3
WHOLE_LEARNER = "whole-learner"
ANSWERS = (Answer, SkillAnswer)

Chance = Annotated[float, Field(ge=0, lt=1)]
# At 0, one kind of answer would be impossible, and seeing it would divide by zero.
Noise = Annotated[float, Field(ge=1e-6, lt=1)]
Threshold = Annotated[float, Field(gt=0, le=0.9999)]
Share = Annotated[float, Field(gt=0, lt=1)]
Seconds = Annotated[float, Field(ge=0.1, le=86_400)]


class Skill(Entry):
    title: str | None = Field(default=None, max_length=200)
    generated: bool | None = None
    requires: tuple[Id, ...] = ()
    threshold: Threshold | None = None
    init: Chance | None = None
    learn: Chance | None = None
    guess: Noise | None = None
    slip: Noise | None = None
    forget: Chance | None = None

    @property
    def declared(self) -> dict[str, float]:
        """The parameters that the author gave."""
        values = {key: getattr(self, key) for key in ("init", "learn", "guess", "slip", "forget")}
        return {key: value for key, value in values.items() if value is not None}


class Item(Entry):
    skills: tuple[Id, ...] = Field(min_length=1)
    type: Literal["practice", "assessment", "instruction"] = "practice"
    resource: Id | None = None
    payload: Payload = ""
    seconds: Seconds | None = None
    choices: int | None = Field(default=None, ge=2, le=1000)
    difficulty: float | None = Field(default=None, ge=-MAX_DIFFICULTY, le=MAX_DIFFICULTY)
    template: bool | None = None
    problem: Id | None = None

    @property
    def cost(self) -> float:
        """The seconds that it is expected to take."""
        return self.seconds or DEFAULT_SECONDS

    @property
    def least_chance(self) -> float:
        """The chance of guessing it from its number of choices."""
        return 1 / self.choices if self.choices else 0.0


class Grading(Section):
    """How raw answers become evidence. The log keeps the raw values, so this can be changed."""

    pass_score: float | None = Field(default=None, gt=0, le=1)
    attempts: Literal["first", "all"] = "first"
    hints: Literal["wrong", "ignored"] = "wrong"

    def under(self, teacher: "TeacherSettings") -> "Grading":
        """The grading that applies with this teacher.

        Only the whole-learner model takes partial scores, so under any other stop rule a missing
        pass score means 1.
        """
        if self.pass_score is None and teacher.stop_rule != WHOLE_LEARNER:
            return self.model_copy(update={"pass_score": 1.0})
        return self

    def step(self, interaction: Interaction, item_type: str = "practice") -> StepKind | None:
        """What an interaction with an item of this type means, or None if it means nothing."""
        if item_type == "instruction":
            return StepKind.INSTRUCTED
        if not isinstance(interaction, ANSWERS):
            return None
        if interaction.attempt > 1 and self.attempts == "first":
            return None
        right = self.credit(interaction) == 1
        if item_type == "assessment":
            return StepKind.ASSESSED_RIGHT if right else StepKind.ASSESSED_WRONG
        return StepKind.RIGHT if right else StepKind.WRONG

    def credit(self, answer: Answer | SkillAnswer) -> float:
        """1 if the answer passes and 0 if it fails. With no pass score, its score."""
        if answer.hints > 0 and self.hints == "wrong":
            return 0.0
        return answer.score if self.pass_score is None else float(answer.score >= self.pass_score)


class TeacherSettings(Section):
    """The `teacher` section. The reference of the course file gives the defaults."""

    name: str = "mastery"
    recycle: bool = True
    stuck_after: int = Field(default=15, ge=1, le=10_000)
    stop: Literal["whole-learner", "threshold", "similarity", "stability", "streak"] | None = None
    epsilon: Share | None = None
    delta: Share | None = None
    success_rate: Share | None = None
    session_seconds: Seconds | None = None
    instruct: bool | None = None
    half_life_days: float | None = Field(default=None, ge=1e-6, le=1e9)
    growth: float | None = Field(default=None, ge=1, le=1e3)
    retention: Share | None = None

    @property
    def stop_rule(self) -> str:
        return self.stop or ("streak" if self.name == "streak" else WHOLE_LEARNER)

    @property
    def by_threshold(self) -> bool:
        """Whether the stop rule is Corbett and Anderson's, which is followed exactly."""
        return self.stop == "threshold"

    @property
    def idle(self) -> list[str]:
        """The keys that were given, but have no effect with the other settings."""
        used = {
            "epsilon": self.stop in ("similarity", "stability"),
            "delta": self.stop == "similarity",
            "growth": self.assumed_decay is not None,
            "retention": self.name == "review",
        }
        return [key for key, is_used in used.items() if getattr(self, key) and not is_used]

    @property
    def assumed_decay(self) -> tuple[float, float] | None:
        """The half-life in days and its growth, to use if the model has fitted neither."""
        if self.name != "review" and self.half_life_days is None:
            return None
        return self.half_life_days or 10.0, self.growth or 2.0


class PlacementSettings(Section):
    """The `placement` section. `questions` is the most that one placement asks."""

    questions: int = Field(default=25, ge=1, le=MAX_PLACEMENT_QUESTIONS)


class SkillsCourse(Course):
    skills: tuple[Skill, ...] = Field(min_length=1)
    items: tuple[Item, ...] = ()
    threshold: Threshold = THRESHOLD
    grading: Grading = Grading()
    teacher: TeacherSettings = TeacherSettings()
    fitting: FitSettings | None = None
    placement: PlacementSettings | None = None

    def threshold_of(self, skill: Skill) -> float:
        return skill.threshold or self.threshold


def check_structure(course: SkillsCourse) -> None:
    """Refuse a course that is too large, repeats an id, names a missing skill or has a cycle."""
    if not (course.items or any(skill.generated for skill in course.skills)):
        raise CourseError("it needs at least 1 entry, unless a skill is generated", "items")
    for key, entries, limit in (
        ("skills", course.skills, MAX_SKILLS),
        ("items", course.items, MAX_ITEMS),
    ):
        check_size(entries, key, limit)
        check_unique(entries, key)
    skills = {skill.id: skill for skill in course.skills}
    for position, skill in enumerate(course.skills):
        _check_names(skill, skill.requires, skills, "skills", position, "requires")
    for position, item in enumerate(course.items):
        _check_names(item, item.skills, skills, "items", position, "skills")
    try:
        TopologicalSorter({skill.id: skill.requires for skill in course.skills}).prepare()
    except CycleError as error:
        cycle = error.args[1][::-1]
        raise CourseError(
            "the prerequisites form a cycle: " + " requires ".join(map(quote, cycle)),
            *("skills", list(skills).index(cycle[0]), "requires"),
        ) from None


def _check_names(
    owner: Entry, names: tuple[str, ...], skills: dict[str, Skill], *location: str | int
) -> None:
    if len(set(names)) < len(names):
        raise CourseError("a skill is named twice", *location)
    for name in names:
        if name not in skills:
            raise CourseError(f"there is no skill {quote(name)}", *location)
        if skills[name].retired and not owner.retired:
            raise CourseError(f"the skill {quote(name)} is retired", *location)


def unteachable_skills(course: SkillsCourse) -> list[str]:
    """Skills with no practice item that can be offered before the skill is mastered."""
    requires = {skill.id: skill.requires for skill in course.skills}
    teachable = {skill.id for skill in course.skills if skill.generated}
    for item in course.items:
        if item.type == "practice" and not item.retired:
            needed = {name for skill in item.skills for name in requires[skill]}
            teachable.update(set(item.skills) - needed)
    return [skill.id for skill in course.skills if not skill.retired and skill.id not in teachable]


def skills_short_of_items(course: SkillsCourse) -> list[str]:
    """Skills with some practice items, but so few that a learner soon meets them again."""
    counts = Counter({skill.id: LEAST_ITEMS for skill in course.skills if skill.generated})
    for item in course.items:
        if item.type == "practice" and not item.retired:
            counts.update(dict.fromkeys(item.skills, LEAST_ITEMS if item.template else 1))
    return [skill.id for skill in course.skills if 0 < counts[skill.id] < LEAST_ITEMS]
