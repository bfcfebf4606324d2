"""Fitting the second BKT model of `bkt-i`, `bkt-s` and `bkt-fis`."""

import numpy as np
from msgspec.structs import replace

from tutelage.core.protocols import MapShards, OnProgress, part_of
from tutelage.skills.family import FitSettings, Recipe
from tutelage.skills.fitting.descent import Descent
from tutelage.skills.fitting.discovery import discover
from tutelage.skills.fitting.mastery import fit_mastery
from tutelage.skills.fitting.shards import Starts
from tutelage.skills.limits import Limits
from tutelage.skills.models.chains import Wiring
from tutelage.skills.parameters import Parameters, Prior
from tutelage.skills.predictors.tracer import TracerParameters
from tutelage.skills.steps import StepTable

MAX_ROWS = 1_000_000


def fit_tracer(
    table: StepTable,
    wiring: Wiring,
    mastery: Parameters,
    recipe: Recipe,
    settings: FitSettings,
    seed: int,
    rng: np.random.Generator,
    map_shards: MapShards,
    on_progress: OnProgress,
) -> TracerParameters:
    """`mastery` is the fit on the author's skills, with no ability."""
    tracer, prior = TracerParameters(mastery), Prior(list(mastery.pooled.values), mastery.decay)
    if recipe.discovers:
        limits = Limits.of(settings, None, recipe.forgets)
        stage, on_progress = part_of(on_progress, 0.0, 0.8), part_of(on_progress, 0.8, 1.0)
        found, homes, namesakes = discover(table, wiring, Starts(prior, seed), limits, rng, stage)
        own = settings.skill_bounds
        inherited = {name: own[skill] for name, skill in namesakes.items() if skill in own}
        settings = settings.model_copy(update={"skill_bounds": own | inherited})
        tracer = replace(tracer, item_skills=found, homes=homes)
        wiring = tracer.rewire(wiring)
        tracer = replace(
            tracer, parameters=fit_mastery(table, wiring, recipe, settings, seed, map_shards)
        )
    if not recipe.ability:
        return tracer

    before = tracer.parameters
    skills, details, deviation = Descent(
        table.sample(MAX_ROWS, rng), wiring, settings, prior, ability=True
    ).fit(
        [before.skills.get(skill, before.pooled) for skill in wiring.skills],
        [Limits.of(settings, skill, recipe.forgets) for skill in wiring.skills],
        on_progress,
    )
    fitted = [index for index, skill in enumerate(wiring.skills) if skill in before.skills]
    after = replace(
        before,
        skills={wiring.skills[index]: skills[index] for index in fitted},
        details={wiring.skills[index]: details[index] for index in fitted},
    )
    return replace(tracer, parameters=after, spread=deviation)
