"""The head's features for a whole table, by the same functions that serve one learner."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.skills.bkt import Step
from tutelage.skills.fitting.links import Pairs
from tutelage.skills.fitting.passes import Nodes
from tutelage.skills.models.chains import Wiring
from tutelage.skills.predictors import records
from tutelage.skills.predictors.head import Catalogue
from tutelage.skills.predictors.records import FEATURES, LEVEL, RECENT, RECORD
from tutelage.skills.steps import StepTable

_INSTRUCTED = int(Step.INSTRUCTED)

for _function in (
    records.answers,
    records.remember,
    records.recall,
    records.recall_ties,
    records.pair,
):
    register_jitable(_function)


def features_of(table: StepTable, wiring: Wiring, catalogue: Catalogue, by_bkt: Floats) -> Floats:
    columns = (table.learner, table.item, table.step, table.seconds)
    features = _features(*columns, Pairs.of(wiring), catalogue)
    features[:, records.BKT] = np.log(by_bkt / (1 - by_bkt))
    return features


@compiled
def _features(
    learner: Nodes,
    items: Nodes,
    step: NDArray[np.uint8],
    now: Floats,
    pairs: Pairs,
    catalogue: Catalogue,
) -> Floats:
    found = np.zeros((len(items), FEATURES))
    overall, own, recent = np.zeros(RECORD), np.zeros((pairs.skills, RECORD)), np.zeros(2 * RECENT)
    owner = np.full(pairs.skills, -1)
    for row, item in enumerate(items):
        features, skills = found[row], pairs.skill[pairs.bounds[item] : pairs.bounds[item + 1]]
        if row and learner[row] != learner[row - 1]:
            overall.fill(0.0)
        position, ease, level = records.answers(overall), catalogue.facts[item, 0], 0.0
        records.recall(features, 0, overall, now[row], position, 1.0)
        for skill in skills:
            if owner[skill] != learner[row]:
                owner[skill] = learner[row]
                own[skill].fill(0.0)
            records.recall(features, RECORD, own[skill], now[row], position, 1 / len(skills))
            level += own[skill, LEVEL] / len(skills)
        for at, fact in enumerate(catalogue.facts[item], records.EASE):
            features[at] = fact
        features[records.RASCH] = ease + overall[LEVEL] + level
        latest = recent[: 2 * int(min(position, RECENT))]
        records.recall_ties(features, item, latest, catalogue.pairs, catalogue.ties)
        if step[row] == _INSTRUCTED:
            continue

        right, expected = step[row] & 1 == 1, (1 + math.tanh(features[records.RASCH] / 2)) / 2
        answer = (right, expected, ease, now[row], position + 1)
        records.remember(overall, *answer, records.OVERALL_MEMORY)
        for skill in skills:
            records.remember(own[skill], *answer, records.SKILL_MEMORY)
        for at in range(len(recent) - 1, 1, -1):
            recent[at] = recent[at - 2]
        recent[0], recent[1] = item, right - expected
    return found
