"""Detects a fitted model that was graded by another pass score than its course now has.

Guess and slip describe right and wrong answers, so they hold only while scores are divided into
right and wrong as they were in the fit.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from tutelage.core.courses import validate
from tutelage.core.releases import Bundle
from tutelage.skills.course import Grading, TeacherSettings
from tutelage.skills.parameters import FitGrading, Parameters


def pass_score_of(bundle: Bundle) -> float | None:
    """The pass score that a release grades by."""
    grading = validate(Grading, bundle.course.get("grading", {}))
    return grading.under(validate(TeacherSettings, bundle.teacher)).pass_score


def clash(source: Bundle, target: Bundle) -> str:
    """Why the parameters of `source` would misread the scores of `target`. Empty if they fit."""
    parameters, wanted = Parameters.from_model(source.model), pass_score_of(target)
    fit = parameters.grading or FitGrading(pass_score_of(source))
    if fit.suits(wanted) or not _is_fitted(parameters):
        return ""
    return f"it was fitted with {_words(fit.pass_score)}, and the course has {_words(wanted)}"


def _words(pass_score: float | None) -> str:
    if pass_score is None:
        return "no pass score (a partial score is partial evidence)"
    return f"a pass score of {pass_score:.10g}"


def with_logged_scores(bundle: Bundle, target: Bundle, scores: Iterable[float]) -> Bundle:
    """If a fit does not record whether its log had partial scores, find out from the course's."""
    parameters = Parameters.from_model(bundle.model)
    fit = parameters.grading or FitGrading(pass_score_of(bundle))
    in_doubt = fit.partial is None and {fit.pass_score, pass_score_of(target)} == {1.0, None}
    if in_doubt and _is_fitted(parameters) and any(0 < score < 1 for score in scores):
        parameters = replace(parameters, grading=replace(fit, partial=True))
        return replace(bundle, model=parameters.to_model(bundle.model.name))
    return bundle


def _is_fitted(parameters: Parameters) -> bool:
    return any(own.answers for own in parameters.skills.values())
