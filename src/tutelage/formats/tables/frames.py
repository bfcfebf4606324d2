"""Frames of pandas or polars, whose cells are read as the text that a CSV file would hold."""

import io
import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import date, timedelta
from typing import Any

import numpy as np

from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.compression import InputFile

LIST_SEPARATOR = "~~"
_ROWS_AT_ONCE = 2**16


def is_pandas(frame: object) -> bool:
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


@contextmanager
def reading_parquet() -> Iterator[None]:
    from polars import exceptions

    try:
        yield
    except (exceptions.PolarsError, exceptions.PanicException) as error:
        raise InvalidArgument(f"it is not a whole Parquet file: {error}") from None


def scan_parquet(source: InputFile) -> Any:
    import polars

    # An absolute path and no patterns, or polars could take the name for a URL or several files.
    file = source.plain_path.resolve() if source.plain_path else io.BytesIO(source.read())
    return polars.scan_parquet(file, glob=False, hive_partitioning=False)


def frame_rows(frame: Any, length: int, positions: Sequence[int]) -> Iterator[Sequence[str]]:
    """Some columns of a pandas frame, or of a lazy polars one."""
    for start in range(0, length, _ROWS_AT_ONCE):
        columns = (map(as_text, _values(frame, at, start)) for at in positions)
        yield from zip(*columns, strict=True)


def _values(frame: Any, column: int, start: int) -> Any:
    if is_pandas(frame):
        part = frame.iloc[start : start + _ROWS_AT_ONCE, column]
        return [None if gap else value for value, gap in zip(part, part.isna(), strict=True)]
    import polars

    with reading_parquet():
        part = frame.select(polars.nth(column)).slice(start, _ROWS_AT_ONCE)
        return part.collect().to_series().to_list()


def as_text(value: object) -> str:
    match value:
        case None:
            return ""
        case np.floating() if not isinstance(value, float):
            return as_text(float(str(value)))
        case bytes():
            return value.decode(errors="backslashreplace")
        case set() | frozenset():
            return LIST_SEPARATOR.join(sorted(map(as_text, value)))
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer():  # pandas makes floats of whole numbers that have a gap
            return str(int(value))
        case date():
            return value.isoformat()
        case timedelta():
            return str(value.total_seconds())
        case list() | tuple() | np.ndarray():
            return LIST_SEPARATOR.join(map(as_text, value))
    return str(value).strip()
