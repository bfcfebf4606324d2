"""Teachers that go for the most skills truly gained in the time that there is."""

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.models.base import Belief, SkillsModel
from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.lookahead import Outlook
from tutelage.skills.teachers.moves import Moves
from tutelage.skills.teachers.search import DEEPEST, search
from tutelage.skills.teachers.syllabus import Offers, Situation

_HORIZON = 30  # questions, when nothing says how long the session is
_SHORTLIST = 6


class GreedyTeacher(SkillsTeacher):
    """Offers the item with the greatest expected gain for each second, and looks no further."""

    def __init__(self, model: SkillsModel) -> None:
        super().__init__(model)
        self.moves = Moves(model, self.shelf)

    def rank(self, belief: Belief, now: Situation, offers: Offers) -> Floats:
        moves = self.moves
        gains = moves.gains(self.model.learned(belief, now.masteries).take(moves.skill))
        totals = moves.totals(gains * self._counted(now).take(moves.skill))
        return moves.per_second(totals, offers.pairs)

    def why(self, belief: Belief, offers: Offers, pick: int, score: float) -> str:
        return f"this item should teach {max(score, 0) * 60:.2f} skills a minute"

    def _counted(self, now: Situation) -> Flags:
        """The skills whose gain counts: not those that lie outside the goal."""
        return now.wanted | now.mastered & self.syllabus.active


class PlannerTeacher(GreedyTeacher):
    """Adds what an answer would tell and unlock, and searches the last few questions exactly.

    Its effort is a fixed number of passes over the course, and a search of a bounded size.
    """

    def __init__(self, model: SkillsModel) -> None:
        super().__init__(model)
        self._outlook = Outlook(model, self.syllabus)
        self._horizon = _HORIZON * self.shelf.cost.sum() / max(len(self.shelf.cost), 1)

    def rank(self, belief: Belief, now: Situation, offers: Offers) -> Floats:
        moves, t = self.moves, self.model.learned(belief, now.masteries)
        seconds = self._horizon if now.seconds_left == np.inf else now.seconds_left
        extras, stakes = self._outlook.of(t, now, seconds, moves.any_shared)
        by_link = t.take(moves.skill)
        values = moves.gains(by_link) * self._counted(now).take(moves.skill)
        values += extras.take(moves.skill)
        if moves.any_shared:
            values -= stakes.take(moves.skill) * np.maximum(moves.flattery(by_link), 0)
        totals = moves.totals(values)
        rates = moves.per_second(totals, offers.pairs)
        if now.seconds_left <= DEEPEST * self.shelf.cost[offers.pairs[rates.argmax()]]:
            self._put_best_ending_first(rates, totals, offers, t, now)
        return rates

    def why(self, belief: Belief, offers: Offers, pick: int, score: float) -> str:
        worth = f"{max(score, 0) * 60:.2f} skills a minute"
        return f"with what it would tell and unlock, this item is worth {worth}"

    def _put_best_ending_first(
        self, rates: Floats, totals: Floats, offers: Offers, t: Floats, now: Situation
    ) -> None:
        """If the rest of the session can be searched, raise the rate of its best first move."""
        moves, shelf = self.moves, self.shelf
        offered, costs = self._shortlist(offers.pairs, totals, _SHORTLIST)
        few = offered
        if len(few) < _SHORTLIST:  # there is room for some that are still locked
            waiting = shelf.of(now.wanted & ~now.stuck, now) & ~np.isin(moves.of_pair, offered)
            later, more = self._shortlist(waiting.nonzero()[0], totals, _SHORTLIST - len(few))
            few, costs = np.append(few, later), np.append(costs, more)
        links, requires = [moves.links[move] for move in few], self.syllabus.requires
        values = search(links, costs, requires, self._outlook.targets, t, self._counted(now), now)
        if values is not None:
            best = values[: len(offered)].round(12).argmax()
            chosen = (moves.of_pair[offers.pairs] == few[best]) & (
                shelf.cost[offers.pairs] == costs[best]
            )
            rates[chosen] = np.nextafter(rates.max(), np.inf)

    def _shortlist(self, pairs: Indices, totals: Floats, size: int) -> tuple[Indices, Floats]:
        """The best moves among some pairs, best first, and the time of each one's quickest item."""
        costs = np.full(len(totals), np.inf)
        np.minimum.at(costs, self.moves.of_pair.take(pairs), self.shelf.cost.take(pairs))
        few = np.isfinite(costs).nonzero()[0]
        if len(few) > size:
            few = np.sort(few[np.argpartition(-totals[few] / costs[few], size)[:size]])
        few = few[np.argsort(-totals[few] / costs[few], kind="stable")]
        return few, costs[few]
