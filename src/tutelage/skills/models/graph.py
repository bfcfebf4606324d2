"""The whole-learner model on a course with prerequisites, where evidence flows along the graph.

Doing well on a skill suggests that its prerequisites are known, and doing badly suggests that the
skills which depend on it are not. So an unmastered skill's level is drawn toward those of such
neighbours: more if they have many answers, and less if they are far off or it has many of its own.

This is worked out when a belief is read, and is never stored. A dependant therefore recovers as
soon as its prerequisite does. It never grants or takes away a mastery; only placement skips skills.
"""

from collections.abc import Sequence
from math import exp

import numpy as np

from tutelage.core.arrays import Flags, Floats, Indices
from tutelage.skills.bkt import shifted
from tutelage.skills.course import SkillsCourse, TeacherSettings
from tutelage.skills.models.belief import Belief, SkillStatus
from tutelage.skills.models.generated import Task
from tutelage.skills.models.whole_learner import STEEPNESS, WholeLearnerModel, unmastered_cap
from tutelage.skills.parameters import Parameters

_NEAREST = 16  # ancestors, and descendants, that a skill's answers reach
_FALLOFF = 0.85  # for each further edge between two skills
_HALF_TRUST = 2.0  # answers on a skill, at which they count for half
_SURE = 1e-4


class _Neighbours:
    """Each skill's nearest ancestors, or descendants, in rows padded with a weight of 0."""

    def __init__(self, edges: Sequence[Sequence[int]]) -> None:
        self.skills: Indices = np.zeros((len(edges), _NEAREST), np.intp)
        self.weights: Floats = np.zeros((len(edges), _NEAREST))
        self.of: list[list[int]] = []
        for skill, direct in enumerate(edges):
            near, layer, weight = dict[int, float](), direct[:_NEAREST], 1.0
            while layer and len(near) < _NEAREST:
                near |= dict.fromkeys(layer, weight)
                layer = [s for each in layer for s in edges[each][:_NEAREST] if s not in near]
                weight *= _FALLOFF
            self.of.append(list(near)[:_NEAREST])
            self.skills[skill, : len(near)] = self.of[-1]
            self.weights[skill, : len(near)] = list(near.values())[:_NEAREST]


class GraphModel(WholeLearnerModel):
    def __init__(
        self, course: SkillsCourse, parameters: Parameters, settings: TeacherSettings
    ) -> None:
        super().__init__(course, parameters, settings)
        dependants: list[list[int]] = [[] for _ in course.skills]
        for skill, needs in enumerate(self.graph.requires):
            for each in needs:
                dependants[each].append(skill)
        self._up, self._down = _Neighbours(self.graph.requires), _Neighbours(dependants)
        # For each skill, those whose answers can reach it from above and from below.
        self._lifters, self._sinkers = (_reversed(each.of) for each in (self._up, self._down))

    def _flow(self, belief: Belief, levels: Floats, flags: Flags) -> tuple[Indices, Floats]:
        """The skills that their neighbours' answers move, and by what log odds of level."""
        columns, graph = belief.columns(), self.graph
        answers, run = columns["answers"], columns["run"]
        waiting = graph.dependant.compress(~flags.take(graph.prerequisite))
        lifting = waiting.compress(run.take(waiting) > 0)
        sinking = np.flatnonzero((run < 0) > columns["mastered"])
        shifts = np.zeros(len(levels))
        for sources, near, sign in ((lifting, self._up, 1), (sinking, self._down, -1)):
            if len(sources):
                targets, own = near.skills[sources], answers.take(sources)[:, None]
                gaps = _logit(levels.take(sources))[:, None] - _logit(levels.take(targets))
                pulls = gaps * near.weights[sources] * (own / (own + _HALF_TRUST) * sign)
                strongest = np.zeros(len(levels))
                np.maximum.at(strongest, targets.ravel(), pulls.ravel())
                shifts += sign * strongest
        moved = np.flatnonzero((shifts != 0) > flags)
        return moved, shifts.take(moved) * _HALF_TRUST / (answers.take(moved) + _HALF_TRUST)

    def _shift(self, belief: Belief, skill: int) -> float:
        """One skill's `_flow`. In ordinary teaching there is none, which is quick to see."""
        if not (
            any(belief.status(each).run > 0 for each in self._lifters[skill])
            or any(_failing(belief.status(each)) for each in self._sinkers[skill])
        ):
            return 0.0
        moved, shifts = self._flow(belief, *super()._standing(belief))
        return float(shifts[moved == skill].sum())

    def _standing(self, belief: Belief) -> tuple[Floats, Flags]:
        levels, flags = super()._standing(belief)
        moved, shifts = self._flow(belief, levels, flags)
        if len(moved):
            raised = shifted(levels.take(moved), np.exp(shifts))
            levels[moved] = np.minimum(raised, unmastered_cap(raised, self._thresholds.take(moved)))
        return levels, flags

    def _mastery(self, belief: Belief, skill: int) -> float:
        level = super()._mastery(belief, skill)
        if shift := self._shift(belief, skill):
            level = shifted(level, exp(shift))
            return min(level, unmastered_cap(level, self.target(skill)))
        return level

    def typical_chances(self, belief: Belief) -> Floats:
        chances = super().typical_chances(belief)
        moved, shifts = self._flow(belief, *super()._standing(belief))
        chances[moved] = shifted(chances[moved], np.exp(shifts / STEEPNESS))
        return np.maximum(chances, self._least_chances)

    def chance(self, belief: Belief, task: Task) -> float:
        """A fitted model's prediction stands, since it was validated as it is."""
        chance, skills = super().chance(belief, task), [effect.skill for effect in task.effects]
        if self.fitted or not (shift := sum(self._shift(belief, skill) for skill in skills)):
            return chance
        chance = shifted(chance, exp(shift / len(skills) / STEEPNESS))
        return max(chance, task.traits.least_chance)


def _failing(status: SkillStatus) -> bool:
    return status.run < 0 and not status.mastered


def _reversed(rows: list[list[int]]) -> list[list[int]]:
    found: list[list[int]] = [[] for _ in rows]
    for source, targets in enumerate(rows):
        for target in targets:
            found[target].append(source)
    return found


def _logit(levels: Floats) -> Floats:
    log_odds: Floats = np.log((levels + _SURE) / (1 + _SURE - levels))
    return log_odds
