"""`tutelage record`, `next` and `learner`."""

from datetime import UTC, datetime
from typing import Annotated, Any

import typer
from msgspec.structs import asdict

from tutelage.cli.options import (
    LOCAL,
    TIMEOUT,
    Address,
    Course,
    Json,
    Learner,
    Timeout,
    connect,
    setting,
)
from tutelage.cli.output import emit, fields, table
from tutelage.core.actions import Action, Practice
from tutelage.core.errors import InvalidArgument
from tutelage.core.words import count, quote

app = typer.Typer(help="Read learners.", no_args_is_help=True)

Ids = list[str] | None


def record(
    course: Course,
    learner: Learner,
    item: Annotated[str, typer.Option(help="The item's id.")],
    score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    viewed: Annotated[bool, typer.Option("--viewed", help="It was shown, not answered.")] = False,
    event_id: Annotated[str | None, typer.Option(help="Makes a repeat harmless.")] = None,
    at: Annotated[str | None, typer.Option(help="When, in ISO 8601. UTC unless it says.")] = None,
    attempt: Annotated[int, typer.Option(help="Which try at the item it is.")] = 1,
    hints: Annotated[int, typer.Option(help="Hints taken before answering.")] = 0,
    duration: Annotated[float | None, typer.Option(help="Seconds spent.")] = None,
    address: Address = LOCAL,
    timeout: Timeout = TIMEOUT,
    as_json: Json = False,
) -> None:
    """Record one answer."""
    with connect(address, timeout) as client:
        receipt = client.record(
            course,
            learner,
            item=item,
            score=score,
            viewed=viewed,
            event_id=event_id,
            at=None if at is None else _read_time(at),
            attempt=attempt,
            hints=hints,
            duration=duration,
        )
    result = {"event_id": receipt.event_id, "duplicate": receipt.duplicate}
    done = "Already recorded" if receipt.duplicate else "Recorded"
    emit(as_json, result, f"{done}: event {receipt.event_id}.")


def _read_time(text: str) -> datetime:
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise InvalidArgument(f"--at {quote(text)} is not a time like 2024-03-14T09:00Z") from None
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def next_action(
    course: Course,
    learner: Learner,
    goal: Annotated[Ids, typer.Option(help="A skill to master. Repeatable.")] = None,
    include: Annotated[Ids, typer.Option(help="Choose only among these items. Repeatable.")] = None,
    exclude: Annotated[Ids, typer.Option(help="Never choose this item. Repeatable.")] = None,
    top_k: Annotated[int, typer.Option(help="How many actions to list at most.")] = 1,
    address: Address = LOCAL,
    policy_address: Annotated[
        str | None, setting("--policy-address", "The policy service, if it runs apart.")
    ] = None,
    timeout: Timeout = TIMEOUT,
    as_json: Json = False,
) -> None:
    """Ask what a learner should do next."""
    with connect(policy_address or address, timeout) as client:
        decision = client.next_action(
            course,
            learner,
            goal=goal or (),
            include=include or (),
            exclude=exclude or (),
            top_k=top_k,
        )
    result = {
        "item": None,
        **_action_fields(decision.action),
        "alternatives": [_action_fields(action) for action in decision.alternatives],
        "decision_id": decision.id,
        "release": decision.release_id,
        "selection_probability": decision.selection_probability,
    }
    emit(as_json, result, *map(_sentence, (decision.action, *decision.alternatives)))


def _action_fields(action: Action) -> dict[str, Any]:
    return {"kind": action.kind, **asdict(action)}


def _sentence(action: Action) -> str:
    if isinstance(action, Practice):
        return f"practice {action.item}, P(correct) {action.p_correct:.2f}: {action.reason}"
    return f"stop, {action.reason}"


@app.command()
def show(
    course: Course,
    learner: Learner,
    address: Address = LOCAL,
    timeout: Timeout = TIMEOUT,
    as_json: Json = False,
) -> None:
    """Show what is believed about a learner."""
    with connect(address, timeout) as client:
        found = client.get_learner(course, learner)
    rows = [
        (skill, f"{s.mastery:.3f}", f"{s.p_correct:.3f}", s.answers, "yes" if s.mastered else "no")
        for skill, s in found.skills.items()
    ]
    emit(
        as_json,
        fields(found),
        f"{found.id}: {count(found.events, 'event')}, under release {found.release_id}",
        *table(("skill", "mastery", "P(correct)", "answers", "mastered"), rows),
    )


@app.command("list")
def list_learners(
    course: Course, address: Address = LOCAL, timeout: Timeout = TIMEOUT, as_json: Json = False
) -> None:
    """List a course's learners."""
    with connect(address, timeout) as client:
        learners = list(client.list_learners(course))
    rows = [(learner.id, learner.events) for learner in learners]
    emit(as_json, {"learners": learners}, *table(("learner", "events"), rows))
