"""What a learner may be offered: the rules that bind every skills teacher."""

from collections.abc import Iterable, Iterator

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.actions import Homework, Options, Stop, StopCause
from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.progress import Progress
from tutelage.core.wording import first_few
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.problems import Problems

_MOST_INSTRUCTION = 3  # items for one stuck skill; after that the learner needs a person
_NO_LEVELS = np.empty(0)
_but_not = np.greater  # on flags this is a & ~b, in one operation


class Situation(Struct, frozen=True):
    """Where a learner stands in the syllabus. Arrays are by skill, unless it says otherwise.

    Attributes:
        masteries: Each skill's mastery. Empty for a teacher that does not rank by it.
        wanted: The skill is in the goal or leads to it, and is not yet done.
        locked: The skill has a prerequisite that is not mastered.
        allowed: For each item, whether the request allows it. None if it allows all.
        recency: For each item, 0 if it is unseen, and higher the more recently it was seen.
    """

    masteries: Floats
    mastered: Flags
    wanted: Flags
    locked: Flags
    stuck: Flags
    allowed: Flags | None
    recency: NDArray[np.int64]
    seconds_left: float


class Candidates(Struct, frozen=True):
    """What may be offered: some pairs of an `ItemBank`, with each one's item and its recency."""

    pairs: Indices
    items: Indices
    recency: NDArray[np.int64]

    def only(self, some: Flags | Indices) -> "Candidates":
        return Candidates(self.pairs[some], self.items[some], self.recency[some])


class ItemBank:
    """The current items of one type, as pairs of a skill and an item, in the course's order.

    Instruction that is a step of a problem is left out, since it is only shown in its turn.
    """

    def __init__(self, model: SkillsModel, problems: Problems, item_type: str) -> None:
        self.skill, self.item = _columns(
            (skill, index)
            for index, item in enumerate(model.items)
            if item.type == item_type and not item.retired
            if item_type == "practice" or not item.problem
            for skill in model.item_skills[index]
        )
        self.counts = np.bincount(self.skill, minlength=len(model.course.skills))
        self.cost = np.array([item.cost for item in model.items])[self.item]
        self._whole_cost = problems.seconds[self.item]
        self.longest = float(self._whole_cost.max(initial=0))
        self._may_lock = any(skill.requires for skill in model.course.skills)
        # An item is also locked by its other skills, so list those that have prerequisites.
        self._shared, self._sharer = _columns(
            (pair, other)
            for pair, (skill, item) in enumerate(zip(self.skill, self.item, strict=True))
            for other in model.item_skills[item]
            if other != skill and model.course.skills[other].requires
        )

    def of(self, skills: Flags, now: Situation) -> Flags:
        """The pairs of these skills that the request allows and that there is time for."""
        pairs = skills.take(self.skill)
        if now.allowed is not None:
            pairs &= now.allowed.take(self.item)
        if now.seconds_left < self.longest:
            pairs &= self._whole_cost <= now.seconds_left
        return pairs

    def candidates(self, skills: Flags, now: Situation) -> Candidates:
        """The pairs that `of` gives, less those whose item has a locked skill."""
        offered = self.of(_but_not(skills, now.locked) if self._may_lock else skills, now)
        if len(self._shared):
            offered[self._shared.compress(now.locked.take(self._sharer))] = False
        pairs = offered.nonzero()[0]
        items = self.item.take(pairs)
        return Candidates(pairs, items, now.recency.take(items))


class Syllabus:
    """A course's prerequisites and items, as arrays."""

    def __init__(self, model: SkillsModel, with_masteries: bool) -> None:
        self._model, self._with_masteries = model, with_masteries
        self.graph = model.graph
        self.problems = Problems(model)
        self.practice = ItemBank(model, self.problems, "practice")
        self.instruction = ItemBank(model, self.problems, "instruction")
        self._none, self._every_item = self.graph.mask([]), np.ones(len(model.items), bool)
        self._ranks = np.arange(1, len(model.items) + 1, dtype=np.int64)

    def check(self, options: Options) -> None:
        """Refuse options that name what the course does not have."""
        if options.goal or options.include or options.exclude:
            self.goal(options)
            self.allowed(options)
        if options.homework:
            self.homework(options.homework)

    def homework(self, homework: Homework) -> list[int]:
        field = "options.homework.item_ids"
        return [self._model.find_item(item_id, field) for item_id in homework.item_ids]

    def situation(
        self, belief: Belief, progress: Progress, options: Options, due: Flags | None, left: float
    ) -> Situation:
        """Where the learner stands.

        Args:
            due: Mastered skills that are wanted all the same, for review.
            left: The seconds that are left.
        """
        model, stuck = self._model, belief.stuck()
        levels, mastered = (
            model.standing(belief) if self._with_masteries else (_NO_LEVELS, model.flags(belief))
        )
        wanted = self.graph.wanted(self.goal(options), mastered if due is None else mastered & ~due)
        locked = self.graph.locked(mastered) if len(self.graph.dependant) else self._none
        recency, seen = np.zeros(len(self._ranks), np.int64), progress.seen
        recency[seen.astype(np.intp)] = self._ranks[: len(seen)]
        stuck = self._none if stuck is None else stuck & wanted
        return Situation(
            levels, mastered, wanted, locked, stuck, self.allowed(options), recency, left
        )

    def by_preference(self, now: Situation, last: int | None) -> Iterator[Situation]:
        """Divide the allowed items among situations, to be tried in turn.

        The problem of the item `last` comes after all others. Later still come problems with a
        locked step, which are offered only when a skill cannot be practised without them.
        """
        locked = self.problems.locked(now.mastered)
        if last is None and locked is None:
            yield now
            return
        allowed = self._every_item if now.allowed is None else now.allowed
        unlocked = allowed if locked is None else _but_not(allowed, locked)
        others = unlocked.copy()
        for step in () if last is None else self.problems.steps(last):
            others[step] = False
        yield replace(now, allowed=others)
        yield replace(now, allowed=unlocked ^ others)
        if locked is not None:
            yield replace(now, allowed=allowed & locked)

    def first_offered(self, steps: Iterable[int], now: Situation) -> int | None:
        """The first of a problem's steps that the request allows, and that is not used up."""
        for step in steps:
            if (
                self._model.items[step].type != "assessment"
                and (now.allowed is None or now.allowed[step])
                and (self._model.settings.recycle or not now.recency[step])
            ):
                return step
        return None

    def instruction_for(self, belief: Belief, now: Situation) -> Candidates | None:
        """Instruction for the stuck skills that have not yet had as much as they may."""
        if not (len(self.instruction.item) and now.stuck.any()):
            return None
        share = np.minimum(self.instruction.counts, _MOST_INSTRUCTION)
        needy = now.stuck & (belief.columns()["helped"] < share)
        return self._unless_used_up(self.instruction.candidates(needy, now))

    def candidates(self, now: Situation) -> Candidates | None:
        """All the practice that may be offered."""
        skills = now.wanted if now.stuck is self._none else _but_not(now.wanted, now.stuck)
        return self._unless_used_up(self.practice.candidates(skills, now))

    def why_not(self, now: Situation) -> Stop:
        """Why there is nothing to offer, however much time there is."""
        now, bank = replace(now, seconds_left=np.inf), self.practice
        if not now.wanted.any():
            reason = "mastered: every skill in the goal is mastered"
            return Stop(cause=StopCause.MASTERED, reason=reason)
        # The root cause comes first: a stuck or used-up skill also blocks those that need it.
        if (stuck := now.stuck & ~now.locked).any():
            return self._stop(StopCause.STUCK, "practice is not helping with", stuck)
        if len(seen := bank.candidates(now.wanted, now).pairs):
            used_up = self.graph.mask(bank.skill[seen])
            return self._stop(StopCause.EXHAUSTED, "every item has been seen for", used_up)
        if len(items := bank.item[bank.of(now.wanted, now)]):
            waiting = self.graph.mask(bank.skill[np.isin(bank.item, items)])
            unmet = (
                self.graph.mask(self.graph.prerequisite[waiting[self.graph.dependant]])
                & ~now.mastered
            )
            if unmet.any():
                return self._stop(StopCause.BLOCKED, "the items left need mastery of", unmet)
        return self._stop(StopCause.EXHAUSTED, "there is no item to offer for", now.wanted)

    def goal(self, options: Options) -> list[int]:
        return self.graph.find(options.goal, "options.goal")

    def _unless_used_up(self, candidates: Candidates) -> Candidates | None:
        if not self._model.settings.recycle:
            candidates = candidates.only(candidates.recency == 0)
        return candidates if len(candidates.pairs) else None

    def allowed(self, options: Options) -> Flags | None:
        if not (options.include or options.exclude):
            return None
        find = self._model.find_item
        allowed = np.full(len(self._ranks), not options.include)
        allowed[[find(item_id, "options.include") for item_id in options.include]] = True
        allowed[[find(item_id, "options.exclude") for item_id in options.exclude]] = False
        return allowed

    def _stop(self, cause: StopCause, finding: str, skills: Flags) -> Stop:
        ids = (self._model.course.skills[index].id for index in np.flatnonzero(skills))
        return Stop(cause=cause, reason=f"{cause}: {finding} {first_few(ids)}")


def _columns(pairs: Iterable[tuple[int, int]]) -> tuple[Indices, Indices]:
    first, second = np.array(sorted(pairs), np.intp).reshape(-1, 2).T.copy()
    return first, second
