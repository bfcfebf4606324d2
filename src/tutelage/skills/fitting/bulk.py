"""Predicting every row of a table from that learner's earlier rows, as serving would one by one."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tutelage.core.arrays import Floats, normalise
from tutelage.skills.chains import BktChains
from tutelage.skills.fitting.kernels.feature_table import features_of
from tutelage.skills.fitting.sequences import LearnerSequences
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.predictors.bkt_plus import BktPlus
from tutelage.skills.predictors.dkt import Dkt
from tutelage.skills.predictors.extended_bkt import LOG_PRIOR, ExtendedBkt
from tutelage.skills.steps import StepTable


class Predictions(NamedTuple):
    """What is believed just before each row. `mastery` is the mean over the item's skills."""

    p_correct: Floats
    mastery: Floats
    ability: Floats | None


def predict_table(model: SkillsModel, table: StepTable) -> Predictions:
    predictor = model.predictor
    able = isinstance(predictor, ExtendedBkt) and predictor.abilities.any()
    size = len(table)
    found = Predictions(np.empty(size), np.empty(size), np.empty(size) if able else None)
    start = 0
    for part in table.parts():
        rows = slice(start, start := start + len(part))
        plain, found.mastery[rows] = by_bkt(model.chains, part)
        sharper = plain
        if isinstance(predictor, ExtendedBkt):
            sharper, ability = by_extended_bkt(predictor, part)
            if found.ability is not None:
                found.ability[rows] = ability
        elif isinstance(predictor, Dkt):
            sharper = _by_dkt(predictor, part)
        elif isinstance(predictor, BktPlus):
            features = features_of(part, model.chains.q_matrix, predictor.item_features, plain)
            sharper = predictor.read(features, part.item)
        found.p_correct[rows] = np.where(np.array(model.by_bkt_alone)[part.item], plain, sharper)
    return found


def p_correct_of(model: SkillsModel, table: StepTable) -> Floats:
    """Only the P(correct) of `predict_table`, which takes less memory."""
    return np.concatenate([[], *(predict_table(model, part).p_correct for part in table.parts())])


def by_bkt(chains: BktChains, table: StepTable) -> tuple[Floats, Floats]:
    """P(correct) and mastery, with no predictor."""
    sequences = LearnerSequences(table, chains.q_matrix)
    before = sequences.run(chains)
    return sequences.chances(before)[:, 0], sequences.by_row(before)[:, 0]


def by_extended_bkt(extended: ExtendedBkt, table: StepTable) -> tuple[Floats, Floats]:
    """P(correct) and ability."""
    sequences = LearnerSequences(table, extended.chains.q_matrix)
    chances = sequences.chances(sequences.run(extended.chains, extended.abilities))
    evidence = np.log(np.where(table.correct[:, None], chances, 1 - chances))
    evidence[~table.answered] = 0.0
    earlier = np.zeros_like(evidence)
    for start, end in pairwise(table.bounds()):
        np.cumsum(evidence[start : end - 1], axis=0, out=earlier[start + 1 : end])
    weights = normalise(LOG_PRIOR + earlier)
    return (weights * chances).sum(1), weights @ extended.abilities


def _by_dkt(network: Dkt, table: StepTable) -> Floats:
    """Advance many learners together, sorted longest first so that finished ones drop off."""
    bounds, found = table.bounds(), np.empty(len(table))
    order = np.argsort(-np.diff(bounds), kind="stable")
    starts, sizes = bounds[order], np.diff(bounds)[order]
    for first in range(0, len(order), 4096):
        rows, left = starts[first : first + 4096], sizes[first : first + 4096]
        hidden = np.zeros((len(rows), network.size))
        while len(rows):
            found[rows] = network.read(hidden, table.item[rows])
            hidden = network.advance(hidden, table.item[rows], table.step[rows])
            going = np.count_nonzero(left > 1)
            rows, left, hidden = rows[:going] + 1, left[:going] - 1, hidden[:going]
    return found
