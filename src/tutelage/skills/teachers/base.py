"""The steps of a decision, which every skills teacher shares.

1. The `Syllabus` works out the learner's `Situation`: what is wanted, locked and stuck.

2. `SetWork` comes first: the request's homework, or the rest of a problem that has been begun.

3. A learner who is stuck gets instruction, if the course has any.

4. Otherwise the teacher ranks the `Candidates`, the practice that may be offered. This is the only
step in which teachers differ.

5. If there are none, it stops and says why.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from math import floor, inf

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.actions import Choice, Options, Practice, Stop, StopCause
from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.events import EPOCH
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.sessions import come_back_at
from tutelage.core.wording import quote
from tutelage.skills import bkt
from tutelage.skills.models import sessions
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.offers import Offers
from tutelage.skills.teachers.set_work import SetWork
from tutelage.skills.teachers.syllabus import Candidates, Situation, Syllabus

_LONGEST_WAIT = 100 * 365 * bkt.DAY
_TIMEDELTA = np.dtype("m8[s]")
_NEAR_ENOUGH = 0.1  # a P(correct) within this of `success_rate` is as good as any
# Only so many are compared with `success_rate`, since a prediction can take tens of microseconds.
_SKILLS_TRIED, _ITEMS_TRIED = 8, 32


class SkillsTeacher(ABC):
    """Helps a learner who is stuck, and otherwise offers the best practice that there is time for.

    Among candidates of equal rank, unseen items come first, in the course's order, and then the one
    seen longest ago. Except under `stop: threshold`, the item just shown comes after all others.
    """

    ranks_by_mastery = True

    def __init__(self, model: SkillsModel) -> None:
        self.model = model
        self.syllabus = Syllabus(model, self.ranks_by_mastery)
        self.bank = self.syllabus.practice
        self.offers = Offers(model, self.syllabus)
        self._set_work = SetWork(model, self.syllabus, self.offers)

    @abstractmethod
    def rank(self, belief: Belief, now: Situation, candidates: Candidates) -> Floats | None:
        """A score for each candidate, where higher is better. None if all are equal."""

    @abstractmethod
    def why(self, belief: Belief, candidates: Candidates, pick: int, score: float) -> str:
        """The clause that ends the reason given for this pick."""

    def due(self, belief: Belief) -> Flags | None:
        """Mastered skills that should be practised all the same."""
        return None

    def return_times(self, belief: Belief) -> Floats:
        """When each mastered skill will be offered again, where the model forgets over time."""
        return self.model.fade_times(belief)

    def stop(self, belief: Belief, now: Situation, options: Options) -> Stop:
        syllabus, stop = self.syllabus, self.syllabus.why_not(now)
        if not self.model.forgets:
            return stop
        goal = (
            syllabus.graph.mask(syllabus.goal(options)) if options.goal else syllabus.graph.active
        )
        resting = goal & ~now.wanted & (self.bank.counts > 0)
        resting.put(self.model.exempt(belief), False)
        soonest = self.return_times(belief).min(initial=inf, where=resting)
        if soonest > max(belief.now, 0) + _LONGEST_WAIT:
            return stop
        if stop.cause is StopCause.MASTERED:
            stop = replace(stop, reason=f"{stop.reason}, and none is due for review")
        return replace(stop, come_back=come_back_at(soonest))

    def break_tie(
        self, candidates: Candidates, tied: Indices | None, randomness: RandomStream
    ) -> tuple[int, float]:
        """Choose among the `tied` candidates (None for all), and return the choice's chance."""
        if tied is None:
            return _least(candidates.recency), 1.0
        return int(tied[_least(candidates.recency.take(tied))]), 1.0

    def check(self, options: Options) -> None:
        self.syllabus.check(options)

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        asked = inf if options.seconds_left is None else options.seconds_left
        left = min(asked, self.session_left(belief))
        now = self.syllabus.situation(belief, progress, options, self.due(belief), left)
        if choice := self._set_work.choose(belief, now, options):
            return choice
        last = self._just_shown(progress)
        picks = list(islice(self._picks(belief, now, last, randomness), options.top_k))
        if picks:
            actions, chances = zip(*picks, strict=True)
            return Choice(actions[0], actions[1:], chances[0])
        if left == inf or not next(
            self._picks(belief, replace(now, seconds_left=inf), None, randomness), None
        ):
            return Choice(self.stop(belief, now, options))
        reason = f"budget: no item fits in the {int(max(left, 0))} seconds left of this session"
        rested = left < asked and sessions.spent(belief.clocks, belief.now)
        when = EPOCH + timedelta(seconds=sessions.next_start(belief.clocks)) if rested else None
        return Choice(Stop(cause=StopCause.BUDGET, reason=reason, come_back=when))

    def _just_shown(self, progress: Progress) -> int | None:
        """The item just shown, if it should come only after all others."""
        if self.model.settings.by_threshold or not progress.packed_seen:
            return None
        item: int = progress.seen.item(-1)
        return None if self.model.items[item].template else item

    def session_left(self, belief: Belief) -> float:
        budget = self.model.settings.session_seconds
        if budget is None:
            return inf
        if spent := sessions.spent(belief.clocks, belief.now):
            return budget - spent
        # A session's first item may be of any length, or a long one could never be offered.
        return max(budget, self.bank.longest, self.syllabus.instruction.longest)

    def _picks(
        self, belief: Belief, now: Situation, last: int | None, randomness: RandomStream
    ) -> Iterator[tuple[Practice, float]]:
        """Each item that may be offered, best first, with the chance of its coming next."""
        if self.model.settings.instruct is not False and (
            lessons := self.syllabus.instruction_for(belief, now)
        ):
            skills = self.syllabus.instruction.skill[lessons.pairs]
            order = np.argsort(lessons.recency, kind="stable")
            first_skills: dict[int, int] = {}
            for item, skill in zip(lessons.items[order], skills[order], strict=True):
                first_skills.setdefault(item, skill)
            for item, skill in first_skills.items():
                yield self._action(belief, skill, item, None), 1.0
        for part in self.syllabus.by_preference(now, last):
            if (candidates := self.syllabus.candidates(part)) is None:
                continue
            scores = self.rank(belief, now, candidates)
            if (target := self.model.settings.success_rate) is not None:
                near = self._near(belief, candidates, scores, target)
                yield from self._in_order(belief, now, *_only(candidates, scores, near), randomness)
                problems = self.syllabus.problems.first[candidates.items]
                candidates, scores = _only(candidates, scores, ~np.isin(problems, problems[near]))
            yield from self._in_order(belief, now, candidates, scores, randomness)

    def _in_order(
        self,
        belief: Belief,
        now: Situation,
        candidates: Candidates,
        scores: Floats | None,
        randomness: RandomStream,
    ) -> Iterator[tuple[Practice, float]]:
        problems = self.syllabus.problems
        while len(candidates.pairs):
            tied = None if scores is None else (scores == scores.max()).nonzero()[0]
            pick, chance = self.break_tie(candidates, tied, randomness)
            why = self.why(belief, candidates, pick, 0.0 if scores is None else scores[pick])
            skill, item = (
                self.bank.skill.item(candidates.pairs.item(pick)),
                candidates.items.item(pick),
            )
            action = self._action(belief, skill, item, why)
            if action.problem:
                action = self._from_the_start(belief, now, item, action)
                if chance < 1:  # drawing any of its steps would have started the problem
                    chance *= np.isin(problems.steps(item), candidates.items).sum().item()
            yield action, chance
            others = problems.first[candidates.items] != problems.first[item]
            candidates, scores = _only(candidates, scores, others)

    def _from_the_start(
        self, belief: Belief, now: Situation, item: int, picked: Practice
    ) -> Practice:
        """The action that starts the problem of a step that was picked."""
        first = self.syllabus.first_offered(self.syllabus.problems.steps(item), now)
        if first is None or first == item:
            return picked
        reason = f"this leads up to {quote(picked.item)}, where {picked.reason}"
        return self.offers.unranked(belief, now, first, reason)

    def _near(
        self, belief: Belief, candidates: Candidates, scores: Floats | None, rate: float
    ) -> Indices:
        """Of the best few candidates on the best few skills, those nearest the success rate."""
        scores = np.zeros(len(candidates.pairs)) if scores is None else scores
        starts = np.flatnonzero(np.diff(self.bank.skill[candidates.pairs], prepend=-1))
        ends = np.append(starts[1:], len(scores))
        keys = np.minimum.reduceat(candidates.recency, starts), -np.maximum.reduceat(scores, starts)
        skills = np.lexsort(keys)[:_SKILLS_TRIED]
        each = _ITEMS_TRIED // len(skills)
        spans = [slice(starts[skill], ends[skill]) for skill in skills]
        best = [s.start + np.lexsort((candidates.recency[s], -scores[s]))[:each] for s in spans]
        tried = np.sort(np.concatenate(best))
        misses = np.abs(
            [self.model.p_correct(belief, item) - rate for item in candidates.items[tried]]
        )
        near: Indices = tried[misses <= max(_NEAR_ENOUGH, misses.min())]
        return near

    def _action(self, belief: Belief, skill: int, item: int, why: str | None) -> Practice:
        """The action that offers an item. It is instruction if `why` is None."""
        model = self.model
        name, mastery = model.course.skills[skill].id, model.mastery(belief, skill)
        shown = f"mastery {floor(mastery * 100) / 100:.2f}"  # never rounded up to its target
        if why is None:
            reason = f"practice is not helping with {quote(name)}, so this is instruction"
        elif belief.status(skill).mastered:
            reason = f"{quote(name)} is due for review ({shown}), and {why}"
        else:
            reason = f"{quote(name)} is not mastered yet ({shown}, {model.aim(skill)}), and {why}"
        return self.offers.of(belief, skill, item, reason, mastery)


def _least(recency: NDArray[np.int64]) -> int:
    """`argmin`, on the values viewed as timedeltas.

    On integers numpy uses AVX-512, after which some Xeons run everything slower for a while. That
    added 7% to a whole `Step` call.
    """
    return int(recency.view(_TIMEDELTA).argmin())


def _only(
    candidates: Candidates, scores: Floats | None, some: Flags | Indices
) -> tuple[Candidates, Floats | None]:
    return candidates.only(some), None if scores is None else scores[some]
