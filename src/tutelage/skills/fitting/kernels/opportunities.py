"""Regroups a table of steps by skill.

A step on an item with two skills is an *opportunity* for each of them. BKT treats skills apart, so
its fitters work on opportunities.
"""

from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutelage.core.arrays import Floats, Indices, Labels
from tutelage.native.compiler import compiled
from tutelage.skills import bkt
from tutelage.skills.fitting.kernels.forward_backward import Nodes
from tutelage.skills.fitting.kernels.prefix_tree import FIRST
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

register_jitable(bkt.elapsed)
register_jitable(bkt.spaced)


def members(labels: Labels, count: int) -> list[Indices]:
    """For each label from 0 up to `count`, the positions at which it occurs."""
    order = np.argsort(labels, kind="stable")
    return [order[a:b] for a, b in pairwise(np.searchsorted(labels[order], np.arange(count + 1)))]


class ItemSkillPairs(NamedTuple):
    """A Q-matrix in compressed sparse rows. Item i has `skill[bounds[i] : bounds[i + 1]]`."""

    bounds: Nodes
    skill: Nodes
    skills: int

    @classmethod
    def of(cls, q_matrix: QMatrix) -> "ItemSkillPairs":
        bounds = np.cumsum([0, *map(len, q_matrix.item_skills)], dtype=np.int32)
        flat = np.fromiter(chain.from_iterable(q_matrix.item_skills), np.int32)
        return cls(bounds, flat, len(q_matrix.skills))


class Opportunities(NamedTuple):
    """One entry for each row of a table and each skill of its item, in the order of the rows.

    Attributes:
        pair: Its index in `ItemSkillPairs`.
        parent: The learner's previous opportunity on the skill, as a node of `StepTrees`. The
            skills are the roots, and the opportunities follow.
        elapsed: Seconds since the parent.
        successes: The learner's spaced successes on the skill before it.
    """

    row: Nodes
    pair: Nodes
    parent: Nodes
    elapsed: Floats
    successes: Floats

    @classmethod
    def of(cls, table: StepTable, pairs: ItemSkillPairs) -> "Opportunities":
        return _opportunities(table.learner, table.item, table.step, table.seconds, pairs)


@compiled
def _opportunities(
    learner: Nodes, item: Nodes, step: NDArray[np.uint8], now: Floats, pairs: ItemSkillPairs
) -> Opportunities:
    size = 0
    for each in item:
        size += pairs.bounds[each + 1] - pairs.bounds[each]
    rows, used, parent = (
        np.empty(size, np.int32),
        np.empty(size, np.int32),
        np.empty(size, np.int32),
    )
    elapsed, successes = np.zeros(size), np.zeros(size)
    latest, at = np.full(pairs.skills, -1), 0
    for row in range(len(item)):
        for pair in range(pairs.bounds[item[row]], pairs.bounds[item[row] + 1]):
            skill = pairs.skill[pair]
            rows[at], used[at], parent[at], last = row, pair, skill, latest[skill]
            if last >= 0 and learner[rows[last]] == learner[row]:
                parent[at] = pairs.skills + last
                elapsed[at] = bkt.elapsed(now[rows[last]], now[row])
                successes[at] = bkt.spaced(successes[last], elapsed[last], step[rows[last]])
            latest[skill] = at
            at += 1
    return Opportunities(rows, used, parent, elapsed, successes)


@compiled
def by_skill(
    learner: Nodes, item: Nodes, step: NDArray[np.uint8], pairs: ItemSkillPairs, with_rows: bool
) -> tuple[NDArray[np.uint8], Nodes, NDArray[np.int64]]:
    """Sort the steps by skill.

    Returns the steps, with `FIRST` added where a learner's begin; their rows in the table, if
    `with_rows`; and where each skill's steps begin.
    """
    bounds = np.zeros(pairs.skills + 1, np.int64)
    for each in item:
        for pair in range(pairs.bounds[each], pairs.bounds[each + 1]):
            bounds[pairs.skill[pair] + 1] += 1
    for skill in range(pairs.skills):
        bounds[skill + 1] += bounds[skill]
    marked, rows = np.empty(bounds[-1], np.uint8), np.empty(bounds[-1] * with_rows, np.int32)
    at, owner = bounds.copy(), np.full(pairs.skills, -1)
    for row in range(len(item)):
        for pair in range(pairs.bounds[item[row]], pairs.bounds[item[row] + 1]):
            skill = pairs.skill[pair]
            marked[at[skill]] = step[row] + FIRST * (owner[skill] != learner[row])
            if with_rows:
                rows[at[skill]] = row
            owner[skill] = learner[row]
            at[skill] += 1
    return marked, rows, bounds
