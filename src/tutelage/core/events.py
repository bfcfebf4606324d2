"""Events: the records of what learners did and were shown.

Logs store these structs by position and tag. Add fields at the end, with a default, and never
reuse a tag.
"""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import ClassVar, Literal

from msgspec import Struct

from tutelage.core.changes import TopicChange
from tutelage.core.errors import InvalidArgument, TutelageError
from tutelage.core.ids import check_id

UNTIMED = datetime.min.replace(tzinfo=UTC)
"""The time of history whose time is unknown. It sorts before every real time."""

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
MAX_CLOCK_LEAD = timedelta(hours=1)
MAX_DURATION_SECONDS = 366 * 86400
MAX_RESPONSES = 1000
MAX_ANSWER_SKILLS = 16
MAX_DIFFICULTY = 5
_MAX_SKILL_BYTES = 2**20  # so that any event fits in a page
MAX_CLASSES = 20


class _Logged(Struct, frozen=True, array_like=True, omit_defaults=True):
    pass


class Answer(_Logged, frozen=True, tag=1):
    """An answer to an item, with a score from 0 to 1, and the hints taken before it.

    Attributes:
        not_learned: The learner said "I have not learned this". The score must be 0.
    """

    item_id: str
    score: float
    attempt: int = 1
    hints: int = 0
    not_learned: bool = False


class SkillAnswer(_Logged, frozen=True, tag=32):
    """An answer to a question that is no item of the course, such as a chat tutor's.

    Attributes:
        difficulty: On the scale of an item's. None for a question that is usual for its skills.
    """

    skill_ids: tuple[str, ...]
    score: float
    difficulty: float | None = None
    attempt: int = 1
    hints: int = 0
    not_learned: bool = False


class View(_Logged, frozen=True, tag=2):
    """An item that was shown and not answered, such as a video."""

    item_id: str


class ExampleShown(_Logged, frozen=True, tag=3):
    """An example that was shown with its label.

    Attributes:
        choice: The class that the learner named before seeing the label, if asked.
        features: With `label`, only for a synthesised example, which the course does not list.
    """

    example_id: str
    choice: str = ""
    features: tuple[float, ...] = ()
    label: str = ""


class Response(_Logged, frozen=True):
    """The answer to a test's question: what the learner named, or only whether it was right."""

    question_id: str
    outcome: str | bool


class TestTaken(_Logged, frozen=True, tag=4):
    """Questions that were answered with no feedback."""

    __test__: ClassVar[bool] = False  # or pytest would collect it from users' test modules
    responses: tuple[Response, ...]


class WordTaught(_Logged, frozen=True, tag=5):
    """The learner was told that an image shows a word, or with `negative` that it does not."""

    word_id: str
    image_id: str
    negative: bool = False


class WordAsked(_Logged, frozen=True, tag=6):
    """The learner chose which of two images fits a word better."""

    word_id: str
    image_ids: tuple[str, ...]
    choice: str


class Void(_Logged, frozen=True, tag=7):
    """A correction: an event in the learner's log counts as if it had never been recorded."""

    event_id: str


class Reset(_Logged, frozen=True, tag=8):
    """The learner starts some skills afresh, or with none named the whole course.

    Attributes:
        follows_log: The reset applies after every event that arrived before it, whatever their
            times. The server sets this if a client's fast clock has dated one of them later.
    """

    skill_ids: tuple[str, ...] = ()
    follows_log: bool = False


class Mark(_Logged, frozen=True, tag=30):
    """A teacher's decision that some skills are mastered, or are to be taught afresh."""

    skill_ids: tuple[str, ...]
    state: Literal["mastered", "open"]


class SeededSkill(_Logged, frozen=True):
    """A learner's standing on one skill of another course."""

    skill_id: str
    mastery: float
    mastered: bool


class Seed(_Logged, frozen=True, tag=31):
    """A learner's standing in another course. It holds a copy, so replay reads only this log.

    Attributes:
        skills: Leave it empty for the server to fill in.
    """

    course_id: str
    skills: tuple[SeededSkill, ...] = ()

    @property
    def skill_ids(self) -> tuple[str, ...]:
        return tuple(skill.skill_id for skill in self.skills)


class PlacementRequest(_Logged, frozen=True, tag=20):
    """The platform asks for the learner to be placed again, as after a holiday."""


Override = Mark | Seed | PlacementRequest
"""What sets a learner's standing without being anything that they did. It is never evidence."""


class ClassChange(_Logged, frozen=True, tag=40):
    """The learner is now in these classes and no others. The first is their `class_id`."""

    class_ids: tuple[str, ...] = ()


Interaction = (
    Answer
    | View
    | ExampleShown
    | TestTaken
    | WordTaught
    | WordAsked
    | ClassChange
    | Void
    | Reset
    | SkillAnswer
    | Override
)

_NO_ACTIVITY = ClassChange | Void | Reset | Override


class Event(_Logged, frozen=True):
    """One entry of a learner's log.

    Attributes:
        id: Unique for the learner in the course. Sending it again records nothing new.
        time: With a time zone, or `UNTIMED`. Leave it None to mean the time of arrival; an event
            read from a log always has one.
        duration: In seconds.
        experiment_id: With `arm`, set by the server if the event counts in an experiment.
    """

    id: str
    interaction: Interaction
    time: datetime | None = None
    duration: float | None = None
    decision_id: str = ""
    experiment_id: str = ""
    arm: str = ""


class Receipt(Struct, frozen=True):
    """The result of recording an event. Only rows of a batch or stream carry an `error`.

    Attributes:
        changes: What was mastered, lost or became stuck. In a batch, a learner's last new event
            lists the net effect of them all.
    """

    event_id: str
    duplicate: bool = False
    error: TutelageError | None = None
    changes: tuple[TopicChange, ...] = ()


def type_of(interaction: Interaction) -> str:
    """The interaction's name in requests and exports, such as "test_taken"."""
    return _snake_case(type(interaction).__name__)


@cache
def _snake_case(name: str) -> str:
    return re.sub(r"\B(?=[A-Z])", "_", name).lower()


def field_of(interaction: Interaction) -> str:
    """The path of the interaction's field in a request, for error messages."""
    return f"event.{type_of(interaction)}"


def misfit(interaction: Interaction, kind: str) -> InvalidArgument:
    """The error for an interaction that belongs to another kind of course."""
    field = field_of(interaction)
    if isinstance(interaction, Reset):
        return InvalidArgument(f"a {kind} course has no skills; reset all of it", field)
    if isinstance(interaction, SkillAnswer | Override):
        what = type_of(interaction)
        return InvalidArgument(
            f"a {kind} course has no skills, so it takes no {what} events", field
        )
    return InvalidArgument(f"a {kind} course takes no {type_of(interaction)} events", field)


def cancels(interaction: Interaction) -> bool:
    """Whether this is a void or a whole-course reset. Replay handles those, not the model."""
    if isinstance(interaction, Reset):
        return not interaction.skill_ids
    return isinstance(interaction, Void)


def bypasses_model(interaction: Interaction) -> bool:
    """Whether no learner model ever sees it: it cancels other events, or only changes classes."""
    return cancels(interaction) or isinstance(interaction, ClassChange)


def is_activity(interaction: Interaction) -> bool:
    """Whether it is something that the learner did or was shown, and so no correction."""
    return not isinstance(interaction, _NO_ACTIVITY)


def restarts_skills(interaction: Interaction) -> bool:
    """Whether this is a reset or a reopening, after which the skills' items count as unseen."""
    if isinstance(interaction, Mark):
        return interaction.state == "open"
    return isinstance(interaction, Reset)


def time_of(event: Event) -> datetime:
    """The key that puts a log in event-time order."""
    return event.time or UNTIMED


def check_time(time: datetime, now: datetime, field: str = "event.time") -> None:
    """Refuse a time before 1970, or one in the future that would sort after real events."""
    if time > now + MAX_CLOCK_LEAD:
        problem = "is more than an hour in the future"
    elif UNTIMED != time < EPOCH:
        problem = "is before 1970"
    else:
        return
    raise InvalidArgument(f"the time {time.isoformat()} {problem}", field)


def check_event(event: Event, now: datetime) -> None:
    """Refuse an event that is malformed, whatever its course."""
    check_id(event.id, "event.id")
    if event.decision_id:
        check_id(event.decision_id, "event.decision_id")
    if event.time is not None:
        check_time(event.time, now)
    if event.duration is not None and not 0 <= event.duration <= MAX_DURATION_SECONDS:
        raise InvalidArgument("the duration is negative, or over a year", "event.duration")
    _check_interaction(event.interaction)


def _check_classes(class_ids: tuple[str, ...]) -> None:
    field = "event.class_change.class_ids"
    if len(class_ids) > MAX_CLASSES:
        raise InvalidArgument(f"a learner can be in at most {MAX_CLASSES} classes", field)
    if len({check_id(class_id, field) for class_id in class_ids}) < len(class_ids):
        raise InvalidArgument("a class is named twice", field)


def _check_interaction(interaction: Interaction) -> None:
    match interaction:
        case ClassChange(class_ids):
            _check_classes(class_ids)
        case Answer(score=score) | SkillAnswer(score=score) if not 0 <= score <= 1:
            field = f"{field_of(interaction)}.score"
            raise InvalidArgument(f"the score is {score}; it must be from 0 to 1", field)
        case Answer(not_learned=True) | SkillAnswer(not_learned=True) if interaction.score:
            field = f"{field_of(interaction)}.score"
            raise InvalidArgument('an answer of "not learned" has no score but 0', field)
        case SkillAnswer() as answer:
            _check_skill_answer(answer)
        case Mark(skill_ids):
            _check_skills(skill_ids, "event.mark.skill_ids")
        case Seed() as seed:
            _check_seed(seed)
        case Void(event_id):
            check_id(event_id, "event.void.event_id")
        case Reset(skill_ids) if len(set(skill_ids)) < len(skill_ids):
            raise InvalidArgument("a skill is named twice", "event.reset.skill_ids")
        case TestTaken(responses):
            _check_responses(responses)


def _check_responses(responses: Sequence[Response]) -> None:
    field = "event.test_taken.responses"
    if not 1 <= len(responses) <= MAX_RESPONSES:
        raise InvalidArgument(f"a test takes 1 to {MAX_RESPONSES:,} responses", field)
    if len({response.question_id for response in responses}) < len(responses):
        raise InvalidArgument("a question is answered twice", field)


def _check_seed(seed: Seed) -> None:
    check_id(seed.course_id, "event.seed.course_id")
    _check_skills(seed.skill_ids, "event.seed.skills")
    if not all(0 <= skill.mastery <= 1 for skill in seed.skills):
        raise InvalidArgument("a mastery must be from 0 to 1", "event.seed.skills")


def _check_skills(skill_ids: Sequence[str], field: str) -> None:
    if not skill_ids:
        raise InvalidArgument("name at least one skill", field)
    if sum(len(name.encode()) for name in skill_ids) > _MAX_SKILL_BYTES:
        raise InvalidArgument(f"the skills' ids take over {_MAX_SKILL_BYTES:,} bytes", field)
    if len(set(skill_ids)) < len(skill_ids):
        raise InvalidArgument("a skill is named twice", field)


def _check_skill_answer(answer: SkillAnswer) -> None:
    field = "event.skill_answer.skill_ids"
    _check_skills(answer.skill_ids, field)
    if len(answer.skill_ids) > MAX_ANSWER_SKILLS:
        raise InvalidArgument(f"an answer can name at most {MAX_ANSWER_SKILLS} skills", field)
    if not abs(answer.difficulty or 0) <= MAX_DIFFICULTY:
        raise InvalidArgument(
            f"the difficulty is {answer.difficulty}; it must be from -{MAX_DIFFICULTY} to "
            f"{MAX_DIFFICULTY}",
            "event.skill_answer.difficulty",
        )
