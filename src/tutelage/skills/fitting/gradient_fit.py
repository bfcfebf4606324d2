"""Fits what EM on a prefix tree cannot: values by item, forgetting over time, and ability.

All of them are terms in one log posterior, which L-BFGS-B maximises in log odds, starting from EM's
answer. An item's or resource's value has a normal prior centred on its skill's, and a skill's decay
has one centred on the pooled decay.
"""

from collections.abc import Mapping, Sequence
from itertools import count

import numpy as np
from msgspec.structs import astuple, replace
from scipy.optimize import minimize
from scipy.special import expit, logit, logsumexp

from tutelage.core.arrays import Floats
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.skills import bkt
from tutelage.skills.family import NAMES, FitSettings
from tutelage.skills.fitting.kernels.em import (
    FORGET,
    GUESS,
    INIT,
    LEARN,
    PRIOR_WEIGHT,
    SLIP,
    approach,
)
from tutelage.skills.fitting.sequences import LearnerSequences
from tutelage.skills.limits import ParameterLimits
from tutelage.skills.parameters import Decay, Detail, Prior, SkillParameters, Variant
from tutelage.skills.predictors.extended_bkt import GRID, LOG_PRIOR
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

_VARIANT_DEVIATION = 1.0
_DECAY_RANGE = np.log([[1e-4, 1.0], [1e6, 20.0]])
_SPREAD_RANGE = (0.02, 3.0)  # at 0 the slope is 0 by symmetry, so a search would never leave
_FIRST_SPREAD = 0.5
_MAX_ROUNDS = 150
_TOLERANCE = 1e-6
_VARIED = (LEARN, GUESS, SLIP)


class GradientFit:
    """The log posterior of a table, as a function of one vector of variables.

    The vector has each skill's five log odds, then its two logs of decay, then the spread of
    ability, and then the log odds of the variants: the items' and resources' own values.
    """

    def __init__(
        self,
        table: StepTable,
        q_matrix: QMatrix,
        settings: FitSettings,
        prior: Prior,
        ability: bool,
    ) -> None:
        self._q_matrix, self._prior, self._ability = q_matrix, prior, ability
        self._trails = sequences = LearnerSequences(table, q_matrix, settings.by_item)
        skills = len(q_matrix.skills)
        self._own = np.arange(5 * skills).reshape(skills, 5)
        self._decay = self._own.size + np.arange(2 * skills).reshape(skills, 2)
        self._spread = 7 * skills
        self._skill = sequences.pairs.skill[sequences.pair]
        self._item = np.searchsorted(sequences.pairs.bounds, sequences.pair, side="right") - 1

        # For each symbol, the variables that are its learn, guess, slip and forget.
        self._used = self._own[self._skill, LEARN:]
        self._variants: dict[tuple[int, str], int] = {}
        ways = (settings.learn_by, settings.guess_slip_by, settings.guess_slip_by)
        for column, way in enumerate(ways):
            names = q_matrix.resources if way == "resource" else q_matrix.items
            for symbol, item in enumerate(self._item.tolist() if way != "skill" else ()):
                if name := names[item]:
                    key = int(self._used[symbol, column]), name
                    place = self._variants.setdefault(key, len(self._variants))
                    self._used[symbol, column] = self._spread + 1 + place
        self._by_resource = settings.learn_by == "resource"
        self._origin = np.array([origin for origin, _ in self._variants], np.intp)

        sizes = np.diff(sequences.trees.groups)
        self._learner = np.repeat(np.arange(len(sizes)), sizes)
        self._symbol = sequences.trees.symbol[skills:]
        self._count = np.bincount(self._symbol)

    def _passed(self, weights: Floats) -> Floats:
        """How often each symbol occurs under each ability."""
        if not self._ability:
            return np.outer(self._count, weights[0])
        return np.column_stack(
            [np.bincount(self._symbol, column[self._learner]) for column in weights.T]
        )

    def log_posterior(self, x: Floats) -> tuple[float, Floats]:
        """The log posterior at `x`, and its gradient."""
        sequences, chances, slope = self._trails, expit(x), np.zeros(len(x))
        init, values, exponent = chances[self._own[:, INIT]], chances[self._used], None
        if self._prior.decay:
            half_life, growth = x[self._decay].T[:, sequences.skill]
            rate = np.exp(-half_life - growth * sequences.opportunities.successes)
            exponent = np.log(2) * sequences.opportunities.elapsed / bkt.DAY * rate
        retention = None if exponent is None else np.exp(-exponent)
        joint = LOG_PRIOR + sequences.forward(init, values, retention, x[self._spread] * GRID)
        likelihood = logsumexp(joint, axis=1, keepdims=True)
        weights = np.exp(joint - likelihood)
        known, by_change, by_node = sequences.backward(weights)

        by_guess = (
            (self._passed(weights) - known)
            * (sequences.right - sequences.guess)
            * sequences.answered
        )
        by_slip = known * (~sequences.right - sequences.slip) * sequences.answered
        by_learn, by_forget = (by_change * (values * (1 - values))[:, [0, 3]]).T
        by_used = np.column_stack([by_learn, by_guess.sum(1), by_slip.sum(1), by_forget])
        slope += np.bincount(self._used.ravel(), by_used.ravel(), len(x))
        slope[self._own[:, INIT]] = by_node[: sequences.roots].sum(1) * init * (1 - init)
        slope[self._spread] = (by_guess - by_slip).sum(0) @ GRID
        if exponent is not None:
            by_half_life = by_node[sequences.roots :].sum(1) * retention * exponent
            for column, terms in enumerate(
                (by_half_life, by_half_life * sequences.opportunities.successes)
            ):
                slope[self._decay[:, column]] = np.bincount(sequences.skill, terms, sequences.roots)
        return likelihood.sum() + self._add_prior(x, slope), slope

    def _add_prior(self, x: Floats, slope: Floats) -> float:
        prior, own = np.array(self._prior.values), x[self._own]
        total = PRIOR_WEIGHT * (prior * own - np.logaddexp(0, own)).sum()
        slope[self._own] += PRIOR_WEIGHT * (prior - expit(own))
        if self._prior.decay:
            away = (
                x[self._decay] - np.log(astuple(self._prior.decay))
            ) / self._prior.decay_deviation
            total -= (away**2).sum() / 2
            slope[self._decay] -= away / self._prior.decay_deviation
        away = (x[self._spread + 1 :] - x[self._origin]) / _VARIANT_DEVIATION
        slope[self._spread + 1 :] -= away / _VARIANT_DEVIATION
        slope += np.bincount(self._origin, away / _VARIANT_DEVIATION, len(x))
        return float(total - (away**2).sum() / 2)

    def vector(self, own: Floats, decay: Floats, spread: float) -> Floats:
        """The variables, with every variant at its skill's value."""
        odds = logit(np.maximum(own, 1e-300)).ravel()
        decays = np.broadcast_to(decay, self._decay.shape).ravel()
        return np.concatenate([odds, decays, [spread], odds[self._origin]])

    def maximise(
        self, start: Floats, limits: Sequence[ParameterLimits], on_progress: OnProgress
    ) -> Floats:
        """The best variables, starting from each skill's five values."""
        decay = np.log(astuple(self._prior.decay or Decay(1.0, 1.0)))
        spreads = np.array([_FIRST_SPREAD, *_SPREAD_RANGE]) * self._ability
        x = self.vector(start, decay, spreads[0])
        low = self.vector(np.array([each.low for each in limits]), _DECAY_RANGE[0], spreads[1])
        high = self.vector(np.array([each.high for each in limits]), _DECAY_RANGE[1], spreads[2])
        # A variable's curvature grows with its answers, and L-BFGS is slow unless it is rescaled.
        answers = np.bincount(self._used.ravel(), np.repeat(self._count, 4), len(x))
        answers += np.bincount(self._origin, minlength=len(x)) * 10
        by_skill = np.bincount(self._skill, self._count, len(self._own))
        answers[self._own[:, INIT]] = by_skill / 5
        answers[self._decay] = by_skill[:, None] / 5
        answers[self._spread] = len(self._symbol)
        scale = (2 + answers / 10) ** -0.5

        def loss(scaled: Floats) -> tuple[float, Floats]:
            value, slope = self.log_posterior(scaled * scale)
            return -value, -slope * scale

        rounds = count(1)
        found = minimize(
            loss,
            x / scale,
            jac=True,
            callback=lambda _: on_progress(next(rounds) / _MAX_ROUNDS),
            method="L-BFGS-B",
            bounds=np.column_stack([low, high]) / scale[:, None],
            options={"maxiter": _MAX_ROUNDS, "ftol": _TOLERANCE},
        )
        best: Floats = np.clip(found.x * scale, low, high)
        return best

    def fit(
        self,
        starts: Sequence[SkillParameters],
        limits: Sequence[ParameterLimits],
        on_progress: OnProgress = ignore_progress,
    ) -> tuple[list[SkillParameters], list[Detail], float]:
        """Each skill's sound parameters and details, and the spread of ability."""
        start = np.array([skill.values for skill in starts])
        x = self.maximise(start, limits, on_progress)
        chances, skills, details = expit(x), [], []
        resources: dict[int, dict[str, Floats]] = {skill: {} for skill in range(len(starts))}
        for (origin, name), place in self._variants.items():
            if self._by_resource and origin % 5 == LEARN:
                goal = resources[origin // 5][name] = chances[self._own[origin // 5]]
                goal[LEARN] = chances[self._spread + 1 + place]
        items = self._item_goals(chances)
        for skill, limit in enumerate(limits):
            own = _toward(start[skill], chances[self._own[skill]][None], limit)[0]
            skills.append(replace(starts[skill], **_named(own)))
            half_life, growth = np.exp(x[self._decay[skill]]).tolist()
            details.append(
                Detail(
                    decay=Decay(half_life, max(growth, 1.0)) if self._prior.decay else None,
                    items=_variants(own, items[skill], limit),
                    resources=_variants(own, resources[skill], limit),
                )
            )
        return skills, details, float(x[self._spread])

    def _item_goals(self, chances: Floats) -> list[dict[str, Floats]]:
        """For each skill, the five values on each item that has any of its own."""
        varied = self._used > self._spread
        varied[:, 0] &= not self._by_resource
        goals: list[dict[str, Floats]] = [{} for _ in self._own]
        values = chances[np.column_stack([self._own[self._skill, INIT], self._used])]
        for symbol in np.flatnonzero(varied.any(1)):
            goals[self._skill[symbol]][self._q_matrix.items[self._item[symbol]]] = values[symbol]
        return goals


def _named(values: Floats) -> dict[str, float]:
    return dict(zip(NAMES, values.tolist(), strict=True))


def _toward(sound: Floats, goals: Floats, limits: ParameterLimits) -> Floats:
    return approach(np.repeat(sound[:, None], len(goals), 1), goals.T.copy(), limits.box).T


def _variants(
    own: Floats, goals: Mapping[str, Floats], limits: ParameterLimits
) -> dict[str, Variant]:
    """Each goal's learn, guess and slip, as nearly as is sound with the skill's other values."""
    if not goals:
        return {}
    wanted = np.array(list(goals.values()))
    wanted[:, [INIT, FORGET]] = own[[INIT, FORGET]]
    reached = _toward(own, wanted, limits)[:, _VARIED].tolist()
    return {name: Variant(*values) for name, values in zip(goals, reached, strict=True)}
