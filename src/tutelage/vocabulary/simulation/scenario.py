"""Vocabulary courses, as `simulate` sees them."""

import math
from collections import defaultdict
from collections.abc import Callable
from datetime import timedelta
from functools import cache
from typing import Any

import numpy as np

from tutelage.core.actions import Action, Ask, Options, Stop, Teach, Test
from tutelage.core.events import EPOCH, Event, Interaction
from tutelage.core.protocols import LearnerModel, Teacher
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import State, fold, replay
from tutelage.core.sessions import DAY
from tutelage.core.simulation import Metric, Trial
from tutelage.vocabulary.course import CLEAR, Assumptions, TeacherSettings
from tutelage.vocabulary.lexicon import Lexicon
from tutelage.vocabulary.models.belief import Belief
from tutelage.vocabulary.models.particle_filter import ParticleModel
from tutelage.vocabulary.models.particles import Grid
from tutelage.vocabulary.models.records import stuck
from tutelage.vocabulary.parameters import Parameters
from tutelage.vocabulary.simulation.cohort import TeachingTask
from tutelage.vocabulary.simulation.pupils import Pupils, PupilTraits, abilities
from tutelage.vocabulary.simulation.theories import ActR, AllOrNone, WordLearner
from tutelage.vocabulary.teachers.macro import BASELINES, MACROS
from tutelage.vocabulary.teachers.session import VocabularyTeacher

START = 20_000 * DAY
"""When a simulated learner's first session begins, in seconds since 1970."""

_DAILY_SECONDS = 300
_ALONE = np.zeros(1, np.intp)


class _Bayesian:
    """The engine's own learner, with the same ability in every lesson."""

    def __init__(self, lexicon: Lexicon, lesson: Callable[[int], Pupils]) -> None:
        self._lexicon = lexicon
        self._lesson = cache(lesson)

    def respond(self, action: Teach | Ask | Test, lesson: int, slots: list[int]) -> Interaction:
        learner, material = self._lesson(lesson), self._lexicon.material(lesson)
        images = self._lexicon.image_index
        if isinstance(action, Teach):
            showing = 2 * images[action.image.id] + action.negative
            learner.teach(_ALONE, _ALONE + slots, material.log_likelihood(showing))
            return action.taught()
        if isinstance(action, Ask):
            shares = material.shares_of(images[image.id] for image in action.images)
            (first,) = learner.ask(_ALONE, _ALONE + slots, shares)
            return action.answered(action.images[0 if first else 1].id)
        (named,), concepts = (
            learner.test(_ALONE, material.meanings, np.array(slots)),
            list(material.columns),
        )
        pairs = zip(action.questions, named, strict=True)
        return action.taken({word.id: concepts[column] or False for word, column in pairs})


class WordPupil:
    """One simulated learner of any theory, with a clock that each action advances."""

    def __init__(
        self, lexicon: Lexicon, truth: Assumptions, traits: PupilTraits, randomness: RandomStream
    ) -> None:
        self._lexicon, self._costs = lexicon, truth.costs
        self.time = START
        self.seconds: dict[int, float] = defaultdict(float)
        ability = abilities(truth, 1, randomness.generator("ability"))
        ability[0, 0] = traits.absorption or ability[0, 0]

        def lesson(number: int) -> Pupils:
            rng = randomness.generator(f"lesson {number}")
            return Pupils(lexicon.material(number), truth, traits, ability, rng)

        self.learner: WordLearner | _Bayesian = _Bayesian(lexicon, lesson)
        if traits.learner == "all-or-none":
            self.learner = AllOrNone(traits.pace * ability[0, 0], traits.known, randomness)
        elif traits.learner == "act-r":
            self.learner = ActR(traits.pace, traits.known, randomness)

    def respond(self, action: Action) -> Interaction:
        assert isinstance(action, Teach | Ask | Test)
        lexicon, learner = self._lexicon, self.learner
        names = [w.id for w in (action.questions if isinstance(action, Test) else [action.word])]
        words, times = [lexicon.word_index[name] for name in names], []
        for word in words:
            share = lexicon.share_of_test(word) if isinstance(action, Test) else 1
            seconds = share * getattr(self._costs, action.kind)
            self.seconds[lexicon.place[word][0]] += seconds
            self.time += seconds
            times.append(self.time)
        if isinstance(learner, _Bayesian):
            slots = [lexicon.place[word][1] for word in words]
            return learner.respond(action, lexicon.place[words[0]][0], slots)
        if isinstance(action, Test):
            return action.taken(
                {w: learner.answer(w, t) for w, t in zip(names, times, strict=True)}
            )
        if isinstance(action, Teach):
            if not action.negative:
                learner.study(names[0], self.time)
            return action.taught()
        means, images = lexicon.course.words[words[0]].means, lexicon.course.images
        knows = learner.answer(names[0], self.time)
        first = images[lexicon.image_index[action.images[0].id]].concepts.get(means, 0) >= CLEAR
        return action.answered(action.images[knows and not first].id)

    def score(self) -> float:
        """The seconds spent so far."""
        return sum(self.seconds.values())


class VocabularyScenario:
    """One untimed session or, with the trait `days`, a daily session of `budget` seconds.

    `tune` first tunes each baseline for the course, on learners who are as it assumes.
    """

    def __init__(
        self,
        lexicon: Lexicon,
        parameters: Parameters,
        traits: PupilTraits,
        lesson_budget: float,
        budget: float | None,
        tune: Callable[[TeachingTask, str, RandomStream], Parameters],
    ) -> None:
        self._tune = tune
        self._lexicon = lexicon
        self._parameters = parameters
        self._traits = traits
        if traits.days:
            self.budget = _DAILY_SECONDS if budget is None else budget
            self._lesson_budget = lesson_budget
            words = f"recall on the day after {traits.days} days of {self.budget:,g} seconds"
            self.metric = Metric(name="recall", words=words, lower_is_better=False)
        else:
            self.budget = self._lesson_budget = lesson_budget if budget is None else budget
            words = f"seconds to pass, at most {self.budget:,g} a lesson"
            self.metric = Metric(name="seconds_to_pass", words=words, lower_is_better=True)
        cheapest = min(seconds for _, seconds in parameters.costs)
        self.max_actions = len(lexicon.place) * math.ceil(self.budget / cheapest + 1)

    def assemble(self, teacher: str) -> tuple[ParticleModel, VocabularyTeacher]:
        parameters, grid = self._parameters, None
        if teacher in BASELINES:
            task = TeachingTask(self._lexicon.typical_material(), parameters, self._lesson_budget)
            parameters = self._tune(task, teacher, RandomStream("tuning", 0))
        if teacher in MACROS and teacher != "policy-gradient":
            grid = Grid(np.ones(1), np.ones(1), np.ones(1), 1)  # they never look at the particles
        model = ParticleModel(self._lexicon, parameters, grid)
        settings = TeacherSettings(name=teacher, budget=self._lesson_budget)
        return model, VocabularyTeacher(model, settings)

    def pupil(self, randomness: RandomStream) -> WordPupil:
        return WordPupil(self._lexicon, self._parameters, self._traits, randomness)

    def trial(self, model: LearnerModel[Any], teacher: Teacher[Any], seed: str) -> Trial:
        pupil, state = self.pupil(RandomStream(seed, 0)), replay(model, seed, ())
        if days := self._traits.days:
            for day in range(days):
                pupil.time = START + day * DAY
                state = _session(model, teacher, pupil, state, pupil.time + self.budget)
            assert not isinstance(pupil.learner, _Bayesian)
            recalls = [pupil.learner.recall(word, START + days * DAY) for word in model.topics]
            return Trial(float(np.mean(recalls)))
        state = _session(model, teacher, pupil, state, None)
        records = state.belief.records
        seconds = (
            pupil.seconds[number] if records["passed"][words].any() else self.budget
            for number, words in enumerate(self._lexicon.lessons)
        )
        return Trial(sum(seconds), {"stuck_share": (int(stuck(records).sum()), len(model.topics))})


def _session(
    model: LearnerModel[Any],
    teacher: Teacher[Any],
    pupil: WordPupil,
    state: State[Belief],
    end: float | None,
) -> State[Belief]:
    """Teach until a stop, and return the state. With no `end`, nothing is timed or reviewed."""
    while True:
        belief, options = state.belief, Options()
        if end is not None:
            belief = model.as_of(belief, EPOCH + timedelta(seconds=pupil.time))
            options = Options(seconds_left=end - pupil.time)
        action = teacher.decide(belief, state.progress, options, state.randomness).action
        if isinstance(action, Stop):
            return state
        done = pupil.respond(action)
        time = None if end is None else EPOCH + timedelta(seconds=pupil.time)
        state = fold(model, state, [Event("", done, time)])
