"""BKT over whole learners, with no shared nodes, so that every step can have its own parameters."""

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.native.simd import LANES
from tutelage.skills.bkt import Step, shifted
from tutelage.skills.fitting import passes
from tutelage.skills.fitting.links import Links, Pairs, members
from tutelage.skills.models.chains import Chains, Wiring
from tutelage.skills.steps import StepTable

NO_ABILITY = np.zeros(LANES)


class Trails:
    """A table as a `Forest` with a group for each learner, and lanes for their possible abilities.

    Attributes:
        skill: Each link's.
        pair, step: For each symbol, the pair of an item and a skill that it uses, and its step.
    """

    def __init__(self, table: StepTable, wiring: Wiring, by_item: bool = True) -> None:
        self.pairs = pairs = Pairs.of(wiring)
        self.links = links = Links.of(table, pairs)
        self.skill = pairs.skill[links.pair]
        keys = (links.pair if by_item else self.skill) * len(Step) + table.step[links.row]
        _, first, symbol = np.unique(keys, return_index=True, return_inverse=True)
        self.pair, self.step = links.pair[first], table.step[links.row[first]]
        self.roots = pairs.skills
        self.forest = passes.Forest(
            np.pad(links.parent, (self.roots, 0)),
            np.pad(symbol.astype(np.int32), (self.roots, 0)),
            (self.roots + np.searchsorted(links.row, table.bounds())).astype(np.int32),
        )
        self.mastery = passes.workspace(len(self.forest.parent))
        self.answered = (self.step != Step.INSTRUCTED)[:, None]
        self.right = (self.step & 1 == 1)[:, None]
        self._practised = ~np.isin(self.step, (Step.ASSESSED_WRONG, Step.ASSESSED_RIGHT))[:, None]

    def forward(
        self, init: Floats, values: Floats, retention: Floats | None, abilities: Floats
    ) -> Floats:
        """Each learner's log likelihood under each ability.

        Args:
            values: For each symbol: learn, guess, slip and forget.
            retention: For each link.
        """
        learn, guess, slip, forget = values.T[..., None]
        self.guess, self.slip = shifted(guess, np.exp(abilities)), shifted(slip, np.exp(-abilities))
        table = np.empty((len(values), 4, LANES))
        table[:, passes.IF_KNOWN] = np.where(self.right, 1 - self.slip, self.slip)
        table[:, passes.IF_UNKNOWN] = np.where(self.right, self.guess, 1 - self.guess)
        table[~self.answered[:, 0], : passes.LEARN] = 1.0
        table[:, passes.LEARN] = learn * self._practised
        table[:, passes.FORGET] = forget * self._practised
        self._table = table.reshape(-1, LANES)
        self._retention = None if retention is None else np.pad(retention, (self.roots, 0))
        self.mastery[: self.roots] = init[:, None]
        return passes.forward(self.forest, self._table, self._retention, self.mastery)

    def backward(self, weights: Floats) -> tuple[Floats, Floats, Floats]:
        """Each symbol's expected known and slopes in learn and forget, and the nodes' slopes."""
        slopes = passes.workspace(len(self.mastery))
        slopes.fill(0.0)
        sums = passes.backward(
            self.forest, self._table, self._retention, weights, self.mastery, slopes
        ).reshape(-1, 3, LANES)
        return sums[:, passes.KNOWN], sums[:, passes.BY_LEARN :].sum(-1) * self._practised, slopes

    def run(self, chains: Chains, abilities: Floats = NO_ABILITY) -> Floats:
        """Mastery before each link under each ability, as `chains` would serve it."""
        item = np.searchsorted(self.pairs.bounds, self.pair, side="right") - 1
        places = zip(item.tolist(), (self.pair - self.pairs.bounds[item]).tolist(), strict=True)
        values = np.array([chains.links[item][at][1:] for item, at in places]).reshape(-1, 4)
        retention = np.ones(len(self.skill))
        if any(chains.decays):
            *_, elapsed, successes = self.links
            for decay, own in zip(chains.decays, members(self.skill, self.roots), strict=True):
                retention[own] = decay.retention(elapsed[own], successes[own]) if decay else 1.0
        self.forward(np.array(chains.init), values, retention, abilities)
        before: Floats = self.mastery[self.links.parent] * retention[:, None]
        return before

    def by_row(self, values: Floats) -> Floats:
        """The mean of some values over each row's links."""
        starts = np.flatnonzero(np.diff(self.links.row, prepend=-1))
        if len(starts) == len(values):
            return values
        mean: Floats = (
            np.add.reduceat(values, starts) / np.diff(starts, append=len(values))[:, None]
        )
        return mean

    def chances(self, before: Floats) -> Floats:
        """P(correct) for each row under each ability, from what `run` returned."""
        symbol = self.forest.symbol[self.roots :]
        return self.by_row(before * (1 - self.slip[symbol]) + (1 - before) * self.guess[symbol])
