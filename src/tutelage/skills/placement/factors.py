"""What a refit learns for placement: a multidimensional item response model.

Each learner has a few hidden abilities, the *factors*. The log odds of a right answer are a linear
function of them, with weights for each item. Items that load on the same factor go together. The
factors take a few hundred fixed values, so a learner's posterior is a weight on each of those.

The model knows which items were right, and nothing of their order.
"""

from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.errors import InvalidArgument
from tutelage.skills.placement.evidence import Evidence
from tutelage.skills.predictors.weights import Weights, rows_of
from tutelage.skills.q_matrix import QMatrix

LAPSE = 0.005
"""No answer is ever surer than this, either way."""

# A skill counts as known to the degree that its chance of a right answer is above this.
_KNOWN_LOG_ODDS, _SHARPNESS = 1.0, 4.0


class FactorParameters(Struct, frozen=True):
    """The fitted model, as a release holds it.

    Attributes:
        skills, items: Those that had answers.
        points: The values that the factors can take, each followed by a 1 for the intercept.
        prior: The fraction of learners at each point.
        skill_weights: For each skill, and last for any other, the weights of a typical item.
        item_weights: Each item's weights.
        tested: The skills whose answers came from a fixed test, and not from practice.
        trust: The prior weight of this model against the learning paths.
    """

    skills: list[str]
    items: list[str]
    points: Weights
    prior: Weights
    skill_weights: Weights
    item_weights: Weights
    tested: list[str] = []
    trust: Annotated[float, Meta(gt=0, lt=1)] = 0.5

    def __post_init__(self) -> None:
        count, width = (*self.points.shape, 0, 0)[:2]
        self.points.expect(count, width)
        self.prior.expect(count)
        self.skill_weights.expect(len(self.skills) + 1, width)
        self.item_weights.expect(len(self.items), width)
        if not (0 < count <= 4096 and (self.prior.array > 0).all()):
            raise ValueError("it needs from 1 to 4,096 points, each with a positive prior")

    @classmethod
    def read(cls, values: dict[str, Any]) -> "FactorParameters":
        try:
            return msgspec.convert(values, cls)
        except msgspec.ValidationError as error:
            raise InvalidArgument(f"the model's placement is invalid: {error}") from None


def chances_of(log_odds: Floats, least_chance: Floats) -> Floats:
    """P(correct), where an item can be guessed with `least_chance`."""
    floor = np.maximum(least_chance, LAPSE)
    chances: Floats = floor + (1 - LAPSE - floor) / (1 + np.exp(-log_odds.clip(-30, 30)))
    return chances


class FactorModel:
    """The fitted model on a course's Q-matrix, which may have changed since the fit.

    Attributes:
        tested: For each skill, whether it was fitted on a fixed test.
        known, typical: For each point and skill, the chance that the skill is known, and that of a
            right answer to a typical item.
    """

    def __init__(self, fitted: FactorParameters, q_matrix: QMatrix, least_chance: Floats) -> None:
        self.trust, self._least_chance = fitted.trust, least_chance
        self._points, prior = fitted.points.array, fitted.prior.array
        self._log_prior = np.log(prior / prior.sum())
        self.tested: Flags = rows_of(q_matrix.skills, fitted.tested) < len(fitted.tested)
        rows = rows_of(q_matrix.skills, fitted.skills)
        by_skill = fitted.skill_weights.array[rows]

        own = rows_of(q_matrix.items, fitted.items)
        self._weights = np.pad(fitted.item_weights.array, ((0, 1), (0, 0)))[own]
        for item in np.flatnonzero(own == len(fitted.items)).tolist():
            self._weights[item] = by_skill[q_matrix.item_skills[item]].mean(0)
            if traits := q_matrix.questions.get(item):
                self._weights[item, -1] -= traits.difficulty

        log_odds = self._points @ by_skill.T
        self.typical = chances_of(log_odds, np.zeros(1)).astype(np.float32)
        known = chances_of(_SHARPNESS * (log_odds - _KNOWN_LOG_ODDS), np.zeros(1))
        self.known = (known * (rows < len(fitted.skills))).astype(np.float32)

    def log_joint(self, evidence: Evidence) -> Floats:
        """For each point, the log of its prior times the likelihood of the answers."""
        chances, credit = self.chances(slice(None), evidence["item"]), evidence["credit"]
        right = credit.astype(float)
        found: Floats = self._log_prior + np.log(chances) @ right + np.log1p(-chances) @ (1 - right)
        return found

    def sharpness(self, items: Indices) -> Floats:
        """The length of each item's loadings."""
        lengths: Floats = np.linalg.norm(self._weights[items, :-1], axis=1)
        return lengths

    def chances(self, points: Indices | slice, items: Any) -> Floats:
        """P(correct) for each of some points and each of some items."""
        return chances_of(self._points[points] @ self._weights[items].T, self._least_chance[items])
