"""A skills course's part of the class report, which checks each skill's own parameters."""

from itertools import chain
from typing import Any

from tutelage.core.events import Event, Interaction, time_of
from tutelage.core.releases import Model
from tutelage.core.reporting import (
    UNFITTED,
    CurveAxis,
    CurveLevels,
    CurvePosition,
    ParameterTable,
    Reporter,
    ReportLayout,
    ReportWords,
)
from tutelage.skills.course import SkillsCourse, unteachable_skills
from tutelage.skills.diagnostics import THIN_ANSWERS, fit_findings
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.parameters import Detail, Parameters, finding, threshold_findings

_HEADER = ["Skill", "Known at first", "Learn", "Guess", "Slip", "Forget", "Fitted on", "Notes"]


class SkillsReporter(Reporter):
    words = ReportWords(
        topic="skill",
        topics="skills",
        mastered="mastered",
        level="mastery",
        x="Question number, within the skill",
    )
    layout = ReportLayout(marks_stuck=True, lists_stuck=True, parameters_by_topic=True)
    shows_refit_warnings = False

    def axis(self, model: SkillsModel) -> CurveAxis:
        return _AnswerNumber(model)

    def warnings(self, course: SkillsCourse, model: Model) -> list[str]:
        parameters = Parameters.from_model(model)
        fitted = any(own.answers for own in parameters.skills.values())
        topics = (skill.id for skill in course.skills if not skill.retired)
        bounded = (skill for skill in topics if parameters.details.get(skill, Detail()).at_bound)
        return [
            *(
                fit_findings(course, parameters)
                if fitted
                else (UNFITTED, *threshold_findings(course, parameters))
            ),
            *finding("a value is at the limit of what a fit allows", bounded),
            *finding(
                "wrong answers can lead to high mastery, or fail to lose it", parameters.unsound()
            ),
            *finding("no practice item can be offered for", unteachable_skills(course)),
        ]

    def parameter_table(self, course: SkillsCourse, model: Model) -> ParameterTable:
        parameters, rows = Parameters.from_model(model), []
        for skill in (skill for skill in course.skills if not skill.retired):
            own, detail = parameters.of(skill), parameters.details.get(skill.id, Detail())
            notes = ["few answers" if own.answers else "not fitted"] * (own.answers < THIN_ANSWERS)
            notes += [f"{name} at a limit" for name in detail.at_bound]
            notes += ["threshold out of reach"] * (
                course.teacher.by_threshold
                and parameters.weakest(skill).ceiling() < course.threshold_of(skill)
            )
            chances = (f"{value:.2f}" for value in own.values)
            rows.append([skill.id, *chances, f"{own.answers:,}", "; ".join(notes)])
        return ParameterTable(_HEADER, rows)


class _AnswerNumber(CurveAxis):
    """The x axis numbers the answers on a skill. The level at x is that before answer x."""

    origin = 1

    def __init__(self, model: SkillsModel) -> None:
        self._model = model

    def answer_positions(self, before: Any, done: Interaction) -> list[list[CurvePosition]]:
        model = self._model
        answers, skills = before.columns()["answers"], model.course.skills
        own = [effect.skill for effect in model.task_of(done).effects]
        return [[(skills[n].id, int(answers[n]) + 1) for n in own if not skills[n].retired]]

    def levels(
        self, before: Any, after: Any, event: Event, asked: list[list[CurvePosition]]
    ) -> CurveLevels:
        model = self._model
        for name, x in chain.from_iterable(asked):
            skill = model.skill_index[name]
            if x == self.origin:
                yield (name, x), model.mastery(model.as_of(before, time_of(event)), skill)
            yield (name, x + 1), model.mastery(after, skill)
