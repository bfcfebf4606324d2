"""Spaced review, for learners who forget (after Hunziker et al. 2019)."""

import numpy as np

from tutelage.core.arrays import Flags, Floats
from tutelage.core.sessions import LEAST_REST, LONGEST_REST
from tutelage.skills import bkt
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.moves import Moves
from tutelage.skills.teachers.syllabus import Candidates, Situation

_HORIZON = 30 * bkt.DAY
_RETENTION = 0.9


class ReviewTeacher(SkillsTeacher):
    """Offers what most raises the area under the recall curve, for each second that it takes.

    A mastered skill comes back when its retention falls to the `retention` setting.
    """

    def __init__(self, model: SkillsModel) -> None:
        super().__init__(model)
        self._moves = Moves(model, self.bank)
        self._half_lives_until_due = -np.log2(model.settings.retention or _RETENTION)

    def due(self, belief: Belief) -> Flags:
        return self._due_times(belief) <= max(belief.now, 0)

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats:
        moves, chains = self._moves, self.model.chains
        then, half_lives = chains.read_clocks(belief.clocks)
        spacing = np.where(then < 0, 0, np.clip((belief.now - then) / bkt.DAY, 0, 1))
        lasts, would_last = (
            _mean_retention(half_life).take(moves.skill)
            for half_life in (half_lives, half_lives * chains.growths**spacing)
        )
        t = self.model.learned(belief, now.masteries).take(moves.skill)
        kept, learned = t * (1 - moves.forget), (1 - t) * moves.learn
        right_and_known = kept * (1 - moves.slip) + learned * moves.guess
        gains = moves.gains(t) * lasts + right_and_known * (would_last - lasts)
        return moves.per_second(
            moves.totals(gains * now.wanted.take(moves.skill)), candidates.pairs
        )

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        gain = max(score, 0) * self.bank.cost[candidates.pairs[pick]]
        return f"this item should add {gain:.2f} to mean recall over the next 30 days"

    def return_times(self, belief: Belief) -> Floats:
        return np.minimum(self._due_times(belief), super().return_times(belief))

    def _due_times(self, belief: Belief) -> Floats:
        """When each skill is due for review.

        It is due at once if it has only untimed history, or if its latest answer was wrong. A skill
        with no items is never due, nor is one that was marked as mastered or placed out of.
        """
        then, half_lives = self.model.chains.read_clocks(belief.clocks)
        rests = np.clip(half_lives * self._half_lives_until_due, LEAST_REST, LONGEST_REST)
        at_once = (then < 0) | (belief.columns()["run"] < 0)
        times = np.where(self.bank.counts == 0, np.inf, np.where(at_once, 0, then + rests))
        times.put(self.model.exempt(belief), np.inf)
        return times


def _mean_retention(half_lives: Floats) -> Floats:
    """The mean retention over the next `_HORIZON` seconds."""
    decays = np.log(2) * _HORIZON / half_lives
    means: Floats = -np.expm1(-decays) / decays
    return means
