"""A vocabulary course from a table of words, their meanings and perhaps their pictures."""

import unicodedata
from collections.abc import Collection
from typing import Any

from tutelage.core.courses import Course
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import MAX_ID_BYTES, check_id, derive_id
from tutelage.core.wording import finding, quote
from tutelage.formats.tables.loaded import LoadedTable
from tutelage.registry import parse_course
from tutelage.vocabulary.course import MAX_LESSON_WORDS

_PART_WORDS = 10


def read_words(
    table: LoadedTable, course_id: str, ignore: Collection[str] = ()
) -> tuple[Course, list[str]]:
    """The course, and notes. A meaning with no picture gets a card that shows its text."""
    table = table.ignoring(ignore, "word", "meaning")
    columns = [table.texts(role, required=True) for role in ("word", "meaning")]
    rows = zip(*columns, table.texts("picture"), table.texts("lesson"), strict=True)
    words: dict[str, dict[str, Any]] = {}
    shown: dict[str, dict[str, None]] = {}
    for row, (spelt, meant, picture, lesson) in enumerate(rows):
        name, meaning = _id(table, row, spelt, "word"), _id(table, row, meant, "meaning")
        word = words.setdefault(name, {"id": name, "means": meaning, "lesson": None})
        word["lesson"] = word["lesson"] or lesson or None
        if word["means"] != meaning:
            cause = f"{quote(name)} means {quote(meaning)} here, and {quote(word['means'])} above"
            raise table.fault(row, f"{cause}; put both in one cell, or write the word differently")
        if picture:
            shown.setdefault(picture, {})[meaning] = None
    meanings = dict.fromkeys(word["means"] for word in words.values())
    if len(meanings) < 2:
        raise InvalidArgument("there must be at least two meanings to tell apart")
    pictured = {meaning for each in shown.values() for meaning in each}
    for meaning in (bare := [each for each in meanings if each not in pictured]):
        shown.setdefault(meaning, {})[meaning] = None

    notes = _split_long_lessons(words.values())
    notes += table.note_unused(table.positions.values(), ignore)
    notes += finding("these meanings have no picture, and are shown as text", bare * bool(pictured))
    values = {"id": course_id, "kind": "vocabulary", "concepts": list(meanings)}
    images = [_image(payload, concepts) for payload, concepts in shown.items()]
    return parse_course(values | {"words": list(words.values()), "images": images}), notes


def _id(table: LoadedTable, row: int, text: str, role: str) -> str:
    try:
        return check_id(unicodedata.normalize("NFC", text), f"the {role}")
    except InvalidArgument as error:
        raise table.fault(row, str(error)) from None


def _image(payload: str, meanings: Collection[str]) -> dict[str, Any]:
    """An image whose id comes from its payload, so that editing the table keeps the ids."""
    name = payload if len(payload.encode()) <= MAX_ID_BYTES else derive_id(payload)
    return {"id": name, "payload": payload, "concepts": dict.fromkeys(meanings, 1 / len(meanings))}


def _split_long_lessons(words: Collection[dict[str, Any]]) -> list[str]:
    lessons: dict[str, list[dict[str, Any]]] = {}
    for word in (each for each in words if each["lesson"]):
        lessons.setdefault(word["lesson"], []).append(word)
    long = [name for name, own in lessons.items() if len(own) > MAX_LESSON_WORDS]
    for name in long:
        for position, word in enumerate(lessons[name]):
            word["lesson"] = f"{name} (part {position // _PART_WORDS + 1})"
    note = f"lessons of over {MAX_LESSON_WORDS} words are split into parts of {_PART_WORDS}"
    return finding(note, long)
