"""The features of `bkt-plus` for a whole table, from the same functions that serve one learner."""

import math

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.skills.bkt import StepKind
from tutelage.skills.fitting.kernels.forward_backward import Nodes
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs
from tutelage.skills.predictors import history
from tutelage.skills.predictors.history import FEATURES, LEVEL, RECENT, RECORD, ItemFeatures
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

_INSTRUCTED = int(StepKind.INSTRUCTED)

for _function in (
    history.answers,
    history.remember,
    history.add_record,
    history.add_correlations,
    history.pair,
):
    register_jitable(_function)


def features_of(
    table: StepTable, q_matrix: QMatrix, item_features: ItemFeatures, by_bkt: Floats
) -> Floats:
    columns = (table.learner, table.item, table.step, table.seconds)
    features = _features(*columns, ItemSkillPairs.of(q_matrix), item_features)
    features[:, history.BKT] = np.log(by_bkt / (1 - by_bkt))
    return features


@compiled
def _features(
    learner: Nodes,
    items: Nodes,
    step: NDArray[np.uint8],
    now: Floats,
    pairs: ItemSkillPairs,
    item_features: ItemFeatures,
) -> Floats:
    found = np.zeros((len(items), FEATURES))
    overall, own, recent = np.zeros(RECORD), np.zeros((pairs.skills, RECORD)), np.zeros(2 * RECENT)
    owner = np.full(pairs.skills, -1)
    for row, item in enumerate(items):
        features, skills = found[row], pairs.skill[pairs.bounds[item] : pairs.bounds[item + 1]]
        if row and learner[row] != learner[row - 1]:
            overall.fill(0.0)
        position, ease, level = history.answers(overall), item_features.facts[item, 0], 0.0
        history.add_record(features, 0, overall, now[row], position, 1.0)
        for skill in skills:
            if owner[skill] != learner[row]:
                owner[skill] = learner[row]
                own[skill].fill(0.0)
            history.add_record(features, RECORD, own[skill], now[row], position, 1 / len(skills))
            level += own[skill, LEVEL] / len(skills)
        for at, fact in enumerate(item_features.facts[item], history.EASE):
            features[at] = fact
        features[history.RASCH] = ease + overall[LEVEL] + level
        latest = recent[: 2 * int(min(position, RECENT))]
        history.add_correlations(
            features, item, latest, item_features.pairs, item_features.correlations
        )
        if step[row] == _INSTRUCTED:
            continue

        right, expected = step[row] & 1 == 1, (1 + math.tanh(features[history.RASCH] / 2)) / 2
        answer = (right, expected, ease, now[row], position + 1)
        history.remember(overall, *answer, history.OVERALL_MEMORY)
        for skill in skills:
            history.remember(own[skill], *answer, history.SKILL_MEMORY)
        for at in range(len(recent) - 1, 1, -1):
            recent[at] = recent[at - 2]
        recent[0], recent[1] = item, right - expected
    return found
