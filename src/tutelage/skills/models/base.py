"""What every skills learner model shares: reading events, and running the release's fitted model.

The fitted model is BKT on each skill, perhaps with a predictor that gives a sharper P(correct).
Subclasses decide what counts as mastered: `whole_learner` by default, and `by_skill` under the
other stop rules.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import datetime

import msgspec
import numpy as np
from msgspec.structs import replace

from tutelage.core.arrays import Flags, Floats
from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, Answer, Event, Interaction, Reset, View, misfit, time_of
from tutelage.core.learners import BeliefDescription, SkillState
from tutelage.core.randomness import RandomStream
from tutelage.core.summary import Marks
from tutelage.core.wording import quote
from tutelage.skills import bkt, predictors
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.models import sessions
from tutelage.skills.models.belief import Belief, SkillStatus
from tutelage.skills.parameters import Decay, Parameters
from tutelage.skills.predictors.extended_bkt import ExtendedBkt
from tutelage.skills.q_matrix import QMatrix

_OF_AN_ITEM = (Answer, View)
_BELIEFS = msgspec.msgpack.Decoder(Belief)


class SkillsModel(ABC):
    """The `LearnerModel` of a skills course.

    It holds the teacher's `settings`, so that "mastered" and "stuck" mean the same to the teacher
    as to whoever reads a learner's record.

    Attributes:
        grading: The course's grading, as it applies with this teacher.
        by_bkt_alone: For each item, whether the predictor is passed over, because the author
            declared parameters for skills that the fit never saw.
    """

    version = 4

    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        self.course, self.settings, self.grading = course, settings, course.grading.under(settings)
        self._assumed_decay = settings.assumed_decay if parameters.decay is None else None
        if self._assumed_decay:
            parameters = replace(parameters, decay=Decay(*self._assumed_decay))
        self.skill_index = {skill.id: index for index, skill in enumerate(course.skills)}
        self.item_index = {item.id: index for index, item in enumerate(course.items)}
        self.parameters = [parameters.of(skill) for skill in course.skills]
        self.chains = BktChains(QMatrix.of(course), self.parameters, parameters)
        self.item_skills = self.chains.q_matrix.item_skills
        self.predictor = predictors.load(parameters.predictor, self.chains.q_matrix)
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
        self._initial = b"".join(SkillStatus(init).pack() for init in self.chains.init)

    @abstractmethod
    def _take(self, belief: Belief, item: int, step: StepKind, credit: float) -> None:
        """Update the belief, in place, with a step at `belief.now`."""

    @abstractmethod
    def mastery(self, belief: Belief, skill: int) -> float:
        """A skill's mastery as it is shown to users, from 0 to 1."""

    @abstractmethod
    def standing(self, belief: Belief) -> tuple[Floats, Flags]:
        """Every skill's `mastery`, and whether each is mastered."""

    @abstractmethod
    def flags(self, belief: Belief) -> Flags:
        """Whether each skill is mastered."""

    @abstractmethod
    def target(self, skill: int) -> float:
        """The mastery at which a planner may expect the skill to be mastered."""

    @abstractmethod
    def aim(self, skill: int) -> str:
        """The condition for mastering the skill, in words."""

    @abstractmethod
    def fade_times(self, belief: Belief) -> Floats:
        """When each mastered skill would be lost to time alone, in seconds. Infinite if never."""

    def learned(self, belief: Belief, masteries: Floats) -> Floats:
        """For each skill, the chance that practice has nothing left to teach."""
        return masteries

    def knowns(self, belief: Belief) -> Floats:
        """Every skill's `known`."""
        known: Floats = belief.columns()["known"].copy()
        return known * self.chains.retentions(belief.clocks, belief.now) if self.forgets else known

    def find_item(self, item_id: str, field: str) -> int:
        """An item's index, or `InvalidArgument` naming `field`."""
        return find_entry(self.course, self.item_index, "item", item_id, field)

    def check(self, interaction: Interaction) -> None:
        if isinstance(interaction, Reset):
            self._skills_of(interaction)
            return
        if not isinstance(interaction, _OF_AN_ITEM):
            raise misfit(interaction, "skills")
        answered = isinstance(interaction, Answer)
        field = "event.answer.item_id" if answered else "event.view.item_id"
        item = self.course.items[self.find_item(interaction.item_id, field)]
        if answered and item.type == "instruction":
            raise InvalidArgument(f"{quote(item.id)} is instruction, so it takes no score", field)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        if isinstance(interaction, Reset):
            return self._items_of(self._skills_of(interaction))
        return (self._item_of(interaction),)

    def _skills_of(self, reset: Reset) -> set[int]:
        field = "event.reset.skill_ids"
        return {
            find_entry(self.course, self.skill_index, "skill", s, field) for s in reset.skill_ids
        }

    def _items_of(self, skills: set[int]) -> list[int]:
        return [item for item, own in enumerate(self.item_skills) if not skills.isdisjoint(own)]

    def _item_of(self, interaction: Interaction) -> int:
        assert isinstance(interaction, _OF_AN_ITEM)  # `check` has ensured it
        return self.item_index[interaction.item_id]

    def outcomes(self, interaction: Interaction) -> Sequence[float]:
        if isinstance(interaction, Reset):
            return ()
        _, step, credit = self.interpret(interaction)
        return () if step is None or step is StepKind.INSTRUCTED else (credit,)

    def assesses(self, interaction: Interaction) -> bool:
        if isinstance(interaction, Reset):
            return False
        return self.course.items[self._item_of(interaction)].type == "assessment"

    def interpret(self, interaction: Interaction) -> tuple[int, StepKind | None, float]:
        """The index of the interaction's item, its kind of step, and its credit."""
        item = self._item_of(interaction)
        step = self.grading.step(interaction, self.course.items[item].type)
        if isinstance(interaction, Answer) and step is not StepKind.INSTRUCTED:
            return item, step, self.grading.credit(interaction)
        return item, step, 0.0

    def initial(self, randomness: RandomStream) -> Belief:
        return Belief(bytearray(self._initial))

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return replace(belief, now=_seconds(time))

    def update(self, belief: Belief, events: Sequence[Event], randomness: RandomStream) -> Belief:
        belief = _copy(belief)
        for event in events:
            if isinstance(event.interaction, Reset):
                for skill in self._skills_of(event.interaction):
                    self._reset(belief, skill)
                continue
            item, step, credit = self.interpret(event.interaction)
            belief.now = _seconds(time_of(event))
            usual = 0.0 if step is None else self.course.items[item].cost
            seconds = usual if event.duration is None else event.duration
            sessions.spend(belief.clocks, belief.now, seconds)
            if step is None:
                continue
            if self.predictor:
                predictors.update(self.predictor, belief.memory, item, step, credit, belief.now)
            self._take(belief, item, step, credit)
        belief.now = bkt.NEVER
        return belief

    def _reset(self, belief: Belief, skill: int) -> None:
        belief.put(skill, SkillStatus(self.chains.init[skill]))
        belief.clocks.pop(skill, None)
        if self.predictor:
            self.predictor.reset(belief.memory, skill)

    def known(self, belief: Belief, skill: int) -> float:
        """A skill's BKT mastery, after forgetting since its last step."""
        return belief.status(skill).known * self.chains.retention(belief.clocks, skill, belief.now)

    def p_correct(self, belief: Belief, item: int) -> float:
        """The release's prediction for an item. BKT's is the mean over the item's skills."""
        effects = self.chains.effects[item]
        chances = [bkt.p_correct(self.known(belief, k.skill), k.guess, k.slip) for k in effects]
        by_bkt = sum(chances) / len(effects)
        if self.predictor is None or self.by_bkt_alone[item]:
            return by_bkt
        p = self.predictor.p_correct(belief.memory, item, belief.now, by_bkt)
        if question := self.chains.q_matrix.questions.get(item):
            if not self.predictor.allows_for[item]:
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

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        then, done = self.as_of(belief, time_of(event)), event.interaction
        return [self.p_correct(then, self._item_of(done)) for _ in self.outcomes(done)]

    def mastered(self, belief: Belief) -> frozenset[str]:
        skills = (self.course.skills[i] for i in np.flatnonzero(self.flags(belief)))
        return frozenset(skill.id for skill in skills if not skill.retired)

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> BeliefDescription:
        levels, flags = (column.tolist() for column in self.standing(belief))
        skills = {
            self.course.skills[skill].id: SkillState(
                mastery=levels[skill],
                p_correct=self.typical_chance(belief, skill),
                mastered=flags[skill],
                answers=(status := belief.status(skill)).answers,
                fitted=self.parameters[skill].answers > 0,
                stuck=status.stuck,
            )
            for skill in self._current.tolist()
        }
        items = {i: self.p_correct(belief, self.find_item(i, "item_ids")) for i in item_ids}
        extended = self.predictor if isinstance(self.predictor, ExtendedBkt) else None
        ability = extended.ability(belief.memory) if extended else None
        return BeliefDescription(skills=skills, items=items, ability=ability)

    def marks(self, belief: Belief) -> Marks:
        statuses, (levels, flags) = belief.columns(), self.standing(belief)
        work = statuses["answers"] + np.abs(
            statuses["known"] - self._init
        )  # instruction moves `known`
        found = (levels, work > 0, flags, statuses["stuck"], work)
        return Marks._make([*(column[self._current] for column in found), {}])

    def encode(self, belief: Belief) -> bytes:
        return msgspec.msgpack.encode(belief)

    def decode(self, data: bytes) -> Belief:
        return _BELIEFS.decode(data)


def _copy(belief: Belief) -> Belief:
    statuses, clocks, memory = belief.statuses[:], dict(belief.clocks), dict(belief.memory)
    return Belief(statuses, clocks, memory, replace(belief.overall), belief.estimates[:])


def _seconds(time: datetime) -> float:
    return (time - EPOCH).total_seconds()
