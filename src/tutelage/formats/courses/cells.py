"""Cells that hold several skills."""

import re
from collections.abc import Iterable, Sequence

from tutelage.core.wording import quote
from tutelage.formats.tables.cells import Cell

_PLAIN_SEPARATORS = r"~~|[;|\r\n]"
_COMMA = r",(?![^()]*\))"  # but not one in brackets


def separator_of(column: Iterable[Cell], one_a_row: bool) -> tuple[str, list[str]]:
    """The pattern between a cell's skills, and a note if commas leave room for doubt.

    A skill's name may contain a comma. So a comma is a separator only if the table uses no other
    way of giving an item several skills.
    """
    texts = [cell for cell in column if isinstance(cell, str)]
    doubtful = next((text for text in texts if re.search(_COMMA, text)), None)
    if doubtful is None:
        return _PLAIN_SEPARATORS, []
    if one_a_row or any(re.search(_PLAIN_SEPARATORS, text) for text in texts):
        note = f"the comma in {quote(doubtful)} is part of a name; if not, pass --separator ,"
        return _PLAIN_SEPARATORS, [note]
    note = f"{quote(doubtful)} is read as several skills; if it is one, pass --separator ''"
    return _COMMA, [note]


def names(row: Sequence[Cell], separator: str) -> list[str]:
    """The different skills in some cells. An empty `separator` leaves each cell whole."""
    split = re.compile(separator or "(?!)").split
    parts = (part for cell in row for part in (cell if isinstance(cell, list) else split(cell)))
    return list(dict.fromkeys(filter(None, map(str.strip, parts))))
