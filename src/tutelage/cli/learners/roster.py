"""`tutelage learner move` and `merge`: who is in which class, and who is the same person."""

from typing import Annotated

import typer

from tutelage.cli.learners import beliefs
from tutelage.cli.learners.record import emit_receipt, read_time
from tutelage.cli.options.common import CourseId, Json, LearnerId, ServerOptions, grouped


@grouped
def move(
    course: CourseId,
    learner: LearnerId,
    classes: Annotated[
        beliefs.Ids, typer.Option("--class", help="A class that they are now in. Repeatable.")
    ] = None,
    no_class: Annotated[bool, typer.Option("--no-class", help="Leave every class.")] = False,
    event_id: Annotated[
        str | None,
        typer.Option(help="Your own id for the move, so that a repeat is recorded only once."),
    ] = None,
    at: Annotated[
        str | None, typer.Option(help="The time, in ISO 8601; UTC if it has no zone. Default: now.")
    ] = None,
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
