"""A skills course's part of the class report, which checks each skill's own parameters."""

from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np

from tutelage.core.events import Answer, Event, Interaction, time_of
from tutelage.core.releases import Model
from tutelage.core.reporting import (
    UNFITTED,
    CurveAxis,
    CurveLevels,
    CurvePosition,
    Outline,
    ParameterTable,
    Reporter,
    ReportLayout,
    ReportWords,
    Trouble,
)
from tutelage.core.trace import Move
from tutelage.core.wording import finding
from tutelage.skills.course import ANSWERS, WHOLE_LEARNER, Skill, SkillsCourse, unteachable_skills
from tutelage.skills.diagnostics import THIN_ANSWERS, fit_findings
from tutelage.skills.models.base import SkillsModel
from tutelage.skills.models.belief import Belief
from tutelage.skills.parameters import Detail, Parameters, threshold_findings

_HEADER = ["Skill", "Known at first", "Learn", "Guess", "Slip", "Forget", "Fitted on", "Notes"]
_STRUGGLING_RUN, _STRUGGLING_MISSES = 5, 6
_UNSOUND = "wrong answers can lead to high mastery, or fail to lose it"


class SkillsReporter(Reporter):
    words = ReportWords(
        topic="skill",
        topics="skills",
        mastered="mastered",
        level="mastery",
        item="question",
        x="Question number, within the skill",
    )
    layout = ReportLayout(
        marks_stuck=True, lists_stuck=True, parameters_by_topic=True, takes_marks=True
    )
    shows_refit_warnings = False
    judges_items = True

    def outline(self, model: SkillsModel) -> Outline:
        skills = [skill for skill in model.course.skills if not skill.retired]
        return Outline(
            rules=_rules(model),
            payloads={item.id: item.payload for item in model.course.items},
            titles={skill.id: skill.title for skill in skills if skill.title},
            requires={skill.id: skill.requires for skill in skills if skill.requires},
        )

    def items_asked(self, model: SkillsModel, done: Interaction) -> Sequence[str]:
        return [done.item_id if isinstance(done, Answer) else ""]

    def troubles(self, model: SkillsModel, belief: Belief) -> list[Trouble]:
        own = belief.columns()
        misses, answers, run = own["misses"].astype(int), own["answers"], own["run"]
        mostly_wrong = (misses >= _STRUGGLING_MISSES) & (3 * misses >= 2 * answers) & (run < 2)
        troubled = np.flatnonzero(own["stuck"] | (run <= -_STRUGGLING_RUN) | mostly_wrong)
        skills = ((n, model.course.skills[n]) for n in troubled.tolist())
        return [
            Trouble(model.topics.index(skill.id), int(misses[n]), int(answers[n]))
            for n, skill in skills
            if not skill.retired
        ]

    def moves(
        self, model: SkillsModel, before: Belief, after: Belief, event: Event
    ) -> Sequence[Move]:
        """For an answer this reads only its own skills, as a course may have thousands."""
        if not isinstance(event.interaction, ANSWERS):
            return super().moves(model, before, after, event)
        old, new = (model.as_of(belief, time_of(event)) for belief in (before, after))
        own = (effect.skill for effect in model.task_of(event.interaction).effects)
        return [
            Move(
                skill.id,
                model.mastery(old, n),
                model.mastery(new, n),
                new.status(n).mastered or n in new.overrides.marked,
                new.status(n).stuck,
            )
            for n in own
            if not (skill := model.course.skills[n]).retired
        ]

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
            *finding(_UNSOUND, parameters.unsound()),
            *finding("no practice item can be offered for", unteachable_skills(course)),
        ]

    def topic_warnings(self, course: SkillsCourse, model: Model) -> Mapping[str, Sequence[str]]:
        parameters = Parameters.from_model(model)
        unsound, unteachable = set(parameters.unsound()), set(unteachable_skills(course))
        return {
            skill.id: _notes(course, parameters, skill)
            + [_UNSOUND] * (skill.id in unsound)
            + ["no practice item can be offered"] * (skill.id in unteachable)
            for skill in course.skills
        }

    def parameter_table(self, course: SkillsCourse, model: Model) -> ParameterTable:
        parameters, rows = Parameters.from_model(model), []
        for skill in (skill for skill in course.skills if not skill.retired):
            own, notes = parameters.of(skill), _notes(course, parameters, skill)
            chances = (f"{value:.2f}" for value in own.values)
            rows.append([skill.id, *chances, f"{own.answers:,}", "; ".join(notes)])
        return ParameterTable(_HEADER, rows)


def _notes(course: SkillsCourse, parameters: Parameters, skill: Skill) -> list[str]:
    own, detail = parameters.of(skill), parameters.details.get(skill.id, Detail())
    notes = ["few answers" if own.answers else "not fitted"] * (own.answers < THIN_ANSWERS)
    notes += [f"{name} at a limit" for name in detail.at_bound]
    return notes + ["threshold out of reach"] * (
        course.teacher.by_threshold
        and parameters.weakest(skill).ceiling() < course.threshold_of(skill)
    )


def _rules(model: SkillsModel) -> dict[str, str]:
    course, rule, patience = model.course, model.settings.stop_rule, model.settings.stuck_after
    thresholds = {course.threshold_of(skill) for skill in course.skills}
    target = f"{max(thresholds) * 100:g}%" if len(thresholds) == 1 else "the skill's threshold"
    mastered = f"Mastery has reached {target}."
    stuck = (
        f"{patience} wrong answers since it was last mastered, or the model expects that more "
        "practice cannot lead to mastery."
    )
    if rule == WHOLE_LEARNER:
        mastered += " At 95%, four of the next five answers should be right."
        stuck = (
            f"{patience} wrong answers with little sign of progress, {2 * patience} in all, or the "
            "same question wrong again and again."
        )
    elif rule != "threshold":
        mastered = f"Practice goes on {model.aim(0)}, and ends with a right answer."
    return {
        "Mastered": mastered,
        "Struggling": f"The last {_STRUGGLING_RUN} answers were wrong. Or at least "
        f"{_STRUGGLING_MISSES}, and two thirds of all, were wrong, unless the last two were right.",
        "Stuck": f"{stuck} The skill is then left for a teacher.",
    }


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
