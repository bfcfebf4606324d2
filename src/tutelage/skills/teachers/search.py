"""Expectimax over every way to spend the last few questions, a level of the tree at a time."""

from collections.abc import Sequence

import numpy as np

from tutelage.core.arrays import Flags, Floats
from tutelage.skills.chains import ItemEffect
from tutelage.skills.teachers.syllabus import Situation

DEEPEST = 8
_MOST_SKILLS = 12
_MOST_CELLS = 8000  # the most beliefs times skills on one level of the tree


class _TooLargeError(Exception):
    pass


def search(
    moves: Sequence[Sequence[ItemEffect]],
    costs: Floats,
    requires: Sequence[Sequence[int]],
    targets: Floats,
    masteries: Floats,
    counted: Flags,
    now: Situation,
) -> Floats | None:
    """The expected gain by the end of the session after each first move. None if too deep."""
    own = {effect.skill for effects in moves for effect in effects}
    skills = sorted(own | {k for skill in own for k in requires[skill] if not now.mastered[k]})
    if now.seconds_left > DEEPEST * costs.min() or len(skills) > _MOST_SKILLS:
        return None
    # By move and skill. A skill that a move leaves alone gets values under which nothing changes.
    column = {skill: at for at, skill in enumerate(skills)}
    values = np.zeros((len(moves), len(skills), 4)) + np.array([0, 0.5, 0.5, 0])
    touches, needs = np.zeros((2, len(moves), len(skills)), bool)
    for move, effects in enumerate(moves):
        for effect in effects:
            values[move, column[effect.skill]], touches[move, column[effect.skill]] = (
                effect[1:],
                True,
            )
            needs[move, [column[k] for k in requires[effect.skill] if k in column]] = True
    learn, guess, slip, forget = values.transpose(2, 0, 1)
    edge = 1 - slip - guess
    weights, target = counted[skills], targets[skills]
    helps = touches & (counted & ~now.stuck)[skills]
    mean = touches / touches.sum(1, keepdims=True)

    def worth(truth: Floats, t: Floats, mastered: Flags, left: Floats) -> Floats:
        """The value of each move in each belief, or minus infinity if it is not allowed.

        BKT credits each of an item's skills with the whole answer, and its `t` decides what counts
        as mastered. `truth` shares the credit out, and decides what is gained.
        """
        legal = (~mastered @ helps.T) & ~(~mastered @ needs.T) & (costs <= left[:, None])
        gains = (learn @ weights) - truth @ ((learn + forget) * weights).T
        belief, move = (legal & (left[:, None] - costs >= costs.min())).nonzero()
        if 2 * len(belief) * len(skills) > _MOST_CELLS:
            raise _TooLargeError
        if len(belief):
            truth, t, mastered = truth[belief], t[belief], mastered[belief]
            guesses, edges, learns, forgets = guess[move], edge[move], learn[move], forget[move]
            p = ((guesses + truth * edges) * mean[move]).sum(1, keepdims=True)
            shared = _posteriors(truth, p, edges * mean[move])
            posterior = _posteriors(t, guesses + t * edges, edges)
            learned = posterior + (1 - posterior) * learns
            after = np.where(touches[move], learned >= target, mastered)
            after[1] &= mastered
            ahead = worth(
                np.concatenate(shared * (1 - forgets) + (1 - shared) * learns),
                np.concatenate(learned - posterior * forgets),
                np.concatenate(after),
                np.tile(left[belief] - costs[move], 2),
            ).max(1)
            if_right, if_wrong = np.where(ahead > -np.inf, ahead, 0).reshape(2, -1)
            gains[belief, move] += if_wrong + p[:, 0] * (if_right - if_wrong)
        return np.where(legal, gains, -np.inf)

    t = masteries[None, skills]
    start = t, t, now.mastered[None, skills], np.array([now.seconds_left])
    try:
        first: Floats = worth(*start)[0]
    except _TooLargeError:
        return None
    return first


def _posteriors(t: Floats, p: Floats, edge: Floats) -> Floats:
    """After a right and a wrong answer, where knowing the skill adds `edge` to the chance `p`."""
    covariance = t * (1 - t) * edge
    return np.array([t + covariance / p, t - covariance / (1 - p)])
