"""A log as it is handed out: as rows of a table, or as one learner's record."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

import msgspec
from msgspec.structs import asdict

from tutelage.core.events import UNTIMED, Answer, Event, Interaction, TestTaken, View, type_of
from tutelage.core.replay import voided


class ExportedEvent(NamedTuple):
    """One event as a row. What does not apply is None.

    Attributes:
        skill: The item's skills today, joined by `~~`.
        correct: The score, from 0 to 1.
        type: "answer", "view", another interaction's name, or "voided" whatever it was.
        details: Unless it is an answer or a view, the interaction as JSON.
    """

    learner: str
    item: str | None
    skill: str | None
    correct: float | None
    time: datetime | None
    event_id: str
    attempt: int | None
    hints: int | None
    duration: float | None
    class_id: str | None
    type: str
    decision_id: str | None
    experiment_id: str | None
    arm: str | None
    details: str | None


def rows_of(
    learner: str, class_id: str, log: Sequence[Event], skills: Mapping[str, str]
) -> Iterator[ExportedEvent]:
    """A row for each event of a learner's whole log. `skills` has each item's `skill` cell."""
    gone = voided(log)
    for event in log:
        done, stands = event.interaction, event.id not in gone
        item = done.item_id if isinstance(done, Answer | View) else None
        answer = done if stands and isinstance(done, Answer) else None
        yield ExportedEvent(
            learner=learner,
            item=item,
            skill=skills.get(item or ""),
            correct=answer.score if answer else None,
            time=_time(event),
            event_id=event.id,
            attempt=answer.attempt if answer else None,
            hints=answer.hints if answer else None,
            duration=event.duration,
            class_id=class_id or None,
            type=type_of(done) if stands else "voided",
            decision_id=event.decision_id or None,
            experiment_id=event.experiment_id or None,
            arm=event.arm or None,
            details=None if item and stands else msgspec.json.encode(_named(done)).decode(),
        )


def entries_of(log: Sequence[Event]) -> list[dict[str, Any]]:
    """A learner's whole log, with every field under its name."""
    gone = voided(log)
    return [
        {
            "id": event.id,
            **_named(event.interaction),
            "time": _time(event),
            "duration": event.duration,
            "decision_id": event.decision_id,
            "experiment_id": event.experiment_id,
            "arm": event.arm,
            "voided": event.id in gone,
        }
        for event in log
    ]


def _named(interaction: Interaction) -> dict[str, Any]:
    values = {"type": type_of(interaction), **asdict(interaction)}
    if isinstance(interaction, TestTaken):
        values["responses"] = [asdict(response) for response in interaction.responses]
    return values


def _time(event: Event) -> datetime | None:
    return None if event.time == UNTIMED else event.time
