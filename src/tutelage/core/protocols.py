"""The three protocols that a teaching method implements.

A `LearnerModel` turns a learner's events into a belief about what they know. A `Teacher` turns a
belief into the next action. A `Fitter` estimates the model's parameters from many learners' logs.
Replay, simulation and the services use only these, so they work for every kind of course.
"""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar

from msgspec import Struct

from tutelage.core.actions import Choice, Options
from tutelage.core.callbacks import OnProgress
from tutelage.core.changes import Milestones
from tutelage.core.columns import LogColumns
from tutelage.core.events import Event, Interaction
from tutelage.core.learners import BeliefDescription
from tutelage.core.metrics import MasteryScores
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Model
from tutelage.core.summary import Marks

Belief = TypeVar("Belief")
Belief_contra = TypeVar("Belief_contra", contravariant=True)
Data = TypeVar("Data")


class Grader(Protocol):
    """Interprets an interaction by the course's rules. It needs no belief."""

    def check(self, interaction: Interaction) -> None:
        """Raise `InvalidArgument` unless the interaction fits the course."""

    def shown(self, interaction: Interaction) -> Sequence[int]:
        """The indices of the content that was shown, or that a reset makes unseen again."""

    def outcomes(self, interaction: Interaction) -> Sequence[float]:
        """For each answer that is evidence: 1 if right, 0 if wrong, or else its partial credit."""

    def assesses(self, interaction: Interaction) -> bool:
        """Whether it is a test, whose answers measure the learner without teaching them."""


class Tracker(Grader, Protocol[Belief]):
    """Follows a learner through their events. It never changes a belief in place."""

    def initial(self, randomness: RandomStream) -> Belief:
        """The belief about a learner with no events."""

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        """The belief after `events`, which are in time order and start at `randomness.position`.

        Splitting the events over several calls must give exactly the same belief.
        """

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        """P(correct) for each of the event's `outcomes`, without looking at them."""


class BeliefReader(Protocol[Belief]):
    """Says what a belief means, for dashboards, reports and teachers."""

    @property
    def topics(self) -> Sequence[str]:
        """The skills, classes or words that are not retired, in the course's order."""

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        """The belief to read or decide on at `time`, given that nothing has happened since."""

    def mastered(self, belief: Belief) -> frozenset[str]:
        """The skills, classes or words that the learner counts as knowing."""

    def milestones(self, belief: Belief) -> Milestones:
        """Which topics are mastered and stuck, as in `marks`. Every write asks, so it is quick."""

    def describe(
        self, belief: Belief, item_ids: Sequence[str], goal: Sequence[str] = ()
    ) -> BeliefDescription:
        """The belief for people, with a prediction for each item named.

        A kind of course that gives an `expected_score` narrows it to the `goal`, if there is one.
        """

    def marks(self, belief: Belief) -> Marks:
        """The belief by topic. Unlike `describe`, it is cheap enough for a whole school."""


class BeliefCodec(Protocol[Belief]):
    """Turns a belief into bytes and back, for the store's cache and for the policy service."""

    @property
    def version(self) -> int:
        """A number to increase when updates or the encoding change, to discard cached beliefs."""

    def encode(self, belief: Belief) -> bytes: ...

    def decode(self, data: bytes) -> Belief: ...


class LearnerModel(Tracker[Belief], BeliefReader[Belief], BeliefCodec[Belief], Protocol[Belief]):
    """All that a kind of course implements. Code that uses a model asks for the part it needs."""


class Teacher(Protocol[Belief_contra]):
    """Chooses what a learner does next."""

    def check(self, options: Options) -> None:
        """Raise `InvalidArgument` unless the options fit the course."""

    def decide(
        self, belief: Belief_contra, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        """An action, or a stop that says why. The same arguments give the same choice."""


class Fit(Struct, frozen=True):
    """Fitted parameters, and what the diagnostics found.

    Attributes:
        merits: Clear gains that predictions cannot show, such as a teacher's in paired simulation.
    """

    model: Model
    warnings: tuple[str, ...] = ()
    merits: tuple[str, ...] = ()


class Fitter(Protocol[Data]):
    """Estimates a model's parameters from logs."""

    def collect(self, histories: Iterable[Sequence[Event]]) -> Data:
        """Turn learners' logs, each in time order, into compact training data."""

    def collect_columns(self, batches: Iterable[LogColumns]) -> Data:
        """The same from histories as columns, which a fitter may have a quicker way to read."""
        return self.collect(history for batch in batches for history in batch.logs())

    def fit(self, data: Data, seed: int, on_progress: OnProgress) -> Fit:
        """Fit the parameters. The same data and seed give the same result."""


class Check(NamedTuple):
    """How often a model's decisions went wrong in one way, and the share that is tolerable.

    Attributes:
        words: What went wrong, with `{}` for the share.
    """

    words: str
    failures: float
    trials: int
    limit: float


class Audit(Protocol):
    """Judges a model's decisions, as log loss judges its predictions."""

    @property
    def binding(self) -> bool:
        """Whether a failed check holds a refit back, or only warns."""

    @property
    def counts(self) -> dict[str, float]:
        """All that it has found in the learners who were added."""

    def merge(self, counts: Mapping[str, float]) -> None:
        """Add the learners of another audit of this model, given its `counts`."""

    def add(self, history: Iterable[Event]) -> None:
        """Replay the history of a learner who was held out of the fit."""

    def scores(self) -> MasteryScores:
        """How the model's mastery decisions held up for the learners who were added."""

    def checks(self) -> Sequence[Check]:
        """Check those learners and some simulated ones. Every model gives the same order."""
