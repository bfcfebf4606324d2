"""BKT over whole learners' sequences, with no shared nodes, so any step can have its own values."""

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.native.simd import SIMD_WIDTH
from tutelage.skills.bkt import StepKind, shifted
from tutelage.skills.chains import BktChains
from tutelage.skills.fitting.kernels import forward_backward
from tutelage.skills.fitting.kernels.opportunities import ItemSkillPairs, Opportunities, members
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

NO_ABILITY = np.zeros(SIMD_WIDTH)


class LearnerSequences:
    """A table as `StepTrees`, with a group for each learner and a SIMD element for each ability.

    Attributes:
        skill: The skill of each opportunity.
        pair, step: For each symbol, the pair of an item and a skill that it uses, and its step.
    """

    def __init__(self, table: StepTable, q_matrix: QMatrix, by_item: bool = True) -> None:
        self.pairs = pairs = ItemSkillPairs.of(q_matrix)
        self.opportunities = opportunities = Opportunities.of(table, pairs)
        self.skill = pairs.skill[opportunities.pair]
        keys = (opportunities.pair if by_item else self.skill) * len(StepKind) + table.step[
            opportunities.row
        ]
        _, first, symbol = np.unique(keys, return_index=True, return_inverse=True)
        self.pair, self.step = opportunities.pair[first], table.step[opportunities.row[first]]
        self.roots = pairs.skills
        self.trees = forward_backward.StepTrees(
            np.pad(opportunities.parent, (self.roots, 0)),
            np.pad(symbol.astype(np.int32), (self.roots, 0)),
            (self.roots + np.searchsorted(opportunities.row, table.bounds())).astype(np.int32),
        )
        self.mastery = forward_backward.workspace(len(self.trees.parent))
        self.answered = (self.step != StepKind.INSTRUCTED)[:, None]
        self.right = (self.step & 1 == 1)[:, None]
        self._practised = ~np.isin(self.step, (StepKind.ASSESSED_WRONG, StepKind.ASSESSED_RIGHT))[
            :, None
        ]

    def forward(
        self, init: Floats, values: Floats, retention: Floats | None, abilities: Floats
    ) -> Floats:
        """Each learner's log likelihood under each ability.

        Args:
            values: For each symbol: learn, guess, slip and forget.
            retention: For each opportunity.
        """
        learn, guess, slip, forget = values.T[..., None]
        self.guess, self.slip = shifted(guess, np.exp(abilities)), shifted(slip, np.exp(-abilities))
        table = np.empty((len(values), 4, SIMD_WIDTH))
        table[:, forward_backward.IF_KNOWN] = np.where(self.right, 1 - self.slip, self.slip)
        table[:, forward_backward.IF_UNKNOWN] = np.where(self.right, self.guess, 1 - self.guess)
        table[~self.answered[:, 0], : forward_backward.LEARN] = 1.0
        table[:, forward_backward.LEARN] = learn * self._practised
        table[:, forward_backward.FORGET] = forget * self._practised
        self._table = table.reshape(-1, SIMD_WIDTH)
        self._retention = None if retention is None else np.pad(retention, (self.roots, 0))
        self.mastery[: self.roots] = init[:, None]
        return forward_backward.forward(self.trees, self._table, self._retention, self.mastery)

    def backward(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each symbol's expected known and slopes in learn and forget, and the nodes' slopes."""
        slopes = forward_backward.workspace(len(self.mastery))
        slopes.fill(0.0)
        sums = forward_backward.backward(
            self.trees, self._table, self._retention, weights, self.mastery, slopes
        ).reshape(-1, 3, SIMD_WIDTH)
        return (
            sums[:, forward_backward.KNOWN],
            sums[:, forward_backward.BY_LEARN :].sum(-1) * self._practised,
            slopes,
        )

    def run(self, chains: BktChains, abilities: Floats = NO_ABILITY) -> Floats:
        """Mastery before each opportunity under each ability, as `chains` would serve it."""
        item = np.searchsorted(self.pairs.bounds, self.pair, side="right") - 1
        places = zip(item.tolist(), (self.pair - self.pairs.bounds[item]).tolist(), strict=True)
        values = np.array([chains.effects[item][at][1:] for item, at in places]).reshape(-1, 4)
        retention = np.ones(len(self.skill))
        if any(chains.decays):
            *_, elapsed, successes = self.opportunities
            for decay, own in zip(chains.decays, members(self.skill, self.roots), strict=True):
                retention[own] = decay.retention(elapsed[own], successes[own]) if decay else 1.0
        self.forward(np.array(chains.init), values, retention, abilities)
        before: Floats = self.mastery[self.opportunities.parent] * retention[:, None]
        return before

    def by_row(self, values: Floats) -> Floats:
        """The mean of some values over each row's opportunities."""
        starts = np.flatnonzero(np.diff(self.opportunities.row, prepend=-1))
        if len(starts) == len(values):
            return values
        mean: Floats = (
            np.add.reduceat(values, starts) / np.diff(starts, append=len(values))[:, None]
        )
        return mean

    def chances(self, before: Floats) -> Floats:
        """P(correct) for each row under each ability, from what `run` returned."""
        symbol = self.trees.symbol[self.roots :]
        return self.by_row(before * (1 - self.slip[symbol]) + (1 - before) * self.guess[symbol])
