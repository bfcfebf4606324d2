"""Comparing teachers on simulated learners, for every kind of course.

Each teacher gets the same learners and the same random draws (common random numbers). So two
teachers can be compared learner by learner, with far less noise than either one's mean has.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.actions import Action, Options, Stop
from tutelage.core.callbacks import OnProgress, ignore_progress, part_of
from tutelage.core.events import Event, Interaction
from tutelage.core.protocols import LearnerModel, Teacher
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import fold, replay


class Pupil(Protocol):
    """A simulated learner, whose true state the teacher cannot see."""

    def respond(self, action: Action) -> Interaction:
        """Do as the action says, and return what a platform would record."""

    def score(self) -> float:
        """The scenario's metric, as things stand."""


class Metric(Struct, frozen=True, kw_only=True):
    """What a simulation measures. `words` describes it for people, including the budget."""

    name: str
    words: str
    lower_is_better: bool


class Trial(Struct, frozen=True):
    """One learner's score, and any further measures as (numerator, denominator) `tallies`."""

    score: float
    tallies: Mapping[str, tuple[float, float]] = {}


class Scenario(Protocol):
    """A course's teachers, and a population of simulated learners to try them on."""

    @property
    def metric(self) -> Metric: ...

    @property
    def budget(self) -> float:
        """How much teaching each learner gets, in the unit that the metric describes."""

    def assemble(self, teacher: str) -> tuple[LearnerModel[Any], Teacher[Any]]:
        """The named teacher, set up for this measure, and the model that it works from."""

    def pupil(self, randomness: RandomStream) -> Pupil:
        """Make a simulated learner. The same stream gives the same learner and random draws."""

    def trial(self, model: Any, teacher: Teacher[Any], seed: str) -> Trial:
        """Teach the `pupil` that the seed gives."""


class Result(Struct, frozen=True, kw_only=True):
    """A teacher's mean score, and its paired difference from the first teacher's.

    Attributes:
        measures: The scenario's other measures, pooled; None where the denominator is 0.
    """

    mean: float
    stderr: float
    difference: float
    difference_stderr: float
    measures: dict[str, float | None] = {}


def lesson(
    model: LearnerModel[Any], teacher: Teacher[Any], pupil: Pupil, seed: str, budget: int
) -> Iterator[tuple[Action, Event]]:
    """Teach until a stop or for `budget` actions, yielding each with the event that it led to."""
    state = replay(model, seed, ())
    for position in range(budget):
        action = teacher.decide(state.belief, state.progress, Options(), state.randomness).action
        if isinstance(action, Stop):
            return
        event = Event(str(position), pupil.respond(action))
        state = fold(model, state, [event])
        yield action, event


class OneLesson(ABC):
    """A base for scenarios in which each learner has a single untimed `lesson`."""

    max_actions: int

    @abstractmethod
    def pupil(self, randomness: RandomStream) -> Pupil: ...

    def trial(self, model: LearnerModel[Any], teacher: Teacher[Any], seed: str) -> Trial:
        pupil = self.pupil(RandomStream(seed, 0))
        for _ in lesson(model, teacher, pupil, seed, self.max_actions):
            pass
        return Trial(pupil.score())


def trials(
    scenario: Scenario,
    teacher: str,
    learners: int,
    seed: int,
    on_progress: OnProgress = ignore_progress,
) -> Iterator[Trial]:
    """Teach each simulated learner with the named teacher, and yield the results."""
    model, policy = scenario.assemble(teacher)
    for number in range(learners):
        yield scenario.trial(model, policy, f"{seed} {number}")
        on_progress((number + 1) / learners)


def scores(scenario: Scenario, teacher: str, learners: int, seed: int) -> NDArray[np.float64]:
    return np.array([trial.score for trial in trials(scenario, teacher, learners, seed)])


def compare(
    scenario: Scenario,
    teachers: Sequence[str],
    learners: int,
    seed: int,
    on_progress: OnProgress = ignore_progress,
) -> dict[str, Result]:
    """Try each teacher on the same learners, of whom there must be at least two."""
    results, found = {}, np.empty((len(teachers), learners))
    for row, name in enumerate(teachers):
        part = part_of(on_progress, row / len(teachers), (row + 1) / len(teachers))
        totals: dict[str, NDArray[np.float64]] = defaultdict(lambda: np.zeros(2))
        for number, trial in enumerate(trials(scenario, name, learners, seed, part)):
            found[row, number] = trial.score
            for measure, tally in trial.tallies.items():
                totals[measure] += tally
        measures = {key: float(some / of) if of else None for key, (some, of) in totals.items()}
        results[name] = replace(summarise(found[row], found[0]), measures=measures)
    return results


def summarise(own: NDArray[np.float64], first: NDArray[np.float64]) -> Result:
    """Summarise one teacher's scores, beside another's on the same learners."""
    return Result(
        mean=float(own.mean()),
        stderr=_standard_error(own),
        difference=float((own - first).mean()),
        difference_stderr=_standard_error(own - first),
    )


def _standard_error(values: NDArray[np.float64]) -> float:
    return float(values.std(ddof=1) / np.sqrt(len(values)))
