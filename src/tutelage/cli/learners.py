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
from tutelage.core.actions import Action, Practice, ShowExample, Stop, Test
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import ExampleShown, Response, TestTaken
from tutelage.core.learners import Standing
from tutelage.core.words import count, quote

app = typer.Typer(help="Read learners.", no_args_is_help=True)

Ids = list[str] | None


def record(
    course: Course,
    learner: Learner,
    item: Annotated[str, typer.Option(help="The item's or example's id.")],
    score: Annotated[float | None, typer.Option(help="From 0 to 1.")] = None,
    viewed: Annotated[bool, typer.Option("--viewed", help="It was shown, not answered.")] = False,
    choice: Annotated[str | None, typer.Option(help="The class that the learner named.")] = None,
    test: Annotated[bool, typer.Option("--test", help="It was asked with no feedback.")] = False,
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
    what: dict[str, Any] = {"item": item, "score": score, "viewed": viewed}
    if test or choice is not None:
        if viewed or (choice is None) == (score is None):
            raise InvalidArgument(
                "give one of --choice, --score and --viewed; a test is not viewed"
            )
        if score not in (None, 0, 1):
            raise InvalidArgument("the score of a test's question is 0 or 1")
        response = Response(item, score == 1 if choice is None else choice)
        what = {"interaction": TestTaken((response,)) if test else ExampleShown(item, choice or "")}
    with connect(address, timeout) as client:
        receipt = client.record(
            course,
            learner,
            **what,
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
    goal: Annotated[Ids, typer.Option(help="A skill or class to master. Repeatable.")] = None,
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
    match action:
        case Practice():
            return f"practice {action.item}, P(correct) {action.p_correct:.2f}: {action.reason}"
        case ShowExample():
            drawn = f" with the features {list(action.features)}" if action.features else ""
            return f"show {action.item}{drawn} as {action.label}: {action.reason}"
        case Test():
            return f"test {', '.join(q.id for q in action.questions)}: {action.reason}"
        case Stop():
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
    emit(
        as_json,
        fields(found),
        f"{found.id}: {count(found.events, 'event')}, under release {found.release_id}",
        *_standing(found),
    )


def _standing(found: Standing) -> list[str]:
    yes = {True: "yes", False: "no"}
    if found.classes:
        classes = [
            (c, f"{s.expected_error:.3f}", yes[s.mastered]) for c, s in found.classes.items()
        ]
        return table(("class", "expected error", "mastered"), classes)
    skills = [
        (skill, f"{s.mastery:.3f}", f"{s.p_correct:.3f}", s.answers, yes[s.mastered])
        for skill, s in found.skills.items()
    ]
    return table(("skill", "mastery", "P(correct)", "answers", "mastered"), skills)


@app.command("list")
def list_learners(
    course: Course, address: Address = LOCAL, timeout: Timeout = TIMEOUT, as_json: Json = False
) -> None:
    """List a course's learners."""
    with connect(address, timeout) as client:
        learners = list(client.list_learners(course))
    rows = [(learner.id, learner.events) for learner in learners]
    emit(as_json, {"learners": learners}, *table(("learner", "events"), rows))
