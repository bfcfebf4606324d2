"""Stop rules, which decide whether a skill is mastered or not worth more practice."""

from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct
from msgspec.structs import replace

from tutelage.skills import bkt
from tutelage.skills.chains import ItemEffect
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.parameters import Parameters

STREAK = 3
_EPSILON, _DELTA = 0.01, 0.95
_LEAST_ANSWERS_TO_GIVE_UP = 3
_ENDLESS_RUN = 30


class Answered(Struct, frozen=True):
    """A skill's state just after an answer.

    Attributes:
        learned: Its mastery before forgetting is applied. Forgetting could hold it below any target
            for ever.
        run: The number of right answers in a row, or minus the number of wrong ones.
        was_mastered: Whether it was mastered before this answer.
    """

    effect: ItemEffect
    learned: float
    answers: int
    run: int
    was_mastered: bool


Forecast = Callable[[Sequence[bool]], float]
"""P(correct) on the skill, if it first had these further answers."""


class StopRule(Protocol):
    """Under every rule, only a right answer confers mastery, and a run of wrong ones loses it."""

    def judge(self, now: Answered, forecast: Forecast) -> tuple[bool, bool]:
        """Whether the skill is mastered, and whether more practice could not make it so."""

    def aim(self, skill: int) -> str:
        """The condition for mastery, in words."""


def _holds(now: Answered) -> bool:
    return now.was_mastered and now.run > -bkt.WRONG_ANSWERS_TO_LOSE_MASTERY


def by_threshold(now: Answered, target: float, hopeless: bool) -> bool:
    reached = now.learned >= target and (now.run > 0 or _holds(now))
    # Forgetting between answers can cancel every gain, so a very long run also counts.
    return reached or (now.run >= _ENDLESS_RUN and not hopeless)


def by_streak(now: Answered) -> bool:
    return now.run >= STREAK or (now.was_mastered and now.run > -STREAK)


class Threshold:
    """Mastered at the skill's threshold, or at a lower `target` if that is out of reach."""

    def __init__(self, course: SkillsCourse, parameters: Parameters, patience: int) -> None:
        self._patience = patience
        self._own = [parameters.of(skill) for skill in course.skills]
        self._thresholds = [course.threshold_of(skill) for skill in course.skills]
        self._hopeless = [
            parameters.weakest(skill).hopeless(course.threshold_of(skill))
            for skill in course.skills
        ]
        self._targets: dict[ItemEffect, float] = {}
        self._aims: dict[int, str] = {}

    def judge(self, now: Answered, forecast: Forecast) -> tuple[bool, bool]:
        target, hopeless = self.limits(now.effect)
        return by_threshold(now, target, hopeless), hopeless and now.answers >= self._patience

    def limits(self, effect: ItemEffect) -> tuple[float, bool]:
        """An item's target, and whether no run of right answers could reach its skill's."""
        return self._target(effect), self._hopeless[effect.skill]

    def aim(self, skill: int) -> str:
        if skill not in self._aims:
            target = self._target(ItemEffect(skill, *self._own[skill].values[1:]))
            self._aims[skill] = f"target {target:.2f}"
        return self._aims[skill]

    def _target(self, effect: ItemEffect) -> float:
        """The target for one item, since values by item change what right answers can reach."""
        if effect not in self._targets:
            skill, learn, guess, slip, forget = effect
            own = replace(self._own[skill], learn=learn, guess=guess, slip=slip, forget=forget)
            self._targets[effect] = own.target(self._thresholds[skill])
        return self._targets[effect]


class Streak:
    """Mastered by a run of right answers, and lost by as many wrong ones."""

    def judge(self, now: Answered, forecast: Forecast) -> tuple[bool, bool]:
        return by_streak(now), False

    def aim(self, skill: int) -> str:
        return f"until {STREAK} are right in a row"


class Predictive:
    """Stops once another answer would tell little. It needs only the model's predictions.

    With p, p1 and p0 as P(correct) now, after a right answer and after a wrong one:

        similarity (Rollinson and Brunskill 2015)     p [|p1 - p| < e] + (1 - p) [|p0 - p| < e] > d
        stability (after Käser, Klingler and Gross 2016)     |p1 - p0| < e
    """

    def __init__(self, settings: TeacherSettings) -> None:
        self._by_similarity = settings.stop_rule == "similarity"
        self._epsilon = settings.epsilon or _EPSILON
        self._delta = settings.delta or _DELTA

    def judge(self, now: Answered, forecast: Forecast) -> tuple[bool, bool]:
        p = forecast(())
        high = p >= bkt.p_correct(0.5, now.effect.guess, now.effect.slip)
        if high and _holds(now) and now.learned >= 0.5:  # a high ability alone can keep p high
            return True, False
        if now.run < _ENDLESS_RUN and not self._settled(p, forecast):
            return False, False
        failing = now.run < 0 and now.answers >= _LEAST_ANSWERS_TO_GIVE_UP
        return high and now.run > 0, not high and (failing or now.run >= _ENDLESS_RUN)

    def aim(self, skill: int) -> str:
        return "until predictions settle"

    def _settled(self, p: float, forecast: Forecast) -> bool:
        e = self._epsilon
        p1, p0 = forecast((True,)), forecast((False,))
        similar = p * (abs(p1 - p) < e) + (1 - p) * (abs(p0 - p) < e) > self._delta
        if similar if self._by_similarity else abs(p1 - p0) < e:
            return True
        # With forgetting, a wrong answer always tells something. So also stop where one more
        # right answer would move neither the prediction nor that gap.
        if abs(p1 - p) >= e / 4:
            return False
        next_gap = forecast((True, True)) - forecast((True, False))
        return abs(next_gap - (p1 - p0)) < e / 4


def stop_rule(course: SkillsCourse, parameters: Parameters, settings: TeacherSettings) -> StopRule:
    if settings.by_threshold:
        return Threshold(course, parameters, settings.stuck_after)
    return Streak() if settings.stop_rule == "streak" else Predictive(settings)
