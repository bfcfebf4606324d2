"""What a learner may be offered: the rules that bind every skills teacher."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.actions import Options, Stop, StopCause
from tutelage.core.errors import InvalidArgument
from tutelage.core.progress import Progress
from tutelage.core.words import first_few, quote
from tutelage.skills.course import TeacherSettings
from tutelage.skills.model import Belief, BktModel
from tutelage.skills.parameters import SkillParameters

Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


class Offers(Struct, frozen=True):
    """Pairs of an open skill and an item that may be offered for it, in the course's order.

    Attributes:
        recency: For each pair, 0 if the item is unseen, and higher the more recently it was seen.
    """

    skills: Indices
    items: Indices
    recency: Indices


class Syllabus:
    """A course's prerequisites and practice items, as arrays."""

    def __init__(self, model: BktModel, settings: TeacherSettings) -> None:
        self._model = model
        self._settings = settings
        skills, items = model.course.skills, model.course.items
        self._active: Mask = np.array([not skill.retired for skill in skills])
        thresholds = map(model.course.threshold_of, skills)
        self._hopeless = np.array(list(map(SkillParameters.hopeless, model.weakest, thresholds)))
        self._requires = [[model.skill_index[name] for name in skill.requires] for skill in skills]
        self._dependant, self._prerequisite = _columns(
            [(skill, needed) for skill, needs in enumerate(self._requires) for needed in needs]
        )
        self._skill, self._item = _columns(
            [
                (skill, index)
                for index, item in enumerate(items)
                if item.type == "practice" and not item.retired
                for skill in model.item_skills[index]
            ]
        )

    def check(self, options: Options) -> None:
        """Refuse options that name what the course does not have."""
        self._goal(options)
        self._listed(options)

    def offers(self, belief: Belief, progress: Progress, options: Options) -> Offers | Stop:
        """Everything that may be offered now, or the reason that nothing may."""
        rows = self._model.columns(belief)
        wanted = self._wanted(options, rows["mastered"])
        if not wanted.any():
            reason = "mastered: every skill in the goal is mastered"
            return Stop(cause=StopCause.MASTERED, reason=reason)
        locked = self._skills(self._dependant[~rows["mastered"][self._prerequisite]])
        patience = self._settings.stuck_after
        failing = (rows["misses"] >= patience) & (rows["run"] > 0)
        stuck = wanted & ~locked & (failing | self._hopeless & (rows["answers"] >= patience))

        recency = np.zeros(len(self._model.course.items), np.intp)
        recency[progress.seen] = np.arange(1, len(progress.seen) + 1)
        item_locked = np.zeros(len(recency), bool)
        item_locked[self._item[locked[self._skill]]] = True
        useful = (wanted & ~stuck)[self._skill] & self._allowed(options)[self._item]
        unlocked = useful & ~item_locked[self._item]
        offered = unlocked if self._settings.recycle else unlocked & (recency[self._item] == 0)
        if offered.any():
            return Offers(self._skill[offered], self._item[offered], recency[self._item[offered]])

        # The root cause comes first: a stuck or used-up skill also blocks those that need it.
        if stuck.any():
            return self._stop(StopCause.STUCK, "practice is not helping with", stuck)
        if unlocked.any():
            used_up = self._skills(self._skill[unlocked])
            return self._stop(StopCause.EXHAUSTED, "every item has been seen for", used_up)
        if useful.any():
            waiting = self._skills(self._skill[np.isin(self._item, self._item[useful])])
            unmet = self._skills(self._prerequisite[waiting[self._dependant]]) & ~rows["mastered"]
            return self._stop(StopCause.BLOCKED, "the items left need mastery of", unmet)
        return self._stop(StopCause.EXHAUSTED, "there is no item to offer for", wanted)

    def _goal(self, options: Options) -> list[int]:
        goal = []
        for name in options.goal:
            index = self._model.skill_index.get(name)
            if index is None or not self._active[index]:
                problem = "is not in the course" if index is None else "is retired"
                raise InvalidArgument(f"the skill {quote(name)} {problem}", "options.goal")
            goal.append(index)
        return goal

    def _wanted(self, options: Options, mastered: Mask) -> Mask:
        """The goal's unmastered skills, and the unmastered prerequisites that lead to them."""
        if not options.goal:
            return self._active & ~mastered
        needed = np.zeros_like(self._active)
        pending = [skill for skill in self._goal(options) if not mastered[skill]]
        while pending:
            skill = pending.pop()
            if not needed[skill]:
                needed[skill] = True
                pending += self._requires[skill]
        return needed & ~mastered

    def _listed(self, options: Options) -> tuple[list[int], list[int]]:
        return (
            [self._model.find_item(item_id, "options.include") for item_id in options.include],
            [self._model.find_item(item_id, "options.exclude") for item_id in options.exclude],
        )

    def _allowed(self, options: Options) -> Mask:
        included, excluded = self._listed(options)
        allowed = np.full(len(self._model.course.items), not included)
        allowed[included] = True
        allowed[excluded] = False
        return allowed

    def _skills(self, indices: Indices) -> Mask:
        mask = np.zeros_like(self._active)
        mask[indices] = True
        return mask

    def _stop(self, cause: StopCause, finding: str, skills: Mask) -> Stop:
        ids = (self._model.course.skills[index].id for index in np.flatnonzero(skills))
        return Stop(cause=cause, reason=f"{cause}: {finding} {first_few(ids)}")


def _columns(pairs: list[tuple[int, int]]) -> tuple[Indices, Indices]:
    first, second = np.array(sorted(pairs), np.intp).reshape(-1, 2).T.copy()
    return first, second
