"""The forward and backward passes that every BKT fit is made of.

They run over trees of steps. A node is one step on one skill, and its parent is the step before it.
A root stands for a skill's `init`. Learners who gave the same first answers can share nodes, or
each can have their own. Every quantity is a SIMD vector, whose elements are either random restarts
or a grid of abilities.

With t the parent's mastery (times the node's retention), a and b the chances of the step's evidence
if the skill is known and unknown, and w the node's weight:

    p = t a + (1 - t) b        u = t a / p        t' = learn + u (1 - learn - forget)

The forward pass sums log p. The backward pass differentiates that sum: with g its slope in t',

    h = g (1 - learn - forget)                  the slope in u
    w (a - b) / p + h a b / p^2                 the slope in t
    w u + h u (1 - u)                           the expected number who knew the skill at the step

All of it is linear in a node's children, which is what lets learners share nodes. The oracle in
tests/skills/oracle.py checks it by enumerating the hidden paths.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.native.simd import SIMD_WIDTH, broadcast, invert, load, log, store, where_less
from tutelage.skills.bkt import CAP

Nodes = NDArray[np.int32]

# The parameter table has these four rows for each symbol.
IF_KNOWN, IF_UNKNOWN, LEARN, FORGET = range(4)
# The backward pass returns these three: the expected number of learners who knew the skill, and
# the slopes in learn and in forget.
KNOWN, BY_LEARN, BY_FORGET = range(3)

_FACTORS = 48  # this many chances of 1e-6 or more can be multiplied without underflow


class StepTrees(NamedTuple):
    """Trees of steps as flat arrays, with the roots first and every parent before its children.

    Attributes:
        symbol: For each node, which entry of the parameter table its step uses.
        groups: Where each run of nodes with the same weight begins. The first value is also the
            number of roots.
    """

    parent: Nodes
    symbol: Nodes
    groups: Nodes


@compiled
def workspace(nodes: int) -> Floats:
    """An uninitialised row for each node, aligned so that no row straddles two cache lines."""
    room = np.empty((nodes + 1) * SIMD_WIDTH)
    skip = -(np.int64(room.ctypes.data) // room.itemsize) % SIMD_WIDTH
    return room[skip : skip + nodes * SIMD_WIDTH].reshape(nodes, SIMD_WIDTH)


@compiled
def forward(trees: StepTrees, table: Floats, retention: Floats | None, mastery: Floats) -> Floats:
    """Fill in `mastery` below the roots, and return each group's log likelihood."""
    parent, symbol, groups = trees
    totals = np.empty((len(groups) - 1, SIMD_WIDTH))
    for group in range(len(totals)):
        total = broadcast(0.0)
        for start in range(groups[group], groups[group + 1], _FACTORS):
            product = broadcast(1.0)
            for node in range(start, min(start + _FACTORS, groups[group + 1])):
                t, at = load(mastery, parent[node]), 4 * symbol[node]
                if retention is not None:
                    t *= retention[node]
                known = t * load(table, at + IF_KNOWN)
                unknown = (1 - t) * load(table, at + IF_UNKNOWN)
                kept = known * (1 - load(table, at + FORGET))
                after = (kept + unknown * load(table, at + LEARN)) / (known + unknown)
                store(mastery, node, where_less(after, CAP, after, CAP))
                product *= known + unknown
            total += log(product)
        store(totals, group, total)
    return totals


@compiled
def backward(
    trees: StepTrees,
    table: Floats,
    retention: Floats | None,
    weights: Floats,
    mastery: Floats,
    slopes: Floats,
) -> Floats:
    """Return three sums for each symbol, given each group's weights and `forward`'s mastery.

    `slopes` must be zero on entry. On return, a root's row holds the slope in its mastery. Any
    other node's row holds the slope in its retention, or zero again if `retention` is None.
    """
    parent, symbol, groups = trees
    sums = np.zeros((len(table) // 4 * 3, SIMD_WIDTH))
    for group in range(len(weights) - 1, -1, -1):
        weight = load(weights, group)
        for node in range(groups[group + 1] - 1, groups[group] - 1, -1):
            above, at, into = parent[node], 4 * symbol[node], 3 * symbol[node]
            a, b = load(table, at + IF_KNOWN), load(table, at + IF_UNKNOWN)
            t = load(mastery, above)
            if retention is not None:
                t *= retention[node]
            inverse = invert(t * a + (1 - t) * b)
            u = t * a * inverse
            g = where_less(load(mastery, node), CAP, load(slopes, node), 0.0)
            h = g * (1 - load(table, at + LEARN) - load(table, at + FORGET))
            slope = (weight * (a - b) + h * a * b * inverse) * inverse
            if retention is None:
                store(slopes, node, broadcast(0.0))
            else:
                store(slopes, node, slope * load(mastery, above))
                slope *= retention[node]
            store(slopes, above, load(slopes, above) + slope)
            store(sums, into + KNOWN, load(sums, into + KNOWN) + u * (weight + h * (1 - u)))
            store(sums, into + BY_LEARN, load(sums, into + BY_LEARN) + g * (1 - u))
            store(sums, into + BY_FORGET, load(sums, into + BY_FORGET) - g * u)
    return sums
