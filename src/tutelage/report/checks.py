"""The model's parameters, and reasons not to trust them."""

import math
from typing import Any

from tutelage.report.survey import Survey
from tutelage.skills.course import SkillsCourse, unteachable_skills
from tutelage.skills.diagnostics import THIN_ANSWERS, fit_findings
from tutelage.skills.parameters import Detail, Parameters, finding, threshold_findings

_UNFITTED = "the model has not been fitted to any answers yet, so it runs on assumed values"
_LEAST_GAP = 0.1
_STANDARD_ERRORS = 3
_MEANINGS = {
    "alpha": "How firmly an example rules out what contradicts it",
    "noise": "Share of answers given at random",
    "persistence": "How far a learner keeps to one rule between answers",
    "memory": "Share of what was learned that outlasts each new example",
    "absorption": "Chance of taking in a picture, from the weakest learner to the strongest",
    "strength": "How far a picture moves a belief, from the weakest learner to the strongest",
    "answers": "Answers that these were fitted on",
}


def warnings(survey: Survey) -> list[str]:
    return [*_of_parameters(survey), *survey.warnings, *_of_predictions(survey)]


def _of_parameters(survey: Survey) -> list[str]:
    course, model = survey.engine.course, survey.engine.bundle.model
    if not isinstance(course, SkillsCourse):
        return [] if model.parameters.get("answers") else [_UNFITTED]
    parameters = Parameters.from_model(model)
    fitted = any(own.answers for own in parameters.skills.values())
    details = (parameters.details.get(skill, Detail()) for skill in survey.engine.model.topics)
    bounded = (s for s, d in zip(survey.engine.model.topics, details, strict=True) if d.at_bound)
    return [
        *(
            fit_findings(course, parameters)
            if fitted
            else (_UNFITTED, *threshold_findings(course, parameters))
        ),
        *finding("a value is at the limit of what a fit allows", bounded),
        *finding(
            "wrong answers can lead to high mastery, or fail to lose it", parameters.unsound()
        ),
        *finding("no practice item can be offered for", unteachable_skills(course)),
    ]


def _of_predictions(survey: Survey) -> list[str]:
    """Name the topics on which predictions are off by more than chance, and by enough to matter."""
    gaps = {}
    for topic in survey.engine.model.topics:
        total = survey.curves.total(topic)
        if total.answers >= THIN_ANSWERS:
            gap = (total.right - total.predicted) / total.answers
            if abs(gap) > max(_LEAST_GAP, _STANDARD_ERRORS * 0.5 / math.sqrt(total.answers)):
                gaps[topic] = gap
    worst = sorted(gaps, key=lambda topic: -abs(gaps[topic]))
    return [
        *finding("learners do much worse than predicted on", (t for t in worst if gaps[t] < 0)),
        *finding("learners do much better than predicted on", (t for t in worst if gaps[t] > 0)),
    ]


def parameter_table(survey: Survey) -> tuple[list[str], list[list[str]]]:
    """A header and rows: one for each skill, or in other courses for each parameter."""
    course, model = survey.engine.course, survey.engine.bundle.model
    if not isinstance(course, SkillsCourse):
        values = model.parameters
        rows = [
            [key, _number(values[key]), text] for key, text in _MEANINGS.items() if key in values
        ]
        return ["Parameter", "Value", "Meaning"], rows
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
        rows.append([skill.id, *chances, _number(own.answers), "; ".join(notes)])
    return [
        "Skill",
        "Known at first",
        "Learn",
        "Guess",
        "Slip",
        "Forget",
        "Fitted on",
        "Notes",
    ], rows


def _number(value: Any) -> str:
    if isinstance(value, list | tuple):
        return " to ".join(map(_number, value))
    return f"{value:,}" if isinstance(value, int) else f"{value:.3g}"
