"""`tutelage inspect` and `import`: reading a log of past answers, and storing it in a course."""

from collections import Counter
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tutelage.cli.courses.definitions import summary
from tutelage.cli.options.common import (
    CourseId,
    Json,
    PassScore,
    ServerOptions,
    Timeout,
    actor,
    grouped,
)
from tutelage.cli.options.log import LogSource
from tutelage.cli.output import complain, emit, progress_bar, table
from tutelage.core.errors import FailedPrecondition
from tutelage.core.wording import count

if TYPE_CHECKING:
    from tutelage.formats.logs.account import Account


@grouped
def inspect(log: LogSource, pass_score: PassScore = 1.0, as_json: Json = False) -> None:
    """Show how a log file would be read.

    Prints the format and columns that were recognised, and counts the answers, learners, items and
    skills. It stores nothing and needs no server.
    """
    import numpy as np

    from tutelage.core.courses import validate
    from tutelage.core.events import View
    from tutelage.skills.course import Grading

    grading, answers = validate(Grading, {"pass_score": pass_score}), log.read()
    tally: Counter[str] = Counter()
    for done, rows in zip(
        answers.interactions, np.bincount(answers.column("answer")).tolist(), strict=False
    ):
        if (step := grading.step(done)) is None:
            tally["views" if isinstance(done, View) else "later_attempts"] += rows
        else:
            tally["answers"] += rows
            tally["correct"] += rows * (step & 1)
    period = answers.period()
    counts = {
        **{name: tally[name] for name in ("answers", "correct", "later_attempts", "views")},
        "learners": len(answers.learners),
        "items": len(answers.item_skills),
        "skills": len(answers.skills),
    }
    details = {"format": answers.format, "columns": answers.columns, "period": period}
    rows = [
        *((f"{role} column", name) for role, name in answers.columns.items()),
        ("rows", _totals(answers.account)),
        *((name.replace("_", " "), f"{number:,}") for name, number in counts.items()),
        ("times", " to ".join(map(str, period)) if period else "none"),
    ]
    emit(
        as_json,
        {**counts, **details, **_account(answers.account)},
        *table(("format", answers.format), rows),
    )


@dataclass(frozen=True, repr=False)
class _ImportServerOptions(ServerOptions):
    timeout: Timeout = 60.0


@grouped
def import_log(
    course: CourseId,
    log: LogSource,
    create: Annotated[
        bool,
        typer.Option(
            "--create", help="Create the course, or add the items that it lacks, from the log."
        ),
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Say what would happen, and store nothing.")
    ] = False,
    allow_repeats: Annotated[
        bool,
        typer.Option(
            "--allow-repeats", help="Store rows even if they seem to repeat stored events."
        ),
    ] = False,
    *,
    server: _ImportServerOptions,
    as_json: Json = False,
) -> None:
    """Import past events from a log file into a course.

    Running it again records nothing twice, so an import that was interrupted can be repeated. The
    exit status is 1 if any row is refused.
    """
    from tutelage.formats.files.text import naming
    from tutelage.importing import backfill

    with server.connect() as client:
        target = backfill.Backfill(client, course, create, dry_run)
        rows = log.read(target.check, every_event=True)
        with progress_bar("checking") as bar:
            refusal = "" if allow_repeats else target.find_overlap(rows, bar)
        if refusal and not dry_run:
            raise FailedPrecondition(f"{log.path}: nothing was stored, because {refusal}")
        with naming(log.path):
            applied = target.extend_course(rows, actor())
        with progress_bar("comparing" if dry_run else "importing") as bar:
            done = target.send(rows, bar)
    complain("error", *(f"{log.path}: {cause}" for cause in done.refusals))
    counts = {name: getattr(done, name) for name in ("recorded", "duplicates", "refused", "erased")}
    emit(
        as_json,
        {**counts, "dry_run": dry_run, "refusal": refusal, **_account(rows.account)},
        f"Rows: {_totals(rows.account)}.",
        *([summary(applied, dry_run)] if applied.total_changes else []),
        f"{'Would record' if dry_run else 'Recorded'} {count(done.recorded, 'event')}; "
        f"{done.duplicates:,} were there already"
        + (f"; {done.erased:,} were of erased learners" if done.erased else "")
        + (f"; {done.refused:,} were refused." if done.refused else "."),
        *([f"But the import would be refused: {refusal}."] if refusal else []),
    )
    if done.refused:
        raise typer.Exit(1)


def _totals(account: "Account") -> str:
    return ", ".join(f"{number:,} {fate}" for fate, number in account.totals().items())


def _account(account: "Account") -> dict[str, Any]:
    return {"rows": account.totals(), "findings": account.findings(), "notes": account.notes()}
