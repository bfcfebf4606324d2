"""Fitting BKT to many learners' answers, and predicting them in bulk."""

from array import array
from collections.abc import Iterable, Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from tutelage.core.events import Event
from tutelage.core.protocols import Fit, Report
from tutelage.core.randomness import Dice
from tutelage.skills import bkt, kernels
from tutelage.skills.bkt import Step
from tutelage.skills.course import SkillsCourse
from tutelage.skills.kernels import FORGET, STARTS, Floats, Steps
from tutelage.skills.model import BktModel
from tutelage.skills.parameters import (
    DEFAULTS,
    Parameters,
    SkillParameters,
    finding,
    threshold_findings,
)
from tutelage.skills.steps import StepTable

PRIOR_WEIGHT = 4.0  # the pooled fit counts as this many trials of each parameter
THIN_ANSWERS = 50
_POOLED_DEPTH = 30  # the pooled fit is only a prior, so each sequence's opening is enough
_TOLERANCE = 1e-4
_MAX_ROUNDS = 200
_START_RANGES = np.array([[0.05, 0.9], [0.02, 0.4], [0.05, 0.45], [0.02, 0.3], [0.005, 0.15]])
_PRIOR_FORGET = 0.02


class BktFitter:
    """The `Fitter` of `bkt` and `bkt-f`: each skill's parameters, by EM from several starts."""

    def __init__(self, course: SkillsCourse, model_name: str) -> None:
        self._course = course
        self._name = model_name
        self._forgets = model_name == "bkt-f"

    def collect(self, histories: Iterable[Sequence[Event]]) -> StepTable:
        reader = BktModel(self._course, Parameters())
        learners, items, steps = array("i"), array("i"), array("B")
        for learner, history in enumerate(histories):
            for event in history:
                item, step = reader.interpret(event.interaction)
                if step is not None:
                    learners.append(learner)
                    items.append(item)
                    steps.append(step)
        return StepTable(np.asarray(learners), np.asarray(items), np.asarray(steps))

    def fit(self, data: StepTable, seed: int, report: Report) -> Fit:
        steps, first, bounds = data.by_skill(self._course)
        position = np.arange(len(steps))
        opening = position - np.maximum.accumulate(position * first) < _POOLED_DEPTH
        prior = np.array([*DEFAULTS.values[:FORGET], _PRIOR_FORGET if self._forgets else 0.0])
        dice = Dice(str(seed), 0)
        pooled = self._fit_one(steps[opening], first[opening], prior, dice.generator("pooled"))

        skills = {}
        for skill, (start, end) in zip(self._course.skills, pairwise(bounds), strict=True):
            if (steps[start:end] != Step.INSTRUCTED).any():
                skills[skill.id] = self._fit_one(
                    steps[start:end],
                    first[start:end],
                    np.array(pooled.values),
                    dice.generator(f"skill {skill.id}"),
                )
                report(end / len(steps))
        parameters = Parameters(pooled, skills)
        return Fit(parameters.to_model(self._name), self._diagnose(parameters))

    def _fit_one(
        self, steps: Steps, first: NDArray[np.bool_], prior: Floats, rng: np.random.Generator
    ) -> SkillParameters:
        tree = kernels.prefix_tree(steps, first)
        free = FORGET + self._forgets
        theta = np.column_stack([prior, *(self._sound_start(rng) for _ in range(STARTS - 1))])
        kernels.expectation_maximisation(
            *tree, theta, prior, PRIOR_WEIGHT, free, _TOLERANCE, _MAX_ROUNDS
        )
        log_prior = prior[:free] @ np.log(theta[:free]) + (1 - prior[:free]) @ np.log1p(
            -theta[:free]
        )
        best = np.argmax(kernels.log_likelihood(*tree, theta) + PRIOR_WEIGHT * log_prior)
        init, learn, guess, slip, forget = theta[:, best].tolist()
        answers = int(np.count_nonzero(steps != Step.INSTRUCTED))
        return SkillParameters(init, learn, guess, slip, forget, answers)

    def _sound_start(self, rng: np.random.Generator) -> Floats:
        while True:
            start: Floats = rng.uniform(*_START_RANGES.T)
            start[FORGET] *= self._forgets
            if bkt.is_sound(*start.tolist()):
                return start

    def _diagnose(self, parameters: Parameters) -> tuple[str, ...]:
        answers = {s.id: parameters.of(s).answers for s in self._course.skills if not s.retired}
        return (
            *finding(
                "no answers, so declared or pooled values stand in",
                (skill for skill, count in answers.items() if not count),
            ),
            *finding(
                f"fewer than {THIN_ANSWERS} answers, so the fit leans on pooled values",
                (skill for skill, count in answers.items() if 0 < count < THIN_ANSWERS),
            ),
            *threshold_findings(self._course, parameters),
        )


def predict_table(course: SkillsCourse, parameters: Parameters, data: StepTable) -> Floats:
    """P(correct) before each row, from that learner's earlier rows alone."""
    bounds, skills = data.skills(course)
    values = np.array([parameters.of(skill).values for skill in course.skills])
    return kernels.predict(data.learner, data.step, bounds, skills, values)
