"""Logs in pandas or polars frames. Their cells are read as a delimited file's would be."""

import math
from collections.abc import Iterator
from datetime import date, timedelta
from typing import Any

import numpy as np

from tutelage.core.errors import InvalidArgument
from tutelage.core.protocols import Report
from tutelage.formats.logs.columns import log_roles
from tutelage.formats.logs.delimited import SKILL_SEPARATOR, Cells, read_rows
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.table import AnswerLog

_ROWS_AT_ONCE = 2**16


def is_pandas(frame: object) -> bool:
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


def read_frame(frame: Any, options: LogOptions, report: Report) -> AnswerLog:
    """The frame is only read. Its rows are numbered from 0, by position."""
    if is_pandas(frame):
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        frame = frame.reset_index(levels) if levels else frame
    elif hasattr(frame, "collect_schema"):
        frame = frame.lazy().collect()
    else:
        raise InvalidArgument(
            f"a log is a path, or a pandas or polars frame, and not a {type(frame).__name__}"
        )
    names, roles = [str(name) for name in frame.columns], log_roles(options.columns)
    if fault := roles.fault(names):
        raise InvalidArgument(fault)
    positions = roles.positions(names)

    def rows() -> Iterator[tuple[int, Cells]]:
        for start in range(0, len(frame), _ROWS_AT_ONCE):
            columns = [map(_text, _values(frame, at, start)) for at in positions.values()]
            for row, cells in enumerate(zip(*columns, strict=True), start):
                if any(cells):
                    yield row, dict(zip(positions, cells, strict=True))

    columns = {role: names[at] for role, at in positions.items()}
    return read_rows(rows, len(frame), "row", options, report).finish("frame", columns)


def _values(frame: Any, column: int, start: int) -> Any:
    if not is_pandas(frame):
        return frame.to_series(column).slice(start, _ROWS_AT_ONCE).to_list()
    part = frame.iloc[start : start + _ROWS_AT_ONCE, column]
    return [None if gap else value for value, gap in zip(part, part.isna(), strict=True)]


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case np.floating() if not isinstance(value, float):
            return _text(float(str(value)))
        case bytes():
            return value.decode(errors="backslashreplace")
        case set() | frozenset():
            return SKILL_SEPARATOR.join(sorted(map(_text, value)))
        case float() if math.isnan(value):
            return ""
        case float() if value.is_integer():  # pandas makes floats of whole numbers that have a gap
            return str(int(value))
        case date():
            return value.isoformat()
        case timedelta():
            return str(value.total_seconds())
        case list() | tuple() | np.ndarray():
            return SKILL_SEPARATOR.join(map(_text, value))
    return str(value).strip()
