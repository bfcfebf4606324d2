"""Reading a concept course's interactions as `Observation`s, and checking that they fit it."""

from typing import NamedTuple

import numpy as np

from tutelage.concepts.course import LARGEST
from tutelage.concepts.space import HypothesisSpace
from tutelage.core.arrays import Flags, Floats
from tutelage.core.courses import find_entry
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import (
    Answer,
    ExampleShown,
    Interaction,
    TestTaken,
    View,
    field_of,
    misfit,
)
from tutelage.core.ids import check_id
from tutelage.core.wording import count, first_few, quote


class Observation(NamedTuple):
    """One example put before the learner.

    Attributes:
        answer: The classes that the learner may have named, or None if they were not asked.
        labelled: Whether they were then told its class.
        example: Its place in the course, or -1 if it is synthesised.
    """

    features: Floats
    label: int
    difficulty: float
    answer: Flags | None
    labelled: bool
    example: int = -1
    held_back: bool = False


def mentions(interaction: Interaction) -> list[tuple[str, str | bool | None]]:
    """Each example's id, with the class named, or whether it was right, or None if not asked."""
    match interaction:
        case ExampleShown(example_id, choice):
            return [(example_id, choice or None)]
        case TestTaken(responses):
            return [(response.question_id, response.outcome) for response in responses]
        case Answer(item_id, score, attempt, hints):
            return [(item_id, score == 1 if attempt == 1 and not hints else None)]
        case View(item_id):
            return [(item_id, None)]
    raise misfit(interaction, "concepts")


def observe(space: HypothesisSpace, interaction: Interaction) -> list[Observation]:
    """Turn a checked interaction into observations, skipping any that a course edit outdated."""
    found = []
    for example_id, outcome in mentions(interaction):
        if isinstance(interaction, ExampleShown) and interaction.features:
            features, label = (
                np.array(interaction.features),
                space.class_index.get(interaction.label, -1),
            )
            index, difficulty, held_back = -1, 0.0, False
        else:
            index = space.example_index[example_id]
            features, label = space.features[index], int(space.labels[index])
            difficulty, held_back = (
                float(space.difficulty[index]),
                space.course.examples[index].held_back,
            )
        tested = isinstance(interaction, TestTaken) or (
            isinstance(interaction, Answer) and held_back
        )
        if label >= 0 and len(features) == space.features.shape[1]:
            answer = _answer(space, label, outcome)
            seen = Observation(features, label, difficulty, answer, not tested, index, held_back)
            found.append(seen)
    return found


def _answer(space: HypothesisSpace, label: int, outcome: str | bool | None) -> Flags | None:
    if isinstance(outcome, bool):
        answer: Flags = space.only[label] == outcome
        return answer
    return space.only[space.class_index[outcome]] if outcome in space.class_index else None


def find_example(space: HypothesisSpace, example_id: str, field: str) -> int:
    """An example's index, or `InvalidArgument` naming `field`."""
    return find_entry(space.course, space.example_index, "example", example_id, field)


def find_class(space: HypothesisSpace, name: str, field: str) -> int:
    """A class's index, or `InvalidArgument` naming `field`."""
    if name not in space.class_index:
        classes = first_few(space.course.classes)
        raise InvalidArgument(f"there is no class {quote(name)}; the classes are {classes}", field)
    return space.class_index[name]


def check(space: HypothesisSpace, interaction: Interaction) -> None:
    """Raise `InvalidArgument` unless the interaction fits the course."""
    field = field_of(interaction)
    id_field = f"{field}.item_id"
    if isinstance(interaction, TestTaken):
        field, id_field = f"{field}.responses", f"{field}.responses.question_id"
    elif isinstance(interaction, ExampleShown):
        id_field = f"{field}.example_id"
    for example_id, outcome in mentions(interaction):
        if isinstance(interaction, ExampleShown) and (interaction.features or interaction.label):
            _check_synthesised(space, interaction, field)
        else:
            find_example(space, example_id, id_field)
        if isinstance(outcome, str):
            find_class(space, outcome, f"{field}.choice")


def _check_synthesised(space: HypothesisSpace, shown: ExampleShown, field: str) -> None:
    check_id(shown.example_id, f"{field}.example_id")
    wanted = space.features.shape[1]
    if shown.example_id in space.example_index:
        problem = f"the course lists {quote(shown.example_id)}, so send no features or label"
    elif len(shown.features) != wanted:
        problem = f"it has {count(len(shown.features), 'feature')}, and the course has {wanted}"
    elif not all(abs(value) <= LARGEST for value in shown.features):
        problem = f"each feature must be a finite number, within ±{LARGEST:g}"
    else:
        find_class(space, shown.label, f"{field}.label")
        return
    raise InvalidArgument(problem, f"{field}.features")
