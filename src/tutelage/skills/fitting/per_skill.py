"""Fits BKT to every skill: first to all of them pooled, and then to each with that as its prior."""

from itertools import chain, pairwise

import msgspec
import numpy as np
from msgspec.structs import replace

from tutelage.core.arrays import Indices
from tutelage.core.callbacks import MapShards, OnProgress, ignore_progress
from tutelage.skills.family import FitSettings, Recipe
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs, by_skill
from tutelage.skills.fitting.kernels.prefix_tree import FIRST
from tutelage.skills.fitting.shards import (
    WHOLE,
    Fitted,
    Shard,
    SkillSequences,
    Starts,
    count_steps,
    fit_shard,
    fit_skill,
)
from tutelage.skills.limits import ParameterLimits
from tutelage.skills.parameters import DEFAULTS, Decay, Parameters, Prior
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

MAX_STEPS = 1_000_000
"""The most steps that one skill's fit reads, which bounds its memory."""

_POOLED_STEPS = 100_000
_POOLED_DEPTH = 10  # the pooled fit is only a prior, so each sequence's opening is enough
_FIRST_PRIOR = Prior([*DEFAULTS.values[:-1], 0.02], Decay(30.0, 1.5), decay_deviation=3.0)
_SHARDS, _STRETCHES = 16, 64


class _StepsBySkill:
    """A table's steps, sorted by skill."""

    def __init__(self, table: StepTable, q_matrix: QMatrix, detailed: bool) -> None:
        self._table, self._q_matrix = table, q_matrix
        self.marked, self._rows, self.bounds = by_skill(
            table.learner, table.item, table.step, ItemSkillPairs.of(q_matrix), detailed
        )

    def _thinned(self, start: int, end: int, most: int) -> slice | Indices:
        """At most `most` of a range's steps, in evenly spaced stretches that start a sequence."""
        if end - start <= most:
            return slice(start, end)
        stretches = []
        for begin, stop in pairwise(np.linspace(start, end, _STRETCHES + 1, dtype=np.int64)):
            if (firsts := self.marked[begin:stop] >= FIRST).any():
                first = begin + firsts.argmax()
                stretches.append(np.arange(first, min(first + most // _STRETCHES, stop)))
        return np.concatenate(stretches)

    def sequences(self, start: int, end: int, limits: ParameterLimits, most: int) -> SkillSequences:
        kept = self._thinned(start, end, most)
        if not len(self._rows):
            return SkillSequences(limits, self.marked[kept].tobytes())
        rows = self._rows[kept]
        items, item = np.unique(self._table.item[rows], return_inverse=True)
        return SkillSequences(
            limits,
            self.marked[kept].tobytes(),
            item.astype("<i4").tobytes(),
            self._table.time[rows].astype("<i8").tobytes(),
            [self._q_matrix.items[each] for each in items],
            [self._q_matrix.resources[each] for each in items],
        )


def fit_bkt(
    table: StepTable,
    q_matrix: QMatrix,
    recipe: Recipe,
    settings: FitSettings,
    seed: int,
    map_shards: MapShards = map,
    on_progress: OnProgress = ignore_progress,
) -> Parameters:
    grouped = _StepsBySkill(table, q_matrix, settings.detailed)
    limits = ParameterLimits.of(settings, None, recipe.forgets)
    pooled, pooled_detail = _fit_pooled(grouped, limits, recipe, settings, seed)
    ranges = {
        skill: (start, end)
        for skill, (start, end) in zip(
            q_matrix.skills, pairwise(grouped.bounds.tolist()), strict=True
        )
    }
    counts = {
        skill: count_steps(grouped.marked[start:end]) for skill, (start, end) in ranges.items()
    }
    answered = [skill for skill in q_matrix.skills if counts[skill][1]]

    if recipe.shared:
        fitted = _copy_to_skills((pooled, pooled_detail), q_matrix, answered)
    else:
        sequences = {
            skill: grouped.sequences(
                *ranges[skill],
                ParameterLimits.of(settings, skill, recipe.forgets)
                if skill in settings.skill_bounds
                else limits,
                MAX_STEPS,
            )
            for skill in answered
        }
        prior = Prior(list(pooled.values), pooled_detail.decay)
        fitted = _fit_each(
            sequences, Shard(settings.model_dump(), prior, seed, []), map_shards, on_progress
        )
    return Parameters(
        replace(pooled, answers=sum(answers for _, answers, _ in counts.values())),
        {skill: replace(fitted[skill][0], answers=counts[skill][1]) for skill in answered},
        {
            skill: replace(fitted[skill][1], learners=counts[skill][0], correct=counts[skill][2])
            for skill in answered
        },
        pooled_detail.decay,
    )


def _fit_pooled(
    grouped: _StepsBySkill,
    limits: ParameterLimits,
    recipe: Recipe,
    settings: FitSettings,
    seed: int,
) -> Fitted:
    prior = _FIRST_PRIOR if settings.time_forgetting else replace(_FIRST_PRIOR, decay=None)
    most = MAX_STEPS if recipe.shared else _POOLED_STEPS
    everything = grouped.sequences(0, len(grouped.marked), limits, most)
    if recipe.shared:
        return fit_skill(everything, settings, Starts(prior, seed), WHOLE)
    if not settings.time_forgetting:
        everything = SkillSequences(limits, everything.steps)
    return fit_skill(everything, FitSettings(), Starts(prior, seed), _POOLED_DEPTH)


def _copy_to_skills(shared: Fitted, q_matrix: QMatrix, skills: list[str]) -> dict[str, Fitted]:
    """Give every skill the shared fit, with the variants of its own items and resources."""
    own, detail = shared
    details = {skill: replace(detail, items={}, resources={}) for skill in q_matrix.skills}
    for item, resource, indices in zip(
        q_matrix.items, q_matrix.resources, q_matrix.item_skills, strict=True
    ):
        for mine in (details[q_matrix.skills[index]] for index in indices):
            if item in detail.items:
                mine.items[item] = detail.items[item]
            if resource and resource in detail.resources:
                mine.resources[resource] = detail.resources[resource]
    return {skill: (own, details[skill]) for skill in skills}


def _fit_each(
    sequences: dict[str, SkillSequences],
    blank: Shard,
    map_shards: MapShards,
    on_progress: OnProgress,
) -> dict[str, Fitted]:
    """Fit the skills in shards, the largest first, so that workers finish at about one time."""
    order = sorted(sequences, key=lambda skill: -len(sequences[skill].steps))
    sizes = np.cumsum([len(sequences[skill].steps) for skill in order])
    groups: dict[int, list[SkillSequences]] = {}
    for skill, size in zip(order, sizes.tolist(), strict=True):
        groups.setdefault(size * _SHARDS // sizes[-1], []).append(sequences[skill])
    shards = [msgspec.msgpack.encode(replace(blank, skills=group)) for group in groups.values()]
    results = []
    for result in map_shards(fit_shard, shards):
        results.append(msgspec.msgpack.decode(result, type=list[Fitted]))
        on_progress(len(results) / len(shards))
    return dict(zip(order, chain.from_iterable(results), strict=True))
