"""Expectimax over every way to spend the last few questions, a level of the tree at a time."""

from collections.abc import Sequence

import numpy as np

from tutelage.core.arrays import Flags, Floats
from tutelage.skills.chains import Link
from tutelage.skills.teachers.syllabus import Situation

DEEPEST = 8
_MOST_SKILLS = 12
_MOST_CELLS = 8000  # beliefs times skills, on a level of the tree


class _TooLargeError(Exception):
    pass


def search(
    moves: Sequence[Sequence[Link]],
    costs: Floats,
    requires: Sequence[Sequence[int]],
    targets: Floats,
    masteries: Floats,
    counted: Flags,
    now: Situation,
) -> Floats | None:
    """The expected gain by the end of the session after each first move. None if it is too far."""
    own = {link.skill for links in moves for link in links}
    skills = sorted(own | {k for skill in own for k in requires[skill] if not now.mastered[k]})
    if now.seconds_left > DEEPEST * costs.min() or len(skills) > _MOST_SKILLS:
        return None
    # By move and skill. A skill that a move leaves alone gets values under which nothing changes.
    column = {skill: at for at, skill in enumerate(skills)}
    values = np.zeros((len(moves), len(skills), 4)) + np.array([0, 0.5, 0.5, 0])
    touches, needs = np.zeros((2, len(moves), len(skills)), bool)
    for move, links in enumerate(moves):
        for link in links:
            values[move, column[link.skill]], touches[move, column[link.skill]] = link[1:], True
            needs[move, [column[k] for k in requires[link.skill] if k in column]] = True
    learn, guess, slip, forget = values.transpose(2, 0, 1)
    weights, target = counted[skills], targets[skills]
    helps = touches & (counted & ~now.stuck)[skills]
    mean = touches / touches.sum(1, keepdims=True)

    def worth(t: Floats, mastered: Flags, left: Floats) -> Floats:
        """By belief and move; minus infinity where the move may not be made."""
        legal = (~mastered @ helps.T) & ~(~mastered @ needs.T) & (costs <= left[:, None])
        gains = (learn @ weights) - t @ ((learn + forget) * weights).T
        belief, move = (legal & (left[:, None] - costs >= costs.min())).nonzero()
        if 2 * len(belief) * len(skills) > _MOST_CELLS:
            raise _TooLargeError
        if len(belief):
            t, mastered, touched = t[belief], mastered[belief], touches[move]
            known = t * (1 - slip[move])
            p = known + (1 - t) * guess[move]
            posterior = np.array([known / p, (t - known) / (1 - p)])
            learned = posterior + (1 - posterior) * learn[move]
            after = np.where(touched, learned >= target, mastered)
            after[1] &= mastered
            ahead = worth(
                np.concatenate(learned - posterior * forget[move]),
                np.concatenate(after),
                np.tile(left[belief] - costs[move], 2),
            ).max(1)
            if_right, if_wrong = np.where(ahead > -np.inf, ahead, 0).reshape(2, -1)
            gains[belief, move] += if_wrong + (p * mean[move]).sum(1) * (if_right - if_wrong)
        return np.where(legal, gains, -np.inf)

    start = masteries[None, skills], now.mastered[None, skills], np.array([now.seconds_left])
    try:
        first: Floats = worth(*start)[0]
    except _TooLargeError:
        return None
    return first
