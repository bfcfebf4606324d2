"""Compiled loops: expectation-maximisation and batch prediction for BKT.

EM runs on a prefix tree, because learners who gave the same first answers share a forward pass.
The backward pass smooths from the filtered beliefs alone, which makes it linear in a node's
children, so it can be summed over the tree too. Restarts sit side by side in the last axis, where
the compiler turns them into vector lanes.

Each kernel has a slow, obvious twin in tests/skills/oracle.py.
"""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from tutelage.skills import bkt
from tutelage.skills.bkt import CAP, Step

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Steps = NDArray[np.uint8]

STARTS = 8
INIT, LEARN, GUESS, SLIP, FORGET = range(5)
_INSTRUCTED, _ASSESSED = int(Step.INSTRUCTED), int(Step.ASSESSED_WRONG)
_STEP_KINDS = len(Step)
_LEAST = 1e-4
_BISECTIONS = 12

_compiled = njit(cache=True, nogil=True, error_model="numpy")
_p_correct = _compiled(bkt.p_correct)
_observe = _compiled(bkt.observe)
_transition = _compiled(bkt.transition)
_is_sound = _compiled(bkt.is_sound)


@_compiled
def prefix_tree(steps: Steps, first: NDArray[np.bool_]) -> tuple[Ints, Steps, Floats]:
    """Merge sequences that start alike. `first` marks where each sequence begins.

    Returns each node's parent, its step, and how many sequences pass through it. Node 0 is the
    empty sequence, and a parent always comes before its children.
    """
    size = len(steps) + 1
    children = np.zeros((size, _STEP_KINDS), np.int32)
    parent = np.zeros(size, np.int64)
    step = np.zeros(size, np.uint8)
    count = np.zeros(size)
    nodes, node = 1, 0
    for i in range(len(steps)):
        if first[i]:
            node = 0
            count[0] += 1
        if children[node, steps[i]] == 0:
            children[node, steps[i]] = nodes
            parent[nodes], step[nodes] = node, steps[i]
            nodes += 1
        node = children[node, steps[i]]
        count[node] += 1
    return parent[:nodes].copy(), step[:nodes].copy(), count[:nodes].copy()


@_compiled
def _tabulate(theta: Floats) -> Floats:
    """For each kind of step: P(it | known), P(it | unknown), and the learn and forget it allows."""
    table = np.zeros((_STEP_KINDS, 4, STARTS))
    for step in range(_STEP_KINDS):
        for s in range(STARTS):
            guess, slip = theta[GUESS, s], theta[SLIP, s]
            if step == _INSTRUCTED:
                table[step, 0, s] = table[step, 1, s] = 1.0
            else:
                table[step, 0, s] = 1 - slip if step & 1 else slip
                table[step, 1, s] = guess if step & 1 else 1 - guess
            if step < _ASSESSED or step == _INSTRUCTED:
                table[step, 2, s], table[step, 3, s] = theta[LEARN, s], theta[FORGET, s]
    return table


@_compiled
def _forward(parent: Ints, step: Steps, theta: Floats, posterior: Floats, mastery: Floats) -> None:
    table = _tabulate(theta)
    for s in range(STARTS):
        mastery[0, s] = theta[INIT, s]
    for node in range(1, len(parent)):
        above, kind = parent[node], step[node]
        for s in range(STARTS):
            known = mastery[above, s] * table[kind, 0, s]
            u = known / (known + (1 - mastery[above, s]) * table[kind, 1, s])
            posterior[node, s] = u
            mastery[node, s] = _transition(u, table[kind, 2, s], table[kind, 3, s])


@_compiled
def log_likelihood(parent: Ints, step: Steps, count: Floats, theta: Floats) -> Floats:
    """The log likelihood of the tree's sequences, for each start."""
    posterior, mastery = np.empty((len(parent), STARTS)), np.empty((len(parent), STARTS))
    _forward(parent, step, theta, posterior, mastery)
    table = _tabulate(theta)
    total = np.zeros(STARTS)
    for node in range(1, len(parent)):
        for s in range(STARTS):
            t = mastery[parent[node], s]
            chance = t * table[step[node], 0, s] + (1 - t) * table[step[node], 1, s]
            total[s] += count[node] * np.log(chance)
    return total


@_compiled
def expected_counts(
    parent: Ints, step: Steps, count: Floats, theta: Floats, work: Floats
) -> tuple[Floats, Floats]:
    """The E step: for each parameter and start, its expected successes and trials."""
    posterior, mastery, known_next = work[0], work[1], work[2]
    _forward(parent, step, theta, posterior, mastery)
    table = _tabulate(theta)
    known_next[:] = 0.0
    going_on = np.zeros(len(parent))
    # By kind of step: sequences that were known at it, that then learned, that then forgot, and
    # that were known at it and went on.
    sums = np.zeros((_STEP_KINDS, 4, STARTS))
    passed, continued = np.zeros(_STEP_KINDS), np.zeros(_STEP_KINDS)
    for node in range(len(parent) - 1, 0, -1):
        above, kind, onward = parent[node], step[node], going_on[node]
        ending = count[node] - onward
        going_on[above] += count[node]
        passed[kind] += count[node]
        continued[kind] += onward
        for s in range(STARTS):
            u, learn, forget = posterior[node, s], table[kind, 2, s], table[kind, 3, s]
            uncapped = u * (1 - forget) + (1 - u) * learn
            learned = known_next[node, s] * (1 - u) * learn / max(uncapped, 1e-300)
            # What the cap takes away counts as leaving the known state, but not as forgetting.
            unknown_next = (onward - known_next[node, s]) / (1 - min(uncapped, CAP))
            known_onward = onward - learned - unknown_next * (1 - u) * (1 - learn)
            known = known_onward + ending * u
            known_next[above, s] += known
            sums[kind, 0, s] += known
            sums[kind, 1, s] += learned
            sums[kind, 2, s] += unknown_next * u * forget
            sums[kind, 3, s] += known_onward

    successes, trials = np.zeros((5, STARTS)), np.zeros((5, STARTS))
    for s in range(STARTS):
        successes[INIT, s], trials[INIT, s] = known_next[0, s], count[0]
        for kind in range(_STEP_KINDS):
            known = sums[kind, 0, s]
            if kind != _INSTRUCTED:
                trials[SLIP, s] += known
                trials[GUESS, s] += passed[kind] - known
                if kind & 1:
                    successes[GUESS, s] += passed[kind] - known
                else:
                    successes[SLIP, s] += known
            if kind < _ASSESSED or kind == _INSTRUCTED:
                successes[LEARN, s] += sums[kind, 1, s]
                successes[FORGET, s] += sums[kind, 2, s]
                trials[LEARN, s] += continued[kind] - sums[kind, 3, s]
                trials[FORGET, s] += sums[kind, 3, s]
    return successes, trials


@_compiled
def _move(theta: Floats, s: int, which: int, goal: float) -> float:
    """Move one parameter as far toward `goal` as stays sound, and return the distance."""
    start = good = theta[which, s]
    bad = trial = goal
    for _ in range(_BISECTIONS):
        theta[which, s] = trial
        if _is_sound(theta[0, s], theta[1, s], theta[2, s], theta[3, s], theta[4, s]):
            good = trial
        else:
            bad = trial
        if good == goal:
            break
        trial = (good + bad) / 2
    theta[which, s] = good
    return float(abs(good - start))


@_compiled
def expectation_maximisation(
    parent: Ints,
    step: Steps,
    count: Floats,
    theta: Floats,
    prior: Floats,
    prior_weight: float,
    free: int,
    tolerance: float,
    max_rounds: int,
) -> None:
    """Improve each sound start in `theta`, in place. Only the first `free` parameters move.

    The objective of the M step is concave in each parameter alone, so a move that soundness cuts
    short still improves it.
    """
    work = np.empty((3, len(parent), STARTS))
    for _ in range(max_rounds):
        successes, trials = expected_counts(parent, step, count, theta, work)
        moved = 0.0
        for s in range(STARTS):
            for which in range(free):
                goal = (successes[which, s] + prior_weight * prior[which]) / (
                    trials[which, s] + prior_weight
                )
                moved = max(moved, _move(theta, s, which, min(max(goal, _LEAST), 1 - _LEAST)))
        if moved < tolerance:
            break


@_compiled
def predict(
    learner: NDArray[np.int32],
    steps: Steps,
    bounds: Ints,
    skills: NDArray[np.int32],
    parameters: Floats,
) -> Floats:
    """P(correct) before each row, whose skills are `skills[bounds[row] : bounds[row + 1]]`."""
    predictions = np.zeros(len(steps))
    mastery = np.empty(len(parameters))
    owner = np.full(len(parameters), -1)
    for row in range(len(steps)):
        for skill in skills[bounds[row] : bounds[row + 1]]:
            init, learn, guess, slip, forget = parameters[skill]
            t = mastery[skill] if owner[skill] == learner[row] else min(init, CAP)
            predictions[row] += _p_correct(t, guess, slip)
            if steps[row] != _INSTRUCTED:
                t = _observe(t, steps[row] & 1 == 1, guess, slip)
            if _ASSESSED <= steps[row] < _INSTRUCTED:
                learn = forget = 0.0
            mastery[skill], owner[skill] = _transition(t, learn, forget), learner[row]
        predictions[row] /= bounds[row + 1] - bounds[row]
    return predictions
