"""Users' logs of answers. One reader serves every command that takes one.

A container gives batches of columns (`formats.tables`), a dialect says what they mean, and a
`Collector` sorts the answers and accounts for every row. Each function raises `InvalidArgument`
naming the file, the line and the cause.
"""

import math
from pathlib import Path
from typing import Any

import polars as pl

from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import MAX_DURATION_SECONDS
from tutelage.formats.files.compression import unpacked
from tutelage.formats.files.text import naming
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.formats.logs.cells import given, read_amount, read_numbers, read_seconds
from tutelage.formats.logs.collector import Collector, RowCheck
from tutelage.formats.logs.dialects import recognise
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.logs.three_line import three_line_table
from tutelage.formats.logs.times import TimeReader
from tutelage.formats.logs.typos import likely_typos
from tutelage.formats.tables.containers import Table, frame_table, open_table
from tutelage.formats.tables.roles import Matcher

_DURATIONS = {"duration": 1, "seconds": 1, "period": 1, "milliseconds": 1000}  # units in a second


def read_log(
    path: Path,
    options: LogOptions = LogOptions(),  # noqa: B008
    on_progress: OnProgress = ignore_progress,
    check: RowCheck | None = None,
) -> AnswerLog:
    """Read and check a whole log. `check` may call a row bad."""
    with naming(path), unpacked(path) as file:

        def table_for(match: Matcher) -> Table:
            table = open_table(file, match, options.encoding, options.sheet)
            headless = table.fault and table.container == "delimited" and not table.bare
            return (three_line_table(file, options) if headless else None) or table

        return _read(recognise(table_for, options), on_progress, check)


def read_frame(
    frame: Any, options: LogOptions, on_progress: OnProgress = ignore_progress
) -> AnswerLog:
    return _read(recognise(lambda match: frame_table(frame, match), options), on_progress, None)


def _read(dialect: Dialect, on_progress: OnProgress, check: RowCheck | None) -> AnswerLog:
    dialect.survey()
    table, options = dialect.table, dialect.options
    collector, times = Collector(dialect, check), TimeReader(dialect)
    for frame in filter(len, dialect.batches()):
        rows = RowBatch(frame, collector.log.account, options.skip_bad_rows)
        if "fault" in rows:
            rows.reject(pl.col("fault"))
        empty = pl.all_horizontal(pl.col(pl.String).exclude("fault").str.len_bytes() == 0)
        rows.skip(empty, "for being empty in every column that is read")
        dialect.adapt(rows)
        if options.learner:
            rows.set(learner=pl.lit(options.learner))
        collector.describe(rows)
        times.read(rows)
        _read_amounts(rows)
        collector.add(rows)
        on_progress(min(frame["line"][-1] / (table.length + 1), 1.0))
    times.check_unit()
    if not (log := collector.finish()):
        remedy = "if the wrong column is read, pass --column score=NAME or the like"
        causes = [*log.notes, remedy] if log.notes else []
        raise InvalidArgument("; ".join(["it holds no answers", *causes]))
    typos = likely_typos(log)
    log.account.remarks = list(dict.fromkeys([*table.notes, *dialect.remarks, *typos]))
    log.format = dialect.name or table.container
    if log.format != "three-line":
        log.columns = {r: n.encode(errors="replace").decode() for r, n in dialect.columns.items()}
    return log


def _read_amounts(rows: RowBatch) -> None:
    """Orders, and durations in seconds. An unusable duration becomes NaN, and costs no answer."""
    if role := next((role for role in _DURATIONS if role in rows), None):
        seconds, units = pl.col("duration"), _DURATIONS[role]
        rows.set(cell=given(rows[role]))
        amounts = read_numbers(rows.frame["cell"], whole=units > 1).to_numpy()
        rows.set(duration=pl.Series(amounts / units, nan_to_null=True))  # polars would be inexact
        unread = seconds.is_null() & (pl.col("cell") != "")
        rows.parse("duration", read_seconds, "cell", to=float, where=unread)
        impossible = ~seconds.is_between(0, MAX_DURATION_SECONDS)
        rows.set(duration=pl.when(impossible).then(math.nan).otherwise(seconds))
    if "order" in rows:
        cells = rows.frame["order"].fill_null("0")
        rows.set(cell=cells, order=read_numbers(cells, whole=True))
        bad = ~pl.col("order").is_between(0, 2**53).fill_null(False)
        rows.parse("order", lambda c: read_amount(c, "an order"), "cell", to=float, where=bad)
