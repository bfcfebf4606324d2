"""`tutelage learner move` and `merge`: who is in which class, and who is the same person."""

from typing import Annotated

import typer

from tutelage.cli.learners import beliefs
from tutelage.cli.learners.data import AllCourses
from tutelage.cli.learners.record import emit_receipt, read_time
from tutelage.cli.options.common import (
    CourseId,
    EventId,
    EventTime,
    Json,
    LearnerId,
    ServerOptions,
    grouped,
)
from tutelage.cli.output import emit, fields
from tutelage.core.wording import count


@grouped
def move(
    course: CourseId,
    learner: LearnerId,
    classes: Annotated[
        beliefs.Ids, typer.Option("--class", help="A class that they are now in. Repeatable.")
    ] = None,
    no_class: Annotated[bool, typer.Option("--no-class", help="Leave every class.")] = False,
    event_id: EventId = None,
    at: EventTime = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Set the classes that a learner is in.

    They leave any others, and the first becomes their class_id. They keep their arm in a running
    experiment.
    """
    if bool(classes) == no_class:
        raise typer.BadParameter("give one or more --class, or else --no-class")
    time = None if at is None else read_time(at)
    with server.connect() as client:
        receipt = client.move_learner(course, learner, classes or (), event_id=event_id, at=time)
        found = client.get_learner(course, learner)
    new = " (a new learner)" if found.events == 1 else ""
    now = ", ".join(found.class_ids) or "no class"
    emit_receipt(as_json, receipt, f", and {learner}{new} is now in {now}")


@grouped
def merge(
    who: Annotated[
        list[str],
        typer.Argument(
            metavar="[COURSE] FROM INTO",
            help="The course's id and two learners'. With --all-courses, only the learners'.",
        ),
    ],
    all_courses: AllCourses = False,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Move one learner's events into another's, as when a guest signs up.

    From then on both ids mean the same learner, and erasing either erases both. This cannot be
    undone. If it is interrupted, run it again to finish.
    """
    if len(who) != (2 if all_courses else 3):
        raise typer.BadParameter("give a course and two learners, or two and --all-courses")
    source, into = who[-2:]
    with server.connect() as client:
        if all_courses:
            done = client.merge_learners_everywhere(source, into)
        else:
            done = client.merge_learners(who[0], source, into)
    moved = f"{count(done.events, 'event')} in {count(done.courses, 'course')}"
    said = f"Merged {source} into {into}: {moved}."
    emit(as_json, fields(done), f"{source} is already {into}." if done.duplicate else said)
