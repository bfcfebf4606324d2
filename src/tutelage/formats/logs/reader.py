"""Users' logs of answers. One reader serves every command that takes one.

A container gives batches of columns (`formats.tables`), a dialect says what they mean, and a
`Collector` sorts the answers and accounts for every row. Each function raises `InvalidArgument`
naming the file, the line and the cause.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.compression import InputFile
from tutelage.formats.files.text import naming
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.formats.logs.collector import RowCheck
from tutelage.formats.logs.dialects import DialectMatcher
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.dialects.wide import Matrix
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.pipeline import read_table, surveyed
from tutelage.formats.logs.three_line import is_three_line, three_line_table
from tutelage.formats.tables.containers import MAX_COLUMNS, Table, frame_table, open_table


def read_log(
    path: Path,
    options: LogOptions | None = None,
    on_progress: OnProgress = ignore_progress,
    check: RowCheck | None = None,
) -> AnswerLog:
    """Read and check a whole log. `check` may call a row bad."""
    options = options or LogOptions()
    with naming(path):
        file, encoding, sheet = InputFile(path), options.encoding, options.sheet

        def table_for(matcher: DialectMatcher) -> Table:
            table = open_table(file, matcher, encoding, sheet)
            headless = table.fault and table.container == "delimited" and not table.bare
            if not (headless and options.format != "matrix" and is_three_line(file, encoding)):
                return table
            if options.columns or options.learner:
                raise InvalidArgument("a three-line file takes no --column or --as-learner")
            return three_line_table(file, encoding)

        return read_table(*_recognised(table_for, options), on_progress, check)


def read_frame(
    frame: Any, options: LogOptions, on_progress: OnProgress = ignore_progress
) -> AnswerLog:
    return read_table(*_recognised(lambda each: frame_table(frame, each), options), on_progress)


def _recognised(
    table_for: Callable[[DialectMatcher], Table], options: LogOptions
) -> tuple[Table, Dialect]:
    """The table with its dialect. One that no dialect knows may yet be a matrix."""
    table = table_for(matcher := DialectMatcher(options))
    dialect = matcher.dialect(table.names)
    unnamed = "learner" not in dialect.positions and not any(options.columns.values())
    if len(table.names) > MAX_COLUMNS:
        raise InvalidArgument(str(table.fault))
    if isinstance(dialect, Matrix) and unnamed:
        dialect.fault = None  # a matrix that was asked for need name no learners
    elif table.bare:
        raise InvalidArgument(
            "it has no header; if each row is a learner's outcomes, pass --log-format matrix"
        )
    elif table.fault:
        return _as_matrix(table_for, table, dialect)
    if fault := surveyed(table, dialect).fault:
        raise InvalidArgument(fault)
    return table, dialect


def _as_matrix(
    table_for: Callable[[DialectMatcher], Table], refused: Table, dialect: Dialect
) -> tuple[Table, Dialect]:
    """A table is surely a matrix if it has several columns of outcomes and no learner twice."""
    is_long = {"item", "skill"} & dialect.positions.keys() or refused.container == "json"
    if is_long or dialect.name or dialect.options.format:
        raise InvalidArgument(str(refused.fault))
    table = table_for(matcher := DialectMatcher(replace(dialect.options, format="matrix")))
    matrix = matcher.dialect(table.names)
    assert isinstance(matrix, Matrix)
    if len(surveyed(table, matrix).maxima) < 2 or matrix.fault or matrix.repeats_learners:
        hint = "if each row is a learner and each column an item, pass --log-format matrix"
        raise InvalidArgument(f"{refused.fault}; {hint}")
    return table, matrix
