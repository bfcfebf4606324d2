"""Fitting and predicting from a log, with no server."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.arrays import Flags
from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.columns import LogColumns
from tutelage.core.courses import validate
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, Answer, Event, View
from tutelage.core.metrics import Scores, score
from tutelage.core.randomness import RandomStream
from tutelage.core.releases import Model, Provenance
from tutelage.core.wording import finding, quote
from tutelage.formats.logs.answer_log import MICROSECOND, AnswerLog
from tutelage.formats.model_file import ModelFile
from tutelage.registry import KINDS, check_model_name
from tutelage.skills import predictors
from tutelage.skills.audit import MasteryAudit
from tutelage.skills.course import Grading, SkillsCourse
from tutelage.skills.diagnostics import known_items
from tutelage.skills.family import FitSettings
from tutelage.skills.limits import check_settings
from tutelage.skills.models.assembly import model_for
from tutelage.skills.models.by_skill import BktModel
from tutelage.skills.parameters import Parameters
from tutelage.skills.steps import StepTable
from tutelage.skills.suggestions import Suggestions

if TYPE_CHECKING:
    from tutelage.skills.fitting.bulk import Predictions

AUDITED_ANSWERS = 60_000  # mastery is judged by the serving code, an answer at a time

_MOST_THREADS = 4  # unless more are asked for, since each can hold 200 MB


class Graded(Struct, frozen=True):
    """The rows of a log that count as evidence, as steps in the course that the log implies.

    Attributes:
        rows: Which of the log's rows they are.
    """

    course: SkillsCourse
    table: StepTable
    rows: Flags | slice

    @property
    def correct(self) -> Flags:
        return self.table.correct


class Plan(Struct, frozen=True):
    """What to fit, and how. `settings` has the keys of a course file's `fitting`."""

    model: str = "bkt"
    seed: int = 0
    settings: Mapping[str, Any] = {}
    threads: int | None = None

    def __post_init__(self) -> None:
        check_model_name("skills", self.model)
        validate(FitSettings, self.settings)
        check_whole("the seed", self.seed, 0, 2**32 - 1)
        check_whole("threads", 1 if self.threads is None else self.threads, 1, 1024)


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if not (isinstance(value, int | np.integer) and least <= value <= most):
        raise InvalidArgument(f"{name} must be a whole number from {least} to {most:,}")


def grade(log: AnswerLog, pass_score: float | None = 1.0) -> Graded:
    """Turn a log into steps. With no pass score, a partial score is drawn as right or wrong."""
    grading = validate(Grading, {"pass_score": pass_score})
    course = validate(SkillsCourse, {**log.course("log"), "grading": grading})
    item_index = {item.id: index for index, item in enumerate(course.items)}
    distinct = [each for each in log.interactions if isinstance(each, Answer | View)]
    steps = [grading.step(answer) for answer in distinct]
    kept = np.array([step is not None for step in steps])
    if not kept.any():
        raise InvalidArgument("the log holds no first attempts")
    answers = log.column("answer")
    rows = slice(None) if kept.all() else kept[answers]  # a slice copies no column
    answers = answers[rows]
    step = np.array([step or 0 for step in steps], np.uint8)[answers]
    partial = kept & [isinstance(each, Answer) and 0 < each.score < 1 for each in distinct]
    if pass_score is None and partial.any():
        credit = np.array([grading.credit(a) if isinstance(a, Answer) else 0 for a in distinct])
        step |= RandomStream("", 0).generator("partial scores").random(len(step)) < credit[answers]
    item = np.array([item_index[answer.item_id] for answer in distinct], np.int32)[answers]
    del answers  # before the next columns take room
    learner, time = (log.column(name)[rows] for name in ("learner", "time"))
    table = StepTable(learner, item, step, time, bool(partial.any()))
    return Graded(course, table, rows)


def fit(
    graded: Graded, plan: Plan, on_progress: OnProgress = ignore_progress
) -> tuple[ModelFile, tuple[str, ...]]:
    """Fit on every learner, and return the model with the diagnostics' warnings."""
    course = graded.course.model_copy(update={"fitting": validate(FitSettings, plan.settings)})
    check_settings(course)
    threads = plan.threads or min(os.cpu_count() or 1, _MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        digest = pool.submit(graded.table.digest)
        fitter = KINDS["skills"].fitter(course, plan.model, map_shards=pool.map)
        result = fitter.fit(graded.table, int(plan.seed), on_progress)
        provenance = Provenance(snapshot=digest.result(), seed=int(plan.seed))
    finally:
        pool.shutdown(cancel_futures=True)
    pass_score = course.grading.pass_score
    file = ModelFile(model=result.model, provenance=provenance, pass_score=pass_score)
    return file, result.warnings


def parameters_of(model: Model) -> Parameters:
    if model.kind != "skills":
        raise InvalidArgument(f"a {quote(model.kind)} model is not one of skills and answers")
    check_model_name("skills", model.name, fitted=True)
    parameters = Parameters.from_model(model)
    predictors.check(model.name, parameters.predictor)
    return parameters


def predict(file: ModelFile, graded: Graded) -> "Predictions":
    """Each answer's prediction, from that learner's earlier ones alone."""
    from tutelage.skills.fitting.bulk import predict_table  # loads numba, which grading need not

    return predict_table(BktModel(graded.course, parameters_of(file.model)), graded.table)


def evaluate(file: ModelFile, graded: Graded) -> Scores:
    """Score the predictions, and on a sample of learners what a course would call mastered."""
    course, table = graded.course, graded.table
    audit = MasteryAudit(model_for(course, parameters_of(file.model), course.teacher))
    sample = table.sample(AUDITED_ANSWERS, RandomStream("", 0).generator("audit"), AUDITED_ANSWERS)
    for start, end in pairwise(sample.bounds()):
        own = sample[start:end]
        columns = (own.item.tolist(), own.correct.tolist(), own.time.tolist())
        audit.add(
            Event("", Answer(course.items[item].id, float(right)), EPOCH + time * MICROSECOND)
            for item, right, time in zip(*columns, strict=True)
        )
    return replace(score(predict(file, graded).p_correct, table.correct), mastery=audit.scores())


class Gaps(Struct, frozen=True):
    """Mismatches between a log and a model.

    Attributes:
        skills, items: Those in the log that the model has no fit for.
        lacking: Warnings about columns that the model needs and the log lacks.
    """

    skills: list[str]
    items: list[str]
    lacking: list[str]

    @classmethod
    def between(cls, file: ModelFile, graded: Graded) -> "Gaps":
        parameters, course = parameters_of(file.model), graded.course
        known, lacking = known_items(parameters), []
        if parameters.decay and graded.table.time.max() < 0:
            lacking.append(
                "the model forgets over time, and the log has no times; see --column time=NAME"
            )
        by_resource = any(detail.resources for detail in parameters.details.values())
        if by_resource and not any(item.resource for item in course.items):
            lacking.append(
                "the model learns by resource, and the log has none; pass --column resource=NAME"
            )
        return cls(
            [skill.id for skill in course.skills if not parameters.of(skill).answers],
            [item.id for item in course.items if known and item.id not in known],
            lacking,
        )

    @property
    def warnings(self) -> list[str]:
        unseen = finding(
            "the model has no fit for these skills, so pooled values stand in", self.skills
        )
        return unseen + self.lacking


def suggest(graded: Graded, seed: int) -> Suggestions:
    from tutelage.skills.fitting import mining

    return mining.suggest(graded.course, graded.table, int(Plan(seed=seed).seed))


def rehearse_scoring() -> None:
    """Load or compile the kernel with which a refit compares releases."""
    from tutelage.skills.scoring.scorer import scorer_for

    course = rehearse().course
    scorer_for(model_for(course, Parameters(), course.teacher)).losses([], LogColumns.of([]), None)


def rehearse(*plans: Plan) -> Graded:
    """Load or compile the kernels that some plans need, by fitting a tiny log. Returns the log."""
    items = [{"id": name, "skills": [name[0]]} for name in ("a1", "a2", "b1", "b2")]
    values = {"id": "tiny", "kind": "skills", "skills": [{"id": "a"}, {"id": "b"}], "items": items}
    rows = np.arange(96, dtype=np.int32)
    table = StepTable(rows // 8, rows % 4, (rows % 7 % 2).astype(np.uint8), rows.astype(np.int64))
    graded = Graded(validate(SkillsCourse, values), table, slice(None))
    for plan in plans:
        fit(graded, plan)
    return graded
