"""Formatting the steps of `tutelage learner trace`, as JSON and as rows of a table."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from msgspec.structs import asdict

from tutelage.core.events import (
    UNTIMED,
    Answer,
    ClassChange,
    ExampleShown,
    Interaction,
    Mark,
    Override,
    PlacementRequest,
    Reset,
    Seed,
    SkillAnswer,
    TestTaken,
    View,
    Void,
    WordAsked,
    WordTaught,
    field_of,
    time_of,
)
from tutelage.core.wording import count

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
    happened = _in_words(step.event.interaction)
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


def _in_words(interaction: Interaction) -> str:
    match interaction:
        case Answer(item):
            return _answered(item, interaction)
        case SkillAnswer(skills, _, difficulty):
            hard = "" if difficulty is None else f", difficulty {difficulty:g}"
            return _answered(f"a question on {' and '.join(skills)}{hard}", interaction)
        case View(item):
            return f"viewed {item}"
        case ExampleShown(example, choice):
            return f"shown {example}" + (choice and f", said {choice}")
        case TestTaken(responses):
            return f"test of {len(responses)}"
        case WordTaught(word, image, negative):
            return f"taught that {image} {'does not show' if negative else 'shows'} {word}"
        case WordAsked(word, _, choice):
            return f"chose {choice} for {word}"
    return _change_in_words(interaction)


def _change_in_words(change: Override | ClassChange | Void | Reset) -> str:
    """Words for an event that is nothing that the learner did."""
    match change:
        case Mark(skills, state):
            return f"a teacher marked {', '.join(skills)} as {state}"
        case Seed(course, seeded):
            return f"carried {count(len(seeded), 'skill')} over from {course}"
        case PlacementRequest():
            return "placement was requested"
        case ClassChange(class_ids):
            return f"moved to {', '.join(class_ids) or 'no class'}"
        case Void(event_id):
            return f"void of {event_id}"
        case Reset(skills):
            return f"reset of {', '.join(skills) or 'everything'}"


def _answered(what: str, answer: Answer | SkillAnswer) -> str:
    if answer.not_learned:
        return f"had not learned {what}"
    score, attempt, hints = answer.score, answer.attempt, answer.hints
    notes = [f"score {score:g}"] * (0 < score < 1) + [f"attempt {attempt}"] * (attempt > 1)
    return ", ".join([f"answered {what}", *notes, *[count(hints, "hint")] * (hints > 0)])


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
    state = " mastered" * move.mastered + " stuck" * move.stuck
    return f"{move.topic} {move.before:.3f} → {move.after:.3f}{state}"
