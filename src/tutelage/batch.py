"""Fitting and predicting from a log, with no server."""

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.courses import validate
from tutelage.core.errors import InvalidArgument
from tutelage.core.protocols import Report, ignore_progress
from tutelage.core.releases import Provenance
from tutelage.core.words import quote
from tutelage.formats.logs.table import AnswerLog
from tutelage.formats.model_file import ModelFile
from tutelage.registry import KINDS, check_model_name
from tutelage.skills.course import Grading, SkillsCourse
from tutelage.skills.parameters import Parameters
from tutelage.skills.steps import StepTable


class Graded(Struct, frozen=True):
    """The rows of a log that are evidence, as steps in the course that the log implies.

    Attributes:
        rows: Which of the log's rows they are.
    """

    course: SkillsCourse
    table: StepTable
    rows: NDArray[np.bool_]

    @property
    def correct(self) -> NDArray[np.bool_]:
        return (self.table.step & 1).astype(bool)


def grade(log: AnswerLog, pass_score: float = 1.0) -> Graded:
    grading = validate(Grading, {"pass_score": pass_score})
    course = validate(SkillsCourse, {**log.course("log"), "grading": grading})
    item_index = {item.id: index for index, item in enumerate(course.items)}
    steps = [grading.step(answer) for answer in log.answers]
    rows = np.array([step is not None for step in steps])[log.answer]
    if not rows.any():
        raise InvalidArgument("the log holds no first attempts")
    answers = log.answer[rows]
    table = StepTable(
        learner=log.learner[rows],
        item=np.array([item_index[answer.item_id] for answer in log.answers], np.int32)[answers],
        step=np.array([step or 0 for step in steps], np.uint8)[answers],
    )
    return Graded(course, table, rows)


def fit(
    graded: Graded, model_name: str, seed: int = 0, report: Report = ignore_progress
) -> tuple[ModelFile, tuple[str, ...]]:
    """Fit on every learner, and return the model with the diagnostics' warnings."""
    check_model_name("skills", model_name)
    table = graded.table
    result = KINDS["skills"].fitter(graded.course, model_name).fit(table, seed, report)
    provenance = Provenance(snapshot=table.digest(), seed=seed)
    pass_score = graded.course.grading.pass_score
    return ModelFile(
        model=result.model, provenance=provenance, pass_score=pass_score
    ), result.warnings


def predict(file: ModelFile, graded: Graded) -> tuple[NDArray[np.float64], list[str]]:
    """P(correct) for each answer, from earlier ones alone, and the skills that the model lacks."""
    from tutelage.skills.fitting import predict_table  # loads numba, which grading does not need

    if file.model.kind != "skills":
        raise InvalidArgument(f"a {quote(file.model.kind)} model cannot predict a log of answers")
    check_model_name("skills", file.model.name)
    parameters = Parameters.from_model(file.model)
    unseen = [skill.id for skill in graded.course.skills if not parameters.of(skill).answers]
    return predict_table(graded.course, parameters, graded.table), unseen
