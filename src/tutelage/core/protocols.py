"""The three protocols that a teaching method implements, and the kind that assembles them.

Replay, evaluation, simulation and the services are written against these alone.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, Protocol, TypeVar

from msgspec import Struct

from tutelage.core.actions import Action, Choice, Options
from tutelage.core.courses import Course
from tutelage.core.events import Event, Interaction
from tutelage.core.learners import Standing
from tutelage.core.metrics import MasteryScores
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Bundle, Model
from tutelage.core.reporting import Reporter
from tutelage.core.summary import Marks

Belief = TypeVar("Belief")
Belief_contra = TypeVar("Belief_contra", contravariant=True)
Data = TypeVar("Data")
CourseT = TypeVar("CourseT", bound=Course)

OVERRIDDEN = "a rollback or promotion still overrides the file's"

OnProgress = Callable[[float], None]
"""A callback that long work calls now and then with the fraction done."""


MapShards = Callable[[Callable[[bytes], bytes], Sequence[bytes]], Iterable[bytes]]
"""Like `map`, for the shards of a fit. It may hand them to other threads or machines."""


def ignore_progress(_: float) -> None:
    """The callback for a caller who shows no progress."""


def part_of(on_progress: OnProgress, start: float, end: float) -> OnProgress:
    """The callback for a stage that runs from the fraction `start` of the work to `end`."""
    return lambda done: on_progress(start + (end - start) * done)


class Grader(Protocol):
    """Interprets an interaction by the course's rules. It needs no belief."""

    def check(self, interaction: Interaction) -> None:
        """Raise `InvalidArgument` unless the interaction fits the course."""

    def shown(self, interaction: Interaction) -> Sequence[int]:
        """By index in the course, the content that was shown, or that a reset makes new again."""

    def outcomes(self, interaction: Interaction) -> Sequence[float]:
        """For each answer that is evidence: 1 if right, 0 if wrong, or else its partial credit."""

    def assesses(self, interaction: Interaction) -> bool:
        """Whether its answers only measure, and were no chance to learn."""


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

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> Standing:
        """The belief for people, with a prediction for each item named."""

    def marks(self, belief: Belief) -> Marks:
        """The belief by topic. Unlike `describe`, it is cheap enough for a whole school."""


class BeliefCodec(Protocol[Belief]):
    """Turns a belief into bytes and back, for the store's cache and for the policy service."""

    @property
    def version(self) -> int:
        """Raised whenever updates or the encoding change, which discards cached beliefs."""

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
        """Pack learners' logs, each in time order, without holding on to their events."""

    def fit(self, data: Data, seed: int, on_progress: OnProgress) -> Fit:
        """The same data and seed give the same fit."""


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

    def add(self, history: Iterable[Event]) -> None:
        """Follow a learner whom the model was not fitted to."""

    def scores(self) -> MasteryScores:
        """How the learners who were followed did."""

    def checks(self) -> Sequence[Check]:
        """On those learners and on made-up ones, in the same order for any model of the course."""


class Pupil(Protocol):
    """A simulated learner, whose true state the teacher cannot see."""

    def respond(self, action: Action) -> Interaction:
        """Do as the action says, and return what a platform would record."""

    def score(self) -> float:
        """The scenario's metric, as things stand."""


class Metric(Struct, frozen=True, kw_only=True):
    """What a simulation measures, in `words` that end with how the budget counts."""

    name: str
    words: str
    lower_is_better: bool


class Trial(Struct, frozen=True):
    """One learner's score, and for any other measures a count and what it is out of."""

    score: float
    tallies: Mapping[str, tuple[float, float]] = {}


class Scenario(Protocol):
    """A course's teachers, and a population of simulated learners to try them on."""

    @property
    def metric(self) -> Metric: ...

    @property
    def budget(self) -> float:
        """In the unit that the metric's words give."""

    def assemble(self, teacher: str) -> tuple[LearnerModel[Any], Teacher[Any]]:
        """The named teacher, set up for this measure, and the model that it works from."""

    def pupil(self, randomness: RandomStream) -> Pupil:
        """A new learner. The same random stream gives the same one, with the same luck."""

    def trial(self, model: Any, teacher: Teacher[Any], seed: str) -> Trial:
        """Teach the `pupil` that the seed gives."""


class Revision(Struct, frozen=True):
    """The result of applying a course file.

    Attributes:
        retuned: The file changed parameters or the teacher, so a rollback has something to undo.
        fit_dropped: The fitted parameters do not hold for the new course, and are gone from it.
    """

    course: Course
    bundle: Bundle
    retuned: bool
    warnings: tuple[str, ...]
    fit_dropped: bool = False

    @classmethod
    def of(
        cls,
        live: Bundle | None,
        old: Course,
        new: Course,
        model: Model,
        retuned: bool,
        warnings: Iterable[str],
    ) -> "Revision":
        """Bundle `new` with `model`. The live teacher stays unless the file changed its own."""
        same_teacher = live is not None and old.teacher == new.teacher
        declared = new.teacher.model_dump(exclude_none=True)
        bundle = Bundle(
            course=new.model_dump(mode="json", exclude_none=True),
            model=model,
            teacher=live.teacher if live and same_teacher else declared,
        )
        overridden = [f"{OVERRIDDEN} teacher"] * (bundle.teacher != declared)
        return cls(new, bundle, retuned or not same_teacher, (*overridden, *warnings))


class Kind(Protocol[CourseT]):
    """A kind of course: its file, and the models, teachers and fitters that go with it."""

    @property
    def models(self) -> Sequence[str]:
        """The names of the models that it can fit and serve."""

    @property
    def chooser(self) -> str | None:
        """If it has several, the name under which a fit picks one, as refits do by default."""

    @property
    def teachers(self) -> Sequence[str]:
        """The names of its teachers, the default first."""

    @property
    def reporter(self) -> Reporter:
        """Its part of the class report."""

    def parse(self, values: dict[str, Any]) -> CourseT:
        """Validate a course file's values, or raise `CourseError`."""

    def load(self, values: dict[str, Any]) -> CourseT:
        """Read back a stored revision, without the checks that it passed when it was applied."""

    def revise(self, live: Bundle | None, course: CourseT, now: datetime | None = None) -> Revision:
        """Apply `course` over the live release: retire what it drops, keep what was fitted.

        `now` is when the change goes live. Work with no server leaves it out.
        """

    def decision_time(self, event_time: datetime, now: datetime) -> datetime:
        """The time as of which a `Step` decides, just after it has recorded an event."""
        return now

    def with_logged_scores(self, bundle: Bundle, target: Bundle, scores: Iterable[float]) -> Bundle:
        """The bundle, with what `clash` needs to know from the log. `scores` is read lazily."""
        return bundle

    def faults(self, course: CourseT, model: Model) -> list[str]:
        """Why parameters from outside may not be published. Empty if they may."""

    def clash(self, source: Bundle, target: Bundle) -> str:
        """Why the parameters of `source` do not hold for the course and teacher of `target`."""

    def assemble(self, course: CourseT, bundle: Bundle) -> tuple[LearnerModel[Any], Teacher[Any]]:
        """The bundle's model and teacher, where `course` is its course, already loaded."""

    def fitter(
        self,
        course: CourseT,
        model_name: str,
        live: Bundle | None = None,
        map_shards: MapShards = map,
    ) -> Fitter[Any]:
        """A fitter of one of `models`, to challenge `live`. Only it may load a fitting library."""

    def audit(self, model: Any) -> Audit | None:
        """An audit of a model that `assemble` gave, if refits of this kind have one."""

    def scenario(
        self, course: CourseT, bundle: Bundle, traits: Mapping[str, object], budget: int | None
    ) -> Scenario:
        """A simulation of the bundle. `traits` make its learners differ from what is assumed."""
