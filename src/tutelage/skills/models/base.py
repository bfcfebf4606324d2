"""What every skills learner model shares: following events, and running the release's fitted model.

The fitted model is BKT on each skill, perhaps with a predictor that gives a sharper P(correct).
Subclasses decide what counts as mastered: `whole_learner` by default, and `by_skill` under the
other stop rules.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime
from statistics import fmean

import numpy as np
from msgspec.structs import astuple, replace

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.changes import Milestones
from tutelage.core.events import (
    EPOCH,
    Answer,
    Event,
    Interaction,
    Mark,
    PlacementRequest,
    Reset,
    Seed,
    time_of,
)
from tutelage.core.learners import BeliefDescription, ExpectedScore, MasteryBasis, SkillState
from tutelage.core.randomness import RandomStream
from tutelage.core.summary import Marks
from tutelage.skills import bkt, predictors
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.models import done_times, encoding, sessions
from tutelage.skills.models.belief import Belief, SkillStatus
from tutelage.skills.models.generated import Task, as_if_usual
from tutelage.skills.models.grader import NO_TRAITS, OVERRIDES, SkillsGrader
from tutelage.skills.models.overrides import Overrides
from tutelage.skills.parameters import Decay, Parameters
from tutelage.skills.predictors.extended_bkt import ExtendedBkt
from tutelage.skills.prerequisites import Prerequisites
from tutelage.skills.q_matrix import QMatrix

_NO_OVERRIDES = Overrides()
Z_90 = 1.645
"""The standard deviations on either side of a 90% interval."""

_LEAST_SEED = 1e-4


class SkillsModel(SkillsGrader, ABC):
    """The `LearnerModel` of a skills course.

    It holds the teacher's `settings`, so that "mastered" and "stuck" mean the same to the teacher
    as to whoever reads a learner's record.

    Attributes:
        by_bkt_alone: For each item, whether the predictor is passed over, because the author
            declared parameters for skills that the fit never saw.
        fitted: Whether it trusts its parameters more for their having been fitted.
    """

    version = 9
    fitted = False

    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        self.settings = settings
        self._assumed_decay = settings.assumed_decay if parameters.decay is None else None
        if self._assumed_decay:
            parameters = replace(parameters, decay=Decay(*self._assumed_decay))
        self.parameters = [parameters.of(skill) for skill in course.skills]
        chains = BktChains(QMatrix.of(course), self.parameters, parameters)
        super().__init__(course, chains, settings)
        self.predictor = predictors.load(parameters.predictor, self.chains.q_matrix)
        self.graph = Prerequisites(course)
        self.topics = [skill.id for skill in course.skills if not skill.retired]
        self.forgets = any(self.chains.decays)
        self._current = np.flatnonzero([not skill.retired for skill in course.skills])
        declared = [
            bool(skill.declared) and not parameters.of(skill).answers for skill in course.skills
        ]
        self.by_bkt_alone = [
            all(declared[skill] for skill in skills) for skills in self.item_skills
        ]
        self._init = np.array(self.chains.init)
        self.initial_statuses = b"".join(SkillStatus(init).pack() for init in self.chains.init)

    @abstractmethod
    def _take(self, belief: Belief, task: Task, step: StepKind, credit: float) -> None:
        """Update the belief, in place, with a step at `belief.now`."""

    @abstractmethod
    def _mastery(self, belief: Belief, skill: int) -> float:
        """`mastery`, apart from teachers' marks. `_standing` and `_flags` are likewise."""

    @abstractmethod
    def _standing(self, belief: Belief) -> tuple[Floats, Flags]: ...

    @abstractmethod
    def _flags(self, belief: Belief) -> Flags: ...

    @abstractmethod
    def target(self, skill: int) -> float:
        """The mastery at which a planner may expect the skill to be mastered."""

    @abstractmethod
    def aim(self, skill: int) -> str:
        """The condition for mastering the skill, in words."""

    @abstractmethod
    def fade_times(self, belief: Belief) -> Floats:
        """When each mastered skill would be lost to time alone, in seconds. Infinite if never."""

    def mastery(self, belief: Belief, skill: int) -> float:
        """A skill's mastery as it is shown to users, from 0 to 1."""
        level = self._mastery(belief, skill)
        return max(level, self.target(skill)) if skill in belief.overrides.marked else level

    def standing(self, belief: Belief) -> tuple[Floats, Flags]:
        """Every skill's `mastery`, and whether each is mastered."""
        levels, flags = self._standing(belief)
        for skill in belief.overrides.marked:
            levels[skill], flags[skill] = max(levels[skill], self.target(skill)), True
        return levels, flags

    def flags(self, belief: Belief) -> Flags:
        """Whether each skill is mastered."""
        flags = self._flags(belief)
        if marked := belief.overrides.marked:
            flags.put(marked, True)
        return flags

    def bases(self, belief: Belief, mastered: Flags) -> dict[str, MasteryBasis]:
        """How each of the `mastered` skills came to be so, unless it was demonstrated."""
        found = dict.fromkeys(belief.overrides.seeded, MasteryBasis.SEEDED)
        found |= dict.fromkeys(belief.overrides.marked, MasteryBasis.MARKED)
        skills = self.course.skills
        return {
            skills[n].id: why for n, why in found.items() if mastered[n] and not skills[n].retired
        }

    def exempt(self, belief: Belief) -> Sequence[int]:
        """The skills that are mastered without having been taught, and so are never reviewed."""
        return belief.overrides.marked

    def learned(self, belief: Belief, masteries: Floats) -> Floats:
        """For each skill, the chance that practice has nothing left to teach."""
        return masteries

    def knowns(self, belief: Belief) -> Floats:
        """Every skill's `known`."""
        known: Floats = belief.columns()["known"].copy()
        return known * self.chains.retentions(belief.clocks, belief.now) if self.forgets else known

    def initial(self, randomness: RandomStream) -> Belief:
        return Belief(bytearray(self.initial_statuses))

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return replace(belief, now=_seconds(time))

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        belief = belief.copy()
        for event in events:
            belief.now = _seconds(time_of(event))
            if isinstance(event.interaction, OVERRIDES):
                belief.overridden = True
                self._override(belief, event.interaction)
            else:
                self._work(belief, event.interaction, event.duration)
        belief.now = bkt.NEVER
        return belief

    def _work(self, belief: Belief, done: Interaction, seconds: float | None) -> None:
        """Update the belief, in place, with an answer or a view."""
        item, step, credit = self.interpret(done)
        entry = self.items[item]
        usual = 0.0 if step is None else entry.cost
        sessions.spend(belief.clocks, belief.now, usual if seconds is None else seconds)
        if isinstance(done, Answer) or step is StepKind.INSTRUCTED:
            done_times.note(belief.done, item, belief.now)
        if entry.problem:
            belief.problem_step = item
        elif entry.type == "practice":  # the platform has left the problem for something else
            belief.problem_step = None
        if step is None:
            return
        task = self.task(item) if entry.id else self.task_of(done)
        if self.predictor:
            plain = self.usual_credit(belief, task, credit) if task.generated else credit
            kind = step & ~1 | (plain == 1)
            for each in task.items:
                predictors.update(self.predictor, belief.memory, each, kind, plain, belief.now)
        self._take(belief, task, step, credit)
        if belief.overrides != _NO_OVERRIDES:
            for effect in task.effects:
                belief.uphold_overrides(effect.skill)

    def usual_credit(self, belief: Belief, task: Task, credit: float) -> float:
        """The credit for a generated question, had it been of its skills' usual difficulty."""
        if not task.traits.difficulty:
            return credit
        return as_if_usual(credit, self.chance(belief, task), task.traits.difficulty)

    def _override(self, belief: Belief, event: Reset | Mark | Seed | PlacementRequest) -> None:
        if isinstance(event, PlacementRequest):
            self._place_again(belief)
            return
        skills = self._skills_of(event)
        if isinstance(event, Seed):
            self._take_seed(belief, skills, event)
        elif isinstance(event, Mark) and event.state == "mastered":
            belief.overrides = belief.overrides.marking(skills)
            for skill in skills:
                belief.uphold_overrides(skill)
        else:
            for skill in skills:
                answers = belief.answers(skill)
                self._reset(belief, skill)
                belief.overrides = belief.overrides.without(skill)
                if isinstance(event, Mark):
                    belief.overrides = belief.overrides.reopening(skill, answers)
                if (step := belief.problem_step) is not None and skill in self.item_skills[step]:
                    belief.problem_step = None  # teaching afresh does not begin mid-problem

    def _place_again(self, belief: Belief) -> None:
        """Begin a new placement, if the course still has any."""
        return

    def _take_seed(self, belief: Belief, skills: Sequence[int], seed: Seed) -> None:
        """Own answers and teachers' marks outrank a seed, and it takes no mastery away."""
        by_teacher = {*belief.overrides.marked, *belief.overrides.reopened}
        mastered, gained = self.flags(belief), []
        for skill, (_, level, is_mastered) in zip(skills, map(astuple, seed.skills), strict=True):
            if skill in by_teacher or belief.status(skill).answers or mastered[skill] > is_mastered:
                continue
            level = min(max(level, self.target(skill) * is_mastered, _LEAST_SEED), bkt.CAP)
            belief.put(skill, SkillStatus(level, mastered=is_mastered))
            self.chains.tick(belief.clocks, skill, StepKind.INSTRUCTED, belief.now)
            self._seed(belief, skill, level, is_mastered)
            if self.predictor:
                own, item = self.parameters[skill], self.chains.q_matrix.typical_item(skill)
                chance = bkt.p_correct(level, own.guess, own.slip)
                predictors.seed(self.predictor, belief.memory, item, chance, belief.now)
            gained += [skill] * is_mastered
        belief.overrides = belief.overrides.seeding(gained)

    def _seed(self, belief: Belief, skill: int, mastery: float, mastered: bool) -> None:
        """Start the model's own estimate of a skill at this mastery, if it keeps one."""
        return

    def _reset(self, belief: Belief, skill: int) -> None:
        belief.put(skill, SkillStatus(self.chains.init[skill]))
        belief.clocks.pop(skill, None)
        if self.predictor:
            self.predictor.reset(belief.memory, skill)

    def known(self, belief: Belief, skill: int) -> float:
        """A skill's BKT mastery, after forgetting since its last step."""
        return belief.status(skill).known * self.chains.retention(belief.clocks, skill, belief.now)

    def p_correct(self, belief: Belief, item: int) -> float:
        return self.chance(belief, self.task(item))

    def chance(self, belief: Belief, task: Task) -> float:
        """The release's prediction for a task. BKT's is the mean over the task's skills."""
        items, effects, question, generated = task
        chances = [bkt.p_correct(self.known(belief, k.skill), k.guess, k.slip) for k in effects]
        by_bkt = sum(chances) / len(effects)
        if self.predictor is None or all(self.by_bkt_alone[item] for item in items):
            return by_bkt
        if generated:  # the predictor knows only usual questions, and is given BKT's view of those
            p = fmean([SkillsModel.chance(self, belief, self.task(item)) for item in items])
            return float(bkt.shifted(p, math.exp(-question.difficulty)))
        p = self.predictor.p_correct(belief.memory, items[0], belief.now, by_bkt)
        if question is not NO_TRAITS:
            if not self.predictor.allows_for[items[0]]:
                p = bkt.shifted(p, math.exp(-question.difficulty))
            p = max(p, question.least_chance)
        if not self._assumed_decay:
            return p
        # The predictor was fitted without that forgetting, so fade its prediction toward a guess.
        kept = (self.chains.retention(belief.clocks, k.skill, belief.now) for k in effects)
        faded = (r * p + (1 - r) * min(k.guess, p) for r, k in zip(kept, effects, strict=True))
        return sum(faded) / len(effects)

    def typical_chance(self, belief: Belief, skill: int) -> float:
        """P(correct) on a typical item of the skill."""
        return self.p_correct(belief, self.chains.q_matrix.typical_item(skill))

    def typical_chances(self, belief: Belief) -> Floats:
        """Every skill's `typical_chance`, as a learner's record shows it."""
        return np.array([self.typical_chance(belief, n) for n in range(len(self.parameters))])

    def expected_score(self, belief: Belief, skills: Indices, chances: Floats) -> ExpectedScore:
        """The learner's mean chance on some skills, whose `typical_chances` are given."""
        mean, (below, above) = chances.mean().item(), self._score_margins(belief, skills, chances)
        return ExpectedScore(mean, max(mean - below, 0.0), min(mean + above, 1.0))

    def _score_margins(
        self, belief: Belief, skills: Indices, chances: Floats
    ) -> tuple[float, float]:
        """How far a 90% interval reaches below and above the mean, if skills are independent."""
        known = self.knowns(belief)[skills]
        guess, slip = np.array([self.parameters[n].values[2:4] for n in skills.tolist()]).T
        margin = Z_90 * math.sqrt((1 - guess - slip) ** 2 @ (known * (1 - known))) / len(skills)
        return min(margin, (chances - guess).mean()), min(margin, (1 - slip - chances).mean())

    def questions_left(self, belief: Belief, goal: Flags) -> int:
        """The most placement questions that are still to come on these skills."""
        return 0

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        then, done = self.as_of(belief, time_of(event)), event.interaction
        return [self.chance(then, self.task_of(done)) for _ in self.outcomes(done)]

    def mastered(self, belief: Belief) -> frozenset[str]:
        skills = (self.course.skills[i] for i in np.flatnonzero(self.flags(belief)))
        return frozenset(skill.id for skill in skills if not skill.retired)

    def milestones(self, belief: Belief) -> Milestones:
        mastered, stuck = self.flags(belief), belief.stuck()
        if len(self._current) < len(mastered):
            mastered, stuck = mastered[self._current], belief.columns()["stuck"][self._current]
        return Milestones(mastered.tobytes(), bytes(len(mastered) if stuck is None else stuck))

    def describe(
        self, belief: Belief, item_ids: Sequence[str], goal: Sequence[str] = ()
    ) -> BeliefDescription:
        graph, aims = self.graph, self.graph.find(goal, "goal")
        standing, chances = self.standing(belief), self.typical_chances(belief)
        (levels, flags), bases = (c.tolist() for c in standing), self.bases(belief, standing[1])
        usual = {True: MasteryBasis.DEMONSTRATED, False: MasteryBasis.UNSPECIFIED}
        skills = {
            self.course.skills[skill].id: SkillState(
                mastery=levels[skill],
                p_correct=chances.item(skill),
                mastered=flags[skill],
                answers=belief.answers(skill),
                fitted=self.parameters[skill].answers > 0,
                stuck=belief.status(skill).stuck,
                basis=bases.get(self.course.skills[skill].id, usual[flags[skill]]),
                title=self.course.skills[skill].title or "",
            )
            for skill in self._current.tolist()
        }
        items = {i: self.p_correct(belief, self.find_item(i, "item_ids")) for i in item_ids}
        extended = self.predictor if isinstance(self.predictor, ExtendedBkt) else None
        ability = extended.ability(belief.memory) if extended else None
        ready = graph.wanted(aims, standing[1]) & ~graph.locked(standing[1])
        names = (self.course.skills[skill].id for skill in np.flatnonzero(ready).tolist())
        scored = np.unique(aims) if aims else self._current
        return BeliefDescription(
            skills=skills,
            items=items,
            ability=ability,
            ready=tuple(name for name in names if not skills[name].stuck),
            expected_score=self.expected_score(belief, scored, chances[scored]) if skills else None,
            placement_questions_left=self.questions_left(belief, graph.reaching(aims)),
        )

    def marks(self, belief: Belief) -> Marks:
        statuses, (levels, flags) = belief.columns(), self.standing(belief)
        work = statuses["answers"] + np.abs(
            statuses["known"] - self._init
        )  # instruction moves `known`
        started = (work > 0) | flags
        started[list(belief.overrides.reopened)] = True
        found = (levels, started, flags, statuses["stuck"], work)
        return Marks._make([*(each[self._current] for each in found), self.bases(belief, flags)])

    def encode(self, belief: Belief) -> bytes:
        return encoding.encode(belief, self.initial_statuses)

    def decode(self, data: bytes) -> Belief:
        return encoding.decode(data, self.initial_statuses)


def _seconds(time: datetime) -> float:
    return (time - EPOCH).total_seconds()
