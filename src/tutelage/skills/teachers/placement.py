"""Placement's questions, which come before whatever the course's own teacher would offer.

The next question is the one whose answer is expected to remove the most variance from the learner's
chances on the goal's skills. That is read off a sample of plausible learners: a good question is
one on which they disagree, in the same way as they disagree on many skills.
"""

from math import inf

import numpy as np
from msgspec.structs import replace

from tutelage.core.actions import Choice, Options, Practice
from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.core.progress import Progress
from tutelage.core.randomness import RandomStream
from tutelage.core.wording import quote
from tutelage.skills.models.belief import Belief
from tutelage.skills.models.placed import PlacedModel
from tutelage.skills.placement import evidence
from tutelage.skills.placement.paths import systematic_sample
from tutelage.skills.teachers.base import SkillsTeacher

_UNKNOWN = 0.2  # the chance of a right answer that stands for a skill which cannot be skipped
_GUESSERS, _GUESSERS_IF_URGENT = 0.2, 1.0  # for each plausible learner
_MOST_PROOF = 1.3  # the log likelihood against guessing that one right answer can add
_QUESTIONS_TO_PROVE = 4.0  # for each unit of log likelihood that is still needed
_SKILLS_WEIGHED, _ITEMS_TRIED = 64, 64


class PlacementTeacher:
    """Places a learner, checks inferences that are in doubt, and leaves the rest to a teacher."""

    def __init__(self, model: PlacedModel, teacher: SkillsTeacher) -> None:
        self._model, self._teacher, self._syllabus = model, teacher, teacher.syllabus
        items = model.items
        # An assessment is kept for measuring, unless a skill has nothing else to be placed by.
        pairs = [
            (skill, index)
            for index, item in enumerate(items)
            for skill in model.item_skills[index]
            if not item.retired
            and item.type == ("practice" if teacher.bank.counts[skill] else "assessment")
        ]
        skill, item = np.array(pairs, np.intp).reshape(-1, 2).T
        # A problem's later steps may make no sense alone, so they too are a last resort.
        opens = self._syllabus.problems.first[item] == item
        kept = opens | ~model.graph.mask(skill[opens])[skill]
        skill, item = skill[kept], item[kept]
        # Within a skill, first the items that tell most about that skill alone.
        sizes = np.array(list(map(len, model.item_skills)))
        order = np.lexsort((-model.assessor.sharpness(item), sizes[item], skill))
        self._skill, self._item = skill[order], item[order]
        self._cost = np.array([each.cost for each in items])
        self._template = np.array([bool(each.template) for each in items])

    def check(self, options: Options) -> None:
        self._teacher.check(options)

    def decide(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice:
        model, graph = self._model, self._model.graph
        if options.homework:
            return self._teacher.decide(belief, progress, options, randomness)
        if not model.state(belief).over:
            goal = graph.reaching(self._syllabus.goal(options))
            if model.questions_left(belief, goal) and (
                questions := self._questions(belief, progress, options, goal)
            ):
                return Choice(questions[0], tuple(questions[1:]))
        elif (checks := self._checks(belief, progress, options, randomness)) is not None:
            return checks
        return self._teacher.decide(belief, progress, options, randomness)

    def _questions(
        self, belief: Belief, progress: Progress, options: Options, goal: Flags
    ) -> list[Practice]:
        model = self._model
        available = self._available(belief, progress, options).take(self._item)
        pairs = np.flatnonzero(available & goal.take(self._skill))
        if not len(pairs):
            return []
        known = (model.state(belief).columns()["known"] + 0.5) / 256
        doubt = known * (1 - known) * goal
        pairs = self._shortlist(pairs, doubt, max(_ITEMS_TRIED, options.top_k))
        # The skills in doubt stand for the whole goal, each weighted by how many it stands for.
        skills, counts = np.unique(systematic_sample(doubt, _SKILLS_WEIGHED), return_counts=True)
        weights = counts / doubt[skills]
        if np.count_nonzero(goal) <= _SKILLS_WEIGHED:
            skills, weights = np.flatnonzero(goal), np.ones(np.count_nonzero(goal))

        items = np.append(self._item[pairs], model.chains.q_matrix.typical_item(0) + skills)
        chances = model.assessor.chances(samples := self._samples(belief), items)
        # A steady learner may be often right, but has nothing to skip.
        chances[model.assessor.steady(samples), len(pairs) :] = _UNKNOWN
        means = chances.mean(0)
        asked, judged = np.split(chances - means, [len(pairs)], axis=1)
        right = means[: len(pairs)]
        gains = (asked.T @ judged) ** 2 @ weights / (right * (1 - right))
        best: dict[int, int] = {}
        for pair in pairs[np.argsort(-gains.round(6), kind="stable")].tolist():
            if len(best) < options.top_k:
                best.setdefault(self._item.item(pair), self._skill.item(pair))
        return [self._question(belief, skill, item) for item, skill in best.items()]

    def _samples(self, belief: Belief) -> Indices:
        """Plausible learners, and until guessing is ruled out some guessers to tell them from.

        Nothing can be skipped before then, so it matters more as the questions run out.
        """
        model = self._model
        state, samples = model.state(belief), model.samples(belief)
        left = model.questions - state.answers
        if not 0 < state.unproven <= _MOST_PROOF * left:
            return samples
        urgent = left <= min(_QUESTIONS_TO_PROVE * state.unproven + 2, model.questions / 3)
        share = (_GUESSERS_IF_URGENT if urgent else _GUESSERS) * (1 - state.by_factors)
        return model.assessor.with_guessers(samples, round(share * len(samples)))

    def _available(self, belief: Belief, progress: Progress, options: Options) -> Flags:
        """By item, whether it may be asked. A placement asks an item twice only if a template."""
        allowed = self._syllabus.allowed(options)
        asked = inf if options.seconds_left is None else options.seconds_left
        available = self._cost <= min(asked, self._teacher.session_left(belief))
        if allowed is not None:
            available &= allowed
        state = self._model.state(belief)
        # A later placement may ask what was practised before it, where the course recycles items.
        reuses = self._model.settings.recycle and state.again
        answered = evidence.read(state.evidence)["item"]
        spent = np.append(answered, progress.seen[-1:]) if reuses else progress.seen
        available[spent] &= self._template[spent]
        return available

    def _shortlist(self, pairs: Indices, doubt: Floats, size: int) -> Indices:
        """About `size` of the pairs, with more from the skills that are most in doubt."""
        if len(pairs) <= 2 * size:
            return pairs
        starts = self._skill.take(pairs).searchsorted(np.arange(len(doubt) + 1))
        picks = systematic_sample(doubt * (starts[1:] > starts[:-1]), size)
        places = starts[picks] + np.arange(size) - picks.searchsorted(picks)
        kept: Indices = pairs[places[places < starts[picks + 1]]]
        return kept

    def _question(self, belief: Belief, skill: int, item: int) -> Practice:
        model = self._model
        name, number = model.course.skills[skill].id, model.state(belief).answers + 1
        reason = (
            f"placement question {number} of at most {model.questions}: "
            f"an answer on {quote(name)} tells most about what is already known"
        )
        action = replace(self._teacher.offers.of(belief, skill, item, reason), placement=True)
        if not action.generated:
            return action
        usual = round(model.generated.usual[skill], 1)  # which was weighed, and no easier
        return replace(action, difficulty=usual, p_correct=model.p_correct(belief, item))

    def _checks(
        self, belief: Belief, progress: Progress, options: Options, randomness: RandomStream
    ) -> Choice | None:
        """Practice on a skill whose inference is in doubt, if the teacher may offer any."""
        model, graph = self._model, self._model.graph
        doubted = model.to_check(belief)
        if not doubted.any() or (
            belief.problem_step is not None and self._syllabus.problems.after(belief.problem_step)
        ):
            return None
        doubted &= graph.wanted(self._syllabus.goal(options), model.flags(belief))
        goal = [model.course.skills[skill].id for skill in np.flatnonzero(doubted)]
        if not goal:
            return None
        choice = self._teacher.decide(belief, progress, replace(options, goal=goal), randomness)
        action = choice.action
        if not isinstance(action, Practice):
            return None
        if action.skill in goal and not action.instruction:
            reason = f"later work is going badly, so this checks {quote(action.skill)}, "
            action = replace(action, reason=reason + "which placement inferred")
        return replace(choice, action=action)
