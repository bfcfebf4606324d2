"""The whole-learner model with placement, in which a skill can also be mastered by inference.

A placement is open for a learner's first answers, and again after the platform asks for one. Every
answer counts toward it, whoever chose the question, so imported history shortens it or fills it.

A skill is *inferred* while the evidence says that it was probably known, and nothing of its own
says otherwise. The evidence goes on growing after the placement, with the first answers on each
new skill, so inferences are added and withdrawn as the course goes on. When a skill is going badly,
the inferences that it rests on are set aside until each has had a right answer.

A skill's mastery and P(correct) start as placement's, and pass to the whole-learner model's as the
learner practises.
"""

import zlib
from collections.abc import Sequence
from math import exp, hypot

import numpy as np
from msgspec.structs import replace

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.caches import cached_method
from tutelage.core.changes import Milestones
from tutelage.core.events import Event, Interaction, Seed
from tutelage.core.learners import MasteryBasis
from tutelage.core.randomness import RandomStream
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind, shifted
from tutelage.skills.course import ANSWERS, SkillsCourse, TeacherSettings
from tutelage.skills.models.belief import Belief
from tutelage.skills.models.ensemble import logit
from tutelage.skills.models.generated import Task
from tutelage.skills.models.graph import GraphModel
from tutelage.skills.models.whole_learner import unmastered_cap
from tutelage.skills.parameters import Parameters
from tutelage.skills.placement import evidence
from tutelage.skills.placement.assessor import Assessment, Assessor
from tutelage.skills.placement.factors import FactorParameters
from tutelage.skills.placement.state import (
    CARRIED,
    KEPT,
    LIKELY,
    LOST,
    MISSED,
    OWN_ANSWERS,
    SKILL,
    SOLVED,
    TO_CHECK,
    PlacementState,
)

# The chance of being known that maps to the default threshold, and so lets a skill be skipped. Most
# skipped skills are far above it, so that together they keep mastery's promise.
_SKIP = 0.78
_UNKNOWN = 0.1  # below this chance of being known, a skill is not in doubt
_FORGOTTEN = 0.5  # below this chance, a mastery from before the placement can be lost
_UNSETTLED = 0.05  # placement is over once no more than this fraction of the skills are in doubt
_LEAST_QUESTIONS = 5
_GRACE = 20  # answers after a placement, within which guessing can still be ruled out
_MISSES_TO_CHECK = 4  # on one skill, after which the inferences under it are checked
_NEIGHBOURS_CHECKED = 2  # in a course with no prerequisites
_HALF_PRACTICE, _HALF_LATER = 1.5, 60.0  # where placement's say in a prediction has halved
_SAME_BLAME = 25  # in 255ths: a miss counts against each skill this near to the item's weakest
# In a larger course, the assessment of each skill is not stored, but worked out when it is read.
_MOST_STORED_SKILLS = 1024
_CACHED_ASSESSMENTS = 32

_ODDS = (np.arange(256) + 0.5) / (255.5 - np.arange(256))
_LEVELS: Floats = 1 / (1 + _ODDS ** -(logit(bkt.THRESHOLD) / logit(_SKIP)))
"""The mastery for each stored value of `known`."""
_SHOWN = _LEVELS.clip(0.01, 0.99)  # an inference is never certain


class PlacedModel(GraphModel):
    places = True

    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        super().__init__(course, parameters, settings)
        assert course.placement
        self.questions = course.placement.questions
        fitted = FactorParameters.read(parameters.placement) if parameters.placement else None
        self.assessor = Assessor(course, self.chains, fitted)
        factors = self.assessor.factors
        self._tested = factors.tested if factors else np.zeros(len(course.skills), bool)
        self._least_known = _LEVELS.searchsorted(self._thresholds)
        self._assessment = cached_method(self._weigh, _CACHED_ASSESSMENTS)
        self._first = PlacementState(bytearray(SKILL.itemsize * len(course.skills)))
        self._assess(self._first)

    def state(self, belief: Belief) -> PlacementState:
        """A learner with no answers stores none, and has the course's prior."""
        return belief.placement or self._first

    def _writable(self, belief: Belief) -> PlacementState:
        if belief.placement is None:
            belief.placement = self._first.copy()
        return belief.placement

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        belief = super().update(belief, events, randomness)
        self._assess(self.state(belief))
        return belief

    def encode(self, belief: Belief) -> bytes:
        if belief.placement and len(self.parameters) > _MOST_STORED_SKILLS:
            belief = replace(belief, placement=(state := belief.placement.copy()))
            state.columns()[["known", "chance"]] = 0
            state.skills = bytearray(zlib.compress(state.skills))
        return super().encode(belief)

    def decode(self, data: bytes) -> Belief:
        belief = super().decode(data)
        if (state := belief.placement) and len(self.parameters) > _MOST_STORED_SKILLS:
            state.skills = bytearray(zlib.decompress(state.skills))
            self._note_assessment(state)
        return belief

    def _weigh(self, packed: bytes, last_level: float | None) -> Assessment:
        return self.assessor.assess(evidence.read(packed), last_level)

    def _note_assessment(self, state: PlacementState) -> Assessment:
        found, columns = self._assessment(state.evidence, state.last_level), state.columns()
        columns["known"], columns["chance"] = found.known * 255 + 0.5, found.chance * 255 + 0.5
        return found

    def _assess(self, state: PlacementState) -> None:
        """Bring the assessment up to date. It is a pure function of the rest of the state."""
        if not state.stale:
            return
        answers, found = evidence.read(state.evidence), self._note_assessment(state)
        flags = state.flags()
        known, carried = state.columns()["known"], flags & CARRIED > 0
        lost = self._lost(answers, carried & (known < _FORGOTTEN * 255))
        likely = (known >= self._least_known) & state.proven | (carried > lost)
        likely |= (flags & KEPT > 0) & (known >= _FORGOTTEN * 255)
        flags &= 255 ^ (LIKELY | LOST)
        flags |= likely.view(np.uint8) * LIKELY | lost.view(np.uint8) * LOST
        state.samples = found.samples.astype("<u2").tobytes()
        state.by_factors, state.unproven = found.by_factors, found.unproven * (not state.proven)
        state.stale = False

    def _rule_out_guessing(self, state: PlacementState) -> None:
        """Once it is ruled out it stays so, however badly new skills then go."""
        self._assess(state)
        if not (state.proven or state.unproven):
            state.proven = state.stale = True
            self._assess(state)

    def _lost(self, answers: evidence.Evidence, doubted: Flags) -> Flags:
        """Those of the doubted skills that come no earlier than one which the learner has missed.

        A mastery that is merely out of the usual order is therefore safe.
        """
        if not doubted.any():
            return doubted
        wrong = answers["item"][answers["credit"] < 0.5].tolist()
        missed = [skill for item in wrong for skill in self.item_skills[item] if doubted[skill]]
        position = self.assessor.paths.position
        lost: Flags = doubted & (position >= position[missed].min(initial=np.inf))
        return lost

    def _place_again(self, belief: Belief) -> None:
        self._assess(self.state(belief))
        mastered, inferred = self._flags(belief), _inferred(self.state(belief))
        # With no mastery yet, there is no earlier level to expect.
        level = float(mastered[self.graph.active].mean()) or None
        belief.placement = PlacementState(
            bytearray(len(self._first.skills)), again=True, last_level=level
        )
        belief.placement.flags()[:] = mastered * CARRIED + (mastered > inferred) * OWN_ANSWERS
        for skill in np.flatnonzero(belief.stored_mastered() > mastered).tolist():
            _unmaster(belief, skill)

    def _reset(self, belief: Belief, skill: int) -> None:
        super()._reset(belief, skill)
        state = self._writable(belief)
        answers = evidence.read(state.evidence)
        kept = [skill not in self.item_skills[item] for item in answers["item"].tolist()]
        state.evidence, state.stale = answers[np.array(kept, bool)].tobytes(), True
        state.flags()[skill], state.columns()["practice"][skill] = OWN_ANSWERS | SOLVED, 255

    def _take_seed(self, belief: Belief, skills: Sequence[int], seed: Seed) -> None:
        self._assess(self.state(belief))  # a seed depends on what is inferred
        super()._take_seed(belief, skills, seed)

    def _seed(self, belief: Belief, skill: int, mastery: float, mastered: bool) -> None:
        super()._seed(belief, skill, mastery, mastered)
        if mastered:
            self._writable(belief).flags()[skill] = OWN_ANSWERS

    def _work(self, belief: Belief, done: Interaction, seconds: float | None) -> None:
        _, step, credit = self.interpret(done)
        if step is None or step is StepKind.INSTRUCTED:
            super()._work(belief, done, seconds)
            return
        assert isinstance(done, ANSWERS)
        state, task = self._writable(belief), self.task_of(done)
        flags, skills = state.flags(), [effect.skill for effect in task.effects]
        if task.generated or (flags[skills] & CARRIED).any() or (credit < 0.5 and len(skills) > 1):
            self._assess(state)  # which the rest then depends on
        for skill in skills:
            if flags[skill] & LOST:
                _unmaster(belief, skill)
                flags[skill] = 0
        usual = self.usual_credit(belief, task, credit) if task.generated else credit
        overall = replace(belief.overall)
        super()._work(belief, done, seconds)
        if not state.over and self._asked(state).isdisjoint(skills):
            # Placement looks for what is not known, so its share of misses says nothing of ability.
            belief.overall = overall
        self._note_outcome(belief, state, skills, credit)
        for item in task.items:
            self._note_evidence(state, item, usual, done.not_learned)
        if not state.over:
            state.answers += 1
            self._rule_out_guessing(state)
            if not self.questions_left(belief, self.graph.active):
                state.over = True
                flags[flags & (LIKELY | MISSED) == LIKELY] |= KEPT
                belief.problem_step = None  # a placement question does not commit to its problem
        elif not state.proven and state.later <= _GRACE:
            self._rule_out_guessing(state)
        self._fall_back_on_inferences(belief, state)

    def _fall_back_on_inferences(self, belief: Belief, state: PlacementState) -> None:
        """Infer again the skills that were demonstrated, if other answers now cast doubt on that.

        Placement's misses are on purpose, and so are those on the new work that it leads to. They
        must not cost a skill which would have been kept had the learner never shown it.
        """
        flags = state.flags()
        for skill in self._suspended(belief).tolist() if state.proven else ():
            self._assess(state)
            if flags[skill] & (LIKELY | MISSED) == LIKELY:
                _unmaster(belief, skill)
                flags[skill] &= 255 ^ OWN_ANSWERS

    def _asked(self, state: PlacementState) -> set[int]:
        """The skills that have answers in the evidence."""
        items = evidence.read(state.evidence)["item"].tolist()
        return {skill for item in items for skill in self.item_skills[item]}

    def _note_outcome(
        self, belief: Belief, state: PlacementState, skills: list[int], credit: float
    ) -> None:
        flags, known = state.flags(), state.columns()["known"]
        for skill in skills:
            status = belief.status(skill)
            if status.mastered:
                flags[skill] |= OWN_ANSWERS
            if credit >= 0.5:
                flags[skill] = flags[skill] & (255 ^ (MISSED | TO_CHECK)) | SOLVED
            elif known.item(skill) <= int(known[skills].min()) + _SAME_BLAME:
                failed_check = flags[skill] & TO_CHECK
                flags[skill] = flags[skill] & (255 ^ TO_CHECK) | MISSED | OWN_ANSWERS * state.over
                going_badly = status.misses and not status.misses % _MISSES_TO_CHECK
                if failed_check or (state.over and going_badly):
                    doubted = self._resting_on(state, skill)
                    flags[doubted] |= TO_CHECK

    def _resting_on(self, state: PlacementState, skill: int) -> Indices:
        """The inferred skills that work on this one builds on."""
        self._assess(state)
        inferred = _inferred(state)
        if not len(self.graph.dependant):
            return np.flatnonzero(inferred[:skill])[-_NEIGHBOURS_CHECKED:]
        direct = np.array(self.graph.requires[skill], np.intp)
        return direct[inferred[direct]]

    def _note_evidence(
        self, state: PlacementState, item: int, credit: float, not_learned: bool
    ) -> None:
        earlier, skills = evidence.read(state.evidence), self.item_skills[item]
        practice = state.columns()["practice"]
        fresh = self.items[item].template or item not in earlier["item"]
        of_test = fresh and self._tested[skills].all()
        met = set() if state.over else self._asked(state)
        first_look = not state.over or practice[skills].min() < evidence.FIRST_ANSWERS
        if fresh and (of_test or first_look) and len(earlier) < evidence.MOST_ANSWERS:
            state.evidence += self.assessor.answers.entry(earlier, item, credit, not_learned)
            state.stale = True
        if not of_test:
            state.later += state.over
            for skill in skills:
                if practice[skill] < 255 and (state.over or skill in met):
                    practice[skill] += 1

    def questions_left(self, belief: Belief, goal: Flags) -> int:
        state = self.state(belief)
        if state.over:
            return 0
        known = state.columns()["known"]
        unsettled = goal & (known >= _UNKNOWN * 255)
        if state.proven:
            unsettled &= known < self._least_known
        settled = np.count_nonzero(unsettled) <= _UNSETTLED * np.count_nonzero(goal)
        return (
            0 if settled and state.answers >= _LEAST_QUESTIONS else self.questions - state.answers
        )

    def bases(self, belief: Belief, mastered: Flags) -> dict[str, MasteryBasis]:
        inferred = np.flatnonzero(_inferred(self.state(belief)) & self.graph.active).tolist()
        found = {self.course.skills[skill].id: MasteryBasis.INFERRED for skill in inferred}
        return found | super().bases(belief, mastered)

    def milestones(self, belief: Belief) -> Milestones:
        """Inferences come and go while a placement is open, so they are news only once it ends."""
        state = self.state(belief)
        if not state.over:
            state, flags = state.copy(), state.flags()
            state.flags()[flags & CARRIED == 0] &= 255 ^ LIKELY
        return super().milestones(replace(belief, placement=state))

    def exempt(self, belief: Belief) -> Sequence[int]:
        return [*super().exempt(belief), *np.flatnonzero(_inferred(self.state(belief))).tolist()]

    def to_check(self, belief: Belief) -> Flags:
        """The skills whose inference waits for a right answer."""
        return (self.state(belief).flags() & TO_CHECK).astype(bool)

    def _with_placement(self, belief: Belief, demonstrated: Flags) -> Flags:
        state = self.state(belief)
        mastered: Flags = _inferred(state) | (demonstrated & (state.flags() & LOST == 0))
        return mastered

    def _flags(self, belief: Belief) -> Flags:
        return self._with_placement(belief, super()._flags(belief))

    def _say(self, belief: Belief, skills: Indices | list[int] | slice) -> Floats:
        """Placement's weight against the whole-learner model's, for some skills."""
        state = self.state(belief)
        flags, practice = state.flags()[skills], state.columns()["practice"][skills]
        practice = practice * (flags & SOLVED > 0)  # or a wrong answer could raise a low mastery
        say = 1 / (1 + (practice / _HALF_PRACTICE) ** 2) / (1 + (state.later / _HALF_LATER) ** 2)
        demonstrated = belief.stored_mastered()[skills] > self._tested[skills]
        say[demonstrated & (flags & LOST == 0)] = 0.0
        say[flags & _INFERENCE == LIKELY] = 1.0
        weights: Floats = say
        return weights

    def _blend_levels(
        self, belief: Belief, skills: list[int] | slice, own: Floats, demonstrated: Flags
    ) -> Floats:
        state, thresholds = self.state(belief), self._thresholds[skills]
        flags, placed = state.flags()[skills], _SHOWN[state.columns()["known"][skills]]
        levels = own + self._say(belief, skills) * (placed - own)
        levels = np.minimum(levels, unmastered_cap(levels, thresholds))
        levels = np.where(flags & _INFERENCE == LIKELY, np.maximum(placed, thresholds), levels)
        return np.where(demonstrated & (flags & LOST == 0), own, levels)

    def _standing(self, belief: Belief) -> tuple[Floats, Flags]:
        own, demonstrated = super()._standing(belief)
        levels = self._blend_levels(belief, slice(None), own, demonstrated)
        return levels, self._with_placement(belief, demonstrated)

    def _mastery(self, belief: Belief, skill: int) -> float:
        say, flags = self._say(belief, [skill]).item(), self.state(belief).flags().item(skill)
        placed = _SHOWN.item(self.state(belief).columns()["known"].item(skill))
        threshold = self.target(skill)
        if flags & _INFERENCE == LIKELY:
            return max(placed, threshold)
        own = (
            placed
            if say == 1 and not belief.status(skill).mastered
            else super()._mastery(belief, skill)
        )
        if belief.status(skill).mastered and own >= threshold and not flags & LOST:
            return own
        level = own + say * (placed - own)
        return min(level, unmastered_cap(level, threshold))

    def learned(self, belief: Belief, masteries: Floats) -> Floats:
        own = super().learned(belief, masteries)
        learned: Floats = own + self._say(belief, slice(None)) * (masteries - own)
        return learned

    def typical_chances(self, belief: Belief) -> Floats:
        own, placed = super().typical_chances(belief), self.state(belief).columns()["chance"] / 255
        chances = own + self._say(belief, slice(None)) * (placed - own)
        floored: Floats = np.maximum(chances, self._least_chances)
        return floored

    def chance(self, belief: Belief, task: Task) -> float:
        state, skills = self.state(belief), [effect.skill for effect in task.effects]
        difficulty, least_chance = task.traits
        usual = (min(map(state.columns()["chance"].item, skills)) + 0.5) / 256
        placed = max(float(shifted(usual, exp(-difficulty))), least_chance)
        if state.by_factors and not task.generated:
            by_factors = self.assessor.fitted_chance(state.evidence, task.items[0])
            placed += state.by_factors * (by_factors - placed)
        say = float(self._say(belief, skills).mean())
        return placed if say == 1 else say * placed + (1 - say) * super().chance(belief, task)

    def samples(self, belief: Belief) -> Indices:
        """Plausible learners, as `Assessor.chances` takes them."""
        return np.frombuffer(self.state(belief).samples, "<u2").astype(np.intp)

    def _score_margins(
        self, belief: Belief, skills: Indices, chances: Floats
    ) -> tuple[float, float]:
        say = self._say(belief, skills)
        items = self.chains.q_matrix.typical_item(0) + skills
        scores = self.assessor.chances(self.samples(belief), items) @ say / len(skills)
        low, high = np.quantile(scores, [0.05, 0.95]) - scores.mean()
        # Any skill may be an exception to a sample, and practised skills have their own doubt.
        exceptions = _EXCEPTION_MARGIN * np.sqrt(say @ say) / len(skills)
        below, above = np.array(super()._score_margins(belief, skills, chances)) * (1 - say.mean())
        return (
            hypot(min(low, 0), exceptions, below),
            hypot(max(high, 0), exceptions, above),
        )


_EXCEPTION_MARGIN = 0.2  # on one skill's chance
_INFERENCE = LIKELY | MISSED | TO_CHECK | OWN_ANSWERS


def _inferred(state: PlacementState) -> Flags:
    inferred: Flags = state.flags() & _INFERENCE == LIKELY
    return inferred


def _unmaster(belief: Belief, skill: int) -> None:
    belief.put(skill, replace(belief.status(skill), mastered=False))
