"""Reading a vocabulary course's interactions as observations, and checking that they fit it.

A word is identified by its lesson and its *slot*, which is its position in that lesson.
"""

from typing import NamedTuple

from tutelage.core.arrays import Singles
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import (
    Answer,
    Interaction,
    TestTaken,
    WordAsked,
    WordTaught,
    field_of,
    misfit,
)
from tutelage.core.wording import quote
from tutelage.vocabulary.lexicon import LessonMaterial, Lexicon


class Taught(NamedTuple):
    lesson: int
    slot: int
    showing: int


class Chosen(NamedTuple):
    """The answer to an ask: the shares of the image chosen, and of the other."""

    lesson: int
    slot: int
    shares: Singles

    def is_right(self, material: LessonMaterial) -> bool | None:
        chosen, other = self.shares[:, material.meanings[self.slot]]
        return None if chosen == other else bool(chosen > other)

    def odds(self, material: LessonMaterial, rows: Singles) -> tuple[Singles, float]:
        """This answer's chance under each particle, and its chance from a random guess."""
        chosen, other = self.shares[0] @ rows, self.shares[1] @ rows
        return chosen / (chosen + other), 1 / 2


class Named(NamedTuple):
    """An answer in a test: a concept's column, or None if it is known only to be wrong."""

    lesson: int
    slot: int
    column: int | None

    def is_right(self, material: LessonMaterial) -> bool:
        return bool(self.column == material.meanings[self.slot])

    def odds(self, material: LessonMaterial, rows: Singles) -> tuple[Singles, float]:
        """This answer's chance under each particle, and its chance from a random guess."""
        if self.column is None:
            return (1 - rows[material.meanings[self.slot]]).clip(0), 1 - 1 / len(rows)
        return rows[self.column], 1 / len(rows)


Observation = Taught | Chosen | Named


def observe(lexicon: Lexicon, interaction: Interaction) -> list[Observation]:
    """What a checked interaction says. Retired words are left out."""
    found: list[Observation] = []
    for word, outcome in mentions(interaction):
        if (place := lexicon.place.get(lexicon.word_index[word])) is None:
            continue
        material = lexicon.material(place[0])
        if isinstance(interaction, WordTaught):
            image = lexicon.image_index[interaction.image_id]
            found.append(Taught(*place, 2 * image + interaction.negative))
        elif isinstance(interaction, WordAsked):
            offered = sorted(interaction.image_ids, key=lambda image: image != outcome)
            found.append(
                Chosen(*place, material.shares_of(lexicon.image_index[i] for i in offered))
            )
        elif isinstance(outcome, str):
            found.append(Named(*place, material.columns.get(outcome)))
        elif outcome is not None:
            found.append(Named(*place, int(material.meanings[place[1]]) if outcome else None))
    return found


def mentions(interaction: Interaction) -> list[tuple[str, str | bool | None]]:
    """Each word, with what was chosen for it, or whether that was right."""
    match interaction:
        case WordTaught(word_id):
            return [(word_id, None)]
        case WordAsked(word_id, _, choice):
            return [(word_id, choice)]
        case TestTaken(responses):
            return [(response.question_id, response.outcome) for response in responses]
        case Answer(item_id, score, attempt, hints):
            return [(item_id, score == 1 and not hints if attempt == 1 else None)]
    raise misfit(interaction, "vocabulary")


def check(lexicon: Lexicon, interaction: Interaction) -> None:
    """Raise `InvalidArgument` unless the interaction fits the course."""
    field = field_of(interaction)
    word_field = {Answer: "item_id", TestTaken: "responses.question_id"}.get(type(interaction))
    for word, _ in mentions(interaction):
        lexicon.find_word(word, f"{field}.{word_field or 'word_id'}")
    if isinstance(interaction, WordTaught):
        lexicon.find_image(interaction.image_id, f"{field}.image_id")
    elif isinstance(interaction, WordAsked):
        for image in interaction.image_ids:
            lexicon.find_image(image, f"{field}.image_ids")
        if not len(interaction.image_ids) == len(set(interaction.image_ids)) == 2:
            raise InvalidArgument("an ask offers two different images", f"{field}.image_ids")
        if interaction.choice not in interaction.image_ids:
            raise InvalidArgument(
                f"the choice {quote(interaction.choice)} is not one of the images on offer",
                f"{field}.choice",
            )
