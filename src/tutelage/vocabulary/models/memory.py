"""How words fade: a regression for the half-life, learnt for each learner.

A word is still recalled t seconds after its latest event with the chance 1 / (1 + t / h), where

    log h = w . (1, log practice, known) + ease

Each teach and each right answer adds to a word's *practice*, by more the longer it had rested. The
weights w are the learner's own. They are normal, and every answer after a break moves them by one
step of an extended Kalman filter. That answer also moves the word's *ease*.
"""

import math

import numpy as np
from msgspec import Struct

from tutelage.core.arrays import Floats
from tutelage.core.sessions import BREAK, DAY, LONGEST_REST
from tutelage.vocabulary.models.records import WordRecord, WordRecords

_WEIGHTS = (math.log(2 * DAY), 2.0, 3.5)
_VARIANCES = np.diag([2.0, 0.5, 2.0])
_DRIFT = 0.002  # the share of the prior variances that each answer adds back
_EASE_VARIANCE = 0.7
_SPACING = 0.25  # the power of the rest, in days, by which practice counts
_MOST_PRACTICE = 200.0
_LOG_LONGEST = math.log(100 * LONGEST_REST)


class ForgettingModel(Struct, frozen=True, array_like=True):
    """The mean and covariance of a learner's weights, and how many answers they rest on."""

    weights: tuple[float, ...] = _WEIGHTS
    covariance: tuple[float, ...] = tuple(_VARIANCES.ravel().tolist())
    answers: int = 0

    def half_lives(self, records: WordRecords) -> Floats:
        """Each word's half-life, in seconds."""
        base, growth, known = self.weights
        logs = base + growth * np.log(np.maximum(records["practice"].astype(float), 1))
        logs += known * records["known"] + records["ease"]
        result: Floats = np.exp(np.clip(logs, 0, _LOG_LONGEST))
        return result

    def retained(self, records: WordRecords, time: float) -> Floats:
        """The share of each word that is left at `time`. Untimed history does not fade."""
        rests = np.where(records["time"] > 0, np.maximum(time - records["time"], 0), 0)
        result: Floats = 1 / (1 + rests / self.half_lives(records))
        return result

    def answered(
        self, record: WordRecord, right: bool, time: float, noise: float
    ) -> "ForgettingModel":
        """Update the learner's weights with an answer. This also changes `record.ease` in place."""
        rest = time - record.time
        if not (record.time and record.passed) or rest < BREAK:
            return self
        features = np.array([1, math.log(max(record.practice, 1)), record.known])
        log_half_life = min(max(features @ self.weights + record.ease, 0), _LOG_LONGEST)
        retained = 1 / (1 + rest / math.exp(log_half_life))
        chance = noise / 2 + (1 - noise) * retained
        slope = (1 - noise) * retained * (1 - retained)
        information = slope**2 / (chance * (1 - chance))
        covariance = np.reshape(self.covariance, _VARIANCES.shape)
        shared = covariance @ features
        damping = 1 + information * (features @ shared + _EASE_VARIANCE)
        # Slips alone could explain a great surprise, but a run of them must move the belief.
        step = (right - chance) / damping
        record.ease = min(max(record.ease + _EASE_VARIANCE * step, -8), 8)
        weights = self.weights + shared * step
        weights[1] = max(weights[1], 0.5)  # so that practice always lengthens the rests
        covariance = covariance - np.outer(shared, shared) * information / damping
        covariance += _DRIFT * (_VARIANCES - covariance)
        return ForgettingModel(
            tuple(weights.tolist()), tuple(covariance.ravel().tolist()), self.answers + 1
        )


def practise(record: WordRecord, time: float) -> None:
    """Count a teach or a right answer at `time`."""
    days = max(time - record.time, 0) / DAY if record.time else 0.0
    added = min(days, 1) ** _SPACING if record.practice else 1.0
    record.practice = min(record.practice + added, _MOST_PRACTICE)
