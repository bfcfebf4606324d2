"""How good predictions are."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

_BINS = 10
_LEAST_CHANCE = 1e-15


class Bin(Struct, frozen=True):
    """The answers whose predictions lay in one tenth of the scale: their mean, and the truth."""

    predicted: float
    observed: float
    answers: int


class Scores(Struct, frozen=True, kw_only=True):
    """Scores pooled over all answers. `auc` is None unless some were right and some wrong.

    Attributes:
        calibration_error: The mean, over answers, of the gap in their `Bin`.
    """

    answers: int
    auc: float | None
    log_loss: float
    rmse: float
    calibration_error: float
    calibration: tuple[Bin, ...]


def log_losses(p_correct: ArrayLike, correct: ArrayLike) -> NDArray[np.float64]:
    """Each answer's loss, in nats."""
    p = np.asarray(p_correct, np.float64)
    return -np.log(np.maximum(np.where(correct, p, 1 - p), _LEAST_CHANCE))


def log_loss(p_correct: float, correct: bool) -> float:
    """The same for one answer, at a fraction of numpy's cost."""
    return -math.log(max(p_correct if correct else 1 - p_correct, _LEAST_CHANCE))


def paired_error(differences: ArrayLike, answers: ArrayLike) -> float:
    """The standard error of a difference in log loss, from each learner's sum and answers.

    A learner's answers are not independent, so it is that of a ratio of sums by learner.
    """
    differences, answers = np.asarray(differences), np.asarray(answers)
    residuals = differences - answers * differences.sum() / answers.sum()
    return float(residuals.std(ddof=1) * np.sqrt(len(answers)) / answers.sum())


def auc(p_correct: NDArray[np.float64], correct: NDArray[np.bool_]) -> float | None:
    """The chance that a right answer had a higher prediction than a wrong one; ties count half."""
    _, level = np.unique(p_correct, return_inverse=True)
    right = np.bincount(level, weights=correct)
    wrong = np.bincount(level) - right
    pairs = right.sum() * wrong.sum()
    return float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs else None


def score(p_correct: NDArray[np.float64], correct: NDArray[np.bool_]) -> Scores:
    """Score at least one prediction."""
    which = np.minimum((p_correct * _BINS).astype(np.uint8), _BINS - 1)
    predicted, right, answers = (np.bincount(which, each) for each in (p_correct, correct, None))
    sums = zip(predicted.tolist(), right.tolist(), answers.tolist(), strict=True)
    return Scores(
        calibration_error=float(np.abs(predicted - right).sum() / len(correct)),
        calibration=tuple(Bin(p / n, r / n, n) for p, r, n in sums if n),
        answers=len(correct),
        auc=auc(p_correct, correct),
        log_loss=float(log_losses(p_correct, correct).mean()),
        rmse=float(np.sqrt(np.mean((p_correct - correct) ** 2))),
    )
