"""`tutelage course apply`, `edit`, `delete`, `show` and `list`: the courses that a server holds."""

import sys
from typing import Annotated

import typer

from tutelage.cli.options.common import (
    CourseId,
    CoursePath,
    Json,
    ServerOptions,
    Yes,
    actor,
    grouped,
)
from tutelage.cli.output import complain, confirm, emit, fields, table
from tutelage.core.errors import InvalidArgument
from tutelage.core.releases import Applied
from tutelage.core.wording import count

app = typer.Typer(help="Create, apply, edit, read and delete courses.", no_args_is_help=True)

_LISTED_CHANGES = 40

DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the changes without applying them.")]
Retire = Annotated[
    bool,
    typer.Option(
        "--retire", help="Allow the file to retire more than a fifth of the course's content."
    ),
]


@app.command()
@grouped
def apply(
    file: CoursePath,
    dry_run: DryRun = False,
    retire: Retire = False,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Validate a course file and make it live.

    Creates the course, or updates it and prints what changed. Anything that the file no longer
    lists is retired, not deleted, so learners' histories stay readable.
    """
    with server.connect() as client:
        applied = client.apply_course(file, dry_run=dry_run, retire=retire, actor=actor())
    _emit_applied(applied, dry_run, as_json)


@app.command()
@grouped
def edit(
    file: CoursePath,
    dry_run: DryRun = False,
    retire: Retire = False,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Add, change or retire some of a live course's entries.

    The file holds the course's `id` and only what is to change. An entry is found by its id, and
    the keys given replace its own. `retired: true` retires it. All else stays as it is.
    """
    with server.connect() as client:
        applied = client.apply_course(
            file, edit=True, dry_run=dry_run, retire=retire, actor=actor()
        )
    _emit_applied(applied, dry_run, as_json)


@app.command()
@grouped
def delete(
    course: CourseId, yes: Yes = False, *, server: ServerOptions, as_json: Json = False
) -> None:
    """Delete a course permanently, with its learners and releases.

    This cannot be undone. If it is interrupted, run it again to finish.
    """
    if not (yes or sys.stdin.isatty()):
        raise InvalidArgument(f"this deletes {course} and all of its learners; pass --yes to do so")
    confirm(f"Delete {course} with all of its learners? It cannot be undone.", yes)
    with server.connect() as client:
        client.delete_course(course)
    emit(as_json, {"course": course, "deleted": True}, f"Deleted {course}.")


def _emit_applied(applied: Applied, dry_run: bool, as_json: bool) -> None:
    complain("warning", *applied.warnings)
    result = {**fields(applied), "course": applied.course and fields(applied.course)}
    emit(as_json, result, *_diff(applied), summary(applied, dry_run))


def _diff(applied: Applied) -> list[str]:
    listed = applied.changes[:_LISTED_CHANGES]
    lines = [
        f"  {change.action} {change.subject} {change.id}" + (change.detail and f": {change.detail}")
        for change in listed
    ]
    unlisted = applied.total_changes - len(listed)
    return lines + [f"  and {unlisted:,} more"] * (unlisted > 0)


def summary(applied: Applied, dry_run: bool = False) -> str:
    changes = count(applied.total_changes, "change")
    if dry_run or applied.course is None:
        refusal = applied.refusal and f" It would be refused: {applied.refusal}."
        return f"Dry run: {changes}, none applied.{refusal}"
    course = applied.course
    done = f"Applied {changes}" if applied.total_changes else "No changes"
    return (
        f"{done}: {course.id} is live at revision {course.revision}, release {course.release_id}."
    )


@app.command()
@grouped
def show(course: CourseId, *, server: ServerOptions) -> None:
    """Print a course's current definition, as a JSON course file."""
    with server.connect() as client:
        emit(True, client.get_course(course)[1])


@app.command("list")
@grouped
def list_courses(*, server: ServerOptions, as_json: Json = False) -> None:
    """List the courses, with each one's kind and live release."""
    with server.connect() as client:
        courses = list(client.list_courses())
    rows = [(course.id, course.kind, course.revision, course.release_id) for course in courses]
    emit(
        as_json,
        {"courses": list(map(fields, courses))},
        *table(("course", "kind", "revision", "release"), rows),
    )
