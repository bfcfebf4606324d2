"""catsim's adaptive test on the same learners: one ability, and the most informative item next.

catsim does not calibrate items, so they are fitted here as a two-parameter logistic model.
"""

import numpy as np
from catsim.estimation import NumericalSearchEstimator
from catsim.item_bank import ItemBank
from catsim.selection import MaxInfoSelector
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logsumexp, softmax

from benchmarks.placement_tasks import RealTest

_GRID = np.linspace(-4, 4, 41)


def _log_joint(slope: np.ndarray, place: np.ndarray, answers: np.ndarray) -> np.ndarray:
    log_odds = slope[:, None] * (_GRID - place[:, None])
    return answers @ log_expit(log_odds) + (1 - answers) @ log_expit(-log_odds) - _GRID**2 / 2


def _calibrate(answers: np.ndarray) -> np.ndarray:
    """Each item's slope and difficulty, by marginal maximum likelihood."""
    size = answers.shape[1]
    found = minimize(
        lambda x: -logsumexp(_log_joint(x[:size], x[size:], answers), axis=1).mean(),
        np.repeat([1.0, 0.0], size),
        method="L-BFGS-B",
        bounds=[(0.1, 6)] * size + [(-5, 5)] * size,
    )
    return found.x.reshape(2, size)


def placed(test: RealTest, questions: int = 5) -> tuple[np.ndarray, np.ndarray]:
    """P(correct) for each held-out learner and item, in two ways.

    The first is from catsim's estimate of ability. The second averages over the posterior given the
    same answers, which catsim does not do, and which flatters it.
    """
    slope, place = _calibrate(test.train)
    items = np.column_stack([slope, place, np.zeros_like(slope), np.ones_like(slope)])
    selector, estimator, own, averaged = MaxInfoSelector(), NumericalSearchEstimator(), [], []
    for scores, hidden in zip(test.held_out, test.hidden, strict=True):
        bank, scores, asked, ability = ItemBank(items[~hidden]), scores[~hidden], [], 0.0
        for _ in range(questions):
            state = {"item_bank": bank, "administered_items": asked, "est_theta": ability}
            asked.append(selector.select(**state))
            ability = estimator.estimate(response_vector=(scores[asked] > 0).tolist(), **state)
        own.append(expit(slope * (ability - place)))
        weights = softmax(_log_joint(*items[~hidden][asked, :2].T, scores[asked]))
        averaged.append(expit(slope[:, None] * (_GRID - place[:, None])) @ weights)
    return np.array(own), np.array(averaged)
