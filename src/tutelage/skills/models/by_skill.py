"""The learner model for the published stop rules: plain BKT mastery, with each skill on its own."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from tutelage.core.arrays import Flags, Floats
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import Memory
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.models.generated import Task
from tutelage.skills.models.stopping import Answered, stop_rule
from tutelage.skills.parameters import Parameters

_FADED = 0.7  # a mastered skill is lost when its retention falls below this
_THRESHOLD = TeacherSettings(stop="threshold")


class BktModel(SkillsModel):
    """Under `stop: threshold`, only an answer changes what is mastered. Time does not."""

    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings = _THRESHOLD
    ) -> None:
        super().__init__(course, parameters, settings)
        self._rule = stop_rule(course, parameters, settings)
        self._fades = self.forgets and not settings.by_threshold

    def _take(self, belief: Belief, task: Task, step: StepKind, credit: float) -> None:
        for effect in task.effects:
            status = belief.status(effect.skill)
            retention = self.chains.tick(belief.clocks, effect.skill, step, belief.now)
            if self._fades and retention < _FADED:
                status.mastered = False
            before = status.known * retention
            status.known = effect.after(before, step, credit)
            if step is StepKind.INSTRUCTED:
                status.instruct()
            else:
                status.count(credit == 1)
                learned = effect._replace(forget=0.0).after(before, step, credit)
                mastered, futile = self._rule.judge(
                    Answered(effect, learned, status.answers, status.run, status.mastered),
                    partial(self._forecast, effect.skill, status.known, belief.memory, belief.now),
                )
                failing = status.misses >= self.settings.stuck_after and status.run < 0
                status.settle(mastered, futile or failing)
            belief.put(effect.skill, status)

    def _forecast(
        self, skill: int, mastery: float, memory: Memory, now: float, answers: Sequence[bool]
    ) -> float:
        """P(correct) on a typical item of the skill, after these further answers."""
        item, memory = self.chains.q_matrix.typical_item(skill), dict(memory)
        predictor = None if self.by_bkt_alone[item] else self.predictor
        (effect,) = self.chains.effects[item]
        for right in answers:
            mastery = effect.after(mastery, StepKind(right), right)
            if predictor:
                predictor.update(memory, item, StepKind(right), now)
        by_bkt = bkt.p_correct(mastery, effect.guess, effect.slip)
        return predictor.p_correct(memory, item, now, by_bkt) if predictor else by_bkt

    def _mastery(self, belief: Belief, skill: int) -> float:
        return self.known(belief, skill)

    def _standing(self, belief: Belief) -> tuple[Floats, Flags]:
        return self.knowns(belief), self._flags(belief)

    def _flags(self, belief: Belief) -> Flags:
        flags = belief.stored_mastered()
        return flags & (self.fade_times(belief) > belief.now) if self._fades else flags

    def target(self, skill: int) -> float:
        return self.parameters[skill].target(self.course.threshold_of(self.course.skills[skill]))

    def aim(self, skill: int) -> str:
        return self._rule.aim(skill)

    def fade_times(self, belief: Belief) -> Floats:
        if not self._fades:
            return np.full(len(self.parameters), np.inf)
        return self.chains.times_of_retention(belief.clocks, _FADED)
