"""Vocabulary courses, as `simulate` sees them."""

import math

import numpy as np

from tutelage.core.actions import Action, Ask, Teach, Test
from tutelage.core.events import Interaction
from tutelage.core.protocols import Metric
from tutelage.core.randomness import Dice
from tutelage.core.simulation import OneLesson
from tutelage.vocabulary.cohort import Setting
from tutelage.vocabulary.course import Assumptions, TeacherSettings
from tutelage.vocabulary.macro import BASELINES
from tutelage.vocabulary.model import ParticleModel
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.particles import Grid
from tutelage.vocabulary.pupils import Pupils, PupilTraits, abilities
from tutelage.vocabulary.teacher import VocabularyTeacher
from tutelage.vocabulary.training import tune_baseline
from tutelage.vocabulary.world import Syllabus

_ALONE = np.zeros(1, np.intp)


class WordPupil:
    """One learner, with the same ability in every lesson."""

    def __init__(
        self, syllabus: Syllabus, truth: Assumptions, traits: PupilTraits, budget: float, dice: Dice
    ) -> None:
        self._syllabus = syllabus
        self._budget = budget
        self._truth, self._traits, self._dice = truth, traits, dice
        self._ability = abilities(truth, 1, dice.generator("ability"))
        self._lessons: dict[int, Pupils] = {}
        self._passed: dict[int, float] = {}

    def respond(self, action: Action) -> Interaction:
        assert isinstance(action, Teach | Ask | Test)
        syllabus = self._syllabus
        word = action.questions[0] if isinstance(action, Test) else action.word
        lesson, slot = syllabus.place[syllabus.word_index[word.id]]
        world = syllabus.world(lesson)
        if lesson not in self._lessons:
            rng = self._dice.generator(f"lesson {lesson}")
            self._lessons[lesson] = Pupils(world, self._truth, self._traits, self._ability, rng)
        mind = self._lessons[lesson]
        if isinstance(action, Teach):
            showing = 2 * syllabus.image_index[action.image.id] + action.negative
            mind.teach(_ALONE, _ALONE + slot, world.log_likelihood(showing))
            return action.taught()
        if isinstance(action, Ask):
            shares = world.shares_of(syllabus.image_index[image.id] for image in action.images)
            (first,) = mind.ask(_ALONE, _ALONE + slot, shares)
            return action.answered(action.images[0 if first else 1].id)
        (named,) = mind.test(_ALONE, world.meanings)
        if (named == world.meanings).sum() >= world.needed:
            self._passed[lesson] = float(mind.seconds[0])
        concepts, words = list(world.columns), (syllabus.course.words[w].id for w in world.words)
        return action.taken({w: concepts[c] or False for w, c in zip(words, named, strict=True)})

    def score(self) -> float:
        """Seconds to pass every lesson. One that is not passed counts as its whole budget."""
        return sum(self._passed.get(n, self._budget) for n in range(len(self._syllabus.lessons)))


class VocabularyScenario(OneLesson):
    """Baselines are tuned for the course first, on learners who are as it assumes."""

    def __init__(
        self, syllabus: Syllabus, parameters: Parameters, traits: PupilTraits, budget: float
    ) -> None:
        self._syllabus = syllabus
        self._parameters = parameters
        self._traits = traits
        self.budget = budget
        cheapest = min(seconds for _, seconds in parameters.costs)
        self.max_actions = len(syllabus.lessons) * math.ceil(budget / cheapest + 1)
        words = f"seconds to pass, at most {budget:,g} a lesson"
        self.metric = Metric(name="seconds_to_pass", words=words, lower_is_better=True)

    def assemble(self, teacher: str) -> tuple[ParticleModel, VocabularyTeacher]:
        parameters, grid = self._parameters, None
        if teacher in BASELINES:
            setting = Setting(self._syllabus.typical_world(), parameters, self.budget)
            parameters = tune_baseline(setting, teacher, Dice("tuning", 0))
            grid = Grid(np.ones(1), np.ones(1), np.ones(1), 1)  # they never look at the particles
        model = ParticleModel(self._syllabus, parameters, grid)
        return model, VocabularyTeacher(model, TeacherSettings(name=teacher, budget=self.budget))

    def pupil(self, dice: Dice) -> WordPupil:
        return WordPupil(self._syllabus, self._parameters, self._traits, self.budget, dice)
