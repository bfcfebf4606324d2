"""Cells that hold a list."""

import ast
import re
from contextlib import suppress

Cell = str | list[str]


def as_list(cell: object) -> Cell:
    """A list if the cell is one or spells one, and otherwise its text."""
    if isinstance(cell, str) and re.fullmatch(r"\[(['\"].*['\"]|[\d, ]*)\]", cell):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            cell = ast.literal_eval(cell)
    if isinstance(cell, list):
        return [str(part) for part in cell if part is not None]
    return "" if cell is None or cell != cell else str(cell)  # NaN differs from itself
