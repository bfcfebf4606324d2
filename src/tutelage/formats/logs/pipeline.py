"""From a table's columns, by way of its dialect, to a log."""

import math
from collections.abc import Iterator
from typing import TypeVar

import polars as pl

from tutelage.core.callbacks import OnProgress
from tutelage.core.events import MAX_DURATION_SECONDS
from tutelage.formats.logs.answer_log import AnswerLog
from tutelage.formats.logs.cells import given, read_amount, read_numbers, read_seconds
from tutelage.formats.logs.collector import Collector, RowCheck
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.logs.times import TimeReader
from tutelage.formats.tables.cells import as_text
from tutelage.formats.tables.containers import Columns, Table

AnyDialect = TypeVar("AnyDialect", bound=Dialect)

_DURATIONS = {"duration": 1, "seconds": 1, "period": 1, "milliseconds": 1000}  # units in a second


def surveyed(table: Table, dialect: AnyDialect) -> AnyDialect:
    """The dialect, once it has looked through the table for what it needs to know in advance."""

    def preview(columns: Columns) -> Iterator[pl.DataFrame]:
        for batch in table.batches(columns):
            whole = dialect.gather(batch) if columns is dialect.positions else None
            yield batch.select(as_text(batch[key]) for key in columns) if whole is None else whole

    dialect.container = table.container
    dialect.survey(preview)
    return dialect


def read_table(
    table: Table, dialect: Dialect, on_progress: OnProgress, check: RowCheck | None = None
) -> AnswerLog:
    options, collector = dialect.options, Collector(table.unit, dialect, check)

    def batches() -> Iterator[pl.DataFrame]:
        return map(dialect.gather, table.batches(dialect.positions))

    times = TimeReader(options, batches, dialect.date_order)
    for frame in filter(len, batches()):
        rows = RowBatch(frame, collector.log.account, options.skip_bad_rows)
        if "fault" in rows:
            rows.reject(pl.col("fault"))
        empty = pl.all_horizontal(pl.col(pl.String).exclude("fault") == "")
        rows.skip(empty, "for being empty in every column that is read")
        dialect.adapt(rows)
        if options.learner:
            rows.set(learner=pl.lit(options.learner))
        collector.describe(rows)
        times.read(rows)
        _read_durations(rows)
        _read_order(rows)
        collector.add(rows)
        on_progress(min(frame["line"][-1] / (table.length + 1), 1.0))
    times.check_unit(dialect.columns.get("time") or dialect.columns.get("date", ""))
    log = collector.finish()
    log.account.remarks[:0] = [*table.notes, *dialect.remarks, *dialect.unread(), *times.remarks]
    log.format = dialect.name or table.container
    if log.format != "three-line":
        log.columns = {r: n.encode(errors="replace").decode() for r, n in dialect.columns.items()}
    return log


def _read_durations(rows: RowBatch) -> None:
    """In seconds. One that is unreadable or impossible becomes NaN, and its answer is kept."""
    if role := next((role for role in _DURATIONS if role in rows), None):
        seconds, units = pl.col("duration"), _DURATIONS[role]
        rows.set(cell=given(rows[role]))
        amounts = read_numbers(rows.frame["cell"], whole=units > 1).to_numpy()
        rows.set(duration=pl.Series(amounts / units, nan_to_null=True))  # polars would be inexact
        unread = seconds.is_null() & (pl.col("cell") != "")
        rows.parse("duration", read_seconds, "cell", dtype=pl.Float64, where=unread)
        impossible = ~seconds.is_between(0, MAX_DURATION_SECONDS)
        rows.set(duration=pl.when(impossible).then(math.nan).otherwise(seconds))


def _read_order(rows: RowBatch) -> None:
    if "order" in rows:
        cells = rows.frame["order"].fill_null("0")
        rows.set(cell=cells, order=read_numbers(cells, whole=True))
        bad = ~pl.col("order").is_between(0, 2**53).fill_null(False)
        rows.parse("order", lambda c: read_amount(c, "an order"), "cell", dtype=float, where=bad)
