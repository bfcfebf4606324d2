"""The default learner model, which judges mastery from one belief about the whole learner.

Calling a skill mastered is a promise that the learner will get four of their next five answers on
it right. The `ensemble` gives the chance of a right answer. `mastery` is that chance, rescaled so
that 0.8 maps to the default threshold of 0.95. A skill is mastered exactly when its `mastery` is at
least its threshold.

Mastery is gained only on a right answer. A mastered skill then has the benefit of the doubt, so
that one slip does not take it away.
"""

import math
import struct

import numpy as np
from msgspec.structs import astuple

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind, Value, shifted
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.models import sessions
from tutelage.skills.models.base import Z_90, SkillsModel
from tutelage.skills.models.belief import Belief, SkillStatus
from tutelage.skills.models.ensemble import (
    Ensemble,
    LearnerEstimate,
    SkillEstimate,
    each,
    expit,
    first_estimate,
    logit,
    total_deviation,
)
from tutelage.skills.models.generated import Task
from tutelage.skills.models.records import place
from tutelage.skills.models.stopping import STREAK
from tutelage.skills.parameters import Parameters, declared_parameters
from tutelage.skills.q_matrix import least_chances, skill_difficulties

PROMISE = 0.8

STEEPNESS = logit(bkt.THRESHOLD) / logit(PROMISE)
_LEAST_RIGHT = 2  # right answers, on any skills, that are needed before the first mastery
# The benefit of the doubt multiplies the odds of a mastered skill's level. A wrong answer on the
# skill loses it below a chance of about 0.68. Answers on other skills lose it only below 0.6, so
# that the flag seldom flickers.
_BENEFIT_IF_WRONG, _BENEFIT = 4.0, 8.4
_JUST_MET, _MET_BEFORE_LAST = 0.3, 0.6  # the weights of a repeated item
_FAILING = 0.19  # the level for a chance of a third; below it, `stuck_after` misses mean stuck
_LEAST_REPEATED_MISSES = 5
_FEW_MASTERED = 8  # so many are checked more quickly one by one than as arrays
_HALF = 0.5  # the score below which a partial one counts in a run of wrong answers
_BLAMED = 0.5  # a miss counts against each skill with this fraction of the weakest skill's share
# A seed's mastery counts as this many answers, and moves a skill's log odds by at most this much.
_SEED_ANSWERS, _FURTHEST_SEED, _HIGHEST_SEED = 10.0, 6.0, 0.9999

# Only the skills that a learner has met are stored, sorted: each index, then its `SkillEstimate`.
_FIELDS = len(SkillEstimate.__struct_fields__)
_RECORD = struct.Struct(f"=I{_FIELDS}f")
ESTIMATE_BYTES = _RECORD.size
_RECORDS = np.dtype([("skill", "u4"), ("values", "f4", _FIELDS)])


class WholeLearnerModel(SkillsModel):
    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        super().__init__(course, parameters, settings)
        declared = list(map(declared_parameters, course.skills))
        self.fitted = bool(parameters.details or self.predictor) or self.parameters != declared
        self._ensemble = Ensemble(self.fitted, self.predictor is not None)
        stated = skill_difficulties(course)
        firsts = (
            first_estimate(
                init,
                bkt.p_correct(init, own.guess, own.slip),
                0.0 if own.answers else stated.get(skill.id, 0.0),
            )
            for skill, own, init in zip(
                course.skills, self.parameters, self.chains.init, strict=True
            )
        )
        self._first_values = list(map(astuple, firsts))
        self._firsts = np.array(self._first_values).T.copy()
        self._least_chances = np.zeros(len(course.skills))
        for name, chance in least_chances(course).items() if self.chains.q_matrix.questions else ():
            self._least_chances[self.skill_index[name]] = chance
        self._thresholds = np.array(list(map(course.threshold_of, course.skills)))
        self._least_kept: Floats = shifted(self._thresholds, 1 / _BENEFIT)

    def _take(self, belief: Belief, task: Task, step: StepKind, credit: float) -> None:
        effects, overall, ensemble = task.effects, belief.overall, self._ensemble
        answered = step is not StepKind.INSTRUCTED
        weight, repeats = self._note_repeat(belief, task.items[0], answered and credit < _HALF)
        statuses, estimates, by_bkt = [], [], 0.0
        for effect in effects:
            statuses.append(status := belief.status(effect.skill))
            estimates.append(estimate := self._estimate(belief, effect.skill))
            status.mastered = status.mastered and self._keeps(
                effect.skill, self._level(overall, estimate)
            )
            known = status.known * self.chains.tick(belief.clocks, effect.skill, step, belief.now)
            by_bkt += bkt.p_correct(known, effect.guess, effect.slip) / len(effects)
            status.known = effect.after(known, step, credit)
        shares = [1.0] * len(effects)
        if answered:
            shares = ensemble.observe(
                overall, estimates, effects, task.traits, by_bkt, credit, weight
            )
        # An item with a stuck or marked skill is offered for its others, so those take the blame.
        marked, most = belief.overrides.marked, 0.0
        for at, status in enumerate(statuses):
            if shares[at] > most and not (status.stuck or effects[at].skill in marked):
                most = shares[at]
        for at, effect in enumerate(effects):
            skill, status, estimate, share = effect.skill, statuses[at], estimates[at], shares[at]
            if step.teaches:
                ensemble.practise(estimate, effect, weight)
            by_release = self._by_release(belief, skill, status, estimate)
            # The release's model never saw the answers that a seed stands for.
            seen = min((status.answers + 1) / max(estimate.answers, 1), 1)
            ensemble.note_lead(overall, estimate, by_release, weight * share * seen)
            _store(belief.estimates, skill, estimate)
            if answered:
                self._judge(
                    overall, skill, status, estimate, credit, repeats, share >= _BLAMED * most
                )
            else:
                status.instruct()
            belief.put(skill, status)

    def _note_repeat(self, belief: Belief, item: int, wrong: bool) -> tuple[float, float]:
        """Return the step's weight, and how many times in a row its item has now been wrong."""
        last, before, misses = sessions.latest_items(belief.clocks)
        weight = 1.0
        if not self.items[item].template:
            weight = _JUST_MET if item == last else _MET_BEFORE_LAST if item == before else 1.0
        misses = (misses + 1 if weight == _JUST_MET else 1.0) * wrong
        sessions.note_items(belief.clocks, [float(item), last, misses])
        return weight, misses

    def _by_release(
        self, belief: Belief, skill: int, status: SkillStatus, estimate: SkillEstimate
    ) -> float:
        """P(correct) on a typical item of the skill, by the release's own model."""
        own = self.parameters[skill]
        if (
            self.predictor
            and not self.by_bkt_alone[item := self.chains.q_matrix.typical_item(skill)]
        ):
            by_bkt = bkt.p_correct(status.known, own.guess, own.slip)
            return self.predictor.forecast(belief.memory, item, belief.now, by_bkt)
        return bkt.p_correct(estimate.known, own.guess, own.slip)

    def _judge(
        self,
        overall: LearnerEstimate,
        skill: int,
        status: SkillStatus,
        estimate: SkillEstimate,
        credit: float,
        repeats: float,
        blamed: bool,
    ) -> None:
        """Count an answer, and settle whether the skill is now mastered or stuck."""
        level, threshold = self._level(overall, estimate), self._thresholds.item(skill)
        # A partial score is right if both it and the belief are good enough. Otherwise it counts
        # toward being stuck, so that a run of them always ends.
        right = credit == 1 or (
            (status.mastered or level >= threshold) and _level_of(credit) >= threshold - 1e-9
        )
        if right or blamed:
            status.count(right)
        else:
            status.answers += 1
        if status.mastered:
            kept = shifted(level, _BENEFIT_IF_WRONG) >= threshold
            mastered = right or (kept and not (credit < _HALF and status.run <= -STREAK))
        else:
            shown = right and status.run >= (2 if status.misses else 1)
            mastered = shown and level >= threshold and overall.right >= _LEAST_RIGHT
        patience = self.settings.stuck_after
        failing = (credit < _HALF and status.run <= -patience) or level < _FAILING
        stuck = (
            status.stuck
            or status.misses >= (patience if failing else 2 * patience)
            or repeats >= max(patience // 3, _LEAST_REPEATED_MISSES)
        )
        status.settle(mastered, not right and (stuck if blamed else status.stuck))

    def _reset(self, belief: Belief, skill: int) -> None:
        super()._reset(belief, skill)
        del belief.estimates[place(belief.estimates, _RECORD.size, skill)]
        sessions.note_items(belief.clocks, sessions.NO_ITEMS)

    def _seed(self, belief: Belief, skill: int, mastery: float, mastered: bool) -> None:
        """Move the skill's ease until it shows that mastery."""
        estimate, level = SkillEstimate(*self._first_values[skill]), mastery
        estimate.known = mastery
        if mastered:  # it was measured, so a poor start on other skills says little about it
            level = max(shifted(level, 1 / _BENEFIT), self.target(skill))
            estimate.by_ability, estimate.practice = 0.0, _SEED_ANSWERS
            estimate.variance /= 1 + _SEED_ANSWERS * PROMISE * (1 - PROMISE)
            estimate.answers, estimate.right = _SEED_ANSWERS, _SEED_ANSWERS * level
        at_first = self._ensemble.log_odds(belief.overall, estimate)
        estimate.base += 1
        slope = self._ensemble.log_odds(belief.overall, estimate) - at_first
        shift = (logit(min(level, _HIGHEST_SEED)) / STEEPNESS - at_first) / slope
        estimate.base += max(-_FURTHEST_SEED, min(shift, _FURTHEST_SEED)) - 1
        _store(belief.estimates, skill, estimate)

    def _estimate(self, belief: Belief, skill: int) -> SkillEstimate:
        """A skill's estimate, after forgetting since its last step."""
        record = belief.estimates[place(belief.estimates, _RECORD.size, skill)]
        values = _RECORD.unpack(record)[1:] if record else self._first_values[skill]
        estimate = SkillEstimate(*values)
        if self.forgets:
            estimate.retained *= self.chains.retention(belief.clocks, skill, _session_start(belief))
        return estimate

    def _met(self, belief: Belief) -> tuple[Indices, Floats]:
        """The skills that have an estimate, and a row of values for each of its fields."""
        records = np.frombuffer(belief.estimates, _RECORDS)
        return records["skill"].astype(np.intp), records["values"].T.astype(np.float64, order="C")

    def _level(self, overall: LearnerEstimate, estimate: SkillEstimate) -> float:
        """A skill's rescaled chance. `mastery` adjusts it to agree with the mastered flag."""
        log_odds = self._ensemble.log_odds(overall, estimate)
        return expit(STEEPNESS * log_odds) * estimate.retained

    def _unfaded(self, overall: LearnerEstimate, values: Floats) -> Floats:
        """`_level` for many skills, without forgetting since their last steps."""
        log_odds = self._ensemble.all_log_odds(overall, values)
        levels: Floats = values[-1] / (1 + each(math.exp, -STEEPNESS * log_odds))
        return levels

    def _levels(self, belief: Belief, skills: Indices | slice, values: Floats) -> Floats:
        levels = self._unfaded(belief.overall, values)
        if self.forgets:
            levels *= self.chains.retentions(belief.clocks, _session_start(belief))[skills]
        return levels

    def _keeps(self, skill: int, level: float) -> bool:
        return bool(level >= self._least_kept.item(skill))

    def _mastery(self, belief: Belief, skill: int) -> float:
        level = self._level(belief.overall, self._estimate(belief, skill))
        if belief.status(skill).mastered and self._keeps(skill, level):
            return float(shifted(level, _BENEFIT))
        return min(level, unmastered_cap(level, self._thresholds.item(skill)))

    def _standing(self, belief: Belief) -> tuple[Floats, Flags]:
        values, (skills, own) = self._firsts.copy(), self._met(belief)
        values[:, skills] = own
        levels = self._levels(belief, slice(None), values)
        kept = belief.stored_mastered() & (levels >= self._least_kept)
        short = np.minimum(levels, unmastered_cap(levels, self._thresholds))
        return np.where(kept, shifted(levels, _BENEFIT), short), kept

    def _flags(self, belief: Belief) -> Flags:
        flags = belief.stored_mastered()
        if len(mastered := flags.nonzero()[0]) > _FEW_MASTERED:
            skills, values = self._met(belief)
            flags[skills] &= self._levels(belief, skills, values) >= self._least_kept.take(skills)
            return flags
        for skill in mastered.tolist():
            if not self._keeps(skill, self._level(belief.overall, self._estimate(belief, skill))):
                flags[skill] = False
        return flags

    def _suspended(self, belief: Belief) -> Indices:
        """The skills whose mastery is held back by answers on other skills, and not by time."""
        skills, values = self._met(belief)
        least = self._least_kept.take(skills)
        held = belief.stored_mastered()[skills] & (self._unfaded(belief.overall, values) < least)
        if self.forgets:
            held &= self.chains.retentions(belief.clocks, _session_start(belief))[skills] >= least
        return skills.compress(held)

    def learned(self, belief: Belief, masteries: Floats) -> Floats:
        """Leans on BKT if it fits the learner: one who knows a skill but slips gains nothing."""
        odds = belief.overall.for_bkt
        return (odds * self.knowns(belief) + masteries) / (odds + 1)

    def target(self, skill: int) -> float:
        return float(self._thresholds[skill])

    def aim(self, skill: int) -> str:
        return f"target {self.target(skill):g}"

    def fade_times(self, belief: Belief) -> Floats:
        skills, values = self._met(belief)
        least = np.ones(len(self._thresholds))
        levels = self._unfaded(belief.overall, values)
        least[skills] = self._least_kept[skills] / np.maximum(levels, self._least_kept[skills])
        times = self.chains.times_of_retention(belief.clocks, least)
        return np.maximum(times, sessions.next_start(belief.clocks))

    def chance(self, belief: Belief, task: Task) -> float:
        """A fitted model's prediction. With no fit, BKT's is blended with the ensemble's."""
        by_release = super().chance(belief, task)
        if self.fitted:
            return by_release
        odds = belief.overall.for_bkt
        return (odds * by_release + self._by_ensemble(belief, task)) / (odds + 1)

    def typical_chance(self, belief: Belief, skill: int) -> float:
        chance = self._by_ensemble(belief, self.task(self.chains.q_matrix.typical_item(skill)))
        return max(chance, self._least_chances.item(skill))

    def _score_margins(
        self, belief: Belief, skills: Indices, chances: Floats
    ) -> tuple[float, float]:
        """Doubt about ability moves every skill together, and the rest averages out."""
        estimates = [self._estimate(belief, skill) for skill in skills.tolist()]
        slopes = chances * (1 - chances)
        deviation = total_deviation(belief.overall, estimates, slopes) / slopes.sum()
        low, high = (shifted(chances, math.exp(z * deviation)).mean() for z in (-Z_90, Z_90))
        return chances.mean() - low, high - chances.mean()

    def _by_ensemble(self, belief: Belief, task: Task) -> float:
        estimates = [self._estimate(belief, effect.skill) for effect in task.effects]
        return self._ensemble.p_correct(belief.overall, estimates, task.effects, task.traits)


def _level_of(chance: float) -> float:
    """A chance of a right answer, on the scale of mastery."""
    right, wrong = chance**STEEPNESS, (1 - chance) ** STEEPNESS
    return float(right / (right + wrong))


def unmastered_cap(level: Value, threshold: Value) -> Value:
    """The highest mastery to show for an unmastered skill. It rises a little with the level."""
    return threshold * (0.98 + 0.01 * level)


def _session_start(belief: Belief) -> float:
    """Forgetting is paused during a session, so that a learner can always finish a course."""
    return sessions.start(belief.clocks, belief.now)


def _store(estimates: bytearray, skill: int, estimate: SkillEstimate) -> None:
    estimates[place(estimates, _RECORD.size, skill)] = _RECORD.pack(skill, *astuple(estimate))
