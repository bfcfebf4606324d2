"""How evidence along prerequisites moves an unfitted release's predictions, as in `GraphModel`.

That works on every skill at once, with numpy. This finds the same shift for one skill.
"""

import math
from typing import Any

from tutelage.native.sharing import inlined
from tutelage.skills.bkt import shifted
from tutelage.skills.models.graph import _HALF_TRUST, _logit
from tutelage.skills.models.whole_learner import _BENEFIT, STEEPNESS, unmastered_cap
from tutelage.skills.scoring import beliefs
from tutelage.skills.scoring.beliefs import Arrays
from tutelage.skills.scoring.layout import Graph, Records


@inlined
def with_flow(
    graph: Graph, skills: Records, belief: Arrays, effects: Records, chance: float, least: float
) -> Any:
    """A prediction for an item with these effects, as `GraphModel.chance` gives it."""
    shift = 0.0
    for effect in effects:
        shift += _shift(graph, skills, belief, effect.skill)
    if not shift:
        return chance
    return max(shifted(chance, math.exp(shift / len(effects) / STEEPNESS)), least)


@inlined
def _shift(graph: Graph, skills: Records, belief: Arrays, target: int) -> Any:
    own, mastered = _standing(skills, belief, target)
    if mastered:
        return 0.0
    up = down = 0.0
    for at in range(graph.bounds[target], graph.bounds[target + 1]):
        source, weight = graph.sources[at], graph.weights[at]
        status = belief.states[source].status
        if belief.states[source].learner != belief.learner[0].number or status.run * weight <= 0:
            continue
        if _is_waiting(graph, skills, belief, source) if weight > 0 else not status.mastered:
            gap = _logit(_standing(skills, belief, source)[0]) - _logit(own)
            pull = gap * weight * status.answers / (status.answers + _HALF_TRUST)
            up, down = (max(up, pull), down) if weight > 0 else (up, max(down, pull))
    return (up - down) * _HALF_TRUST / (belief.states[target].status.answers + _HALF_TRUST)


@inlined
def _is_waiting(graph: Graph, skills: Records, belief: Arrays, skill: int) -> bool:
    """Whether any of its prerequisites is not mastered."""
    for at in range(graph.requires_bounds[skill], graph.requires_bounds[skill + 1]):
        if not beliefs.is_mastered(belief, skills[graph.requires[at]], graph.requires[at]):
            return True
    return False


@inlined
def _standing(skills: Records, belief: Arrays, index: int) -> Any:
    """As `WholeLearnerModel._standing`, for a skill that the learner has met."""
    judge, level = skills[index].judge, beliefs.level_of(belief, skills[index], index)
    if belief.states[index].status.mastered and judge._keeps(index, level):
        return shifted(level, _BENEFIT), True
    return min(level, unmastered_cap(level, judge._thresholds.item(index))), False
