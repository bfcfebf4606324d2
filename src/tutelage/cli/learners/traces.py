"""Formatting the steps of `tutelage learner trace`, as JSON and as rows of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from tutelage.core.events import (
    UNTIMED,
    ClassChange,
    Reset,
    Seed,
    TestTaken,
    Void,
    field_of,
    time_of,
)
from tutelage.core.narration import in_words

if TYPE_CHECKING:
    from tutelage.core.trace import Move, TraceStep

_LISTED_MOVES = 3


def step_fields(step: TraceStep) -> dict[str, Any]:
    event, fields = step.event, asdict(step)
    del fields["event"]
    details = asdict(event.interaction)
    if isinstance(event.interaction, TestTaken):
        details["responses"] = list(map(asdict, event.interaction.responses))
    if isinstance(event.interaction, Seed):
        details["skills"] = list(map(asdict, event.interaction.skills))
    return {
        "event_id": event.id,
        "time": None if event.time == UNTIMED else event.time,
        "kind": field_of(event.interaction).removeprefix("event."),
        "interaction": details,
        **fields,
    }


def step_row(step: TraceStep) -> tuple[str, ...]:
    time, answers = time_of(step.event), len(step.correct)
    happened = in_words(step.event.interaction)
    if answers == 1:
        happened += ", right" if step.correct[0] else ", wrong"
    elif answers:
        happened += f", {sum(step.correct)} right"
    return (
        "" if time == UNTIMED else f"{time:%Y-%m-%d %H:%M:%S}",
        step.event.id,
        happened,
        f"{sum(step.p_correct) / answers:.2f}" if answers else "",
        _effect(step),
    )


def _effect(step: TraceStep) -> str:
    if step.cancelled:
        return "does not count: " + {"reset": "before a reset"}.get(step.cancelled, step.cancelled)
    if isinstance(step.event.interaction, Void | ClassChange):
        return ""
    if isinstance(done := step.event.interaction, Reset) and not done.skill_ids:
        return "starts afresh"
    largest = sorted(step.moves, key=lambda move: -abs(move.after - move.before))[:_LISTED_MOVES]
    more = len(step.moves) - len(largest)
    return "; ".join([*map(_move, largest), *[f"and {more} more"] * (more > 0)]) or "no change"


def _move(move: Move) -> str:
    state = (" inferred" if move.inferred else " mastered" * move.mastered) + " stuck" * move.stuck
    return f"{move.topic} {move.before:.3f} → {move.after:.3f}{state}"
