"""The BKT learner model, as it is served: one small row for each skill."""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer, Event, Interaction, View, misfit
from tutelage.core.learners import SkillState, Standing
from tutelage.core.randomness import Dice
from tutelage.core.words import quote
from tutelage.skills import bkt
from tutelage.skills.bkt import Step
from tutelage.skills.course import SkillsCourse
from tutelage.skills.parameters import Parameters

# One layout, read two ways: a row at a time to update, and a column at a time to decide.
# `misses` counts wrong answers since the skill was last mastered, and `run` those in a row.
_ROW = struct.Struct("<dIHB?")
_COLUMNS = np.dtype(
    [("mastery", "<f8"), ("answers", "<u4"), ("misses", "<u2"), ("run", "u1"), ("mastered", "?")]
)
_MAX_MISSES, _MAX_RUN = 2**16 - 1, 2**8 - 1

Row = tuple[float, int, int, int, bool]


class BktModel:
    """A `LearnerModel` whose belief is the skills' packed rows, in the course's order."""

    version = 1

    def __init__(self, course: SkillsCourse, parameters: Parameters) -> None:
        self.course = course
        self.skill_index = {skill.id: index for index, skill in enumerate(course.skills)}
        self.item_index = {item.id: index for index, item in enumerate(course.items)}
        self.item_skills = course.item_skills()
        self.parameters = [parameters.of(skill) for skill in course.skills]
        self.targets = [
            own.target(course.threshold_of(skill))
            for skill, own in zip(course.skills, self.parameters, strict=True)
        ]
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

    def interpret(self, interaction: Interaction) -> tuple[int, Step | None]:
        """The interaction's item, by index, and what it means for that item's skills."""
        item = self._item_of(interaction)
        return item, self.course.grading.step(interaction, self.course.items[item].type)

    def initial(self, dice: Dice) -> bytes:
        return self._initial

    def update(self, belief: bytes, events: Sequence[Event], dice: Dice) -> bytes:
        rows = bytearray(belief)
        for event in events:
            item, step = self.interpret(event.interaction)
            if step is None:
                continue
            for skill in self.item_skills[item]:
                at = skill * _ROW.size
                _ROW.pack_into(rows, at, *self._after(skill, step, _ROW.unpack_from(rows, at)))
        return bytes(rows)

    def _after(self, skill: int, step: Step, row: Row) -> Row:
        _, learn, guess, slip, forget = self.parameters[skill].values
        mastery, answers, misses, run, mastered = row
        if step is Step.INSTRUCTED:
            return bkt.transition(mastery, learn, forget), answers, misses, run, mastered
        if step >= Step.ASSESSED_WRONG:
            learn = forget = 0.0
        right = bool(step & 1)
        posterior = bkt.observe(mastery, right, guess, slip)
        # Tested before forgetting, which could otherwise hold a skill below its target for ever.
        high = bkt.transition(posterior, learn, 0.0) >= self.targets[skill]
        # Whatever the parameters and threshold, only a right answer confers mastery, and a long
        # run of wrong ones loses it.
        run = 0 if right else min(run + 1, _MAX_RUN)
        mastered = high and (right or (mastered and run < bkt.WRONG_ANSWERS_TO_LOSE_MASTERY))
        misses = 0 if mastered else min(misses + (not right), _MAX_MISSES)
        return bkt.transition(posterior, learn, forget), answers + 1, misses, run, mastered

    def columns(self, belief: bytes) -> NDArray[np.void]:
        """The belief as a read-only array, with a named field for each column."""
        return np.frombuffer(belief, _COLUMNS)

    def p_correct(self, belief: bytes, item: int) -> float:
        """One prediction for an item: the mean over its skills, each of which was fitted to it."""
        skills = self.item_skills[item]
        return sum(self._skill_p_correct(belief, skill) for skill in skills) / len(skills)

    def _skill_p_correct(self, belief: bytes, skill: int) -> float:
        own = self.parameters[skill]
        return bkt.p_correct(_ROW.unpack_from(belief, skill * _ROW.size)[0], own.guess, own.slip)

    def predict(self, belief: bytes, event: Event) -> Sequence[float]:
        item = self._item_of(event.interaction)
        return [self.p_correct(belief, item) for _ in self.outcomes(event.interaction)]

    def mastered(self, belief: bytes) -> frozenset[str]:
        skills = (self.course.skills[i] for i in np.flatnonzero(self.columns(belief)["mastered"]))
        return frozenset(skill.id for skill in skills if not skill.retired)

    def describe(self, belief: bytes, item_ids: Sequence[str]) -> Standing:
        skills = {
            self.course.skills[skill].id: SkillState(
                mastery=mastery,
                p_correct=self._skill_p_correct(belief, skill),
                mastered=mastered,
                answers=answers,
                fitted=self.parameters[skill].answers > 0,
            )
            for skill, (mastery, answers, _, _, mastered) in enumerate(_ROW.iter_unpack(belief))
            if not self.course.skills[skill].retired
        }
        items = {i: self.p_correct(belief, self.find_item(i, "item_ids")) for i in item_ids}
        return Standing(skills=skills, items=items)

    def encode(self, belief: bytes) -> bytes:
        return belief

    def decode(self, data: bytes) -> bytes:
        return data
