"""A table's column as features: numbers, lists of them, or categories. Cells may be missing."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Any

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


def read_features(
    table: LoadedTable, position: int, categorical: bool, notes: list[str]
) -> tuple[list[str], Floats]:
    """The features' names, and their values in a row for each example, with gaps filled."""
    name, cells = table.names[position] or f"column {position + 1}", table.columns[position]
    if categorical or _holds_categories([cell for cell in cells if not is_missing(cell)]):
        categories, values = _one_hot(name, cells)
        if not categorical:
            _check_not_the_label(name, values, table.texts("label"))
        names = [f"{name}={category}" for category in categories]
        notes.append(f"the column {quote(name)} has the categories {first_few(categories)}")
        usual, filler = np.nanmean(values, axis=0).round(3), "an average of the categories"
    else:
        if np.isnan(values := read_numbers(table, position)).all(axis=0).any():
            raise InvalidArgument(f"the lists in {quote(name)} all lack the same value")
        names = [name] if len(values.T) == 1 else [f"{name} {n + 1}" for n in range(len(values.T))]
        usual, filler = np.nanmedian(values, axis=0), "its median"
    if len(gaps := np.flatnonzero(np.isnan(values).any(axis=1))):
        missing = f"{count(len(gaps), 'missing cell')}, from {table.places[gaps[0]]} on"
        notes.append(f"the column {quote(name)} has {missing}; each is taken as {filler}")
    return names, np.where(np.isnan(values), usual, values)


def is_missing(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str | float) and str(cell).lower() in MISSING)


def as_category(text: str) -> str:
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


def _one_hot(name: str, cells: Sequence[Any]) -> tuple[list[str], Floats]:
    """The categories as they are first spelt, and a column for each, with NaN in the gaps."""
    if any(isinstance(cell, bytes | list | dict) for cell in cells):
        raise InvalidArgument(f"the column {quote(name)} is not text, so it has no categories")
    texts = ["" if is_missing(cell) else as_category(str(cell)) for cell in cells]
    spelt = {_folded(text): text for text in reversed(texts) if text}
    if len(keys := sorted(spelt)) > MAX_CATEGORIES:
        cause = f"{len(keys):,} categories, and the limit is {MAX_CATEGORIES}"
        raise InvalidArgument(f"the column {quote(name)} has {cause}; leave it out with --ignore")
    own = np.array(list(map(_folded, texts)))[:, None]
    return [spelt[key] for key in keys], np.where(own == "", np.nan, own == np.array(keys))


def _check_not_the_label(name: str, values: Floats, labels: list[str]) -> None:
    """Refuse categories that match the labels one to one, unless the rows are too few to tell."""
    pairs = {(labels[row], category) for row, category in np.argwhere(values == 1)}
    if 1 < len(pairs) == len(dict(pairs)) == len(values.T) <= len(labels) / 5:
        remedy = f"--ignore {quote(name)}, or if a learner can see it, --categorical {quote(name)}"
        raise InvalidArgument(f"{quote(name)} is the label in other words; pass {remedy}")


def _folded(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def read_numbers(table: LoadedTable, position: int) -> Floats:
    """A column of numbers, or of lists of them, as a matrix with NaN for what is missing."""
    name, cells = quote(table.names[position]), table.columns[position]
    rows = [row for row, cell in enumerate(cells) if not is_missing(cell)]
    width = len(_parts(cells[rows[0]])) if rows else 1
    matrix, commas = np.full((len(cells), width), np.nan), _has_decimal_commas(cells)
    remedy = f"for categories pass --categorical {name}, or leave it out with --ignore {name}"
    for row in rows:
        parts = _parts(cells[row])
        values = [_number(part, commas) for part in parts]
        for part, value in zip(parts, values, strict=True):
            if math.isnan(value) and not is_missing(part):
                cause = f"holds {quote(part)}, where it needs a finite number such as 1234.5"
                raise table.fault(row, f"the column {name} {cause}; {remedy}")
        if len(parts) != width:
            found = f"{count(len(parts), 'value')}, and on {table.places[rows[0]]} {width}"
            raise table.fault(row, f"the column {name} has {found}")
        matrix[row] = values
    return matrix


def _parts(cell: Any) -> list[Any]:
    if isinstance(cell, str) and cell.startswith("[") and cell.endswith("]"):
        cell = cell[1:-1].replace(",", " ").split()
    return cell if isinstance(cell, list) and cell else [cell]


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
