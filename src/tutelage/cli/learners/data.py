"""Commands that export, correct and erase learners' data."""

from itertools import chain
from pathlib import Path
from typing import Annotated, Literal

import typer

from tutelage.cli.admin import backups
from tutelage.cli.learners import beliefs
from tutelage.cli.learners.record import emit_receipt, read_time
from tutelage.cli.options.common import (
    CourseId,
    EventId,
    EventTime,
    Json,
    LearnerId,
    ServerOptions,
    Yes,
    grouped,
)
from tutelage.cli.output import confirm, emit, fields, json_text, progress_bar, reporting, say_csv
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, first_few

app = typer.Typer()
app.command()(backups.backup)
app.command()(backups.restore)

Out = Annotated[Path | None, typer.Option(help="Write to this file instead of standard output.")]
Who = Annotated[
    list[str],
    typer.Argument(
        metavar="[COURSE] LEARNER",
        help="The course's id and the learner's. With --all-courses, only the learner's.",
    ),
]
AllCourses = Annotated[bool, typer.Option("--all-courses", help="Apply to every course.")]


@app.command("export")
@grouped
def export_course(
    course: CourseId,
    out: Out = None,
    form: Annotated[
        Literal["parquet", "csv", "csv.gz"] | None,
        typer.Option(
            "--format", help="The file's format. By default, it follows the extension of --out."
        ),
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Export a course's events as Parquet or CSV.

    Writes one row for each event. Without --out, it prints CSV.
    """
    from tutelage.core.export import ExportedEvent
    from tutelage.formats.logs.export import write_export

    if not out and (as_json or form not in (None, "csv")):
        raise InvalidArgument("stdout takes only CSV; name a file with --out")
    with server.connect() as client:
        total = sum(learner.events for learner in client.list_learners(course))
        rows = client.export_events(course)
        if not out:
            say_csv(chain([ExportedEvent._fields], rows))
            return
        with progress_bar("exporting") as bar:
            events = write_export(out, reporting(rows, total, bar), form)
    emit(as_json, {"events": events}, f"Wrote {count(events, 'event')} to {out}.")


@app.command()
@grouped
def void(
    course: CourseId,
    learner: LearnerId,
    event_id: Annotated[str, typer.Argument(help="The id of the event that was a mistake.")],
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Cancel an event that was recorded by mistake.

    The event stays in the log, but counts as if it had never been recorded.
    """
    with server.connect() as client:
        receipt = client.void_event(course, learner, event_id)
    emit_receipt(as_json, receipt, f", which voids {event_id}")


@beliefs.app.command("export")
@grouped
def export_learner(
    who: Who,
    all_courses: AllCourses = False,
    out: Out = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Export everything held on a learner, as JSON.

    This includes their events and what is estimated from them.
    """
    from tutelage.formats.files.writing import new_file

    course, learner = _split(who, all_courses)
    with server.connect() as client:
        names = [each.id for each in client.list_courses()] if course is None else [course]
        records = [client.export_learner(name, learner) for name in names]
    held = [record for record in records if record["events"]]
    result = {"learner": learner, "courses": held} if all_courses else records[0]
    if not out:
        emit(True, result)
        return
    with new_file(out, private=True) as file:
        file.write(f"{json_text(result)}\n".encode())
    parts = (part for record in held for part in (record, *record.get("imported", ())))
    events = sum(len(part["events"]) for part in parts)
    emit(as_json, {"events": events}, f"Wrote {count(events, 'event')} to {out}.")


@beliefs.app.command()
@grouped
def reset(
    course: CourseId,
    learner: LearnerId,
    skill: Annotated[beliefs.Ids, typer.Option(help="Reset only this skill. Repeatable.")] = None,
    event_id: EventId = None,
    at: EventTime = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Let a learner start a course, or some skills, afresh.

    Their earlier events stay in the log, but no longer affect what they are estimated to know.
    """
    time = None if at is None else read_time(at)
    with server.connect() as client:
        receipt = client.reset_learner(course, learner, skill or None, event_id=event_id, at=time)
    emit_receipt(as_json, receipt, f", which resets {first_few(skill) if skill else 'the course'}")


@beliefs.app.command()
@grouped
def erase(
    who: Who,
    all_courses: AllCourses = False,
    yes: Yes = False,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Delete a learner's data permanently.

    This cannot be undone. New events for the same id are refused until `learner readmit`.
    """
    course, learner = _split(who, all_courses)
    whom = f"{learner} from {'all courses' if course is None else course}"
    confirm(f"Erase {whom}? It cannot be undone.", yes)
    with server.connect() as client:
        if course is None:
            receipt = client.erase_learner_everywhere(learner)
        else:
            receipt = client.erase_learner(course, learner)
    done = (
        f"{'Already erased' if receipt.duplicate else 'Erased'} {whom}: "
        f"{count(receipt.events, 'event')} in {count(receipt.courses, 'course')}."
    )
    if not receipt.events:
        done = (
            f"Nothing was found: {learner} has no events in {course or 'any course'}. Check the id "
            "with `learner list`. Its events are refused from now on, until `learner readmit`."
        )
    emit(
        as_json,
        fields(receipt),
        done,
        f"Receipt {receipt.id}, of {receipt.erase_time:%Y-%m-%d %H:%M:%S} UTC.",
        *filter(None, [receipt.remains]),
    )


@beliefs.app.command()
@grouped
def readmit(
    who: Who,
    all_courses: AllCourses = False,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Accept events for an erased learner's id again.

    They start as a new learner: the erased data does not come back.
    """
    course, learner = _split(who, all_courses)
    with server.connect() as client:
        if course is None:
            lifted = client.lift_erasure_everywhere(learner)
        else:
            lifted = client.lift_erasure(course, learner)
    done = "may start again as a new learner" if lifted else "was not erased"
    emit(as_json, {"lifted": lifted}, f"{learner} {done}.")


def _split(who: list[str], all_courses: bool) -> tuple[str | None, str]:
    if len(who) != (1 if all_courses else 2):
        raise typer.BadParameter("give a course and a learner, or a learner and --all-courses")
    return None if all_courses else who[0], who[-1]
