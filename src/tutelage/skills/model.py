"""The skills learner model, as it is served: BKT mastery, and perhaps a sharper predictor."""

import struct
from collections.abc import Sequence
from datetime import datetime
from functools import partial

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, Answer, Event, Interaction, Reset, View, misfit, time_of
from tutelage.core.learners import SkillState, Standing
from tutelage.core.randomness import Dice
from tutelage.core.summary import Marks
from tutelage.core.words import quote
from tutelage.skills import bkt, predictors, sittings
from tutelage.skills.bkt import Step
from tutelage.skills.chains import Chains, Link, Memory, Wiring
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.parameters import Decay, Parameters
from tutelage.skills.predictors.tracer import Tracer
from tutelage.skills.stopping import Answered, stop_rule

# One layout, read two ways: a row at a time to update, and a column at a time to decide. Since the
# skill was last mastered, `misses` counts wrong answers, and `helped` the instruction that came
# while it was stuck. `run` counts right answers in a row, or below zero wrong ones.
_ROW = struct.Struct("<dIHbB??")
_NAMES = ("mastery", "answers", "misses", "run", "helped", "mastered", "stuck")
_COLUMNS = np.dtype([(name, f"<{code}") for name, code in zip(_NAMES, "dIHbB??", strict=True)])
_MAX_MISSES, _MAX_RUN = 2**16 - 1, 2**7 - 1

Row = tuple[float, int, int, int, int, bool, bool]

_OF_AN_ITEM = (Answer, View)
_MEMORIES = msgspec.msgpack.Decoder(tuple[Memory, Memory])


class Belief(Struct, frozen=True):
    """What is believed of one learner.

    Attributes:
        rows: The skills' packed rows, in the course's order, each as its last step left it.
        clocks: What time-based forgetting and a session's budget need.
        memory: The predictor's own.
        now: The time at which it is read, in seconds. That is not stored.
    """

    rows: bytes
    clocks: Memory = {}
    memory: Memory = {}
    now: float = bkt.NEVER


class BktModel:
    """The `LearnerModel` of every skills model.

    The teacher's `settings` are part of it, so that "mastered" and "stuck" mean the same to the
    teacher as to whoever reads a learner's record.
    """

    version = 2

    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings | None = None
    ) -> None:
        self.course = course
        self.settings = settings = settings or TeacherSettings()
        self._assumed_decay = settings.assumed_decay if parameters.decay is None else None
        if self._assumed_decay:
            parameters = replace(parameters, decay=Decay(*self._assumed_decay))
        self.skill_index = {skill.id: index for index, skill in enumerate(course.skills)}
        self.item_index = {item.id: index for index, item in enumerate(course.items)}
        self.parameters = [parameters.of(skill) for skill in course.skills]
        self.chains = Chains(Wiring.of(course), self.parameters, parameters)
        self.item_skills = self.chains.wiring.item_skills
        self.predictor = predictors.load(parameters.predictor, self.chains.wiring)
        self.rule = stop_rule(course, parameters, settings)
        self.topics = [skill.id for skill in course.skills if not skill.retired]
        self._current = np.flatnonzero([not skill.retired for skill in course.skills])
        self._decays = any(self.chains.decays)
        # A predictor knows nothing of a skill that has had no answers, but its author may.
        vouched = [
            bool(skill.declared) and not parameters.of(skill).answers for skill in course.skills
        ]
        self.by_bkt_alone = [all(vouched[skill] for skill in skills) for skills in self.item_skills]
        self._init = np.array(self.chains.init)
        self._initial = b"".join(_ROW.pack(init, *[0] * 6) for init in self.chains.init)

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
        assert isinstance(interaction, _OF_AN_ITEM)  # as `check` saw to
        return self.item_index[interaction.item_id]

    def outcomes(self, interaction: Interaction) -> Sequence[bool]:
        step = None if isinstance(interaction, Reset) else self.interpret(interaction)[1]
        return () if step is None or step is Step.INSTRUCTED else (bool(step & 1),)

    def assesses(self, interaction: Interaction) -> bool:
        if isinstance(interaction, Reset):
            return False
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
            if isinstance(event.interaction, Reset):
                for skill in self._skills_of(event.interaction):
                    self._reset(skill, rows, clocks, memory)
                continue
            item, step = self.interpret(event.interaction)
            now = _seconds(time_of(event))
            if self.settings.session_seconds:
                usual = 0.0 if step is None else self.course.items[item].cost
                sittings.spend(clocks, now, usual if event.duration is None else event.duration)
            if step is None:
                continue
            if self.predictor:
                self.predictor.update(memory, item, step, now)
            for link in self.chains.links[item]:
                at = link.skill * _ROW.size
                retention = self.chains.tick(clocks, link.skill, step, now)
                row = self._after(link, step, retention, _ROW.unpack_from(rows, at), memory, now)
                _ROW.pack_into(rows, at, *row)
        return Belief(bytes(rows), clocks, memory)

    def _reset(self, skill: int, rows: bytearray, clocks: Memory, memory: Memory) -> None:
        row = slice(skill * _ROW.size, (skill + 1) * _ROW.size)
        rows[row] = self._initial[row]
        clocks.pop(skill, None)
        if self.predictor:
            self.predictor.reset(memory, skill)

    def _after(
        self, link: Link, step: Step, retention: float, row: Row, memory: Memory, now: float
    ) -> Row:
        _, learn, guess, slip, forget = link
        mastery, answers, misses, run, helped, mastered, stuck = row
        mastery *= retention
        if step is Step.INSTRUCTED:
            if stuck:  # it earns another try, though a shorter one
                misses, helped = misses // 2, min(helped + 1, _MAX_RUN)
            mastery = bkt.transition(mastery, learn, forget)
            return mastery, answers, misses, run, helped, mastered, False
        if step >= Step.ASSESSED_WRONG:
            learn = forget = 0.0
        right = bool(step & 1)
        posterior = bkt.observe(mastery, right, guess, slip)
        mastery = bkt.transition(posterior, learn, forget)
        run = min(max(run, 0) + 1, _MAX_RUN) if right else max(min(run, 0) - 1, -_MAX_RUN)
        answered = Answered(link, bkt.transition(posterior, learn, 0.0), answers + 1, run, mastered)
        forecast = partial(self._forecast, link.skill, mastery, memory, now)
        mastered, futile = self.rule.judge(answered, forecast)
        if mastered:
            return mastery, answers + 1, 0, run, 0, True, False
        misses = min(misses + (not right), _MAX_MISSES)
        stuck = futile or (misses >= self.settings.stuck_after and not right)
        return mastery, answers + 1, misses, run, helped, False, stuck

    def _forecast(
        self, skill: int, mastery: float, memory: Memory, now: float, answers: Sequence[bool]
    ) -> float:
        item, memory = self.chains.wiring.stand_in(skill), dict(memory)
        predictor = None if self.by_bkt_alone[item] else self.predictor
        ((_, learn, guess, slip, forget),) = self.chains.links[item]
        for right in answers:
            mastery = bkt.transition(bkt.observe(mastery, right, guess, slip), learn, forget)
            if predictor:
                predictor.update(memory, item, Step(right), now)
        by_bkt = bkt.p_correct(mastery, guess, slip)
        return predictor.p_correct(memory, item, now, by_bkt) if predictor else by_bkt

    def columns(self, belief: Belief) -> NDArray[np.void]:
        """The rows as a read-only array, with a named field for each column."""
        return np.frombuffer(belief.rows, _COLUMNS)

    def flags(self, belief: Belief) -> tuple[bytes, bytes]:
        """The last two columns, `mastered` and `stuck`, for less than `columns` costs."""
        return belief.rows[_ROW.size - 2 :: _ROW.size], belief.rows[_ROW.size - 1 :: _ROW.size]

    def mastery(self, belief: Belief, skill: int) -> float:
        """P(the skill is known), less what time has taken since its last step."""
        mastery: float = _ROW.unpack_from(belief.rows, skill * _ROW.size)[0]
        return mastery * self.chains.retention(belief.clocks, skill, belief.now)

    def masteries(self, belief: Belief) -> Floats:
        """Every skill's `mastery`."""
        masteries: Floats = self.columns(belief)["mastery"].copy()
        if self._decays:
            then, half_lives = self.chains.read_clocks(belief.clocks)
            masteries *= np.exp2(
                np.where(then < 0, 0, np.minimum(then - belief.now, 0)) / half_lives
            )
        return masteries

    def is_mastered(self, belief: Belief, skill: int) -> bool:
        return bool(_ROW.unpack_from(belief.rows, skill * _ROW.size)[-2])

    def p_correct(self, belief: Belief, item: int) -> float:
        """One prediction for an item. BKT's is the mean of its skills', each fitted to it."""
        links = self.chains.links[item]
        chances = [bkt.p_correct(self.mastery(belief, k.skill), k.guess, k.slip) for k in links]
        by_bkt = sum(chances) / len(links)
        if self.predictor is None or self.by_bkt_alone[item]:
            return by_bkt
        p = self.predictor.p_correct(belief.memory, item, belief.now, by_bkt)
        if not self._assumed_decay:
            return p
        # The predictor was fitted without that forgetting, so let it fade toward a guess.
        kept = (self.chains.retention(belief.clocks, k.skill, belief.now) for k in links)
        faded = (r * p + (1 - r) * min(k.guess, p) for r, k in zip(kept, links, strict=True))
        return sum(faded) / len(links)

    def predict(self, belief: Belief, event: Event) -> Sequence[float]:
        then, done = self.as_of(belief, time_of(event)), event.interaction
        return [self.p_correct(then, self._item_of(done)) for _ in self.outcomes(done)]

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
                stuck=stuck,
            )
            for skill, (_, answers, *_, mastered, stuck) in enumerate(_ROW.iter_unpack(belief.rows))
            if not self.course.skills[skill].retired
        }
        items = {i: self.p_correct(belief, self.find_item(i, "item_ids")) for i in item_ids}
        tracer = self.predictor if isinstance(self.predictor, Tracer) else None
        ability = tracer.ability(belief.memory) if tracer else None
        return Standing(skills=skills, items=items, ability=ability)

    def marks(self, belief: Belief) -> Marks:
        rows = self.columns(belief)
        started = (rows["answers"] > 0) | (rows["mastery"] != self._init)  # as by instruction
        found = (self.masteries(belief), started, rows["mastered"], rows["stuck"])
        return Marks._make(column[self._current] for column in found)

    def encode(self, belief: Belief) -> bytes:
        if not (belief.clocks or belief.memory):
            return belief.rows
        return belief.rows + msgspec.msgpack.encode((belief.clocks, belief.memory))

    def decode(self, data: bytes) -> Belief:
        size = len(self._initial)
        if len(data) <= size:
            return Belief(data)
        return Belief(data[:size], *_MEMORIES.decode(data[size:]))


def _seconds(time: datetime) -> float:
    return (time - EPOCH).total_seconds()
