"""Comparing teachers on simulated learners, for every kind of course.

Each teacher gets the same learners with the same luck, so a difference between two teachers is
measured learner by learner, with far less noise than either mean has.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.actions import Action, Options, Stop
from tutelage.core.events import Event
from tutelage.core.protocols import LearnerModel, Pupil, Report, Scenario, Teacher, ignore_progress
from tutelage.core.randomness import Dice
from tutelage.core.replay import fold, replay


class Result(Struct, frozen=True, kw_only=True):
    """A teacher's mean score, and its paired difference from the first teacher's."""

    mean: float
    stderr: float
    difference: float
    difference_stderr: float


def lesson(
    model: LearnerModel[Any], teacher: Teacher[Any], pupil: Pupil, seed: str, budget: int
) -> Iterator[tuple[Action, Event]]:
    """Teach until a stop or for `budget` actions, yielding each with the event that it led to."""
    state = replay(model, seed, ())
    for position in range(budget):
        action = teacher.decide(state.belief, state.progress, Options(), state.dice).action
        if isinstance(action, Stop):
            return
        event = Event(str(position), pupil.respond(action))
        state = fold(model, state, [event])
        yield action, event


def scores(
    scenario: Scenario, teacher: str, learners: int, seed: int, report: Report = ignore_progress
) -> NDArray[np.float64]:
    """Each learner's score after a lesson from the named teacher."""
    model, policy = scenario.assemble(teacher)
    results = np.empty(learners)
    for number in range(learners):
        name = f"{seed} {number}"
        pupil = scenario.pupil(Dice(name, 0))
        for _ in lesson(model, policy, pupil, name, scenario.max_actions):
            pass
        results[number] = pupil.score()
        report((number + 1) / learners)
    return results


def compare(
    scenario: Scenario,
    teachers: Sequence[str],
    learners: int,
    seed: int,
    report: Report = ignore_progress,
) -> dict[str, Result]:
    """Try each teacher on the same learners, of whom there must be at least two."""
    found: dict[str, NDArray[np.float64]] = {}
    for name in teachers:
        found[name] = scores(
            scenario, name, learners, seed, lambda done: report((len(found) + done) / len(teachers))
        )
    return {name: summarise(own, found[teachers[0]]) for name, own in found.items()}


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
