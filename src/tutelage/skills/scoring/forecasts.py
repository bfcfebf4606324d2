"""A predictor's chances for a batch, from the code that scores it while it is fitted.

The whole-learner model asks the predictor, after each step, about each skill's typical item. Here
that question is an extra row, marked as instruction so that it is no evidence.
"""

from copy import copy

import numpy as np

from tutelage.skills.bkt import StepKind
from tutelage.skills.fitting.bulk import by_extended_bkt
from tutelage.skills.fitting.kernels.feature_table import features_of
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.predictors.bkt_plus import BktPlus
from tutelage.skills.predictors.extended_bkt import ExtendedBkt
from tutelage.skills.predictors.history import CORRELATIONS
from tutelage.skills.scoring.kernel import NO_STEP, Forecasts, Rows
from tutelage.skills.steps import StepTable


def can_forecast(model: SkillsModel) -> bool:
    """An extra row would advance a recurrent network, or the clock of a discovered skill."""
    predictor = model.predictor
    if isinstance(predictor, ExtendedBkt):
        return not (predictor.discovered and any(predictor.chains.decays))
    return isinstance(predictor, BktPlus)


class Forecaster:
    def __init__(self, model: SkillsModel) -> None:
        self._q_matrix, self._predictor = model.chains.q_matrix, model.predictor
        self._pairs, self._passed_over = (
            ItemSkillPairs.of(self._q_matrix),
            np.array(model.by_bkt_alone),
        )
        if isinstance(self._predictor, ExtendedBkt):  # an extra row must teach nothing
            self._predictor = copy(self._predictor)
            self._predictor.chains = chains = copy(self._predictor.chains)
            first = self._q_matrix.typical_item(0)
            chains.effects = chains.effects[:first] + [
                [effect._replace(learn=0.0, forget=0.0) for effect in own]
                for own in chains.effects[first:]
            ]

    def forecast(self, rows: Rows, by_bkt: Forecasts) -> Forecasts:
        """The chances for rows that have no partial credit."""
        steps, before = np.flatnonzero(rows.step != NO_STEP), np.full(len(rows.step), np.nan)
        if not len(steps):
            return Forecasts(before, by_bkt.after)
        first_pair = self._pairs.bounds[rows.item[steps]]
        sizes = self._pairs.bounds[rows.item[steps] + 1] - first_pair + 1
        row = np.repeat(steps, sizes)
        place = np.arange(len(row)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        extra, item, step = place > 0, rows.item[row], rows.step[row].astype(np.uint8)
        skill = self._pairs.skill[(np.repeat(first_pair, sizes) + place - 1)[extra]]
        item[extra], step[extra] = self._q_matrix.typical_item(0) + skill, StepKind.INSTRUCTED
        learner = np.searchsorted(rows.bounds, row, side="right").astype(np.int32)
        table = StepTable(learner, item, step, np.rint(rows.seconds[row] * 1e6).astype(np.int64))
        if isinstance(self._predictor, BktPlus):
            plain, chances = by_bkt.before[row], np.empty(len(row))
            plain[extra] = by_bkt.after
            features = features_of(table, self._q_matrix, self._predictor.item_features, plain)
            features[extra, CORRELATIONS : CORRELATIONS + 4] = 0.0  # a forecast leaves them out
            chances[~extra] = self._predictor.read(features[~extra], item[~extra])
            chances[extra] = self._predictor.read_forecast(features[extra], item[extra])
        else:
            assert isinstance(self._predictor, ExtendedBkt)
            chances, _ = by_extended_bkt(self._predictor, table)
        chances[self._passed_over[item]] = np.nan
        before[steps] = chances[~extra]
        return Forecasts(before, chances[extra])
