"""The course file of a vocabulary course."""

from collections import Counter, defaultdict
from datetime import datetime
from itertools import count
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, AwareDatetime, Field

from tutelage.core.courses import (
    SUM_TOLERANCE,
    Course,
    CourseError,
    Entry,
    Id,
    Payload,
    Section,
    Share,
    check_size,
    check_unique,
)
from tutelage.core.wording import quote

MAX_WORDS = 5_000
MAX_CONCEPTS = 10_000
MAX_IMAGES = 50_000
MAX_LESSON_WORDS = 30
MAX_BUDGET = 86_400

FLOOR = 0.01
"""The least likelihood that an image gives any concept, so that no picture rules one out."""

PLAIN_FLOOR = 1e-4
"""The same for an image that shows one concept alone, which leaves much less doubt."""

CLEAR = 0.0101
"""The least share that counts as showing a concept."""


def _ordered(ends: tuple[float, float]) -> tuple[float, float]:
    if ends[0] > ends[1]:
        raise ValueError("give the lowest value first")
    return ends


Rate = Annotated[float, Field(ge=0.01, le=1)]
Range = Annotated[tuple[Rate, Rate], AfterValidator(_ordered)]
Seconds = Annotated[float, Field(ge=0.1, le=3600)]


class Word(Entry):
    means: Id
    lesson: Id | None = None
    payload: Payload = ""


class Image(Entry):
    concepts: dict[Id, Share]
    payload: Payload = ""


class Costs(Section):
    """The seconds that each action takes. The cost of a test is for a whole lesson's words."""

    teach: Seconds = 5.0
    ask: Seconds = 5.0
    test: Seconds = 50.0


class Assumptions(Section):
    """What a course assumes of learners until a refit. They are uniform over the two ranges."""

    costs: Costs = Costs()
    absorption: Range = (0.3, 1.0)
    strength: Range = (0.2, 1.0)
    noise: float = Field(default=0.05, ge=0.001, le=0.9)


class TeacherSettings(Section):
    name: str = "greedy"
    budget: float = Field(default=3600.0, ge=0, le=MAX_BUDGET)


class FormerLesson(Section):
    """A lesson as it was until an edit. The server keeps these, to judge earlier tests by them."""

    meanings: dict[Id, Id] = Field(min_length=1)
    pass_mark: float = Field(gt=0, le=1)
    until: AwareDatetime


class VocabularyCourse(Assumptions, Course):
    pass_mark: float = Field(default=0.8, gt=0, le=1)
    lesson_size: int = Field(default=10, ge=1, le=20)
    training_rounds: int = Field(default=40, ge=0, le=400)
    teacher: TeacherSettings = TeacherSettings()
    concepts: tuple[Id, ...] = Field(max_length=MAX_CONCEPTS)
    words: tuple[Word, ...] = Field(min_length=1)
    images: tuple[Image, ...] = Field(min_length=1)
    former_lessons: tuple[FormerLesson, ...] | None = None


def check_structure(course: VocabularyCourse) -> None:
    """Refuse a course whose parts do not fit together, or that is too large."""
    for key, entries, limit in (
        ("words", course.words, MAX_WORDS),
        ("images", course.images, MAX_IMAGES),
    ):
        check_size(entries, key, limit)
        check_unique(entries, key)
    if course.teacher.budget < course.costs.teach + course.costs.test:
        raise CourseError("it does not fit one teach and one test", "teacher", "budget")
    concepts = set(course.concepts)
    if len(concepts) < len(course.concepts):
        raise CourseError("a concept is named twice", "concepts")
    if len(concepts) < 2:
        raise CourseError("there must be at least two concepts to tell apart", "concepts")
    _check_words(course, concepts)


def _check_words(course: VocabularyCourse, concepts: set[str]) -> None:
    pictured: set[str] = set()
    for position, image in enumerate(course.images):
        if not image.retired:
            _check_image(image, concepts, "images", position, "concepts")
            pictured.update(name for name, share in image.concepts.items() if share >= CLEAR)
    words = {position: word for position, word in enumerate(course.words) if not word.retired}
    if not words:
        raise CourseError("every word is retired", "words")
    for position, word in words.items():
        if word.means not in concepts:
            raise CourseError(
                f"there is no concept {quote(word.means)}", "words", position, "means"
            )
        if word.means not in pictured:
            raise CourseError(
                f"no image shows {quote(word.means)} with a share above {FLOOR}, "
                f"so {quote(word.id)} cannot be taught",
                *("words", position),
            )


def _check_image(image: Image, concepts: set[str], *location: str | int) -> None:
    for name in image.concepts:
        if name not in concepts:
            raise CourseError(f"there is no concept {quote(name)}", *location)
    total = sum(image.concepts.values())
    if abs(total - 1) > SUM_TOLERANCE:
        raise CourseError(f"the shares add up to {total:.6g}; they must add up to 1", *location)


def with_lessons(course: VocabularyCourse, old: VocabularyCourse) -> VocabularyCourse:
    """Put every word in a lesson. Words keep their old lessons when others are edited."""
    same_size = old.lesson_size == course.lesson_size
    earlier = {word.id: word.lesson for word in old.words if same_size or word.retired}
    lessons = {word.id: word.lesson or earlier.get(word.id) for word in course.words}
    loose = [word.id for word in course.words if not (lessons[word.id] or word.retired)]
    taken = set(lessons.values())
    names = (name for name in map(str, count(1)) if name not in taken)
    groups = np.array_split(np.arange(len(loose)), max(1, round(len(loose) / course.lesson_size)))
    for name, group in zip(names, groups, strict=False):
        lessons.update((loose[position], name) for position in group)

    words = tuple(word.model_copy(update={"lesson": lessons[word.id]}) for word in course.words)
    ((name, size),) = Counter(str(word.lesson) for word in words if not word.retired).most_common(1)
    if size > MAX_LESSON_WORDS:
        limit = f"the limit is {MAX_LESSON_WORDS}"
        raise CourseError(f"the lesson {quote(name)} has {size:,} words; {limit}", "words")
    return course.model_copy(update={"words": words})


def with_history(
    course: VocabularyCourse, old: VocabularyCourse, now: datetime
) -> VocabularyCourse:
    """Record the lessons that this edit changes as `former_lessons`, which end at `now`."""

    def lessons(version: VocabularyCourse) -> list[dict[str, str]]:
        found: dict[str | None, dict[str, str]] = defaultdict(dict)
        for word in version.words:
            if not word.retired:
                found[word.lesson][word.id] = word.means
        return list(found.values())

    kept = {frozenset(meanings.items()) for meanings in lessons(course)}
    ended = (
        FormerLesson(meanings=meanings, pass_mark=old.pass_mark, until=now)
        for meanings in lessons(old)
        if frozenset(meanings.items()) not in kept or old.pass_mark != course.pass_mark
    )
    former = (*(old.former_lessons or ()), *ended)
    return course.model_copy(update={"former_lessons": former or None})
