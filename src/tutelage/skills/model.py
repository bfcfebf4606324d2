"""The skills learner model, as it is served: BKT mastery, and perhaps a sharper predictor."""

import struct
from collections.abc import Sequence
from datetime import datetime

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, Answer, Event, Interaction, View, misfit, time_of
from tutelage.core.learners import SkillState, Standing
from tutelage.core.randomness import Dice
from tutelage.core.words import quote
from tutelage.skills import bkt, predictors
from tutelage.skills.bkt import Step
from tutelage.skills.chains import Chains, Link, Memory, Wiring
from tutelage.skills.course import SkillsCourse
from tutelage.skills.parameters import Parameters, SkillParameters
from tutelage.skills.predictors.tracer import Tracer

# One layout, read two ways: a row at a time to update, and a column at a time to decide.
# `misses` counts wrong answers since the skill was last mastered, and `run` those in a row.
_ROW = struct.Struct("<dIHB?")
_COLUMNS = np.dtype(
    [("mastery", "<f8"), ("answers", "<u4"), ("misses", "<u2"), ("run", "u1"), ("mastered", "?")]
)
_MAX_MISSES, _MAX_RUN = 2**16 - 1, 2**8 - 1

Row = tuple[float, int, int, int, bool]


_MEMORIES = msgspec.msgpack.Decoder(tuple[Memory, Memory])


class Belief(Struct, frozen=True):
    """What is believed of one learner.

    Attributes:
        rows: The skills' packed rows, in the course's order, each as its last step left it.
        clocks: What time-based forgetting needs.
        memory: The predictor's own.
        now: The time at which it is read, in seconds. That is not stored.
    """

    rows: bytes
    clocks: Memory = {}
    memory: Memory = {}
    now: float = bkt.NEVER


class BktModel:
    """The `LearnerModel` of every skills model."""

    version = 1

    def __init__(self, course: SkillsCourse, parameters: Parameters) -> None:
        self.course = course
        self.skill_index = {skill.id: index for index, skill in enumerate(course.skills)}
        self.item_index = {item.id: index for index, item in enumerate(course.items)}
        self.parameters = [parameters.of(skill) for skill in course.skills]
        self.chains = Chains(Wiring.of(course), self.parameters, parameters)
        self.item_skills = self.chains.wiring.item_skills
        self.predictor = predictors.load(parameters.predictor, self.chains.wiring)
        self.targets = [
            own.target(course.threshold_of(skill))
            for skill, own in zip(course.skills, self.parameters, strict=True)
        ]
        self.weakest = [parameters.weakest(skill) for skill in course.skills]
        self._link_targets: dict[Link, float] = {}
        # A predictor knows nothing of a skill that has had no answers, but its author may.
        vouched = [
            bool(skill.declared) and not parameters.of(skill).answers for skill in course.skills
        ]
        self.by_bkt_alone = [all(vouched[skill] for skill in skills) for skills in self.item_skills]
        self._initial = b"".join(
            _ROW.pack(min(own.init, bkt.CAP), 0, 0, 0, False) for own in self.parameters
        )

    def find_item(self, item_id: str, field: str) -> int:
        """An item's index, or `InvalidArgument` naming `field`."""
        return find_entry(self.course, self.item_index, "item", item_id, field)

    def check(self, interaction: Interaction) -> None:
        if not isinstance(interaction, Answer | View):
            raise misfit(interaction, "skills")
        answered = isinstance(interaction, Answer)
        field = "event.answer.item_id" if answered else "event.view.item_id"
        item = self.course.items[self.find_item(interaction.item_id, field)]
        if answered and item.type == "instruction":
            raise InvalidArgument(f"{quote(item.id)} is instruction, so it takes no score", field)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        return (self._item_of(interaction),)

    def _item_of(self, interaction: Interaction) -> int:
        assert isinstance(interaction, Answer | View)  # as `check` saw to
        return self.item_index[interaction.item_id]

    def outcomes(self, interaction: Interaction) -> Sequence[bool]:
        _, step = self.interpret(interaction)
        return () if step is None or step is Step.INSTRUCTED else (bool(step & 1),)

    def assesses(self, interaction: Interaction) -> bool:
        return self.course.items[self._item_of(interaction)].type == "assessment"

    def interpret(self, interaction: Interaction) -> tuple[int, Step | None]:
        """The interaction's item, by index, and what it means for that item's skills."""
        item = self._item_of(interaction)
        return item, self.course.grading.step(interaction, self.course.items[item].type)

    def initial(self, dice: Dice) -> Belief:
        return Belief(self._initial)

    def as_of(self, belief: Belief, time: datetime) -> Belief:
        return replace(belief, now=_seconds(time))

    def update(self, belief: Belief, events: Sequence[Event], dice: Dice) -> Belief:
        rows, clocks, memory = bytearray(belief.rows), dict(belief.clocks), dict(belief.memory)
        for event in events:
            item, step = self.interpret(event.interaction)
            if step is None:
                continue
            now = _seconds(time_of(event))
            if self.predictor:
                self.predictor.update(memory, item, step, now)
            for link in self.chains.links[item]:
                at = link.skill * _ROW.size
                retention = self.chains.tick(clocks, link.skill, step, now)
                row = self._after(link, step, retention, _ROW.unpack_from(rows, at))
                _ROW.pack_into(rows, at, *row)
        return Belief(bytes(rows), clocks, memory)

    def _after(self, link: Link, step: Step, retention: float, row: Row) -> Row:
        _, learn, guess, slip, forget = link
        mastery, answers, misses, run, mastered = row
        mastery *= retention
        if step is Step.INSTRUCTED:
            return bkt.transition(mastery, learn, forget), answers, misses, run, mastered
        if step >= Step.ASSESSED_WRONG:
            learn = forget = 0.0
        right = bool(step & 1)
        posterior = bkt.observe(mastery, right, guess, slip)
        # Tested before forgetting, which could otherwise hold a skill below its target for ever.
        high = bkt.transition(posterior, learn, 0.0) >= self._target(link)
        # Whatever the parameters and threshold, only a right answer confers mastery, and a long
        # run of wrong ones loses it.
        run = 0 if right else min(run + 1, _MAX_RUN)
        mastered = high and (right or (mastered and run < bkt.WRONG_ANSWERS_TO_LOSE_MASTERY))
        misses = 0 if mastered else min(misses + (not right), _MAX_MISSES)
        return bkt.transition(posterior, learn, forget), answers + 1, misses, run, mastered

    def _target(self, link: Link) -> float:
        """Where values are by item, what right answers can reach is by item too."""
        if link not in self._link_targets:
            own = SkillParameters(self.parameters[link.skill].init, *link[1:])
            threshold = self.course.threshold_of(self.course.skills[link.skill])
            self._link_targets[link] = own.target(threshold)
        return self._link_targets[link]

    def columns(self, belief: Belief) -> NDArray[np.void]:
        """The rows as a read-only array, with a named field for each column."""
        return np.frombuffer(belief.rows, _COLUMNS)

    def mastery(self, belief: Belief, skill: int) -> float:
        """P(the skill is known), less what time has taken since its last step."""
        mastery: float = _ROW.unpack_from(belief.rows, skill * _ROW.size)[0]
        return mastery * self.chains.retention(belief.clocks, skill, belief.now)

    def p_correct(self, belief: Belief, item: int) -> float:
        """One prediction for an item. BKT's is the mean of its skills', each fitted to it."""
        links = self.chains.links[item]
        chances = (bkt.p_correct(self.mastery(belief, k.skill), k.guess, k.slip) for k in links)
        by_bkt = sum(chances) / len(links)
        if self.predictor is None or self.by_bkt_alone[item]:
            return by_bkt
        return self.predictor.p_correct(belief.memory, item, belief.now, by_bkt)

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        item, then = self._item_of(event.interaction), self.as_of(belief, time_of(event))
        return [self.p_correct(then, item) for _ in self.outcomes(event.interaction)]

    def mastered(self, belief: Belief) -> frozenset[str]:
        skills = (self.course.skills[i] for i in np.flatnonzero(self.columns(belief)["mastered"]))
        return frozenset(skill.id for skill in skills if not skill.retired)

    def describe(self, belief: Belief, item_ids: Sequence[str]) -> Standing:
        skills = {
            self.course.skills[skill].id: SkillState(
                mastery=self.mastery(belief, skill),
                p_correct=self.p_correct(belief, self.chains.wiring.stand_in(skill)),
                mastered=mastered,
                answers=answers,
                fitted=self.parameters[skill].answers > 0,
            )
            for skill, (_, answers, _, _, mastered) in enumerate(_ROW.iter_unpack(belief.rows))
            if not self.course.skills[skill].retired
        }
        items = {i: self.p_correct(belief, self.find_item(i, "item_ids")) for i in item_ids}
        tracer = self.predictor if isinstance(self.predictor, Tracer) else None
        ability = tracer.ability(belief.memory) if tracer else None
        return Standing(skills=skills, items=items, ability=ability)

    def encode(self, belief: Belief) -> bytes:
        if not (belief.clocks or belief.memory):
            return belief.rows
        return belief.rows + msgspec.msgpack.encode((belief.clocks, belief.memory))

    def decode(self, data: bytes) -> Belief:
        rows, rest = data[: len(self._initial)], data[len(self._initial) :]
        return Belief(rows, *_MEMORIES.decode(rest)) if rest else Belief(rows)


def _seconds(time: datetime) -> float:
    return (time - EPOCH).total_seconds()
