"""Teachers that maximise the number of skills truly learned in the time available."""

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.lookahead import Lookahead
from tutelage.skills.teachers.moves import Moves
from tutelage.skills.teachers.search import DEEPEST, search
from tutelage.skills.teachers.syllabus import Candidates, Situation

_HORIZON = 30  # questions, when nothing says how long the session is
_SHORTLIST = 6


class GreedyTeacher(SkillsTeacher):
    """Offers the item with the greatest expected gain for each second, and looks no further."""

    def __init__(self, model: SkillsModel) -> None:
        super().__init__(model)
        self.moves = Moves(model, self.bank)

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats:
        moves = self.moves
        gains = moves.gains(self.model.learned(belief, now.masteries).take(moves.skill))
        totals = moves.totals(gains * self._counted(now).take(moves.skill))
        return moves.per_second(totals, candidates.pairs)

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        return f"this item should teach {max(score, 0) * 60:.2f} skills a minute"

    def _counted(self, now: Situation) -> Flags:
        """The skills whose gain counts, which leaves out unmastered ones outside the goal."""
        return now.wanted | now.mastered & self.syllabus.graph.active


class PlannerTeacher(GreedyTeacher):
    """Like the greedy teacher, but also values what an answer would reveal and unlock.

    It searches the last few questions of a session exactly. Its cost is a fixed number of passes
    over the course, and a search of bounded size.
    """

    def __init__(self, model: SkillsModel) -> None:
        super().__init__(model)
        self._lookahead = Lookahead(model, self.syllabus)
        self._horizon = _HORIZON * self.bank.cost.sum() / max(len(self.bank.cost), 1)

    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats:
        moves, t = self.moves, self.model.learned(belief, now.masteries)
        seconds = self._horizon if now.seconds_left == np.inf else now.seconds_left
        extras, stakes = self._lookahead.of(t, now, seconds, moves.any_shared)
        by_effect = t.take(moves.skill)
        values = moves.gains(by_effect) * self._counted(now).take(moves.skill)
        values += extras.take(moves.skill)
        if moves.any_shared:
            values -= stakes.take(moves.skill) * np.maximum(moves.lift_from_others(by_effect), 0)
        totals = moves.totals(values)
        rates = moves.per_second(totals, candidates.pairs)
        if now.seconds_left <= DEEPEST * self.bank.cost[candidates.pairs[rates.argmax()]]:
            self._put_best_ending_first(rates, totals, candidates, t, now)
        return rates

    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        worth = f"{max(score, 0) * 60:.2f} skills a minute"
        return f"with what it would tell and unlock, this item is worth {worth}"

    def _put_best_ending_first(
        self, rates: Floats, totals: Floats, candidates: Candidates, t: Floats, now: Situation
    ) -> None:
        """If the rest of the session can be searched, raise the rate of its best first move."""
        moves, bank = self.moves, self.bank
        offered, costs = self._shortlist(candidates.pairs, totals, _SHORTLIST)
        few = offered
        if len(few) < _SHORTLIST:  # fill it up with moves that are still locked
            waiting = bank.of(now.wanted & ~now.stuck, now) & ~np.isin(moves.of_pair, offered)
            later, more = self._shortlist(waiting.nonzero()[0], totals, _SHORTLIST - len(few))
            few, costs = np.append(few, later), np.append(costs, more)
        effects, requires = [moves.effects[move] for move in few], self.syllabus.graph.requires
        values = search(
            effects, costs, requires, self._lookahead.targets, t, self._counted(now), now
        )
        if values is not None:
            best = values[: len(offered)].round(12).argmax()
            chosen = (moves.of_pair[candidates.pairs] == few[best]) & (
                bank.cost[candidates.pairs] == costs[best]
            )
            rates[chosen] = np.nextafter(rates.max(), np.inf)

    def _shortlist(self, pairs: Indices, totals: Floats, size: int) -> tuple[Indices, Floats]:
        """The best moves among some pairs, best first, and the time of each one's quickest item."""
        costs = np.full(len(totals), np.inf)
        np.minimum.at(costs, self.moves.of_pair.take(pairs), self.bank.cost.take(pairs))
        few = np.isfinite(costs).nonzero()[0]
        if len(few) > size:
            few = np.sort(few[np.argpartition(-totals[few] / costs[few], size)[:size]])
        few = few[np.argsort(-totals[few] / costs[few], kind="stable")]
        return few, costs[few]
