"""How many of a course's words a learner knew before it began, and whether asking first pays.

The belief is a weight for each of a few shares. Only an answer on a word that was never met tells
about it. At each new lesson it drifts toward the prior, since lessons differ.
"""

import numpy as np

from tutelage.core.arrays import Floats

Weights = tuple[float, ...]

PRIOR: Weights = (0.5, 0.12, 0.12, 0.1, 0.16)

_SHARES = np.array([0.0, 0.25, 0.5, 0.75, 0.95])
_DRIFT = 0.06
_WORTH_A_PROBE = 0.045  # the expected excess of the share over that at which a pretest breaks even
_SURE = 0.85
_PROBE = 2


def known_share(weights: Weights) -> float:
    """The expected share of words that the learner already knew."""
    return float(_SHARES @ weights)


def sure_share(weights: Weights) -> float:
    """A cautious estimate of that share: the lower quartile, which starts at 0."""
    return float(_SHARES[np.searchsorted(np.cumsum(weights), 0.25)])


def drifted(weights: Weights) -> Weights:
    return tuple(
        (1 - _DRIFT) * own + _DRIFT * prior for own, prior in zip(weights, PRIOR, strict=True)
    )


def answered(weights: Weights, right: bool, if_known: float, guess: float) -> Weights:
    """Update the weights with the first answer on a word.

    `if_known` and `guess` are the chances of a right answer on a known and an unknown word.
    """
    chances: Floats = guess + (if_known - guess) * _SHARES
    posterior = weights * (chances if right else 1 - chances)
    return tuple((posterior / posterior.sum()).tolist())


def words_to_ask(weights: Weights, break_even: float, unmet: int) -> int:
    """How many unmet words to ask before teaching: all, none, or a few to find out which."""
    excess = _SHARES - break_even
    if (excess > 0) @ np.array(weights) >= _SURE:
        return unmet
    return min(_PROBE, unmet) if excess.clip(0) @ weights >= _WORTH_A_PROBE else 0
