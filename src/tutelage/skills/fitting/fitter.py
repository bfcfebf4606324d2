"""The `Fitter` of every skills model. It fits BKT first, and then any predictor."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import msgspec
import numpy as np
from msgspec.structs import replace

from tutelage.core.callbacks import MapShards, OnProgress, part_of
from tutelage.core.columns import LogColumns, batches
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Event
from tutelage.core.protocols import Fit, Fitter
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import BREAK
from tutelage.skills.chains import BktChains
from tutelage.skills.course import SkillsCourse
from tutelage.skills.diagnostics import fit_findings
from tutelage.skills.family import AUTO, MODELS, FitSettings, Recipe, check_extra
from tutelage.skills.fitting.collecting import collect_steps
from tutelage.skills.fitting.kernels.em import approach
from tutelage.skills.fitting.model_selection import choose
from tutelage.skills.fitting.per_skill import fit_bkt
from tutelage.skills.fitting.shards import single_threaded_blas
from tutelage.skills.limits import ParameterLimits, obstacle
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.models.grader import SkillsGrader
from tutelage.skills.parameters import FitGrading, Parameters, SkillParameters
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

_MARGIN_OF_TIME = 2.0  # forgetting takes masteries away, so it must win by two standard errors

_Trial = tuple[str, FitSettings]


class BktFitter(Fitter[StepTable]):
    """Fits one of `MODELS`, or with `AUTO` the one that predicts held-out learners best."""

    def __init__(self, course: SkillsCourse, model_name: str, map_shards: MapShards = map) -> None:
        self._course, self._map_shards = course, map_shards
        self._settings, self._q_matrix = course.fitting or FitSettings(), QMatrix.of(course)
        self._chooses = model_name == AUTO
        tried = self._settings.candidates if self._chooses else (model_name,)
        obstacles = {name: obstacle(self._settings, name) for name in MODELS if name in tried}
        self._candidates = [name for name, found in obstacles.items() if found is None]
        if not self._candidates:
            raise next(filter(None, obstacles.values()))
        for name in self._candidates:
            check_extra(name)

    def collect(self, histories: Iterable[Sequence[Event]]) -> StepTable:
        return self.collect_columns(map(LogColumns.of, batches(histories, len)))

    def collect_columns(self, batches: Iterable[LogColumns]) -> StepTable:
        unfitted = Parameters()
        own = [unfitted.of(skill) for skill in self._course.skills]
        chains = BktChains(self._q_matrix, own, unfitted)
        return collect_steps(SkillsGrader(self._course, chains, self._course.teacher), batches)

    def fit(self, data: StepTable, seed: int, on_progress: OnProgress) -> Fit:
        self._check(data)
        name, settings = self._candidates[0], self._settings
        losses: dict[str, float] = {}
        rng = RandomStream(str(seed), 0).generator("holdout")

        def best(trials: Mapping[str, _Trial], stage: OnProgress, margin: float = 1.0) -> str:
            def trial(label: str, table: StepTable, part: OnProgress) -> BktModel:
                return BktModel(self._course, self._fit(*trials[label], table, seed, part))

            label, found = choose(list(trials), data, trial, rng, stage, margin)
            losses.update(found)
            return label

        if self._chooses and settings.time_forgetting is None and data.spans(BREAK):
            trials = self._trials_of_time()
            _, chosen = trials[best(trials, part_of(on_progress, 0.0, 0.2), _MARGIN_OF_TIME)]
            settings = settings.model_copy(update={"time_forgetting": chosen.time_forgetting})
            on_progress = part_of(on_progress, 0.2, 1.0)
        if len(self._candidates) > 1:
            trials = {each: (each, settings) for each in self._candidates}
            name = best(trials, part_of(on_progress, 0.0, 0.6))
            on_progress = part_of(on_progress, 0.6, 1.0)
        fitted = self._fit(name, settings, data, seed, on_progress)
        parameters = replace(
            fitted,
            candidates=losses,
            placement=self._fit_placement(data, fitted, seed) if self._course.placement else None,
            grading=FitGrading(
                self._course.grading.under(self._course.teacher).pass_score, data.partial
            ),
        )
        return Fit(parameters.to_model(name), fit_findings(self._course, parameters))

    def _fit_placement(self, data: StepTable, fitted: Parameters, seed: int) -> Any:
        from tutelage.skills.fitting.factors import fit_factors  # loads SciPy's optimisers

        rng = RandomStream(str(seed), 0).generator("placement")
        chains = BktChains(self._q_matrix, list(map(fitted.of, self._course.skills)), fitted)
        with single_threaded_blas():
            return msgspec.to_builtins(fit_factors(data, self._course, chains, rng))

    def _trials_of_time(self) -> dict[str, _Trial]:
        """Two trials of one quick model, without forgetting over time and with it.

        The model has values by item, and forgets at each step if any candidate may. Otherwise
        harder questions in a later week would be mistaken for forgetting.
        """
        name = "bkt-f" if "bkt-f" in self._candidates else self._candidates[0]
        by_item = self._settings.model_copy(update={"guess_slip_by": "item"})
        return {
            f"{name} by item, {label}": (
                name,
                by_item.model_copy(update={"time_forgetting": timed}),
            )
            for label, timed in (("no time", False), ("with time", True))
        }

    def _check(self, data: StepTable) -> None:
        if not data.answered.any():
            raise InvalidArgument("there are no answers to fit")
        if self._settings.time_forgetting and data.time.max() < 0:
            raise InvalidArgument(
                "forgetting over time needs times since 1970, and no answer has one"
            )

    def _fit(
        self, name: str, settings: FitSettings, data: StepTable, seed: int, on_progress: OnProgress
    ) -> Parameters:
        recipe = MODELS[name]
        plain = recipe == Recipe(recipe.shared, recipe.forgets)
        with nullcontext() if plain and not settings.detailed else single_threaded_blas():
            stage = part_of(on_progress, 0.0, 1.0 if plain else 0.05)
            arguments = (self._q_matrix, recipe, settings, seed, self._map_shards, stage)
            mastery = self._with_unanswered(fit_bkt(data, *arguments), recipe)
            if plain:
                return mastery
            predictor = self._fit_predictor(
                recipe, settings, data, mastery, seed, part_of(on_progress, 0.05, 1.0)
            )
        return replace(mastery, predictor=msgspec.to_builtins(predictor))

    def _with_unanswered(self, fitted: Parameters, recipe: Recipe) -> Parameters:
        """Apply a skill's own bounds even if it had no answers."""
        skills = dict(fitted.skills)
        for skill in self._course.skills:
            if skill.id in self._settings.skill_bounds and skill.id not in skills:
                limits = ParameterLimits.of(self._settings, skill.id, recipe.forgets)
                start, goal = np.array([limits.anchor, fitted.of(skill).values])[..., None]
                skills[skill.id] = SkillParameters(
                    *approach(start, goal, limits.box)[:, 0].tolist()
                )
        return replace(fitted, skills=skills)

    def _fit_predictor(
        self,
        recipe: Recipe,
        settings: FitSettings,
        data: StepTable,
        mastery: Parameters,
        seed: int,
        on_progress: OnProgress,
    ) -> Any:
        """Each kind is imported only when it is wanted, since its libraries are slow to load."""
        q_matrix, rng = self._q_matrix, RandomStream(str(seed), 0).generator("predictor")
        if recipe.recurrent:
            from tutelage.skills.fitting.dkt import fit_dkt

            return fit_dkt(data, q_matrix, rng, on_progress)
        if recipe.mlp:
            from tutelage.skills.fitting.bkt_plus import fit_bkt_plus

            def fit_chains(table: StepTable) -> BktChains:
                fitted = fit_bkt(table, q_matrix, recipe, settings, seed) if len(table) else mastery
                return BktChains(
                    q_matrix, [fitted.of(skill) for skill in self._course.skills], fitted
                )

            return fit_bkt_plus(data, q_matrix, fit_chains, rng, on_progress)
        from tutelage.skills.fitting.extended_bkt import fit_extended_bkt

        arguments = (recipe, settings, seed, rng, self._map_shards, on_progress)
        return fit_extended_bkt(data, q_matrix, mastery, *arguments)
