"""What a platform may ask of a teacher, and what the teacher answers."""

from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar

from msgspec import Struct

from tutelage.core.events import Event, Receipt


class Options(Struct, frozen=True, kw_only=True):
    """Narrows what the teacher may choose.

    Attributes:
        goal: The skills to master; their prerequisites are taught first. Empty means all.
        include: Choose only among these items. Empty means all.
        exclude: Never choose these items.
        top_k: How many actions to return at most.
    """

    goal: Sequence[str] = ()
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    top_k: int = 1


class Turn(Struct, frozen=True):
    """One row of a batch of steps: a learner, and an event to record first if there is one."""

    learner_id: str
    event: Event | None = None
    options: Options = Options()


class StopCause(StrEnum):
    """Why teaching stopped."""

    UNSPECIFIED = "unspecified"  # also how a cause from a newer server reads
    MASTERED = "mastered"
    STUCK = "stuck"
    EXHAUSTED = "exhausted"
    BLOCKED = "blocked"


class Practice(Struct, frozen=True, kw_only=True):
    """Present `item`, to work on `skill`."""

    kind: ClassVar[str] = "practice"
    item: str
    skill: str
    reason: str
    mastery: float
    p_correct: float
    payload: str = ""


class Stop(Struct, frozen=True, kw_only=True):
    """There is nothing more to offer."""

    kind: ClassVar[str] = "stop"
    cause: StopCause
    reason: str


Action = Practice | Stop


class Choice(Struct, frozen=True):
    """A teacher's answer: its action, the runners-up, and the chance that it would so choose."""

    action: Action
    alternatives: tuple[Action, ...] = ()
    selection_probability: float = 1.0


class Decision(Choice, frozen=True, kw_only=True):
    """A choice as the platform gets it. After a step, `receipt` says what became of the event."""

    id: str
    release_id: str
    receipt: Receipt | None = None

    @property
    def kind(self) -> str:
        """The action's kind, such as "practice" or "stop"."""
        return self.action.kind

    @property
    def item(self) -> str | None:
        """The item to present, or None if the action has none."""
        return self.action.item if isinstance(self.action, Practice) else None

    @property
    def reason(self) -> str:
        """Why, in words for people."""
        return self.action.reason
