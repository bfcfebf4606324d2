"""Mastery learning: practise each skill whose prerequisites are met, until it is mastered."""

import numpy as np

from tutelage.core.actions import Choice, Options, Practice, Stop
from tutelage.core.progress import Progress
from tutelage.core.randomness import Dice
from tutelage.core.words import quote
from tutelage.skills.course import TeacherSettings
from tutelage.skills.model import Belief, BktModel
from tutelage.skills.syllabus import Syllabus


class MasteryTeacher:
    """Offers unseen items in the author's order, and then the one seen longest ago."""

    def __init__(self, model: BktModel, settings: TeacherSettings) -> None:
        self._model = model
        self._syllabus = Syllabus(model, settings)

    def check(self, options: Options) -> None:
        self._syllabus.check(options)

    def decide(self, belief: Belief, progress: Progress, options: Options, dice: Dice) -> Choice:
        offers = self._syllabus.offers(belief, progress, options)
        if isinstance(offers, Stop):
            return Choice(offers)
        actions: dict[int, Practice] = {}
        for pair in np.argsort(offers.recency, kind="stable"):
            item = offers.items[pair]
            if item not in actions:
                actions[item] = self._practice(
                    belief, offers.skills[pair], item, seen=offers.recency[pair] > 0
                )
            if len(actions) == options.top_k:
                break
        best, *others = actions.values()
        return Choice(best, tuple(others))

    def _practice(self, belief: Belief, skill: int, item: int, seen: bool) -> Practice:
        course = self._model.course
        mastery = self._model.mastery(belief, skill)
        return Practice(
            item=course.items[item].id,
            skill=course.skills[skill].id,
            payload=course.items[item].payload,
            mastery=mastery,
            p_correct=self._model.p_correct(belief, item),
            reason=(
                f"{quote(course.skills[skill].id)} is not mastered yet (mastery {mastery:.2f}, "
                f"target {self._model.targets[skill]:.2f}), and this item "
                + ("was seen longest ago" if seen else "is unseen")
            ),
        )
