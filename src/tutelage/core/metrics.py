"""Scoring predictions against real answers: log loss, AUC, RMSE and calibration."""

import math

import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

_BINS = 10
_LEAST_CHANCE = 1e-15


class Bin(Struct, frozen=True):
    """One of ten calibration bins: its mean prediction, and its share of right answers."""

    predicted: float
    observed: float
    answers: int


class MasteryScores(Struct, frozen=True, kw_only=True):
    """How well a model's mastery decisions held up. A share with no cases is None.

    Attributes:
        declared: How many times a learner mastered a skill for the first time.
        answers_to_master: Their mean number of answers on the skill by then.
        wrong_share: The share that were wrong of the `next_answers`, which are up to three
            answers on the skill after each time that it was mastered.
        lost_share: The share of answers on a mastered skill that made it unmastered again.
    """

    answers: int
    declared: int
    answers_to_master: float | None
    next_answers: int
    wrong_share: float | None
    lost_share: float | None


class Scores(Struct, frozen=True, kw_only=True):
    """Scores pooled over all answers. `auc` is None unless some were right and some wrong.

    Attributes:
        calibration_error: The gap between predicted and observed in a `Bin`, averaged by answers.
        mastery: From `evaluate`, what a course with default settings would have decided.
    """

    answers: int
    auc: float | None
    log_loss: float
    rmse: float
    calibration_error: float
    calibration: tuple[Bin, ...]
    mastery: MasteryScores | None = None


def log_losses(p_correct: ArrayLike, correct: ArrayLike) -> NDArray[np.float64]:
    """Each answer's loss, in nats. A partial credit is that much of a right answer."""
    p, credit = np.asarray(p_correct, np.float64), np.asarray(correct, np.float64)
    if_right, if_wrong = (np.log(np.maximum(each, _LEAST_CHANCE)) for each in (p, 1 - p))
    losses: NDArray[np.float64] = -credit * if_right - (1 - credit) * if_wrong
    return losses


def log_loss(p_correct: float, correct: float) -> float:
    """The log loss of one answer. For a single value it is much faster than `log_losses`."""
    if_right, if_wrong = (math.log(max(p, _LEAST_CHANCE)) for p in (p_correct, 1 - p_correct))
    return -correct * if_right - (1 - correct) * if_wrong


def paired_error(differences: ArrayLike, answers: ArrayLike) -> float:
    """The standard error of a difference in log loss, from each learner's sum and answers.

    One learner's answers are not independent, so the error is clustered by learner.
    """
    differences, answers = np.asarray(differences), np.asarray(answers)
    residuals = differences - answers * differences.sum() / answers.sum()
    return float(residuals.std(ddof=1) * np.sqrt(len(answers)) / answers.sum())


def auc(p_correct: NDArray[np.float64], correct: NDArray[np.bool_ | np.float64]) -> float | None:
    """The chance that a right answer had a higher prediction than a wrong one; ties count half."""
    _, level = np.unique(p_correct, return_inverse=True)
    right = np.bincount(level, weights=correct)
    wrong = np.bincount(level) - right
    pairs = right.sum() * wrong.sum()
    return float(right @ (np.cumsum(wrong) - wrong / 2) / pairs) if pairs else None


def score(p_correct: NDArray[np.float64], correct: NDArray[np.bool_ | np.float64]) -> Scores:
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
