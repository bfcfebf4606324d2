"""Teachers that go for the most skills truly gained in the time that there is."""

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.model import Belief, BktModel
from tutelage.skills.teachers.base import SkillsTeacher
from tutelage.skills.teachers.moves import Moves
from tutelage.skills.teachers.outlook import Outlook
from tutelage.skills.teachers.search import DEEPEST, search
from tutelage.skills.teachers.syllabus import Offers, Situation

_HORIZON = 30  # questions, when nothing says how long the session is
_SHORTLIST = 6


class GreedyTeacher(SkillsTeacher):
    """Offers the item with the greatest expected gain for each second, and looks no further."""

    def __init__(self, model: BktModel) -> None:
        super().__init__(model)
        self.moves = Moves(model, self.shelf)

    def rank(self, belief: Belief, now: Situation, offers: Offers) -> Floats:
        gains = self.moves.gains(self.model.masteries(belief))
        return self._rates(gains, now).take(self.moves.of_pair.take(offers.pairs))

    def why(self, belief: Belief, offers: Offers, pick: int, score: float) -> str:
        return f"this item should teach {max(score, 0) * 60:.2f} skills a minute"

    def _counted(self, now: Situation) -> Flags:
        """The skills whose gain counts: not those that lie outside the goal."""
        return now.wanted | now.mastered & self.syllabus.active

    def _rates(self, gains: Floats, now: Situation) -> Floats:
        return self.moves.per_second(gains * self._counted(now).take(self.moves.skill))


class PlannerTeacher(GreedyTeacher):
    """Adds what an answer would tell and unlock, and searches the last few questions exactly.

    Its effort is a fixed number of passes over the course, and a search of a bounded size.
    """

    def __init__(self, model: BktModel) -> None:
        super().__init__(model)
        self._outlook = Outlook(model, self.syllabus)
        self._horizon = _HORIZON * self.shelf.cost.sum() / max(len(self.shelf.cost), 1)

    def rank(self, belief: Belief, now: Situation, offers: Offers) -> Floats:
        moves, t = self.moves, self.model.masteries(belief)
        seconds = self._horizon if now.seconds_left == np.inf else now.seconds_left
        extras = self._outlook.extras(t, now, seconds) * (now.wanted & ~now.stuck)
        rates = self._rates(moves.gains(t) + extras.take(moves.skill), now)
        offered = moves.of_pair.take(offers.pairs)
        if now.seconds_left <= DEEPEST * self.shelf.longest:
            self._put_best_ending_first(rates, offered, t, now)
        return rates.take(offered)

    def why(self, belief: Belief, offers: Offers, pick: int, score: float) -> str:
        worth = f"{max(score, 0) * 60:.2f} skills a minute"
        return f"with what it would tell and unlock, this item is worth {worth}"

    def _put_best_ending_first(
        self, rates: Floats, offered: Indices, t: Floats, now: Situation
    ) -> None:
        """If the rest of the session can be searched, raise the rate of its best first move."""
        standing = np.zeros(len(rates))  # 2 if it is on offer, and 1 if it could be unlocked
        standing[self.moves.of_pair[self.shelf.of(now.wanted & ~now.stuck, now)]] = 1
        standing[offered] = 2
        keys = -standing * (1 + np.ptp(rates)) - rates
        few = np.argpartition(keys, min(_SHORTLIST, len(keys) - 1))[:_SHORTLIST]
        few = few[np.lexsort((few, keys[few]))]
        few = few[standing[few] > 0]
        links, costs = [self.moves.links[move] for move in few], self.moves.cost[few]
        requires, targets = self.syllabus.requires, self._outlook.targets
        values = search(links, costs, requires, targets, t, self._counted(now), now)
        if values is not None:
            best = few[np.where(standing[few] == 2, values.round(12), -np.inf).argmax()]
            rates[best] = np.nextafter(rates[few[0]], np.inf)
