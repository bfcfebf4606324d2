"""The action that offers an item or a generated question, however it came to be chosen."""

import math

from tutelage.core.actions import Practice
from tutelage.core.events import MAX_DIFFICULTY, SkillAnswer
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.teachers.syllabus import Situation, Syllabus

_SUCCESS_RATE = 0.7
_FURTHEST_AIM = 1.5  # in log odds from a usual question; any further is hardly the same skill


class Offers:
    """Builds `Practice` actions."""

    def __init__(self, model: SkillsModel, syllabus: Syllabus) -> None:
        self._model, self._problems = model, syllabus.problems

    def of(
        self, belief: Belief, skill: int, item: int, reason: str, mastery: float | None = None
    ) -> Practice:
        """Offer an item to work on one of its skills, whose `mastery` may be known already."""
        model = self._model
        entry, about, difficulty = model.items[item], model.course.skills[skill], None
        if not entry.id:
            difficulty = self._difficulty(belief, skill, item)
            chance = model.chance(belief, model.task_of(SkillAnswer((about.id,), 1, difficulty)))
        elif entry.type == "instruction":
            chance = model.typical_chance(belief, skill)
        else:
            chance = model.p_correct(belief, item)
        steps = self._problems.steps(item) if entry.problem else ()
        return Practice(
            item=entry.id,
            skill=about.id,
            skill_title=about.title or "",
            payload=entry.payload,
            mastery=model.mastery(belief, skill) if mastery is None else mastery,
            p_correct=chance,
            reason=reason,
            instruction=entry.type == "instruction",
            generated=not entry.id,
            difficulty=difficulty,
            problem=entry.problem or "",
            step=steps.index(item) + 1 if steps else 0,
            steps=len(steps),
        )

    def unranked(self, belief: Belief, now: Situation, item: int, reason: str) -> Practice:
        """Offer an item that was not chosen for a skill. It names one that is wanted, if any is."""
        skill = max(self._model.item_skills[item], key=now.wanted.item)
        return self.of(belief, skill, item, reason)

    def _difficulty(self, belief: Belief, skill: int, typical: int) -> float:
        """The difficulty at which the learner should succeed about as often as the course wants."""
        model, aim = self._model, 0.0
        if model.settings.stop_rule != "streak":  # it would count a run of easy questions in full
            p, rate = model.p_correct(belief, typical), model.settings.success_rate or _SUCCESS_RATE
            aim = _within(math.log(p / (1 - p) * (1 - rate) / rate), _FURTHEST_AIM)
        return round(_within(aim + model.generated.usual[skill], MAX_DIFFICULTY), 1) + 0.0


def _within(value: float, limit: float) -> float:
    return max(-limit, min(value, limit))
