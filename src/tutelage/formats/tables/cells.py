"""Typed cells as the text that a CSV file would hold, and cells that hold a list."""

import ast
import re
from contextlib import suppress
from datetime import date, timedelta
from typing import Any

import numpy as np
import polars as pl

LIST_SEPARATOR = "~~"

Cell = str | list[str]


def from_pandas(column: Any) -> pl.Series:
    """polars's own conversion needs pyarrow, and refuses a column of mixed types."""
    if column.dtype.kind == "M":
        return pl.Series(column.to_numpy("M8[us]")).dt.replace_time_zone(column.dt.tz and "UTC")
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return pl.Series(column.to_numpy())
    cells = zip(column.tolist(), column.isna().tolist(), strict=True)
    return pl.Series(["" if gap else _text(cell) for cell, gap in cells], dtype=pl.String)


def as_text(column: pl.Series) -> pl.Series:
    if column.dtype.is_float():  # pandas makes floats of whole numbers that have a gap
        column = column.cast(pl.Float64).fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    elif isinstance(column.dtype, pl.Categorical | pl.Enum):
        column = column.cast(pl.String).str.strip_chars()
    elif not (column.dtype.is_integer() or column.dtype in (pl.String, pl.Boolean)):
        column = pl.Series(column.name, list(map(_text, column.to_list())), pl.String)
    return column.cast(pl.String).fill_null("")


def _text(value: object) -> str:
    match value:
        case str():
            return value.strip()
        case bytes():
            return value.decode(errors="backslashreplace")
        case float() | np.floating():
            return "" if np.isnan(value) else str(value).removesuffix(".0")
        case date():
            return value.isoformat()
        case timedelta():
            return str(value.total_seconds())
        case set() | frozenset():
            return LIST_SEPARATOR.join(sorted(map(_text, value)))
        case list() | tuple() | np.ndarray():
            return LIST_SEPARATOR.join(map(_text, value))
    return "" if value is None else str(value)


def as_list(cell: object) -> Cell:
    """A list if the cell is one or spells one, and otherwise its text."""
    if isinstance(cell, str) and re.fullmatch(r"\[(['\"].*['\"]|[\d, ]*)\]", cell):
        with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            cell = ast.literal_eval(cell)
    if isinstance(cell, list):
        return [str(part) for part in cell if part is not None]
    return "" if cell is None or cell != cell else str(cell)  # NaN differs from itself
