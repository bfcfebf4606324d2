"""The commands that read a log: `inspect`, `fit`, `evaluate`, `predict` and `import`."""

import csv
import sys
import time
from collections.abc import Iterator
from itertools import compress
from pathlib import Path
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from tutelage.cli.courses import summary
from tutelage.cli.log_argument import LogSource, reads_log
from tutelage.cli.options import (
    LOCAL,
    Address,
    Course,
    Json,
    ModelPath,
    Seed,
    Timeout,
    actor,
    connect,
    setting,
)
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.words import count

PassScore = Annotated[float, setting("--pass-score", "The least score that counts as right.")]

_LISTED_REFUSALS = 10
_PREDICTION_COLUMNS = ("line", "learner", "item", "correct", "p_correct")


@reads_log
def inspect(log: LogSource, pass_score: PassScore = 1.0, as_json: Json = False) -> None:
    """Show how a log is read."""
    from tutelage.batch import grade

    answers = log.read()
    correct = grade(answers, pass_score).correct
    period = answers.period()
    counts = {
        "answers": len(correct),
        "correct": int(correct.sum()),
        "later_attempts": len(answers) - len(correct),
        "learners": len(answers.learners),
        "items": len(answers.item_skills),
        "skills": len(answers.skills),
    }
    details = {"format": answers.format, "columns": answers.columns, "period": period}
    rows = [
        *((f"{role} column", name) for role, name in answers.columns.items()),
        *((name.replace("_", " "), f"{number:,}") for name, number in counts.items()),
        ("times", " to ".join(map(str, period)) if period else "none"),
    ]
    emit(
        as_json,
        {**counts, **details, "notes": answers.notes},
        *table(("format", answers.format), rows),
    )


@reads_log
def fit(
    log: LogSource,
    out: Annotated[Path, typer.Option(help="The model file to write.")],
    model: Annotated[str, setting("--model", "bkt, or bkt-f for forgetting.")] = "bkt",
    seed: Seed = 0,
    pass_score: PassScore = 1.0,
    as_json: Json = False,
) -> None:
    """Fit a model to a log."""
    from tutelage import batch

    _protect(log.path, out=out)
    graded = batch.grade(log.read(), pass_score)
    started = time.perf_counter()
    with progress_bar("fitting") as bar:
        file, warnings = batch.fit(graded, model, seed, bar)
    seconds = time.perf_counter() - started
    file.write(out)
    complain("warning", *warnings)
    answers, skills = len(graded.correct), len(graded.course.skills)
    emit(
        as_json,
        {"model": model, "answers": answers, "skills": skills, "fit_seconds": seconds},
        f"Fitted {model} to {count(answers, 'answer')} on {count(skills, 'skill')} "
        f"in {seconds:.1f} s, and wrote {out}.",
    )


@reads_log
def evaluate(model_file: ModelPath, log: LogSource, as_json: Json = False) -> None:
    """Score a model on a log. Each answer is predicted from that learner's earlier ones."""
    scores, _ = _predict(model_file, log)
    emit(as_json, scores, _sentence(scores))


@reads_log
def predict(
    model_file: ModelPath,
    log: LogSource,
    out: Annotated[Path | None, typer.Option(help="Write the CSV here, not to stdout.")] = None,
    as_json: Json = False,
) -> None:
    """Write each answer's P(correct) as CSV. It rests on that learner's earlier answers."""
    from tutelage.formats.text import replacing

    _protect(log.path, model_file, out=out)
    scores, rows = _predict(model_file, log)
    if out:
        with replacing(out) as draft, draft.open("w", encoding="utf-8", newline="") as file:
            _write_csv(file, rows)
        emit(as_json, scores, _sentence(scores), f"Wrote {out}.")
    elif as_json:
        predictions = [dict(zip(_PREDICTION_COLUMNS, row, strict=True)) for row in rows]
        emit(as_json, {**scores, "predictions": predictions})
    else:
        _write_csv(sys.stdout, rows)


def _protect(*inputs: Path, out: Path | None) -> None:
    if out and out.resolve() in [path.resolve() for path in inputs]:
        raise InvalidArgument(f"--out {out} would overwrite an input")


def _predict(model_file: Path, log: LogSource) -> tuple[dict[str, Any], Iterator[tuple[Any, ...]]]:
    from tutelage import batch
    from tutelage.core.metrics import score
    from tutelage.formats.model_file import ModelFile
    from tutelage.formats.text import naming
    from tutelage.skills.parameters import finding

    file, answers = ModelFile.read(model_file), log.read()
    graded = batch.grade(answers, file.pass_score)
    with naming(model_file):
        p_correct, unseen = batch.predict(file, graded)
    complain(
        "warning",
        *finding("the model has no fit for these skills, so pooled values stand in", unseen),
    )
    rows = zip(compress(answers.rows(), graded.rows), graded.correct, p_correct, strict=True)
    return (
        {**asdict(score(p_correct, graded.correct)), "unseen_skills": len(unseen)},
        (
            (row.line, row.learner, row.answer.item_id, int(right), float(p))
            for row, right, p in rows
        ),
    )


def _sentence(scores: dict[str, Any]) -> str:
    auc = "undefined" if scores["auc"] is None else f"{scores['auc']:.4f}"
    return (
        f"{count(scores['answers'], 'answer')}: AUC {auc}, "
        f"log loss {scores['log_loss']:.4f}, RMSE {scores['rmse']:.4f}"
    )


def _write_csv(file: Any, rows: Iterator[tuple[Any, ...]]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(_PREDICTION_COLUMNS)
    for row in rows:  # a leading apostrophe stops a spreadsheet from running an id as a formula
        writer.writerow(f"'{c}" if isinstance(c, str) and c[0] in "=+-@" else c for c in row)


@reads_log
def import_log(
    course: Course,
    log: LogSource,
    create: Annotated[
        bool, typer.Option("--create", help="Derive the course, or items it lacks, from the log.")
    ] = False,
    address: Address = LOCAL,
    timeout: Timeout = 60.0,
    as_json: Json = False,
) -> None:
    """Backfill a course's history from a log. Running it again records nothing twice."""
    from tutelage import backfill
    from tutelage.formats.text import naming

    answers = log.read()
    with connect(address, timeout) as client:
        with naming(log.path), progress_bar("checking") as bar:
            applied = backfill.prepare(client, course, answers, create, actor(), bar)
        with progress_bar("importing") as bar:
            imported = backfill.send(client, course, answers, bar)
    complain("error", *(f"{log.path}: {cause}" for cause in imported.refused[:_LISTED_REFUSALS]))
    refused = len(imported.refused)
    emit(
        as_json,
        {"recorded": imported.recorded, "duplicates": imported.duplicates, "refused": refused},
        *([summary(applied)] if applied.total_changes else []),
        f"Recorded {count(imported.recorded, 'event')}; {imported.duplicates:,} were there already"
        + (f"; {refused:,} were refused." if refused else "."),
    )
    if refused:
        raise typer.Exit(1)
