"""Comparing the arms of an experiment.

The measures come from what learners did, and never from a model's beliefs about them, since each
arm may have a different model.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from tutelage.core.events import Event, time_of
from tutelage.core.experiments import Experiment
from tutelage.core.intervals import Estimate, Mean, split_p_value
from tutelage.core.learners import LearnerSummary
from tutelage.core.protocols import Grader
from tutelage.core.replay import history
from tutelage.core.wording import count, first_few

_FEW_UNITS = 10
_SPLIT_ALARM = 0.001  # strict, because every report makes this check


class Measure(Struct, frozen=True):
    """An arm's mean, and its difference from the first arm's. Each is None without data."""

    mean: Estimate | None = None
    difference: Estimate | None = None


class ArmReport(Struct, frozen=True, kw_only=True):
    """The results of one arm, over its learners who have an event in the experiment.

    Attributes:
        units: The learners or classes that were assigned.
        answers: Their answers to assessment items.
        accuracy: A learner's share of those that were right, among learners who gave any.
        seconds: A learner's time spent, among learners with any duration.
        assessed: The share of learners who answered any assessment item.
    """

    name: str
    units: int
    learners: int
    answers: int
    accuracy: Measure
    seconds: Measure
    assessed: Measure


class ExperimentReport(Struct, frozen=True, kw_only=True):
    """An experiment's results, with 95% intervals clustered by its unit.

    Attributes:
        split_p_value: The chance of units splitting at least this far from the weights.
        notes: What limits the conclusions.
    """

    experiment: Experiment
    arms: tuple[ArmReport, ...]
    split_p_value: float | None
    notes: tuple[str, ...]


class _ArmTally:
    """An arm's observations: for each measure and unit, one number for each learner."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.accuracy: dict[str, list[float]] = defaultdict(list)
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.assessed: dict[str, list[float]] = defaultdict(list)

    def add(self, unit: str, events: Sequence[Event], grader: Grader) -> None:
        tests = (event.interaction for event in events if grader.assesses(event.interaction))
        outcomes = [right for test in tests for right in grader.outcomes(test)]
        durations = [event.duration for event in events if event.duration is not None]
        self.counts.update(
            learners=1, answers=len(outcomes), events=len(events), durations=len(durations)
        )
        self.assessed[unit].append(bool(outcomes))
        if outcomes:
            self.accuracy[unit].append(sum(outcomes) / len(outcomes))
        if durations:
            self.seconds[unit].append(sum(durations))

    def report(self, name: str, first: "_ArmTally") -> ArmReport:
        def measure(field: str, most: float) -> Measure:
            own, base = (Mean.of(getattr(tally, field).values()) for tally in (self, first))
            difference = own.minus(base) if own and base and self is not first else None
            return Measure(own.estimate(most) if own else None, difference)

        return ArmReport(
            name=name,
            units=len(self.assessed),
            learners=self.counts["learners"],
            answers=self.counts["answers"],
            accuracy=measure("accuracy", 1.0),
            seconds=measure("seconds", math.inf),
            assessed=measure("assessed", 1.0),
        )


def summarise(
    experiment: Experiment,
    grader: Grader,
    logs: Iterable[tuple[LearnerSummary, Sequence[Event]]],
) -> ExperimentReport:
    """Build the report from a course's learners and their logs."""
    tallies = {arm.name: _ArmTally() for arm in experiment.arms}
    classless = 0
    for learner, own in logs:
        name, log = learner.id, history(own)
        class_id = experiment.class_of(learner)
        if not (arm := experiment.arm_of(name, class_id)):
            classless += any(_during(experiment, event) for event in log)
        elif events := [e for e in log if (e.experiment_id, e.arm) == (experiment.id, arm.name)]:
            # A merged guest may have been taught in another arm, and those events are left out.
            tallies[arm.name].add(experiment.unit_of(name, class_id), events, grader)
    first = tallies[experiment.arms[0].name]
    arms = tuple(tally.report(name, first) for name, tally in tallies.items())
    split = split_p_value([arm.units for arm in arms], [arm.weight for arm in experiment.arms])
    notes = list(_gaps(tallies))
    if classless:
        notes.append(f"{count(classless, 'active learner')} had no class, and took no part")
    notes += _biases(arms, split)
    return ExperimentReport(
        experiment=experiment, arms=arms, split_p_value=split, notes=tuple(notes)
    )


def _during(experiment: Experiment, event: Event) -> bool:
    time = time_of(event)
    return experiment.start_time <= time <= (experiment.end_time or time)


def _gaps(tallies: dict[str, _ArmTally]) -> Iterator[str]:
    counts = sum((tally.counts for tally in tallies.values()), Counter[str]())
    if not counts["events"]:
        yield "no learner has an event in this experiment"
        return
    if not counts["answers"]:
        yield "no assessment item or test was answered, so there is no accuracy to compare"
    if not counts["durations"]:
        yield "no event has a duration, so there is no time to compare"
    elif missing := counts["events"] - counts["durations"]:
        yield f"{missing:,} of {counts['events']:,} events have no duration, and add no time"
    if few := [
        name
        for name, tally in tallies.items()
        if len(tally.accuracy if counts["answers"] else tally.assessed) < _FEW_UNITS
    ]:
        yield (
            f"fewer than {_FEW_UNITS} units were measured in {first_few(few)}: "
            "an interval takes 2, and is rough with so few"
        )


def _biases(arms: Sequence[ArmReport], split: float | None) -> Iterator[str]:
    if split is not None and split < _SPLIT_ALARM:
        yield "the split does not fit the weights; look for lost events before trusting the rest"
    if flat := [a.name for a in arms if a.units > 1 and _has_no_width(a.accuracy.mean)]:
        yield (
            f"every unit had the same accuracy in {first_few(flat)}, so its interval has no width "
            "and proves little; the assessment may be too easy or too hard"
        )
    if uneven := [a.name for a in arms if (gap := a.assessed.difference) and gap.excludes_zero]:
        yield (
            f"the share who were assessed differs from the first arm's in {first_few(uneven)}, "
            "so accuracy may compare different kinds of learner"
        )


def _has_no_width(estimate: Estimate | None) -> bool:
    return estimate is not None and estimate.low is not None and estimate.low == estimate.high
