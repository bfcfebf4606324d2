"""A table's column as features: numbers, lists of them, or categories. Cells may be missing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from tutelage.core.arrays import Floats
from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import count, first_few, quote
from tutelage.formats.tables.loaded import LoadedTable

MISSING = ("", "na", "n/a", "#n/a", "<na>", "nan", "null", "?")
MAX_CATEGORIES = 100

_FLAGS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_LARGEST = 1e100
_FEW_CATEGORIES = 12
_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_LIKE_A_NUMBER = re.compile(r"\W{0,3}\d")  # as "$3", "12 kg" and a date begin


class Features(NamedTuple):
    """What one column became. `values` has a row for each example, and a column for each name."""

    names: list[str]
    values: Floats
    categories: bool
    notes: list[str]


def read_features(table: LoadedTable, position: int, categorical: bool = False) -> Features:
    """A missing number becomes the column's median, and a missing category an average of all."""
    name, cells = table.names[position] or f"column {position + 1}", list(table.column(position))
    gaps = np.array([is_missing(cell) for cell in cells])
    categorical = categorical or _holds_categories([c for c in cells if not is_missing(c)])
    if categorical:
        categories, values = _one_hot(name, cells, gaps)
        names = [f"{name}={category}" for category in categories]
        notes = [f"the column {quote(name)} has the categories {first_few(categories)}"]
        filler = "an average of the categories"
    else:
        values = read_numbers(table, position)
        gaps = np.isnan(values).sum(axis=1) > 0
        if np.isnan(values).all(axis=0).any():
            raise InvalidArgument(f"the lists in {quote(name)} all lack the same value")
        values = np.where(np.isnan(values), np.nanmedian(values, axis=0), values)
        width, notes, filler = values.shape[1], [], "its median"
        names = [name] if width == 1 else [f"{name} {n + 1}" for n in range(width)]
    if gaps.any():
        first = table.places[int(gaps.argmax())]
        missing = f"{count(int(gaps.sum()), 'missing cell')}, from {first} on"
        notes.append(f"the column {quote(name)} has {missing}; each is taken as {filler}")
    return Features(names, values, categorical, notes)


def is_missing(cell: Any) -> bool:
    if isinstance(cell, str):
        return cell.lower() in MISSING
    return cell is None or (isinstance(cell, float) and math.isnan(cell))


def category_name(text: str) -> str:
    """Read 1.0 as 1, since pandas writes whole numbers that way in a column with gaps."""
    return re.sub(r"^(-?\d+)\.0$", r"\1", text)


def _holds_categories(cells: Sequence[Any]) -> bool:
    """Whether a column holds a few repeated words.

    Numbers with a typo or a unit, names and free text are not categories, and are refused later.
    """
    if not all(isinstance(cell, str) and not cell.startswith("[") for cell in cells):
        return False
    commas = _has_decimal_commas(cells)
    words = [cell for cell in cells if math.isnan(_number(cell, commas))]
    different = len(set(map(_folded, cells)))
    if words and not any(map(_LIKE_A_NUMBER.match, cells)):
        return different <= max(_FEW_CATEGORIES, len(cells) / 2)
    # Such as 2, 3, 4 and "5 or more".
    return len(words) >= len(cells) / 5 and different <= min(_FEW_CATEGORIES, len(cells) / 4)


def _one_hot(name: str, cells: Sequence[Any], gaps: Any) -> tuple[list[str], Floats]:
    if any(isinstance(cell, bytes | list | dict) for cell in cells):
        raise InvalidArgument(f"the column {quote(name)} is not text, so it has no categories")
    texts = [category_name(str(cell)) for cell in cells]
    spelt = {
        _folded(text): text for text, gap in zip(texts[::-1], gaps[::-1], strict=True) if not gap
    }
    if len(spelt) > MAX_CATEGORIES:
        raise InvalidArgument(
            f"the column {quote(name)} has {len(spelt):,} categories, and the limit is "
            f"{MAX_CATEGORIES}; leave it out with --ignore {quote(name)}"
        )
    keys = sorted(spelt)
    values = (np.array(list(map(_folded, texts)))[:, None] == np.array(keys)).astype(float)
    values[gaps] = values[~gaps].mean(axis=0).round(3)
    return [spelt[key] for key in keys], values


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_numbers(table: LoadedTable, position: int) -> Floats:
    """A column of numbers, or of lists of them, as a matrix with NaN for what is missing."""
    name, cells = table.names[position], list(table.column(position))
    commas = _has_decimal_commas(cells)
    rows: dict[int, list[float]] = {}
    for row, cell in enumerate(cells):
        if is_missing(cell):
            continue
        if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
            cell = cell[1:-1].replace(",", " ").split()
        parts = cell if isinstance(cell, list) and cell else [cell]
        rows[row] = [_number(part, commas) for part in parts]
        for part, value in zip(parts, rows[row], strict=True):
            if math.isnan(value) and not is_missing(part):
                raise table.fault(
                    row,
                    f"the column {quote(name)} holds {quote(part)}, where it needs a finite number "
                    f"such as 1234.5; if it holds categories pass --categorical {quote(name)}, or "
                    f"leave it out with --ignore {quote(name)}",
                )
        if len(rows[row]) != len(rows[first := next(iter(rows))]):
            found = f"{count(len(rows[row]), 'value')}, and on {table.places[first]}"
            raise table.fault(row, f"the column {quote(name)} has {found} {len(rows[first])}")
    matrix = np.full((len(cells), max(map(len, rows.values()), default=1)), np.nan)
    for row, values in rows.items():
        matrix[row] = values
    return matrix


def _has_decimal_commas(cells: Sequence[Any]) -> bool:
    """True only if commas in this column cannot be separating thousands."""
    texts = [cell for cell in cells if isinstance(cell, str) and not cell.startswith("[")]
    telling = any("," in text and not _THOUSANDS.fullmatch(text) for text in texts)
    return telling and not any("." in text for text in texts)


def _number(cell: Any, commas: bool) -> float:
    """NaN if the cell is not a number."""
    if isinstance(cell, str):
        cell = _FLAGS.get(cell.lower(), cell.replace(",", ".") if commas else cell)
    try:
        return float(cell) if abs(float(cell)) <= _LARGEST else math.nan
    except (TypeError, ValueError):
        return math.nan
