"""Work that comes before anything a teacher would rank: homework, and the rest of a problem.

Neither depends on what is mastered, stuck or locked. Only the request's own limits apply.
"""

from itertools import takewhile

from msgspec.structs import replace

from tutelage.core.actions import Choice, Homework, Options, Stop, StopCause
from tutelage.core.events import EPOCH
from tutelage.core.wording import count, first_few, quote
from tutelage.skills.models import done_times
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.offers import Offers
from tutelage.skills.teachers.syllabus import Situation, Syllabus


class SetWork:
    def __init__(self, model: SkillsModel, syllabus: Syllabus, offers: Offers) -> None:
        self._model, self._syllabus, self._offers = model, syllabus, offers

    def choose(self, belief: Belief, now: Situation, options: Options) -> Choice | None:
        """The set work that comes next, or None if the teacher is free to choose."""
        if options.homework:
            return self._homework(belief, now, options, options.homework)
        if belief.problem_step is None:
            return None
        rest = self._syllabus.problems.after(belief.problem_step)
        skills = {skill for step in rest for skill in self._model.item_skills[step]}
        step = self._syllabus.first_offered(rest, now)
        if step is None or skills.issubset(belief.overrides.marked):  # a teacher has excused it
            return None
        if not self._fits(step, options):
            return _out_of_time("the problem's next step")
        reason = f"this is the next step of {quote(self._model.items[step].problem)}"
        return Choice(self._offers.unranked(belief, now, step, reason))

    def _homework(
        self, belief: Belief, now: Situation, options: Options, homework: Homework
    ) -> Choice:
        if not (left := self._not_done(belief, homework)):
            return _stop(StopCause.DONE, "every item of the homework has been done")
        if not (allowed := [item for item in left if now.allowed is None or now.allowed[item]]):
            names = first_few(self._model.items[item].id for item in left)
            return _stop(StopCause.EXHAUSTED, f"the request rules out the homework left: {names}")
        reason = f"this is homework, with {count(len(left), 'item')} left"
        actions = [
            replace(self._offers.unranked(belief, now, item, reason), homework_left=len(left))
            for item in takewhile(lambda item: self._fits(item, options), allowed[: options.top_k])
        ]
        if not actions:
            return _out_of_time("the homework's next item")
        return Choice(actions[0], tuple(actions[1:]))

    def _not_done(self, belief: Belief, homework: Homework) -> list[int]:
        """In the order given, with each problem's steps together where it is first named."""
        problems: dict[int, set[int]] = {}
        for item in self._syllabus.homework(homework):
            problems.setdefault(self._syllabus.problems.first.item(item), set()).add(item)
        since = (homework.set_time - EPOCH).total_seconds()
        return [
            item
            for steps in problems.values()
            for item in sorted(steps)
            if not self._model.items[item].retired
            and done_times.last(belief.done, item) < max(since, 0)
        ]

    def _fits(self, item: int, options: Options) -> bool:
        return options.seconds_left is None or self._model.items[item].cost <= options.seconds_left


def _stop(cause: StopCause, finding: str) -> Choice:
    return Choice(Stop(cause=cause, reason=f"{cause}: {finding}"))


def _out_of_time(what: str) -> Choice:
    return _stop(StopCause.BUDGET, f"{what} does not fit in the time left of this session")
