"""Expectation-maximisation (EM) of one skill's five parameters, from eight starts at once.

Plain EM converges slowly, so it is accelerated by SQUAREM (Varadhan and Roland 2008). That takes
two EM steps, r and then r + v, and jumps to theta + 2 k r + k^2 v, where k = |r| / |v|. A jump that
lowers the posterior is undone.
"""

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from tutelage.core.arrays import Floats
from tutelage.native.compiler import compiled
from tutelage.native.simd import SIMD_WIDTH, broadcast, load, log, store
from tutelage.skills import bkt
from tutelage.skills.bkt import StepKind
from tutelage.skills.fitting.kernels import forward_backward
from tutelage.skills.fitting.kernels.forward_backward import StepTrees, backward, forward, workspace
from tutelage.skills.fitting.kernels.prefix_tree import prefix_tree

PRIOR_WEIGHT = 4.0  # the prior counts as this many trials of each parameter
INIT, LEARN, GUESS, SLIP, FORGET = range(5)

_STEPS, _ASSESSED, _INSTRUCTED = (
    len(StepKind),
    int(StepKind.ASSESSED_WRONG),
    int(StepKind.INSTRUCTED),
)
_BISECTIONS = 10
_MAX_CYCLES = 100
_TOLERANCE = 1e-5  # the gain in log likelihood, for each step, that is not worth another cycle
_PATIENCE = 30  # a start is given up if it would need more cycles than this to overtake the best

register_jitable(bkt.is_sound)


@register_jitable
def _is_sound(theta: Floats, s: int) -> bool:
    return bkt.is_sound(theta[0, s], theta[1, s], theta[2, s], theta[3, s], theta[4, s])


@compiled
def approach(theta: Floats, goal: Floats, bounds: Floats) -> Floats:
    """Move each column of `theta` as far toward `goal` as stays in bounds and sound.

    `theta` must be sound. The M step's objective is concave in each parameter alone, so a move that
    is cut short still improves it.
    """
    moved = np.empty_like(theta)
    for s in range(theta.shape[1]):
        for which in range(5):
            moved[which, s] = min(max(goal[which, s], bounds[which, 0]), bounds[which, 1])
        if _is_sound(moved, s):
            continue
        for which in range(5):
            moved[which, s] = theta[which, s]
        for which in range(5):
            good = theta[which, s]
            bad = trial = min(max(goal[which, s], bounds[which, 0]), bounds[which, 1])
            for _ in range(_BISECTIONS):
                moved[which, s] = trial
                good, bad = (trial, bad) if _is_sound(moved, s) else (good, trial)
                if good == bad:
                    break
                trial = (good + bad) / 2
            moved[which, s] = good
    return moved


@register_jitable
def _tabulate(theta: Floats) -> Floats:
    """The parameter table that the passes read, with one symbol for each kind of step."""
    table = np.zeros((4 * _STEPS, SIMD_WIDTH))
    guess, slip = load(theta, GUESS), load(theta, SLIP)
    for step in range(_STEPS):
        known, unknown = (1 - slip, guess) if step & 1 else (slip, 1 - guess)
        if step == _INSTRUCTED:
            known = unknown = broadcast(1.0)
        store(table, 4 * step + forward_backward.IF_KNOWN, known)
        store(table, 4 * step + forward_backward.IF_UNKNOWN, unknown)
        if step < _ASSESSED or step == _INSTRUCTED:
            store(table, 4 * step + forward_backward.LEARN, load(theta, LEARN))
            store(table, 4 * step + forward_backward.FORGET, load(theta, FORGET))
    return table


@register_jitable
def _add(rows: Floats, row: int, value: Floats) -> None:
    store(rows, row, load(rows, row) + value)


@compiled
def improve(
    tree: StepTrees, weights: Floats, passed: Floats, theta: Floats, prior: Floats, work: Floats
) -> tuple[Floats, Floats]:
    """One step of EM: each start's log posterior, and its next parameters before any bounds.

    A parameter's expected successes exceed theta times its expected trials by theta (1 - theta)
    times the slope of the log likelihood, so the backward pass gives all that the step needs.

    Args:
        passed: How often each kind of step occurs, and last how many sequences there are.
        work: Two rows for each node, the second half of which is zero and stays so.
    """
    mastery, slopes = work[: len(tree.parent)], work[len(tree.parent) :]
    table = _tabulate(theta)
    store(mastery, 0, load(theta, INIT))
    totals = forward(tree, table, None, mastery)
    sums = backward(tree, table, None, weights, mastery, slopes)

    surplus, trials = np.zeros((5, SIMD_WIDTH)), np.zeros((5, SIMD_WIDTH))
    store(surplus, INIT, load(slopes, 0) * load(theta, INIT) * (1 - load(theta, INIT)))
    store(trials, INIT, broadcast(passed[-1]))
    store(slopes, 0, broadcast(0.0))
    for step in range(_STEPS):
        known = load(sums, 3 * step + forward_backward.KNOWN)
        unknown = passed[step] - known
        if step != _INSTRUCTED:
            _add(trials, GUESS, unknown)
            _add(trials, SLIP, known)
            _add(surplus, GUESS, unknown * ((step & 1) - load(theta, GUESS)))
            _add(surplus, SLIP, known * (1 - (step & 1) - load(theta, SLIP)))
        if step < _ASSESSED or step == _INSTRUCTED:
            learn, forget = load(theta, LEARN), load(theta, FORGET)
            _add(trials, LEARN, unknown)
            _add(trials, FORGET, known)
            _add(
                surplus,
                LEARN,
                load(sums, 3 * step + forward_backward.BY_LEARN) * learn * (1 - learn),
            )
            _add(
                surplus,
                FORGET,
                load(sums, 3 * step + forward_backward.BY_FORGET) * forget * (1 - forget),
            )

    score, goal = np.zeros((1, SIMD_WIDTH)), np.empty((5, SIMD_WIDTH))
    for group in range(len(weights)):
        _add(score, 0, load(weights, group) * load(totals, group))
    for which in range(5):
        value = load(theta, which)
        pull = load(surplus, which) + PRIOR_WEIGHT * (prior[which] - value)
        store(goal, which, value + pull / (load(trials, which) + PRIOR_WEIGHT))
        belief = prior[which] * log(value + 1e-300) + (1 - prior[which]) * log(1 - value)
        _add(score, 0, PRIOR_WEIGHT * belief)
    return score[0], goal


@register_jitable
def _jump(theta: Floats, once: Floats, twice: Floats, reach: Floats) -> Floats:
    """SQUAREM's extrapolation from two EM steps. `reach` limits each start's step length."""
    landing = np.empty_like(theta)
    for s in range(SIMD_WIDTH):
        pace = bend = 1e-300
        for which in range(5):
            a, b, c = theta[which, s], once[which, s], twice[which, s]
            pace += (b - a) ** 2
            bend += (c - 2 * b + a) ** 2
        k = min(max(np.sqrt(pace / bend), 1.0), reach[s])
        for which in range(5):
            a, b, c = theta[which, s], once[which, s], twice[which, s]
            # EM leaves 0 and 1 only slowly, so a jump stops well short of them.
            landing[which, s] = min(
                max(a + 2 * k * (b - a) + k * k * (c - 2 * b + a), c / 4), (3 + c) / 4
            )
    return landing


@compiled
def maximise(
    steps: NDArray[np.uint8], limit: int, starts: Floats, prior: Floats, bounds: Floats
) -> tuple[Floats, float]:
    """The best parameters for some marked `steps`, and their log posterior. `starts` are sound."""
    tree, counts = prefix_tree(steps, limit)
    weights, passed = np.empty((len(counts), SIMD_WIDTH)), np.zeros(_STEPS + 1)
    for group, count in enumerate(counts):
        store(weights, group, broadcast(count))
        for node in range(tree.groups[group], tree.groups[group + 1]):
            passed[tree.symbol[node]] += count
            passed[-1] += count * (tree.parent[node] == 0)
    work = workspace(2 * len(tree.parent))
    for row in range(len(tree.parent), len(work)):
        store(work, row, broadcast(0.0))
    enough = _TOLERANCE * passed[:-1].sum()

    theta, reach = starts.copy(), np.full(SIMD_WIDTH, 4.0)
    score, goal = improve(tree, weights, passed, theta, prior, work)
    for _ in range(_MAX_CYCLES):
        once = approach(theta, goal, bounds)
        once_score, goal = improve(tree, weights, passed, once, prior, work)
        twice = approach(once, goal, bounds)
        landing = approach(twice, _jump(theta, once, twice, reach), bounds)
        landing_score, landing_goal = improve(tree, weights, passed, landing, prior, work)
        best, hope = score.max(), -np.inf
        for s in range(SIMD_WIDTH):
            won = landing_score[s] >= once_score[s]
            reached = landing_score[s] if won else once_score[s]
            hope = max(hope, reached + _PATIENCE * (reached - score[s]))
            best, score[s] = max(best, reached), reached
            reach[s] = reach[s] * 2 if won else max(reach[s] / 4, 1.0)
            for which in range(5):
                theta[which, s] = landing[which, s] if won else once[which, s]
                goal[which, s] = landing_goal[which, s] if won else goal[which, s]
        if hope - best < _PATIENCE * enough:
            break
    return theta[:, score.argmax()].copy(), score.max()
