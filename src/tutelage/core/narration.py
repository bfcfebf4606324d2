"""Saying what an event was, for people who read a learner's trace."""

from tutelage.core.events import (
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
)
from tutelage.core.wording import count


def in_words(interaction: Interaction) -> str:
    """A phrase such as "answered q1, 2 hints". It does not say whether an answer was right."""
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
