"""Refitting a vocabulary course, in three stages.

It measures how long each action takes, estimates the learners' ranges of ability, and then tunes
the course's teacher on simulated learners who have those ranges.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from typing import NamedTuple

import numpy as np

from tutelage.core.callbacks import OnProgress, part_of
from tutelage.core.events import Event, time_of
from tutelage.core.protocols import Fit, Fitter
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK
from tutelage.core.simulation import summarise
from tutelage.vocabulary.course import Costs, TeacherSettings
from tutelage.vocabulary.fitting import population, training
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models.observations import Chosen, Named, Observation, Taught, observe
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.simulation.cohort import OutOfWork, TeachingTask, WorkBudget

_ACTIONS = {Taught: "teach", Chosen: "ask", Named: "test"}
_MAX_LEARNERS = 1000  # whose answers are modelled
_MAX_OBSERVATIONS = 500  # of each
_MIN_ANSWERS = 200
_MIN_DURATIONS = 20
_BREAK = 10  # times the median: anything longer is taken for a break, and left out
_NOTABLE = 0.1  # the change in a cost that is worth a release
_TRIAL_LEARNERS, _TRIALS = 250, 8
_TRIAL_WORK = 400_000


class FitData(NamedTuple):
    """The first observations of a sample of learners, and the durations of each kind of action."""

    logs: list[list[Observation]]
    durations: dict[str, list[float]]


class VocabularyFitter(Fitter[FitData]):
    """A `Fitter`. Whatever the log cannot improve on stays as it is in the live release."""

    def __init__(self, lexicon: Lexicon, live: Parameters, teacher: TeacherSettings) -> None:
        self._lexicon = lexicon
        self._live = live
        self._teacher = teacher
        self._margin = lexicon.course.refit.margin

    def collect(self, histories: Iterable[Sequence[Event]]) -> FitData:
        data = FitData([], defaultdict(list))
        rng, learners = np.random.default_rng(0), 0
        for events in histories:
            log: list[Observation] = []
            first_met: dict[tuple[int, int], datetime] = {}
            for event in events:
                found = observe(self._lexicon, event.interaction)
                for seen in found[: _MAX_OBSERVATIONS - len(log)]:
                    # After a word's first session its answers show forgetting, and not learning.
                    since = time_of(event) - first_met.setdefault(seen[:2], time_of(event))
                    log += [seen] * (since.total_seconds() < 2 * BREAK)
                if found and event.duration:
                    words = (self._lexicon.lessons[seen.lesson][seen.slot] for seen in found)
                    tested = isinstance(found[0], Named)
                    share = sum(map(self._lexicon.share_of_test, words)) if tested else 1
                    data.durations[_ACTIONS[type(found[0])]].append(event.duration / share)
            log = _after_teaching(log)
            if _answers(log):  # a reservoir keeps a fair sample
                place = learners if learners < _MAX_LEARNERS else rng.integers(learners + 1)
                if place < _MAX_LEARNERS:
                    data.logs[place : place + 1] = [log]
                learners += 1
        return data

    def fit(self, data: FitData, seed: int, on_progress: OnProgress) -> Fit:
        randomness = RandomStream(f"refit {seed}", 0)
        costs, merits, warnings = self._costs(data.durations)
        changes: dict[str, object] = {"costs": costs}
        if (answers := sum(map(_answers, data.logs))) >= _MIN_ANSWERS:
            rng = randomness.generator("population")
            found = population.estimate(self._lexicon, data.logs, rng, part_of(on_progress, 0, 0.5))
            changes |= found._asdict() | {"answers": answers}
        else:
            warnings.append("too few answers follow a teach, so the learners' ranges are kept")
        task = TeachingTask(
            self._lexicon.typical_material(),
            self._live.model_copy(update=changes),
            self._teacher.budget,
        )
        name, rounds = self._teacher.name, self._lexicon.course.training_rounds
        challenger = training.tune(task, name, rounds, randomness, part_of(on_progress, 0.5, 1))
        if win := self._contest(task, challenger, name, randomness):
            task = task._replace(parameters=challenger)
            merits.append(win)
        return Fit(task.parameters.to_model(), tuple(warnings), tuple(merits))

    def _costs(self, durations: dict[str, list[float]]) -> tuple[Costs, list[str], list[str]]:
        """Return the mean durations, with notes on those that changed and those that lack data."""
        costs, changed, unknown = dict(self._live.costs), [], []
        for action, live in self._live.costs:
            seconds = np.array(durations.get(action, ()))
            if len(seconds) < _MIN_DURATIONS:
                if action != "ask":  # which no teacher need ever choose
                    unknown.append(f"too few {action} events have a duration, so that cost is kept")
                continue
            seconds = seconds[seconds <= _BREAK * np.median(seconds)]
            costs[action] = cost = round(float(seconds.mean().clip(0.1, 3600)), 2)
            doubt = self._margin * seconds.std() / np.sqrt(len(seconds))
            if abs(cost - live) > max(doubt, _NOTABLE * live):
                changed.append(f"each {action} takes {cost:g} s, not {live:g}")
        return Costs(**costs), changed, unknown

    def _contest(
        self, task: TeachingTask, challenger: Parameters, name: str, randomness: RandomStream
    ) -> str | None:
        """Simulate the new and old settings on the same learners, and describe any clear win."""
        if challenger == task.parameters:
            return None
        work, pairs = WorkBudget(_TRIAL_WORK), []
        with suppress(OutOfWork):
            for number in range(1, _TRIALS + 1):
                sides = (task, task._replace(parameters=challenger))
                luck = RandomStream(randomness.seed, number)
                pairs.append([training.trial(s, name, _TRIAL_LEARNERS, luck, work) for s in sides])
        if not pairs:
            return None
        old, new = np.hstack(pairs)
        result = summarise(new, old)
        if -result.difference <= self._margin * result.difference_stderr:
            return None
        return f"{name} passes simulated learners in {result.mean:.0f} s, not {old.mean():.0f}"


def _after_teaching(log: list[Observation]) -> list[Observation]:
    """Drop answers on words that were not yet taught, which say nothing about learning."""
    taught, kept = set(), []
    for seen in log:
        if isinstance(seen, Taught):
            taught.add(seen[:2])
        if seen[:2] in taught:
            kept.append(seen)
    return kept


def _answers(log: list[Observation]) -> int:
    return sum(not isinstance(seen, Taught) for seen in log)
