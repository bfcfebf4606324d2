"""The prefix tree of one skill's answer sequences.

Learners whose first answers were the same share nodes, so EM visits each distinct prefix once. Most
logs have far fewer of those than answers.
"""

import numpy as np
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.skills.bkt import StepKind
from tutelage.skills.fitting.kernels.forward_backward import Nodes, StepTrees

FIRST = 8
"""Added to a step that begins a learner's sequence. Steps with this flag are called *marked*."""

_STEPS = len(StepKind)


@compiled
def _sorted_by(keys: Nodes, nodes: Nodes) -> Nodes:
    """A stable counting sort of `nodes` by their keys, which are small integers."""
    starts = np.zeros(keys.max() + 2, np.int32)
    for key in keys:
        starts[key + 1] += 1
    for key in range(1, len(starts)):
        starts[key] += starts[key - 1]
    ordered = np.empty_like(nodes)
    for node in nodes:
        ordered[starts[keys[node]]] = node
        starts[keys[node]] += 1
    return ordered


@compiled
def prefix_tree(steps: NDArray[np.uint8], limit: int) -> tuple[StepTrees, Floats]:
    """The tree of each sequence's first `limit` steps, and the weight of each group of nodes.

    A group's weight is the number of sequences through each of its nodes. Within a group the nodes
    are ordered by depth, so that a node seldom depends on the one just before it, which would stall
    the CPU.
    """
    size = min(len(steps), _STEPS ** min(limit + 1, 20)) + 1
    children = np.zeros((size, _STEPS), np.int32)
    parent, step = np.zeros(size, np.int32), np.zeros(size, np.int32)
    depth, count = np.zeros(size, np.int32), np.zeros(size, np.int32)
    size, node = 1, 0
    for marked in steps:
        if marked >= FIRST:
            node = 0
            count[0] += 1
        if depth[node] < limit:
            kind = marked % FIRST
            if not children[node, kind]:
                children[node, kind] = size
                parent[size], step[size], depth[size] = node, kind, depth[node] + 1
                size += 1
            node = children[node, kind]
            count[node] += 1

    by_depth = _sorted_by(depth[:size], np.arange(size, dtype=np.int32))
    order = _sorted_by(count[0] - count[:size], by_depth)
    place = np.empty(size, np.int32)
    tree = StepTrees(np.empty(size, np.int32), np.empty(size, np.int32), np.empty(size, np.int32))
    counts, groups = np.empty(size), 0
    for at, node in enumerate(order):
        place[node] = at
        tree.parent[at], tree.symbol[at] = place[parent[node]], step[node]
        if at == 1 or (at and count[node] != counts[groups - 1]):
            tree.groups[groups], counts[groups] = at, count[node]
            groups += 1
    tree.groups[groups] = size
    return StepTrees(tree.parent, tree.symbol, tree.groups[: groups + 1]), counts[:groups]
