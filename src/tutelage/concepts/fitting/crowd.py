"""Features and hypotheses from crowd labels, after Welinder et al. (2010).

Annotator a says that example x is of class c with probability sigmoid(w[a, c] . f[x] + b[a, c]).
A low-rank fit gives each example its features f, and each annotator a hypothesis (w, b) for each
question. Annotators are pulled towards their common rule, which steadies those with few labels.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import coo_array
from scipy.special import expit

from tutelage.concepts.fitting.hypotheses import Rule
from tutelage.concepts.likelihood import questions
from tutelage.core.arrays import Floats, Indices

_FEATURE_PULL = 1.0
_ANNOTATOR_PULL = 0.5
_COMMON_PULL = 0.1
_ITERATIONS = 300


class Votes(NamedTuple):
    """One entry for each label given, by index."""

    annotator: Indices
    example: Indices
    label: Indices


def factorise(votes: Votes, classes: int, rank: int, seed: int) -> tuple[Floats, list[Rule]]:
    """Each example's features, and the annotators' rules, those of the busiest first."""
    said = questions(np.eye(classes, dtype=bool)[votes.label])
    examples, annotators, asked = votes.example.max() + 1, votes.annotator.max() + 1, said.shape[1]
    # One row for each annotator and question.
    rows = (votes.annotator[:, None] * asked + np.arange(asked)).ravel()
    columns, yes = np.repeat(votes.example, asked), said.ravel()
    ends = np.cumsum([examples * rank, asked * (rank + 1)])

    def unpack(values: Floats) -> tuple[Floats, Floats, Floats]:
        features, common, own = np.split(values, ends)
        return (
            features.reshape(-1, rank),
            common.reshape(asked, -1),
            own.reshape(annotators, asked, -1),
        )

    def loss(values: Floats) -> tuple[float, Floats]:
        features, common, own = unpack(values)
        points = np.column_stack([features, np.ones(examples)])
        rules = (common + own).reshape(-1, rank + 1)
        margins = np.einsum("ij,ij->i", rules[rows], points[columns])
        misses = coo_array((expit(margins) - yes, (rows, columns)), (len(rules), examples))
        by_rule = (misses @ points).reshape(own.shape)
        slopes = ((misses.T @ rules)[:, :rank], by_rule.sum(0), by_rule)
        slope = np.concatenate([part.ravel() for part in slopes])
        fit = (np.logaddexp(0, margins) - yes * margins).sum()
        return fit + pulls @ values**2 / 2, slope + pulls * values

    sizes = (examples * rank, asked * (rank + 1), annotators * asked * (rank + 1))
    pulls = np.repeat([_FEATURE_PULL, _COMMON_PULL, _ANNOTATOR_PULL], sizes)
    start = np.random.default_rng(seed).normal(0, 0.1, len(pulls))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", options={"maxiter": _ITERATIONS})
    features, common, own = unpack(best.x)
    busiest = np.argsort(-np.bincount(votes.annotator), kind="stable")
    rules = (common + own[busiest]).reshape(-1, rank + 1)
    return features, [Rule("an annotator's rule", rule[:-1], rule[-1]) for rule in rules]
