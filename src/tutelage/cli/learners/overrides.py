"""`tutelage learner mark`, `seed` and `place`: changing a learner's standing without answers."""

from typing import Annotated, Literal

import typer

from tutelage.cli.learners.record import emit_receipt
from tutelage.cli.options.common import CourseId, EventId, Json, LearnerId, ServerOptions, grouped
from tutelage.cli.output import complain
from tutelage.core.wording import first_few, quote


@grouped
def mark(
    course: CourseId,
    learner: LearnerId,
    skill: Annotated[list[str], typer.Option(help="A skill to mark. Repeatable.")],
    state: Annotated[
        Literal["mastered", "open"], typer.Option("--as", help="What to mark the skills as.")
    ],
    event_id: EventId = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Mark skills as mastered, or reopen them.

    A skill that is marked as mastered unlocks what requires it, and is no longer practised. One
    that is reopened is taught afresh, whether it was stuck or mastered. A mark is no evidence for a
    refit, and `void` takes it back.
    """
    with server.connect() as client:
        receipt = client.mark_learner(course, learner, skill, state, event_id=event_id)
        if client.get_learner(course, learner).events == 1:
            complain(
                "warning", f"{quote(learner)} has no other events in this course; check the id"
            )
    emit_receipt(as_json, receipt, f", which marks {first_few(skill)} as {state}")


@grouped
def place(
    course: CourseId,
    learner: LearnerId,
    event_id: EventId = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Give a learner a new placement, as after a holiday.

    Their next questions find out what they now know. What is mastered stays so, unless the new
    answers speak against it. A new learner is placed without this.
    """
    with server.connect() as client:
        receipt = client.place_learner(course, learner, event_id=event_id)
    emit_receipt(as_json, receipt, ", which starts a new placement")


@grouped
def seed(
    course: CourseId,
    learner: LearnerId,
    source: Annotated[str, typer.Option("--from", help="The course that the learner comes from.")],
    event_id: Annotated[
        str | None,
        typer.Option(help="Your own id for the event. Give a new one to seed again after a void."),
    ] = None,
    *,
    server: ServerOptions,
    as_json: Json = False,
) -> None:
    """Carry a learner's standing over from another course.

    Skills with the same id start where the learner left them, unless they have been answered or
    marked in this course. Repeating it is harmless, and `void` takes it back.
    """
    with server.connect() as client:
        receipt = client.seed_learner(course, learner, source, event_id=event_id)
    emit_receipt(as_json, receipt, f", which carries their standing over from {source}")
