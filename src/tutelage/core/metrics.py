"""How good predictions are."""

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray


class Scores(Struct, frozen=True, kw_only=True):
    """Scores pooled over all answers. `auc` is None unless some were right and some wrong."""

    answers: int
    auc: float | None
    log_loss: float
    rmse: float


def log_losses(p_correct: ArrayLike, correct: ArrayLike) -> NDArray[np.float64]:
    """Each answer's loss, in nats."""
    p = np.asarray(p_correct, np.float64)
    return -np.log(np.maximum(np.where(correct, p, 1 - p), 1e-15))


def auc(p_correct: NDArray[np.float64], correct: NDArray[np.bool_]) -> float | None:
    """The chance that a right answer had a higher prediction than a wrong one; ties count half."""
    _, level = np.unique(p_correct, return_inverse=True)
    right = np.bincount(level, weights=correct)
    wrong = np.bincount(level) - right
    pairs = right.sum() * wrong.sum()
    return float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs else None


def score(p_correct: NDArray[np.float64], correct: NDArray[np.bool_]) -> Scores:
    """Score at least one prediction."""
    return Scores(
        answers=len(correct),
        auc=auc(p_correct, correct),
        log_loss=float(log_losses(p_correct, correct).mean()),
        rmse=float(np.sqrt(np.mean((p_correct - correct) ** 2))),
    )
