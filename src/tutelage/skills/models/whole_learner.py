"""The default model: mastery from one belief about the whole learner.

A mastered skill promises that the learner gets four of five next answers on it right. `theories`
gives the chance of that, and `mastery` is the same on a scale where 0.8 is the default threshold.
A skill is mastered exactly when its `mastery` is at least its threshold.
"""

import math
import struct
from bisect import bisect, bisect_left

import numpy as np
from msgspec.structs import astuple

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills import bkt
from tutelage.skills.bkt import Step, Value, shifted
from tutelage.skills.course import WHOLE_LEARNER, SkillsCourse, TeacherSettings
from tutelage.skills.models import sessions
from tutelage.skills.models.base import Belief, Row, SkillsModel
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.models.chains import Question, least_chances, skill_difficulties
from tutelage.skills.models.stopping import STREAK
from tutelage.skills.models.theories import (
    Estimate,
    Overall,
    Theories,
    each,
    expit,
    first_estimate,
    logit,
)
from tutelage.skills.parameters import Parameters, declared_parameters

PROMISE = 0.8

_STEEPNESS = logit(bkt.THRESHOLD) / logit(PROMISE)
_LEAST_RIGHT = 2  # answers, on any skills, before the first mastery
# What multiplies the odds of a mastered skill's level. Its own wrong answer takes it away below a
# chance of about 0.68. Answers on other skills do only below 0.6, so that it seldom flickers.
_BENEFIT_IF_WRONG, _BENEFIT = 4.0, 8.4
_JUST_MET, _MET_BEFORE_LAST = 0.3, 0.6  # the weights of a repeated item
_FAILING = 0.19  # a chance of a third: below it, `stuck_after` wrong answers are enough
_LEAST_REPEATED_MISSES = 5
_HALF = 0.5  # the score below which a partial one counts in a run of wrong answers
_BLAMED = 0.5  # of the weakest skill's share in a wrong answer, for it to count against another
_TYPICAL = Question()

# Only the skills that a learner has met are stored, in order: each index, and then its `Estimate`.
_FIELDS = len(Estimate.__struct_fields__)
_RECORD = struct.Struct(f"=I{_FIELDS}f")
_RECORDS = np.dtype([("skill", "u4"), ("values", "f4", _FIELDS)])


class WholeLearnerModel(SkillsModel):
    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        super().__init__(course, parameters, settings)
        declared = list(map(declared_parameters, course.skills))
        self._fitted = bool(parameters.details or self.predictor) or self.parameters != declared
        self._theories = Theories(self._fitted, self.predictor is not None)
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
        self._least_chances = least_chances(course) if self.chains.wiring.questions else {}
        self._thresholds = np.array(list(map(course.threshold_of, course.skills)))
        self._least_kept: Floats = shifted(self._thresholds, 1 / _BENEFIT)

    def _take(self, belief: Belief, item: int, step: Step, credit: float) -> None:
        links, overall, theories = self.chains.links[item], belief.overall, self._theories
        answered = step is not Step.INSTRUCTED
        weight, repeats = self._note_repeat(belief, item, answered and credit < _HALF)
        rows, estimates, by_bkt = [], [], 0.0
        for link in links:
            rows.append(row := belief.row(link.skill))
            estimates.append(estimate := self._estimate(belief, link.skill))
            row.mastered = row.mastered and self._keeps(link.skill, self._level(overall, estimate))
            known = row.known * self.chains.tick(belief.clocks, link.skill, step, belief.now)
            by_bkt += bkt.p_correct(known, link.guess, link.slip) / len(links)
            row.known = link.after(known, step, credit)
        shares = [1.0] * len(links)
        if answered:
            question = self.chains.wiring.questions.get(item, _TYPICAL)
            shares = theories.observe(overall, estimates, links, question, by_bkt, credit, weight)
        # Once a skill is stuck, its items are offered for the others, so the blame is theirs.
        most = max([0.0 if row.stuck else shares[at] for at, row in enumerate(rows)])
        for at, link in enumerate(links):
            skill, row, estimate, share = link.skill, rows[at], estimates[at], shares[at]
            if step.teaches:
                theories.practise(estimate, link, weight)
            by_release = self._by_release(belief, skill, row, estimate)
            theories.note_lead(overall, estimate, by_release, weight * share)
            _store(belief.estimates, skill, estimate)
            if answered:
                self._judge(overall, skill, row, estimate, credit, repeats, share >= _BLAMED * most)
            else:
                row.instruct()
            belief.put(skill, row)

    def _note_repeat(self, belief: Belief, item: int, wrong: bool) -> tuple[float, float]:
        """The weight of a step, and how many times running its item has now been got wrong."""
        last, before, misses = sessions.latest_items(belief.clocks)
        weight = 1.0
        if not self.course.items[item].template:
            weight = _JUST_MET if item == last else _MET_BEFORE_LAST if item == before else 1.0
        misses = (misses + 1 if weight == _JUST_MET else 1.0) * wrong
        sessions.note_items(belief.clocks, [float(item), last, misses])
        return weight, misses

    def _by_release(self, belief: Belief, skill: int, row: Row, estimate: Estimate) -> float:
        """What the release's own model expects on a typical item."""
        own = self.parameters[skill]
        if self.predictor and not self.by_bkt_alone[item := self.chains.wiring.stand_in(skill)]:
            by_bkt = bkt.p_correct(row.known, own.guess, own.slip)
            return self.predictor.forecast(belief.memory, item, belief.now, by_bkt)
        return bkt.p_correct(estimate.known, own.guess, own.slip)

    def _judge(
        self,
        overall: Overall,
        skill: int,
        row: Row,
        estimate: Estimate,
        credit: float,
        repeats: float,
        blamed: bool,
    ) -> None:
        """Count an answer, and settle whether the skill is now mastered or stuck."""
        level, threshold = self._level(overall, estimate), self._thresholds.item(skill)
        # A partial score is right if both it and the belief are good enough. Otherwise it counts
        # toward being stuck, so that a run of them always ends.
        right = credit == 1 or (
            (row.mastered or level >= threshold) and _level_of(credit) >= threshold - 1e-9
        )
        if right or blamed:
            row.count(right)
        else:
            row.answers += 1
        if row.mastered:
            kept = shifted(level, _BENEFIT_IF_WRONG) >= threshold
            mastered = right or (kept and not (credit < _HALF and row.run <= -STREAK))
        else:
            shown = right and row.run >= (2 if row.misses else 1)
            mastered = shown and level >= threshold and overall.right >= _LEAST_RIGHT
        patience = self.settings.stuck_after
        failing = (credit < _HALF and row.run <= -patience) or level < _FAILING
        stuck = (
            row.stuck
            or row.misses >= (patience if failing else 2 * patience)
            or repeats >= max(patience // 3, _LEAST_REPEATED_MISSES)
        )
        row.settle(mastered, not right and (stuck if blamed else row.stuck))

    def _reset(self, belief: Belief, skill: int) -> None:
        super()._reset(belief, skill)
        del belief.estimates[_place(belief.estimates, skill)]
        sessions.note_items(belief.clocks, sessions.NO_ITEMS)

    def _estimate(self, belief: Belief, skill: int) -> Estimate:
        """A skill's, as time has left it."""
        record = belief.estimates[_place(belief.estimates, skill)]
        values = _RECORD.unpack(record)[1:] if record else self._first_values[skill]
        estimate = Estimate(*values)
        if self.forgets:
            estimate.retained *= self.chains.retention(belief.clocks, skill, _session_start(belief))
        return estimate

    def _met(self, belief: Belief) -> tuple[Indices, Floats]:
        """The skills that have an estimate, and a row of values for each of its fields."""
        records = np.frombuffer(belief.estimates, _RECORDS)
        return records["skill"].astype(np.intp), records["values"].T.astype(np.float64, order="C")

    def _level(self, overall: Overall, estimate: Estimate) -> float:
        """Mastery, before it is made to agree with the flag."""
        log_odds = self._theories.log_odds(overall, estimate)
        return expit(_STEEPNESS * log_odds) * estimate.retained

    def _unfaded(self, overall: Overall, values: Floats) -> Floats:
        """`_level` for many skills, as their last steps left them."""
        log_odds = self._theories.all_log_odds(overall, values)
        levels: Floats = values[-1] / (1 + each(math.exp, -_STEEPNESS * log_odds))
        return levels

    def _levels(self, belief: Belief, skills: Indices | slice, values: Floats) -> Floats:
        levels = self._unfaded(belief.overall, values)
        if self.forgets:
            levels *= self.chains.retentions(belief.clocks, _session_start(belief))[skills]
        return levels

    def _keeps(self, skill: int, level: float) -> bool:
        return bool(level >= self._least_kept.item(skill))

    def mastery(self, belief: Belief, skill: int) -> float:
        level = self._level(belief.overall, self._estimate(belief, skill))
        if belief.row(skill).mastered and self._keeps(skill, level):
            return float(shifted(level, _BENEFIT))
        return min(level, _cap(level, self._thresholds.item(skill)))

    def standing(self, belief: Belief) -> tuple[Floats, Flags]:
        values, (skills, own) = self._firsts.copy(), self._met(belief)
        values[:, skills] = own
        levels = self._levels(belief, slice(None), values)
        kept = belief.stored_mastered() & (levels >= self._least_kept)
        short = np.minimum(levels, _cap(levels, self._thresholds))
        return np.where(kept, shifted(levels, _BENEFIT), short), kept

    def flags(self, belief: Belief) -> Flags:
        flags = belief.stored_mastered()
        if np.count_nonzero(flags):
            skills, values = self._met(belief)
            flags[skills] &= self._levels(belief, skills, values) >= self._least_kept.take(skills)
        return flags

    def learned(self, belief: Belief, masteries: Floats) -> Floats:
        """So far as BKT fits the learner, one who knows a skill and often slips gains nothing."""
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

    def p_correct(self, belief: Belief, item: int) -> float:
        """A fitted model's prediction, or with no fit BKT's so far as this learner bears it out."""
        by_release = super().p_correct(belief, item)
        if self._fitted:
            return by_release
        odds = belief.overall.for_bkt
        return (odds * by_release + self._by_theories(belief, item)) / (odds + 1)

    def typical_chance(self, belief: Belief, skill: int) -> float:
        chance = self._by_theories(belief, self.chains.wiring.stand_in(skill))
        return max(chance, self._least_chances.get(self.course.skills[skill].id, 0.0))

    def _by_theories(self, belief: Belief, item: int) -> float:
        links, question = self.chains.links[item], self.chains.wiring.questions.get(item, _TYPICAL)
        estimates = [self._estimate(belief, link.skill) for link in links]
        return self._theories.p_correct(belief.overall, estimates, links, question)


def model_for(
    course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
) -> SkillsModel:
    """The model that the teacher's stop rule goes with."""
    form = WholeLearnerModel if settings.stop_rule == WHOLE_LEARNER else BktModel
    return form(course, parameters, settings)


def _level_of(chance: float) -> float:
    right, wrong = chance**_STEEPNESS, (1 - chance) ** _STEEPNESS
    return float(right / (right + wrong))


def _cap(level: Value, threshold: Value) -> Value:
    """The most that a skill shows until a right answer masters it. It keeps levels in order."""
    return threshold * (0.98 + 0.01 * level)


def _session_start(belief: Belief) -> float:
    """Time takes nothing during a session, so that a learner can always finish."""
    return sessions.start(belief.clocks, belief.now)


def _place(estimates: bytearray, skill: int) -> slice:
    """Where a skill's record is, or an empty slice where it belongs."""
    skills = memoryview(estimates).cast("I")[:: 1 + _FIELDS]
    return slice(bisect_left(skills, skill) * _RECORD.size, bisect(skills, skill) * _RECORD.size)


def _store(estimates: bytearray, skill: int, estimate: Estimate) -> None:
    estimates[_place(estimates, skill)] = _RECORD.pack(skill, *astuple(estimate))
