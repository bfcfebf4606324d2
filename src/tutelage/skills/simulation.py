"""Simulated learners, whose true state is known."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
from msgspec.structs import replace

from tutelage.core.actions import Action, Practice
from tutelage.core.courses import Section
from tutelage.core.events import Answer
from tutelage.core.protocols import Metric, Teacher
from tutelage.core.randomness import Dice
from tutelage.core.simulation import OneLesson
from tutelage.skills.course import Chance
from tutelage.skills.model import Belief, BktModel
from tutelage.skills.parameters import SkillParameters

_DEFAULT_BUDGET = 60


class SimulatedLearner:
    """A learner who behaves exactly as BKT says, under parameters that the engine cannot see."""

    def __init__(self, truth: Mapping[str, SkillParameters], rng: np.random.Generator) -> None:
        self._truth = truth
        self._rng = rng
        self.known = {skill: rng.random() < own.init for skill, own in truth.items()}

    def practise(self, skills: Sequence[str]) -> bool:
        """Answer an item that uses `skills`, then perhaps learn or forget each of them."""
        chances = [
            1 - self._truth[skill].slip if self.known[skill] else self._truth[skill].guess
            for skill in skills
        ]
        right = self._rng.random() < sum(chances) / len(chances)
        for skill in skills:
            own = self._truth[skill]
            self.known[skill] ^= self._rng.random() < (
                own.forget if self.known[skill] else own.learn
            )
        return right


class PupilTraits(Section):
    """Each one given takes the place of every skill's own."""

    init: Chance | None = None
    learn: Chance | None = None
    guess: Chance | None = None
    slip: Chance | None = None
    forget: Chance | None = None


class SkillsPupil(SimulatedLearner):
    """A `Pupil` whose score is how many more skills they know than they did."""

    def __init__(self, model: BktModel, truth: Mapping[str, SkillParameters], dice: Dice) -> None:
        super().__init__(truth, dice.generator("pupil"))
        self._model = model
        self._known_at_first = sum(self.known.values())

    def respond(self, action: Action) -> Answer:
        assert isinstance(action, Practice)
        item = self._model.course.items[self._model.item_index[action.item]]
        return Answer(item.id, float(self.practise(item.skills)))

    def score(self) -> float:
        return sum(self.known.values()) - self._known_at_first


class SkillsScenario(OneLesson):
    """A lesson ends at the teacher's stop, or after `budget` questions."""

    def __init__(
        self,
        model: BktModel,
        teacher: Callable[[str], Teacher[Belief]],
        traits: PupilTraits,
        budget: int | None,
    ) -> None:
        self._model = model
        self._teacher = teacher
        self._truth = {
            skill.id: replace(own, **traits.model_dump(exclude_none=True))
            for skill, own in zip(model.course.skills, model.parameters, strict=True)
        }
        self.budget = self.max_actions = _DEFAULT_BUDGET if budget is None else budget
        words = f"skills truly gained within {self.budget:,} questions"
        self.metric = Metric(name="skills_gained", words=words, lower_is_better=False)

    def assemble(self, teacher: str) -> tuple[BktModel, Teacher[Belief]]:
        return self._model, self._teacher(teacher)

    def pupil(self, dice: Dice) -> SkillsPupil:
        return SkillsPupil(self._model, self._truth, dice)
