"""Reading events by a skills course's rules: what was worked on, and how it went."""

from collections.abc import Sequence

from tutelage.core.actions import Practice
from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import (
    Answer,
    Interaction,
    Mark,
    PlacementRequest,
    Reset,
    Seed,
    SkillAnswer,
    View,
    field_of,
    misfit,
    restarts_skills,
)
from tutelage.core.wording import quote
from tutelage.skills.bkt import StepKind
from tutelage.skills.chains import BktChains
from tutelage.skills.course import ANSWERS, SkillsCourse, TeacherSettings
from tutelage.skills.models.generated import GeneratedQuestions, Task
from tutelage.skills.q_matrix import ItemTraits

OVERRIDES = (Reset, Mark, Seed, PlacementRequest)
"""The events that set a skill's state, and are nothing that the learner did."""

NO_TRAITS = ItemTraits()

_OF_AN_ITEM = (Answer, View)


class SkillsGrader:
    """The `Grader` of a skills course, which needs no belief.

    Attributes:
        items: The course's items, and then each skill's typical item, as in the Q-matrix.
        grading: The course's grading, as it applies with this teacher.
        places: Whether learners are given a placement.
    """

    places = False

    def __init__(self, course: SkillsCourse, chains: BktChains, settings: TeacherSettings) -> None:
        self.course, self.chains, self.grading = course, chains, course.grading.under(settings)
        self.skill_index = {skill.id: index for index, skill in enumerate(course.skills)}
        self.item_index = {item.id: index for index, item in enumerate(course.items)}
        self.item_skills = chains.q_matrix.item_skills
        self.generated = GeneratedQuestions(course, chains)
        self.items = course.items + self.generated.items

    def find_item(self, item_id: str, field: str) -> int:
        """An item's index, or `InvalidArgument` naming `field`."""
        return find_entry(self.course, self.item_index, "item", item_id, field)

    def offered(self, action: Practice) -> int:
        """The index of an action's item. For a generated question, its skill's typical item."""
        if action.generated:
            return self.chains.q_matrix.typical_item(self.skill_index[action.skill])
        return self.item_index[action.item]

    def check(self, interaction: Interaction) -> None:
        if isinstance(interaction, SkillAnswer | Reset | Mark | Seed):
            self._skills_of(interaction)
            return
        if isinstance(interaction, PlacementRequest):
            if not self.places:
                raise InvalidArgument("the course has no placement", field_of(interaction))
            return
        if not isinstance(interaction, _OF_AN_ITEM):
            raise misfit(interaction, "skills")
        answered = isinstance(interaction, Answer)
        field = "event.answer.item_id" if answered else "event.view.item_id"
        item = self.course.items[self.find_item(interaction.item_id, field)]
        if answered and item.type == "instruction":
            raise InvalidArgument(f"{quote(item.id)} is instruction, so it takes no score", field)

    def shown(self, interaction: Interaction) -> Sequence[int]:
        if isinstance(interaction, _OF_AN_ITEM):
            return (self.item_index[interaction.item_id],)
        if restarts_skills(interaction):
            assert isinstance(interaction, Reset | Mark)
            return self._items_of(set(self._skills_of(interaction)))
        return ()  # a generated question is new each time

    def _skills_of(self, event: SkillAnswer | Reset | Mark | Seed) -> list[int]:
        try:
            return [self.skill_index[name] for name in event.skill_ids]
        except KeyError as error:
            field = f"{field_of(event)}.{'skills' if isinstance(event, Seed) else 'skill_ids'}"
            return [find_entry(self.course, self.skill_index, "skill", error.args[0], field)]

    def _items_of(self, skills: set[int]) -> list[int]:
        return [item for item, own in enumerate(self.item_skills) if not skills.isdisjoint(own)]

    def _item_of(self, interaction: Interaction) -> int:
        if isinstance(interaction, _OF_AN_ITEM):
            return self.item_index[interaction.item_id]
        assert isinstance(interaction, SkillAnswer)  # `check` has ensured it
        return self.chains.q_matrix.typical_item(self.skill_index[interaction.skill_ids[0]])

    def task(self, item: int) -> Task:
        traits = self.chains.q_matrix.questions.get(item, NO_TRAITS)
        return Task((item,), self.chains.effects[item], traits)

    def task_of(self, interaction: Interaction) -> Task:
        """What was worked on, in an answer or a view."""
        if isinstance(interaction, SkillAnswer):
            return self.generated.task(self._skills_of(interaction), interaction.difficulty)
        return self.task(self._item_of(interaction))

    def outcomes(self, interaction: Interaction) -> Sequence[float]:
        if isinstance(interaction, OVERRIDES):
            return ()
        _, step, credit = self.interpret(interaction)
        return () if step is None or step is StepKind.INSTRUCTED else (credit,)

    def assesses(self, interaction: Interaction) -> bool:
        if isinstance(interaction, OVERRIDES):
            return False
        return self.items[self._item_of(interaction)].type == "assessment"

    def interpret(self, interaction: Interaction) -> tuple[int, StepKind | None, float]:
        """The index of the interaction's item, its kind of step, and its credit.

        For a generated question, that is the typical item of its first skill.
        """
        item = self._item_of(interaction)
        step = self.grading.step(interaction, self.items[item].type)
        if isinstance(interaction, ANSWERS) and step is not StepKind.INSTRUCTED:
            return item, step, self.grading.credit(interaction)
        return item, step, 0.0
