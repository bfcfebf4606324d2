"""What a platform may ask of a teacher, and what the teacher answers."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from typing import ClassVar

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.changes import TopicChange
from tutelage.core.events import (
    Answer,
    Event,
    ExampleShown,
    Receipt,
    Response,
    SkillAnswer,
    TestTaken,
    WordAsked,
    WordTaught,
)

MAX_HOMEWORK_ITEMS = 1000


class Homework(Struct, frozen=True):
    """Items that must be done, whatever is mastered, stuck or locked.

    Attributes:
        set_time: With a time zone. Only answers from then on count, so keep it for every request.
    """

    item_ids: Sequence[str]
    set_time: datetime


class Options(Struct, frozen=True, kw_only=True):
    """Limits on what the teacher may choose in one decision.

    Attributes:
        goal: The skills, classes or words to master, with any prerequisites first. Empty means all.
        include: Choose only among these items, examples or images. Empty means all.
        exclude: Never choose these items, examples or images.
        top_k: How many actions to return at most.
        seconds_left: In a skills or vocabulary course, the time left in this session.
        homework: In a skills course, offer these items until they are done, and then stop.
    """

    goal: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    top_k: int = 1
    seconds_left: float | None = None
    homework: Homework | None = None


class Turn(Struct, frozen=True):
    """One row of a batch of steps: a learner, and optionally an event to record first."""

    learner_id: str
    event: Event | None = None
    options: Options = Options()
    class_id: str = ""


class StopCause(StrEnum):
    """Why teaching stopped."""

    UNSPECIFIED = "unspecified"  # a cause that only a newer server knows also reads as this
    MASTERED = "mastered"
    STUCK = "stuck"
    EXHAUSTED = "exhausted"
    BLOCKED = "blocked"
    BUDGET = "budget"
    UNREACHABLE = "unreachable"
    DONE = "done"


class Practice(Struct, frozen=True, kw_only=True):
    """Present `item`, to work on `skill`. If it is `instruction`, record a view and no score.

    Attributes:
        generated: There is no item. Make up a question of about that `difficulty`.
        problem: The problem of which the item is step number `step` of `steps`, if any.
        homework_left: How many of the request's homework items are not done, this one included.
        placement: It is a placement question, which may be on something not yet taught.
    """

    kind: ClassVar[str] = "practice"
    item: str
    skill: str
    reason: str
    mastery: float
    p_correct: float
    payload: str = ""
    instruction: bool = False
    skill_title: str = ""
    generated: bool = False
    difficulty: float | None = None
    problem: str = ""
    step: int = 0
    steps: int = 0
    homework_left: int = 0
    placement: bool = False

    def answered(self, score: float) -> Answer | SkillAnswer:
        """What to record afterwards, whether the question was an item or was generated."""
        if self.generated:
            return SkillAnswer((self.skill,), score, self.difficulty)
        return Answer(self.item, score)

    def not_learned(self) -> Answer | SkillAnswer:
        """What to record if the learner says that they have not learned this."""
        return replace(self.answered(0.0), not_learned=True)


class ShowExample(Struct, frozen=True, kw_only=True):
    """Show the example `item` with its label, optionally asking the learner to guess first.

    Attributes:
        explanation: The author's own text.
        confused_with: The class that this learner most mixes up with `label`, or is likeliest to.
        contrast: A sentence on the features that tell the example from that class. It is empty if
            the features have no names, or if none tells them apart.
        features: Only for a synthesised example: what to draw.
        expected_error: The share of examples that the learner is expected to get wrong now.
        expected_error_after: The same, once they have seen this one.
    """

    kind: ClassVar[str] = "show_example"
    item: str
    label: str
    reason: str
    p_correct: float
    expected_error: float
    expected_error_after: float
    payload: str = ""
    explanation: str = ""
    confused_with: str = ""
    contrast: str = ""
    features: tuple[float, ...] = ()

    def shown(self, choice: str = "") -> ExampleShown:
        """What to record afterwards. `choice` is the class that the learner guessed, if any."""
        return ExampleShown(self.item, choice, self.features, self.label if self.features else "")


class Content(Struct, frozen=True):
    """Something in a course, and whatever its author attached to it."""

    id: str
    payload: str = ""


class Teach(Struct, frozen=True, kw_only=True):
    """Say that `image` shows `word`, or with `negative` that it does not.

    Attributes:
        goodness: The learner's expected belief in the word's right meaning.
    """

    kind: ClassVar[str] = "teach"
    word: Content
    image: Content
    negative: bool
    goodness: float
    reason: str

    def taught(self) -> WordTaught:
        """What to record afterwards."""
        return WordTaught(self.word.id, self.image.id, self.negative)


class Ask(Struct, frozen=True, kw_only=True):
    """Ask which of `images` fits `word` better, and give no feedback."""

    kind: ClassVar[str] = "ask"
    word: Content
    images: tuple[Content, ...]
    goodness: float
    p_correct: float
    reason: str

    def answered(self, choice: str) -> WordAsked:
        """What to record afterwards. `choice` is the id of the image chosen."""
        return WordAsked(self.word.id, tuple(image.id for image in self.images), choice)


class Test(Struct, frozen=True, kw_only=True):
    """Ask `questions`, and give no feedback."""

    __test__: ClassVar[bool] = False  # or pytest would collect it from users' test modules
    kind: ClassVar[str] = "test"
    questions: tuple[Content, ...]
    reason: str
    expected_error: float | None = None

    def taken(self, outcomes: Mapping[str, str | bool]) -> TestTaken:
        """Build the event to record. `outcomes` maps each question to its answer, or to a bool."""
        return TestTaken(tuple(Response(*pair) for pair in outcomes.items()))


class Stop(Struct, frozen=True, kw_only=True):
    """There is nothing more to offer.

    Attributes:
        expected_error: In a concept course, the share of examples that they would now get wrong.
        come_back: When there will next be something to practise or review.
    """

    kind: ClassVar[str] = "stop"
    cause: StopCause
    reason: str
    expected_error: float | None = None
    come_back: datetime | None = None


Action = Practice | ShowExample | Teach | Ask | Test | Stop


class Choice(Struct, frozen=True):
    """A teacher's action, the runners-up, and the probability that it picks this action."""

    action: Action
    alternatives: tuple[Action, ...] = ()
    selection_probability: float = 1.0


class Decision(Choice, frozen=True, kw_only=True):
    """A `Choice` as the client receives it. After a step, `receipt` is that of the event."""

    id: str
    release_id: str
    receipt: Receipt | None = None
    experiment_id: str = ""
    arm: str = ""

    @property
    def kind(self) -> str:
        """The action's kind, such as "practice" or "stop"."""
        return self.action.kind

    @property
    def item(self) -> str | None:
        """The item, example or word to present, or None if the action has none."""
        if isinstance(self.action, Teach | Ask):
            return self.action.word.id
        return self.action.item or None if isinstance(self.action, Practice | ShowExample) else None

    @property
    def changes(self) -> tuple[TopicChange, ...]:
        """After a step, what its event caused to be mastered, lost or stuck."""
        return self.receipt.changes if self.receipt else ()

    @property
    def reason(self) -> str:
        """Why, in words for people."""
        return self.action.reason
