"""Type aliases for the arrays that the methods share, and normalising log weights."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Singles = NDArray[np.float32]
Flags = NDArray[np.bool_]
Indices = NDArray[np.intp]
Labels = NDArray[np.int32] | Indices


def normalise(log_weights: Floats) -> Floats:
    """Turn log weights into probabilities that add up to 1 along the last axis (softmax)."""
    weights = np.exp(log_weights - log_weights.max(-1, keepdims=True))
    result: Floats = weights / weights.sum(-1, keepdims=True)
    return result
