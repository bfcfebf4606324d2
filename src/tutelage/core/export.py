"""The exported forms of a log: rows of a table, or the JSON entries of one learner."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple, get_args

import msgspec
from msgspec.structs import asdict

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import (
    UNTIMED,
    Answer,
    Event,
    Interaction,
    Reset,
    Response,
    Seed,
    SeededSkill,
    SkillAnswer,
    TestTaken,
    View,
    type_of,
)
from tutelage.core.replay import voided
from tutelage.core.wording import quote

_TYPES = {kind.__name__.lower(): kind for kind in get_args(Interaction)}
_ID_COLUMNS = ("learner", "item", "event_id", "class_id", "decision_id")


class ExportedEvent(NamedTuple):
    """One event as a row. What does not apply is None.

    Attributes:
        skill: The item's skills today, or those that an answer named, joined by `~~`.
        correct: The score, from 0 to 1.
        type: "answer", "view" or another interaction's name; "not_learned" for such an answer;
            "voided" for any voided event.
        details: The interaction as JSON, unless the other columns say all of it. Its key `ids`
            holds exact copies of any of the row's ids that a spreadsheet might trim.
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
        answer = done if stands and isinstance(done, Answer | SkillAnswer) else None
        plain = stands and not (answer and answer.not_learned)  # the columns say all of it
        row = ExportedEvent(
            learner=learner,
            item=item,
            skill="~~".join(done.skill_ids)
            if isinstance(done, SkillAnswer)
            else skills.get(item or ""),
            correct=answer.score if answer else None,
            time=_time(event),
            event_id=event.id,
            attempt=answer.attempt if answer else None,
            hints=answer.hints if answer else None,
            duration=event.duration,
            class_id=class_id or None,
            type=type_of(done) if plain else "not_learned" if stands else "voided",
            decision_id=event.decision_id or None,
            experiment_id=event.experiment_id or None,
            arm=event.arm or None,
            details=None if item and plain else details_of(done),
        )
        ids = {name: text for name in _ID_COLUMNS if _is_fragile(text := getattr(row, name))}
        yield row._replace(details=details_of(done, ids=ids)) if ids else row


def _is_fragile(text: str | None) -> bool:
    return text is not None and (text != text.strip() or not text.isprintable())


def details_of(interaction: Interaction, **more: object) -> str:
    return msgspec.json.encode(_named(interaction) | more).decode()


def read_details(cell: str) -> tuple[Interaction, dict[str, str]]:
    """Parse a `details` cell into the interaction, and any exact ids by column."""
    try:
        values = msgspec.json.decode(cell, type=dict[str, Any])
        ids = msgspec.convert(values.pop("ids", {}), dict[str, str])
        kind = _TYPES[str(values.pop("type")).replace("_", "")]
        if kind is TestTaken:
            values["responses"] = [Response(**response) for response in values["responses"]]
        if kind is Seed:
            values["skills"] = [SeededSkill(**skill) for skill in values["skills"]]
        done: Interaction = msgspec.convert(msgspec.to_builtins(kind(**values)), kind)
    except (msgspec.DecodeError, KeyError, TypeError, RecursionError):
        raise InvalidArgument(f"{quote(cell)} is not an event's details, as exported") from None
    return done, ids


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
    if isinstance(interaction, Seed):
        values["skills"] = [asdict(skill) for skill in interaction.skills]
    if isinstance(interaction, Reset) and not interaction.follows_log:
        del values["follows_log"]
    if isinstance(interaction, Answer | SkillAnswer) and not interaction.not_learned:
        del values["not_learned"]
    return values


def _time(event: Event) -> datetime | None:
    return None if event.time == UNTIMED else event.time
