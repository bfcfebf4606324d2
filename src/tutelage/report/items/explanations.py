"""The probability that an item is sound, miskeyed or uninformative, by Bayes' rule.

With z as a learner's expected log odds, the three explanations give these chances of a right mark:

    sound           p = expit(slope * z - difficulty)
    miskeyed        (1 - p) * luck, since only a wrong answer can match a wrong key
    uninformative   the same for every learner

Each is a mixture over a grid of its parameters.
"""

from functools import cache

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.report.answers import AnswerTable
from tutelage.report.items.expectations import expit

SOUND, MISKEYED, UNINFORMATIVE = range(3)

_PRIORS = (0.93, 0.04, 0.03)
_Z = np.linspace(-4, 4, 41)
_SLOPES = {0.5: 0.2, 0.8: 0.3, 1.1: 0.3, 1.6: 0.2}
_DIFFICULTIES = np.linspace(-5, 5, 41)
_SPREAD, _TAILS = 0.9, 20  # the scale and degrees of freedom of the difficulties' t distribution
# True or false, one of three, four or five choices, and two for an answer that is typed.
_LUCK = (1.0, 1 / 2, 1 / 3, 1 / 4, 0.03, 0.003)
_CONSTANTS = np.linspace(0.05, 0.95, 37)
_AT_ONCE = 2000  # items, which bounds the memory


@cache
def _grid() -> tuple[Floats, Floats, Floats]:
    """For each point: its chances at `_Z`, its log prior, and a flag for its explanation."""
    by_difficulty = (1 + (_DIFFICULTIES / _SPREAD) ** 2 / _TAILS) ** (-(_TAILS + 1) / 2)
    sound = np.vstack([expit(slope * _Z - _DIFFICULTIES[:, None]) for slope in _SLOPES])
    prior = np.outer(list(_SLOPES.values()), by_difficulty).ravel()
    mixtures = (
        (sound, prior),
        (np.vstack([(1 - sound) * luck for luck in _LUCK]), np.tile(prior, len(_LUCK))),
        (np.outer(_CONSTANTS, np.ones(len(_Z))), np.ones(len(_CONSTANTS))),
    )
    priors = [share * own / own.sum() for share, (_, own) in zip(_PRIORS, mixtures, strict=True)]
    return (
        np.vstack([chances for chances, _ in mixtures]),
        np.log(np.concatenate(priors)),
        np.repeat(np.eye(len(mixtures)), list(map(len, priors)), axis=0),
    )


def probabilities(answers: AnswerTable, log_odds: Floats) -> Floats:
    """A row for each question, with a column for each explanation."""
    chances, log_prior, explanation = _grid()
    step = np.rint(np.interp(log_odds, _Z, np.arange(len(_Z)))).astype(np.intp)
    size = len(answers.questions)
    right, wrong = (
        np.bincount(answers.question * len(_Z) + step, each, size * len(_Z)).reshape(size, -1)
        for each in (answers.right, 1 - answers.right)
    )
    if_right, if_wrong, found = np.log(chances.T), np.log1p(-chances.T), []
    for first in range(0, size, _AT_ONCE):
        part = slice(first, first + _AT_ONCE)
        log_joint = right[part] @ if_right + wrong[part] @ if_wrong + log_prior
        joint = np.exp(log_joint - log_joint.max(axis=1, keepdims=True)) @ explanation
        found.append(joint / joint.sum(axis=1, keepdims=True))
    return np.vstack(found)
