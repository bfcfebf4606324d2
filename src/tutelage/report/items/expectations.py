"""How a learner should do on an ordinary item, going by their answers to other items.

It is one logistic regression for the whole course. Later answers on the skill are used only near
its start, because a teacher that stops at mastery asks more only of those who got this one wrong.
"""

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.report.answers import AnswerTable

_EARLIER = np.array([0.7**n for n in range(6)])  # the weights of the answers before, nearest first
_LATER = _EARLIER[:3]
_START = 2  # how many of a learner's first answers on a skill also look ahead
_PSEUDO_ANSWERS = 5.0  # how strongly a mean is drawn toward the mean of all
# What the weights are drawn toward when there are few answers, in the order of `_features`.
_USUAL_WEIGHTS = np.array([0.0, 1.0, 2.0, 2.0, 2.0, 0.0])
_PRECISION, _ROUNDS = 1.0, 8


def expit(log_odds: Floats) -> Floats:
    chances: Floats = 1 / (1 + np.exp(-log_odds))
    return chances


def surprises(answers: AnswerTable) -> Floats:
    """Each answer's credit, less its question's mean."""
    means = (answers.totals(answers.right) + answers.right.mean()) / (answers.totals() + 1)
    found: Floats = answers.right - means[answers.question]
    return found


def expected_log_odds(answers: AnswerTable, trusted: Flags) -> Floats:
    """The log odds of each answer being right, had its item been an ordinary one of its topics.

    Args:
        answers: First answers, each with at least one topic.
        trusted: For each answer, whether it may serve as evidence about the others.
    """
    features = _features(answers, trusted)
    known, right, weights = features[trusted], answers.right[trusted], _USUAL_WEIGHTS
    for _ in range(_ROUNDS):
        chance = expit(known @ weights)
        slope = (right - chance) @ known - _PRECISION * (weights - _USUAL_WEIGHTS)
        curvature = (known.T * (chance - chance**2)) @ known + _PRECISION * np.eye(len(weights))
        weights = weights + np.clip(np.linalg.solve(curvature, slope), -1, 1)
    log_odds: Floats = features @ weights
    return log_odds


def _features(answers: AnswerTable, trusted: Flags) -> Floats:
    """A row for each answer. One with several topics takes their mean."""
    rows, topic = answers.by_topic()
    run = answers.learner[rows] * (topic.max() + 1) + topic  # one learner's answers on one topic
    order = np.argsort(run, kind="stable")
    rows, topic = rows[order], topic[order]
    _, starts, run = np.unique(run[order], return_index=True, return_inverse=True)
    position = np.arange(len(rows)) - starts[run]
    weight, surprise = trusted[rows].astype(float), surprises(answers)[rows]
    columns = (
        np.ones(len(rows)),
        _ease(answers.question[rows], topic, answers.right[rows], weight),
        _nearby(run, surprise, weight, _EARLIER),
        _nearby(run[::-1], surprise[::-1], weight[::-1], _LATER)[::-1] * (position < _START),
        _mean_of_others(answers.learner[rows], run, surprise, weight, 0.0),
        np.log1p(position),
    )
    return np.column_stack([np.bincount(rows, column) / np.bincount(rows) for column in columns])


def _ease(question: Indices, topic: Indices, right: Floats, weight: Floats) -> Floats:
    """The log odds of a right answer to the topic's other items."""
    pair = np.unique(question * (topic.max() + 1) + topic, return_inverse=True)[1]
    usual = (right @ weight + 1) / (weight.sum() + 2)
    share = _mean_of_others(topic, pair, right, weight, usual)
    return np.log(share / (1 - share))


def _mean_of_others(
    whole: Indices, part: Indices, values: Floats, weight: Floats, usual: float
) -> Floats:
    """For each row, the mean over its `whole` group without its own `part` of that group."""
    total, count = (
        np.bincount(whole, each)[whole] - np.bincount(part, each)[part]
        for each in (values * weight, weight)
    )
    mean: Floats = (total + _PSEUDO_ANSWERS * usual) / (count + _PSEUDO_ANSWERS)
    return mean


def _nearby(run: Indices, values: Floats, weight: Floats, by_distance: Floats) -> Floats:
    """A weighted mean of the values just before each one in its run, drawn toward 0."""
    total, count = np.zeros(len(run)), np.ones(len(run))
    for lag, nearness in enumerate(by_distance, 1):
        counted = nearness * weight[:-lag] * (run[lag:] == run[:-lag])
        total[lag:] += counted * values[:-lag]
        count[lag:] += counted
    return total / count
