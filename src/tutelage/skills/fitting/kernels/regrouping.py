"""The inner loop of skill discovery: how much better each skill would explain one item."""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind
from tutelage.skills.fitting.kernels.forward_backward import Nodes

_ASSESSED, _INSTRUCTED = int(StepKind.ASSESSED_WRONG), int(StepKind.INSTRUCTED)

for _function in (bkt.p_correct, bkt.observe, bkt.transition):
    register_jitable(_function)


@register_jitable
def _step(mastery: float, step: int, own: Floats) -> tuple[float, float]:
    """The step's chance, and the mastery after it."""
    learn, guess, slip, forget = own[1], own[2], own[3], own[4]
    if step == _INSTRUCTED:
        return 1.0, bkt.transition(mastery, learn, forget)
    right, chance = step & 1 == 1, bkt.p_correct(mastery, guess, slip)
    if step >= _ASSESSED:
        learn = forget = 0.0
    after = bkt.transition(bkt.observe(mastery, right, guess, slip), learn, forget)
    return chance if right else 1 - chance, after


@compiled
def gains(
    item: int,
    candidates: Nodes,
    spans: NDArray[np.int64],
    items: Nodes,
    steps: NDArray[np.uint8],
    skill_of: Nodes,
    values: Floats,
) -> Floats:
    """For each candidate skill, how much its log likelihood changes if the item joins it.

    Args:
        spans: The first row and the end of each learner who met the item.
        values: Each skill's five parameters.
    """
    size = len(candidates)
    total, ratio = np.zeros(size), np.ones(size)
    joined, apart = np.empty(size), np.empty(size)
    place = np.full(len(values), -1, np.int8)
    for at, skill in enumerate(candidates):
        place[skill] = at
    for learner in range(len(spans)):
        for at, skill in enumerate(candidates):
            joined[at] = apart[at] = values[skill, 0]
        for row in range(spans[learner, 0], spans[learner, 1]):
            own, other = items[row] == item, place[skill_of[items[row]]]
            for at in range(size) if own else range(max(other, 0), other + 1):
                chance, joined[at] = _step(joined[at], steps[row], values[candidates[at]])
                ratio[at] *= chance
                if not own:
                    chance, apart[at] = _step(apart[at], steps[row], values[candidates[at]])
                    ratio[at] /= chance
                if not 1e-200 < ratio[at] < 1e200:
                    total[at], ratio[at] = total[at] + np.log(ratio[at]), 1.0
    for at in range(size):
        total[at] += np.log(ratio[at])
    return total
