"""Skills courses, as `simulate` sees them: timed sessions, and what was truly learned in them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from statistics import fmean

from msgspec import Struct

from tutelage.core.actions import Options, Practice
from tutelage.core.courses import CourseError
from tutelage.core.events import EPOCH, Event, View
from tutelage.core.protocols import Teacher
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import fold, replay
from tutelage.core.simulation import Metric, Trial
from tutelage.core.wording import count
from tutelage.skills.bkt import DAY
from tutelage.skills.course import DEFAULT_SECONDS
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.simulation.placement import PlacementTally
from tutelage.skills.simulation.pupils import (
    START,
    AdditivePupil,
    BktPupil,
    PupilTraits,
    SkillsPupil,
)

_DEFAULT_BUDGET = 60
_ROUNDING = 1e-6  # seconds, so that the last question of a budget always fits


class SimulatedEvent(Struct, frozen=True):
    """An event of a simulation, and the belief after it.

    Attributes:
        asked: It was a question, and the teacher chose it.
        known: The learner already knew every skill of its item.
        placement: It was a placement question.
    """

    event: Event
    belief: Belief
    asked: bool
    known: bool
    placement: bool = False


class SkillsScenario:
    """A session ends at the teacher's stop, or after the time of `budget` average questions.

    With `days` there is one a day, and random practice fills whatever time the teacher leaves, so
    that no teacher wins by keeping learners at work for longer.
    """

    def __init__(
        self,
        model: SkillsModel,
        assemble: Callable[[str], tuple[SkillsModel, Teacher[Belief]]],
        traits: PupilTraits,
        budget: int | None,
    ) -> None:
        if model.course.placement and "pupils" not in traits.model_fields_set:
            traits = traits.model_copy(update={"pupils": "partway"})
        if traits.known is not None and traits.pupils != "partway":
            raise CourseError("it needs pupils=partway", "known")
        if traits.pupils == "additive" and (traits.forget or traits.half_life_days):
            raise CourseError("additive pupils do not forget", "pupils")
        if traits.growth and not any(map(traits.decay, model.chains.decays)):
            raise CourseError("it needs half_life_days, as the model has no half-life", "growth")
        self._model = model
        self._assemble = assemble
        self._traits = traits
        self._truth = dict(zip(model.skill_index, model.parameters, strict=True))
        items = model.items
        practice = (
            i for i, item in enumerate(items) if item.type == "practice" and not item.retired
        )
        self._practice = sorted(practice, key=lambda item: items[item].cost)
        self._costs = [items[item].cost for item in self._practice]

        self.budget = self.max_actions = _DEFAULT_BUDGET if budget is None else budget
        self.seconds = self.budget * fmean(self._costs or [DEFAULT_SECONDS])
        questions = count(self.budget, "question")
        name, words = "skills_gained", f"skills truly gained within {questions}"
        if traits.days:
            name = "skills_recalled"
            words = f"skills recalled after {count(traits.days, 'day')} of {questions} each"
        self.metric = Metric(name=name, words=words, lower_is_better=False)

    def assemble(self, teacher: str) -> tuple[SkillsModel, Teacher[Belief]]:
        return self._assemble(teacher)

    def pupil(self, randomness: RandomStream) -> SkillsPupil:
        if self._traits.pupils == "additive":
            return AdditivePupil(self._model, randomness, self._traits)
        return BktPupil(self._model, self._truth, randomness, self._traits)

    def trial(self, model: SkillsModel, teacher: Teacher[Belief], seed: str) -> Trial:
        pupil = self.pupil(RandomStream(seed, 0))
        questions = wasted = masteries = false = 0
        chances = 0.0
        before: frozenset[str] = frozenset()
        placed = PlacementTally(model, pupil) if model.course.placement else None
        for simulated in self.teach(model, teacher, pupil, seed):
            if placed:
                placed.add(simulated.belief, simulated.placement, simulated.known)
            questions += simulated.asked
            wasted += simulated.asked and simulated.known
            mastered = model.mastered(model.as_of(simulated.belief, _time(pupil)))
            for skill in mastered - before:
                masteries += 1
                chances += pupil.typical_chance(model.skill_index[skill])
                false += not pupil.knows(model.skill_index[skill])
            before = mastered
        tallies: dict[str, tuple[float, float]] = {
            "questions": (questions, 1),
            "wasted_questions": (wasted, 1),
            "false_mastery_share": (false, masteries),
            "right_at_mastery_share": (chances, masteries),
            "mastered_share": (len(before), len(model.topics)),
        }
        tallies |= placed.tallies() if placed else {}
        return Trial(sum(pupil.known.values()) if self._traits.days else pupil.score(), tallies)

    def teach(
        self, model: SkillsModel, teacher: Teacher[Belief], pupil: SkillsPupil, seed: str
    ) -> Iterator[SimulatedEvent]:
        """Run every session. With `days`, that leaves the pupil on the day after the last."""
        state = replay(model, seed, ())
        filler = state.randomness.generator("filler")
        items, days = model.items, self._traits.days
        for day in range(1, (days or 1) + 1):
            left = self.seconds + _ROUNDING
            while True:
                belief, options = (
                    model.as_of(state.belief, _time(pupil)),
                    Options(seconds_left=left),
                )
                action = teacher.decide(belief, state.progress, options, state.randomness).action
                item = model.offered(action) if isinstance(action, Practice) else None
                chosen = True
                if item is None or items[item].cost > left:
                    fitting = bisect_right(self._costs, left)
                    if not (days and fitting):
                        break
                    item, chosen = self._practice[filler.integers(fitting)], False
                known = all(map(pupil.knows, model.item_skills[item]))
                done = pupil.attempt(item)
                event = Event(str(state.progress.events), done, _time(pupil), items[item].cost)
                state = fold(model, state, [event])
                left -= items[item].cost
                asked = chosen and not isinstance(done, View)
                placing = chosen and isinstance(action, Practice) and action.placement
                yield SimulatedEvent(event, state.belief, asked, known, placing)
            if days:
                pupil.now = max(pupil.now, START + day * DAY)


def _time(pupil: SkillsPupil) -> datetime:
    return EPOCH + timedelta(seconds=pupil.now)
