"""Fits the extended BKT model of `bkt-i`, `bkt-s` and `bkt-fis`."""

import numpy as np
from msgspec.structs import replace

from tutelage.core.callbacks import MapShards, OnProgress, part_of
from tutelage.skills.family import FitSettings, Recipe
from tutelage.skills.fitting.discovery import discover
from tutelage.skills.fitting.gradient_fit import GradientFit
from tutelage.skills.fitting.per_skill import fit_bkt
from tutelage.skills.fitting.shards import Starts
from tutelage.skills.limits import ParameterLimits
from tutelage.skills.parameters import Parameters, Prior
from tutelage.skills.predictors.extended_bkt import ExtendedBktParameters
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

MAX_ROWS = 1_000_000


def fit_extended_bkt(
    table: StepTable,
    q_matrix: QMatrix,
    mastery: Parameters,
    recipe: Recipe,
    settings: FitSettings,
    seed: int,
    rng: np.random.Generator,
    map_shards: MapShards,
    on_progress: OnProgress,
) -> ExtendedBktParameters:
    """`mastery` is the fit on the author's skills, with no ability."""
    extended, prior = (
        ExtendedBktParameters(mastery),
        Prior(list(mastery.pooled.values), mastery.decay),
    )
    if recipe.discovers:
        limits = ParameterLimits.of(settings, None, recipe.forgets)
        stage, on_progress = part_of(on_progress, 0.0, 0.8), part_of(on_progress, 0.8, 1.0)
        found, homes, namesakes = discover(table, q_matrix, Starts(prior, seed), limits, rng, stage)
        own = settings.skill_bounds
        inherited = {name: own[skill] for name, skill in namesakes.items() if skill in own}
        settings = settings.model_copy(update={"skill_bounds": own | inherited})
        extended = replace(extended, item_skills=found, homes=homes)
        q_matrix = extended.remap(q_matrix)
        extended = replace(
            extended, parameters=fit_bkt(table, q_matrix, recipe, settings, seed, map_shards)
        )
    if not recipe.ability:
        return extended

    before = extended.parameters
    skills, details, deviation = GradientFit(
        table.sample(MAX_ROWS, rng), q_matrix, settings, prior, ability=True
    ).fit(
        [before.skills.get(skill, before.pooled) for skill in q_matrix.skills],
        [ParameterLimits.of(settings, skill, recipe.forgets) for skill in q_matrix.skills],
        on_progress,
    )
    fitted = [index for index, skill in enumerate(q_matrix.skills) if skill in before.skills]
    after = replace(
        before,
        skills={q_matrix.skills[index]: skills[index] for index in fitted},
        details={q_matrix.skills[index]: details[index] for index in fitted},
    )
    return replace(extended, parameters=after, spread=deviation)
