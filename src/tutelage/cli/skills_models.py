"""Commands that fit, score and explain skills models from log files, with no server."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer
from msgspec.structs import asdict

from tutelage.cli.options.common import Json, ModelPath, PassScore, Seed, grouped, setting
from tutelage.cli.options.log import LogSource
from tutelage.cli.options.skills_fit import SkillsFitOptions
from tutelage.cli.output import complain, emit, progress_bar, say_csv, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count

if TYPE_CHECKING:
    from tutelage.core.metrics import Scores
    from tutelage.formats.logs.answer_log import AnswerLog
    from tutelage.formats.model_file import ModelFile
    from tutelage.offline.skills.batch import Graded
    from tutelage.skills.fitting.bulk import Predictions

_PREDICTION_COLUMNS = ("line", "learner", "item", "correct", "p_correct")


@grouped
def fit(
    log: LogSource,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    options: SkillsFitOptions,
    pass_score: PassScore = 1.0,
    as_json: Json = False,
) -> None:
    """Fit a skills model to a log of answers.

    Writes a model file for `evaluate`, `predict`, `diagnose` or `release publish`. It needs no
    server.
    """
    from tutelage.offline.skills import batch

    _protect(log.path, out=out)
    graded = batch.grade(log.read(), pass_score)
    with progress_bar("loading kernels") as bar:
        started = time.perf_counter()
        batch.rehearse(batch.Plan())
        loaded = time.perf_counter()
        file, warnings = batch.fit(graded, options.plan, lambda done: bar(done, "fitting"))
    seconds = time.perf_counter() - loaded
    file.write(out)
    complain("warning", *warnings)
    answers, skills, name = len(graded.correct), len(graded.course.skills), file.model.name
    losses = file.model.parameters.get("candidates", {})
    rows = [(tried, f"{loss:.4f}") for tried, loss in losses.items()]
    emit(
        as_json,
        {"model": name, "answers": answers, "skills": skills, "candidates": losses}
        | {"fit_seconds": seconds, "load_seconds": loaded - started},
        *(table(("model", "held-out log loss"), rows) if rows else ()),
        f"Fitted {name} to {count(answers, 'answer')} on {count(skills, 'skill')} "
        f"in {seconds:.1f} s, and wrote {out}.",
    )


@grouped
def evaluate(model_file: ModelPath, log: LogSource, as_json: Json = False) -> None:
    """Score a skills model on a log of answers.

    Prints the AUC, log loss, RMSE and calibration of its predictions, and how learners did after it
    judged that they had mastered a skill. Use a log that the model was not fitted to.
    """
    from tutelage.offline.skills import batch

    file, _, graded, unseen = _open(model_file, log)
    with progress_bar("replaying"):
        scores = batch.evaluate(file, graded)
    emit(
        as_json,
        asdict(scores) | unseen,
        _sentence(scores),
        *_mastery(scores),
        *_calibration(scores),
    )


@grouped
def predict(
    model_file: ModelPath,
    log: LogSource,
    out: Annotated[
        Path | None, typer.Option(help="Write the CSV to this file instead of standard output.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Predict each answer in a log with a skills model.

    Writes CSV with each answer's probability of being right, given only that learner's earlier
    answers.
    """
    from tutelage.core.metrics import score
    from tutelage.formats.files.writing import csv_lines, new_file
    from tutelage.offline.skills import batch

    _protect(log.path, model_file, out=out)
    file, answers, graded, unseen = _open(model_file, log)
    found = batch.predict(file, graded)
    scores, rows = score(found.p_correct, graded.correct), _rows(answers, graded, found)
    result = asdict(scores) | unseen
    if out:
        with new_file(out) as written:
            written.writelines(f"{line}\n".encode() for line in csv_lines(rows))
        emit(as_json, result, _sentence(scores), f"Wrote {out}.")
    elif as_json:
        header = next(rows)
        emit(as_json, {**result, "predictions": [dict(zip(header, r, strict=True)) for r in rows]})
    else:
        say_csv(rows)


@grouped
def cross_validate(
    log: LogSource,
    options: SkillsFitOptions,
    by: Annotated[
        Literal["learner", "time"], setting("--by", "Hold out learners, or later answers.")
    ] = "learner",
    folds: Annotated[int, setting("--folds", "How many folds to fit and score.", min=2)] = 5,
    pass_score: PassScore = 1.0,
    as_json: Json = False,
) -> None:
    """Cross-validate a skills model on a log.

    Fits the model several times, and scores each fit on the answers that were held out of it.
    """
    from tutelage.offline.skills import batch, cross_validation

    graded = batch.grade(log.read(), pass_score)
    with progress_bar("fitting") as bar:
        found = cross_validation.cross_validate(graded, options.plan, by, folds, bar)
    complain("note", *found.notes)
    each = zip(found.models, found.folds, strict=True)
    emit(
        as_json,
        {**asdict(found.scores), "folds": found.folds, "models": found.models},
        *(f"fold {n}, {name}, {_sentence(scores)}" for n, (name, scores) in enumerate(each, 1)),
        f"In all, {_sentence(found.scores)}",
        *_calibration(found.scores),
    )


@grouped
def suggest(
    log: LogSource, seed: Seed = 0, pass_score: PassScore = 1.0, as_json: Json = False
) -> None:
    """Suggest prerequisites and similar skills from a log.

    Nothing is changed. To adopt a suggestion, edit the course file.
    """
    from tutelage.offline.skills import batch

    found = batch.suggest(batch.grade(log.read(), pass_score), seed)
    needs = [(p.skill, p.requires, f"{p.strength:.2f}", p.learners) for p in found.prerequisites]
    alike = [(*s.skills, f"{s.correlation:.2f}", s.learners) for s in found.similar]
    emit(
        as_json,
        found,
        *(
            table(("skill", "may require", "strength", "learners"), needs)
            if needs
            else ["No prerequisite stands out."]
        ),
        "",
        *(
            table(("skill", "is like", "correlation", "learners"), alike)
            if alike
            else ["No two skills look alike."]
        ),
    )


def compile_kernels() -> None:
    """Compile the skills fitting code ahead of time.

    The first fit otherwise spends time compiling it into the cache. This is useful when building a
    container image.
    """
    from tutelage.offline.skills import batch

    with progress_bar("compiling"):
        timed = batch.Plan(settings={"time_forgetting": True})
        batch.suggest(batch.rehearse(timed, batch.Plan("bkt-fis"), batch.Plan("bkt-plus")), seed=0)
        batch.rehearse_scoring()
    emit(False, None, "The kernels are compiled.")


def _protect(*inputs: Path, out: Path | None) -> None:
    if out and out.resolve() in [path.resolve() for path in inputs]:
        raise InvalidArgument(f"--out {out} would overwrite an input")


def _open(
    model_file: Path, log: LogSource
) -> tuple["ModelFile", "AnswerLog", "Graded", dict[str, int]]:
    """Return the model file, the log, the graded log, and counts of unseen skills and items."""
    from tutelage.formats.files.text import naming
    from tutelage.formats.model_file import ModelFile
    from tutelage.offline.skills import batch

    file, answers = ModelFile.read(model_file), log.read()
    graded = batch.grade(answers, file.pass_score)
    with naming(model_file):
        gaps = batch.Gaps.between(file, graded)
    complain("warning", *gaps.warnings)
    return (
        file,
        answers,
        graded,
        {"unseen_skills": len(gaps.skills), "unseen_items": len(gaps.items)},
    )


def _rows(
    answers: "AnswerLog", graded: "Graded", found: "Predictions"
) -> Iterator[tuple[Any, ...]]:
    """A header, and then the predictions."""
    abilities = [] if found.ability is None else [found.ability.data]
    yield _PREDICTION_COLUMNS + ("ability",) * len(abilities)
    yield from zip(
        answers.column("line")[graded.rows].data,
        (answers.learners[learner] for learner in graded.table.learner.data),
        (graded.course.items[item].id for item in graded.table.item.data),
        map(int, graded.correct),
        found.p_correct.data,
        *abilities,
        strict=True,
    )


def _mastery(scores: "Scores") -> list[str]:
    found = scores.mastery
    assert found
    among = (
        f"In a sample of {found.answers:,} answers, a" if found.answers < scores.answers else "A"
    )
    first = f"{among} course would have called a skill mastered {count(found.declared, 'time')}"
    if found.answers_to_master is None:
        return [f"{first}."]
    lines = [f"{first}, after {found.answers_to_master:.1f} answers on average."]
    if found.wrong_share is not None and found.lost_share is not None:
        lines.append(
            f"Those learners got {found.wrong_share:.1%} of their next three answers on it wrong "
            f"({count(found.next_answers, 'answer')}), and lost it {100 * found.lost_share:.1f} "
            "times in 100 answers."
        )
    return lines


def _sentence(scores: "Scores") -> str:
    auc = "undefined" if scores.auc is None else f"{scores.auc:.4f}"
    return (
        f"{count(scores.answers, 'answer')}: AUC {auc}, log loss {scores.log_loss:.4f}, "
        f"RMSE {scores.rmse:.4f}, calibration error {scores.calibration_error:.4f}"
    )


def _calibration(scores: "Scores") -> list[str]:
    rows = [
        (f"{b.predicted:.3f}", f"{b.observed:.3f}", f"{b.answers:,}") for b in scores.calibration
    ]
    return ["", *table(("predicted", "observed", "answers"), rows)]
