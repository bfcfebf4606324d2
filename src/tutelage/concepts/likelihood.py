"""The noise-tolerant hypothesis learner of Singla et al. (2014), and how it answers.

A hypothesis h says yes to x if its margin h(x) is positive. A labelled example leaves the
hypotheses that agree with it alone, and multiplies the weight of the others by

    l(h, x) = 1 / (1 + exp(alpha |h(x)|))

The rest is ours. The learner keeps one set of weights for each *question*: "is it the second
class?" with two classes, and "is it this class?" for each of more. They answer by drawing a
hypothesis for each question until exactly one class is named, or else, with probability `noise`,
at random.

Serving, fitting and simulation share these functions, so each takes any leading axes. The last
ones are (question, hypothesis), or (class).
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from tutelage.concepts.course import LARGEST
from tutelage.core.arrays import Flags, Floats

DOUBT = 1e-9
"""Keeps each question's chance away from 0 and 1, so that two classes are never both certain."""

_ELIMINATED = 1e-300  # not 0, so that weights still compare when every hypothesis is contradicted


def questions(by_class: Flags) -> Flags:
    """Select the classes that have a question: all of them, or with two classes the second."""
    return by_class[..., 1:] if by_class.shape[-1] == 2 else by_class


def survival(margins: Floats, alpha: float, difficulty: ArrayLike = 0.0) -> Floats:
    """l(h, x) if x contradicts h. With probability `difficulty`, x teaches nothing."""
    odds = np.exp(-min(alpha, LARGEST) * np.abs(margins))
    missed = np.asarray(difficulty)[..., None]
    result: Floats = np.maximum(missed + (1 - missed) * odds / (1 + odds), _ELIMINATED)
    return result


def contradicted(margins: Floats, possible: Flags) -> Flags:
    """The hypotheses that cannot be right if the class is one of those `possible`."""
    maybe = questions(possible)[..., None]
    surely = maybe & (possible.sum(-1) == 1)[..., None, None]
    yes = (margins > 0)[..., None, :]
    result: Flags = (yes & ~maybe) | (~yes & surely)
    return result


def answer_weight(noise: float, persistence: float, classes: int) -> float:
    """How far an answer lowers the log weight of a hypothesis that would not have given it."""
    return persistence * math.log1p(classes * (1 - noise) / noise)


def log_total(log_weights: Floats) -> Floats:
    top = log_weights.max(-1, keepdims=True)
    result: Floats = top + np.log(np.exp(log_weights - top).sum(-1, keepdims=True))
    return result


def yes_chances(posterior: Floats, margins: Floats) -> Floats:
    """For each question, the chance that the hypothesis drawn says yes."""
    return doubted(np.matmul(posterior, (margins > 0).astype(float)[..., None])[..., 0])


def doubted(yes: Floats) -> Floats:
    result: Floats = DOUBT + (1 - 2 * DOUBT) * yes
    return result


def class_chances(yes: Floats, noise: float) -> Floats:
    """The chance that the learner names each class."""
    odds = yes / (1 - yes)
    if odds.shape[-1] == 1:
        odds = np.concatenate([np.ones_like(odds), odds], axis=-1)
    result: Floats = (1 - noise) * odds / odds.sum(-1, keepdims=True) + noise / odds.shape[-1]
    return result
