"""What a fit says of each skill, and how far it can be trusted."""

import math

from msgspec import Struct
from msgspec.structs import asdict

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import finding
from tutelage.skills import predictors
from tutelage.skills.bkt import THRESHOLD
from tutelage.skills.course import SkillsCourse
from tutelage.skills.parameters import Detail, Parameters, threshold_findings
from tutelage.skills.predictors.bkt_plus import BktPlusParameters
from tutelage.skills.predictors.extended_bkt import ExtendedBktParameters

THIN_ANSWERS = 50


class SkillDiagnosis(Struct, frozen=True, kw_only=True):
    """One skill's fitted parameters, and how much data they rest on.

    Attributes:
        learners, correct: The numbers of learners and of right answers. None if the model does not
            record them.
        thin: There are so few answers that the fit leans on the values pooled over all skills.
        at_bound: The parameters that were held back by a bound, or by the rule that wrong answers
            must not lead to mastery.
        answers_to_master: How many right answers in a row take a new learner to mastery under
            `stop: threshold`. None if no run is enough. Where values differ by item, this is for
            the median item.
    """

    skill: str
    learners: int | None
    answers: int
    correct: int | None
    init: float
    learn: float
    guess: float
    slip: float
    forget: float
    half_life_days: float | None
    growth: float | None
    thin: bool
    at_bound: tuple[str, ...]
    answers_to_master: int | None


def diagnose(parameters: Parameters, threshold: float = THRESHOLD) -> list[SkillDiagnosis]:
    if not 0 < threshold < 1:
        raise InvalidArgument("the threshold is a mastery, between 0 and 1")
    found = []
    for skill, own in parameters.skills.items():
        detail = parameters.details.get(skill, Detail())
        needs = [
            each.right_answers_needed(threshold)
            for each in parameters.variants(skill, own) or [own]
        ]
        needs.sort(key=lambda answers: answers or math.inf)
        found.append(
            SkillDiagnosis(
                skill=skill,
                learners=detail.learners,
                correct=detail.correct,
                **asdict(own),
                half_life_days=detail.decay.half_life_days if detail.decay else None,
                growth=detail.decay.growth if detail.decay else None,
                thin=own.answers < THIN_ANSWERS,
                at_bound=detail.at_bound,
                answers_to_master=needs[len(needs) // 2],
            )
        )
    return found


def fit_findings(course: SkillsCourse, parameters: Parameters) -> tuple[str, ...]:
    """The warnings to show after a fit."""
    answers = {s.id: parameters.of(s).answers for s in course.skills if not s.retired}
    return (
        *finding(
            "no answers, so declared or pooled values stand in",
            (skill for skill, count in answers.items() if not count),
        ),
        *finding(
            f"fewer than {THIN_ANSWERS} answers, so the fit leans on pooled values",
            (skill for skill, count in answers.items() if 0 < count < THIN_ANSWERS),
        ),
        *threshold_findings(course, parameters),
    )


def discovered_skills(parameters: Parameters) -> dict[str, str]:
    """Each item's skill, if the model discovered skills of its own."""
    found = predictors.read(parameters.predictor) if parameters.predictor else None
    return dict(found.item_skills) if isinstance(found, ExtendedBktParameters) else {}


def known_items(parameters: Parameters) -> set[str] | None:
    """The items that the model was fitted to, or None if it keeps no such list."""
    found = predictors.read(parameters.predictor) if parameters.predictor else None
    items = set(
        found.items if isinstance(found, BktPlusParameters) else discovered_skills(parameters)
    )
    return items.union(*(detail.items for detail in parameters.details.values())) or None
