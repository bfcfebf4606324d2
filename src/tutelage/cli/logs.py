"""`tutelage inspect` and `tutelage import`."""

from typing import Annotated

import typer

from tutelage.cli.courses import summary
from tutelage.cli.log_argument import LogSource
from tutelage.cli.options import (
    LOCAL,
    Address,
    Course,
    Json,
    PassScore,
    Timeout,
    actor,
    connect,
    grouped,
)
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.words import count

_LISTED_REFUSALS = 10


@grouped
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


@grouped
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
