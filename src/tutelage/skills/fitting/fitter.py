"""The `Fitter` of every skills model: mastery first, then whatever its recipe adds."""

from array import array
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from datetime import timedelta
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, Event, time_of
from tutelage.core.protocols import Fit, Report, Spread, part_of
from tutelage.core.randomness import Dice
from tutelage.skills.chains import Chains, Wiring
from tutelage.skills.course import SkillsCourse
from tutelage.skills.diagnostics import fit_findings
from tutelage.skills.family import AUTO, MODELS, FitSettings, Recipe, check_extra
from tutelage.skills.fitting.choice import choose
from tutelage.skills.fitting.em import approach
from tutelage.skills.fitting.mastery import fit_mastery
from tutelage.skills.fitting.shares import steady_sums
from tutelage.skills.limits import Limits, obstacle
from tutelage.skills.model import BktModel
from tutelage.skills.parameters import Parameters, SkillParameters
from tutelage.skills.steps import StepTable

_MICROSECOND = timedelta(microseconds=1)


class BktFitter:
    """Fits one of `MODELS`, or with `AUTO` the one that predicts held-out learners best."""

    def __init__(self, course: SkillsCourse, model_name: str, spread: Spread = map) -> None:
        self._course, self._spread = course, spread
        self._settings, self._wiring = course.fitting or FitSettings(), Wiring.of(course)
        tried = self._settings.candidates if model_name == AUTO else (model_name,)
        obstacles = {name: obstacle(self._settings, name) for name in MODELS if name in tried}
        self._candidates = [name for name, found in obstacles.items() if found is None]
        if not self._candidates:
            raise next(filter(None, obstacles.values()))
        for name in self._candidates:
            check_extra(name)

    def collect(self, histories: Iterable[Sequence[Event]]) -> StepTable:
        reader = BktModel(self._course, Parameters())
        learners, items, steps, times = array("i"), array("i"), array("B"), array("q")
        for learner, history in enumerate(histories):
            for event in history:
                item, step = reader.interpret(event.interaction)
                if step is not None:
                    learners.append(learner)
                    items.append(item)
                    steps.append(step)
                    times.append((time_of(event) - EPOCH) // _MICROSECOND)
        return StepTable(*map(np.asarray, (learners, items, steps, times)))

    def fit(self, data: StepTable, seed: int, report: Report) -> Fit:
        self._check(data)
        name = self._candidates[0]
        losses: dict[str, float] = {}
        if len(self._candidates) > 1:

            def trial(name: str, table: StepTable, stage: Report) -> BktModel:
                return BktModel(self._course, self._fit(MODELS[name], table, seed, stage))

            rng = Dice(str(seed), 0).generator("holdout")
            name, losses = choose(self._candidates, data, trial, rng, part_of(report, 0.0, 0.6))
            report = part_of(report, 0.6, 1.0)
        parameters = replace(self._fit(MODELS[name], data, seed, report), candidates=losses)
        return Fit(parameters.to_model(name), fit_findings(self._course, parameters))

    def _check(self, data: StepTable) -> None:
        if not data.answered.any():
            raise InvalidArgument("there are no answers to fit")
        if self._settings.time_forgetting and data.time.max() < 0:
            raise InvalidArgument(
                "forgetting over time needs times since 1970, and no answer has one"
            )

    def _fit(self, recipe: Recipe, data: StepTable, seed: int, report: Report) -> Parameters:
        plain = recipe == Recipe(recipe.shared, recipe.forgets)
        with nullcontext() if plain and not self._settings.detailed else steady_sums():
            stage = part_of(report, 0.0, 1.0 if plain else 0.05)
            arguments = (self._wiring, recipe, self._settings, seed, self._spread, stage)
            mastery = self._with_unanswered(fit_mastery(data, *arguments), recipe)
            if plain:
                return mastery
            predictor = self._fit_predictor(recipe, data, mastery, seed, part_of(report, 0.05, 1.0))
        return replace(mastery, predictor=msgspec.to_builtins(predictor))

    def _with_unanswered(self, fitted: Parameters, recipe: Recipe) -> Parameters:
        """Hold a skill that had no answers to its own bounds too."""
        skills = dict(fitted.skills)
        for skill in self._course.skills:
            if skill.id in self._settings.skill_bounds and skill.id not in skills:
                limits = Limits.of(self._settings, skill.id, recipe.forgets)
                start, goal = np.array([limits.anchor, fitted.of(skill).values])[..., None]
                skills[skill.id] = SkillParameters(
                    *approach(start, goal, limits.box)[:, 0].tolist()
                )
        return replace(fitted, skills=skills)

    def _fit_predictor(
        self, recipe: Recipe, data: StepTable, mastery: Parameters, seed: int, report: Report
    ) -> Any:
        """Each kind is imported only when it is wanted, since its libraries are slow to load."""
        wiring, rng = self._wiring, Dice(str(seed), 0).generator("predictor")
        if recipe.network:
            from tutelage.skills.fitting.network import fit_network

            return fit_network(data, wiring, rng, report)
        if recipe.head:
            from tutelage.skills.fitting.head import fit_head

            def fit_chains(table: StepTable) -> Chains:
                fitted = (
                    fit_mastery(table, wiring, recipe, self._settings, seed)
                    if len(table)
                    else mastery
                )
                return Chains(wiring, [fitted.of(skill) for skill in self._course.skills], fitted)

            return fit_head(data, wiring, fit_chains, rng, report)
        from tutelage.skills.fitting.tracer import fit_tracer

        arguments = (recipe, self._settings, seed, rng, self._spread, report)
        return fit_tracer(data, wiring, mastery, *arguments)
