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


class MasteryScores(Struct, frozen=True, kw_only=True):
    """How true "mastered" was, over some learners' `answers`. A share of nothing is None.

    Attributes:
        declared: How many times a learner mastered a skill for the first time.
        answers_to_master: Their mean number of answers on the skill by then.
        wrong_share: Of the `next_answers`: up to three on that skill, after each of those times.
        lost_share: Of the answers on a mastered skill, those after which it no longer was.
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
        calibration_error: The mean, over answers, of the gap in their `Bin`.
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
    """The same for one answer, at a fraction of numpy's cost."""
    if_right, if_wrong = (math.log(max(p, _LEAST_CHANCE)) for p in (p_correct, 1 - p_correct))
    return -correct * if_right - (1 - correct) * if_wrong


def paired_error(differences: ArrayLike, answers: ArrayLike) -> float:
    """The standard error of a difference in log loss, from each learner's sum and answers.

    A learner's answers are not independent, so it is that of a ratio of sums by learner.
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
