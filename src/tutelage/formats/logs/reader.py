"""From a table's cells, by way of its dialect, to a log's rows."""

from collections.abc import Iterator, Sequence

from tutelage.core.callbacks import OnProgress
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer, Interaction, View
from tutelage.formats.logs.answer_log import LogRow, StreamedLog
from tutelage.formats.logs.cells import (
    NOTHING,
    read_amount,
    read_count,
    read_hints,
    read_number,
    read_score,
    read_seconds,
    ungroup,
)
from tutelage.formats.logs.collector import Collector, RowCheck
from tutelage.formats.logs.dialects import DialectMatcher
from tutelage.formats.logs.dialects.plain import Cells, Dialect, Skip
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.times import TimeReader
from tutelage.formats.tables.containers import Table
from tutelage.formats.tables.frames import LIST_SEPARATOR

_REPORT_EVERY_ROWS = 2**14
_FOOTERS = ("total", "totals", "grand total", "sum", "average", "mean", "```")


def read_table(
    table: Table, options: LogOptions, on_progress: OnProgress, check: RowCheck | None = None
) -> StreamedLog:
    if table.fault:
        raise InvalidArgument(table.fault)
    dialect = DialectMatcher(options).dialect(table.names)
    dialect.container = table.container
    keys, positions = list(dialect.positions), list(dialect.positions.values())

    def preview() -> Iterator[Cells]:
        for _, texts in table.rows(positions, lambda *_: None):
            yield dialect.gather(dict(zip(keys, texts, strict=True)))

    dialect.survey(preview)
    times = TimeReader(options, lambda: map(_when, preview()), dialect.date_order)
    log = Collector(table.unit, options, check)
    for number, texts in table.rows(positions, log.reject):
        if not any(texts):
            log.account.note("skipped", "for being empty in every column that is read", number)
            continue
        for cells in dialect.split(dict(zip(keys, texts, strict=False))):
            try:
                dialect.adapt(cells)
                _add(log, number, cells, dialect, times, options)
            except Skip as reason:
                log.account.note("skipped", str(reason), number)
            except (InvalidArgument, UnicodeEncodeError) as error:
                _reject(log, number, texts, error)
        if number % _REPORT_EVERY_ROWS == 0:
            on_progress(min(number / table.length, 1.0))
    log.account.remarks += [
        *table.notes,
        *dialect.remarks,
        *dialect.unread(table.names),
        *times.remarks,
    ]
    columns = {r: name.encode(errors="replace").decode() for r, name in dialect.columns.items()}
    return log.finish(dialect.name or table.container, columns, dialect.lasting_ids, dialect.whole)


def _add(
    log: Collector,
    line: int,
    cells: Cells,
    dialect: Dialect,
    times: TimeReader,
    options: LogOptions,
) -> None:
    done, skills = _interaction(cells, dialect, options)
    row = LogRow(
        line,
        options.learner or cells["learner"],
        done,
        times.read(_when(cells), cells.get("zone")),
        read_seconds(cells["duration"]) if _given(cells, "duration") else None,
        cells.get("event", ""),
        read_amount(ungroup(cells["order"]), "an order") if "order" in cells else 0.0,
        cells.get("decision", ""),
        "voided" in cells and dialect.whole,
    )
    log.add(row, skills, cells.get("class", ""), cells.get("resource", ""))


def _interaction(
    cells: Cells, dialect: Dialect, options: LogOptions
) -> tuple[Interaction, list[str]]:
    """What a row says was done, and on which skills."""
    kind = cells["type"].lower() if "type" in cells else "answer"
    if kind not in ("answer", "view"):
        if (other := dialect.other_event(cells)) is None:
            raise Skip("for being neither an answer nor a view")
        return other, []
    score = read_score(dialect.outcome(cells)) if kind == "answer" else None
    # With no skill column each item is its own skill, and with no item column the reverse.
    item = cells.get("item")
    if item and options.item_prefix:
        item = options.item_prefix + item
    skills = _skills(cells["skill"]) if "skill" in cells else [item] if item else []
    if not skills and "skill" in cells:
        raise Skip("for having no skill")
    if item is None:
        item = options.item_prefix + LIST_SEPARATOR.join(sorted(skills))
    attempt = (
        read_count(_given(cells, "attempt"), "an attempt", least=1) if "attempt" in cells else 1
    )
    hints = read_hints(_given(cells, "hints")) if "hints" in cells else 0
    return View(item) if score is None else Answer(item, score, attempt, hints), skills


def _reject(
    log: Collector, line: int, texts: Sequence[str], error: InvalidArgument | UnicodeError
) -> None:
    """A footer is no fault. It has a label, a gap, and nothing else but numbers."""
    words = [text.lower().rstrip(":") for text in texts if text and read_number(text) is None]
    if "" in texts and len(words) == 1 and words[0] in _FOOTERS:
        log.account.note("skipped", "for being a footer, such as a total", line)
    else:
        log.reject(line, error)


def _skills(cell: str) -> list[str]:
    return list(filter(None, map(str.strip, cell.split(LIST_SEPARATOR))))


def _given(cells: Cells, role: str) -> str:
    """A cell that is no id, where a word such as NULL can only mean that it is empty."""
    cell = cells.get(role, "")
    return "" if cell in NOTHING else cell


def _when(cells: Cells) -> str:
    """The time, with the date before it if the file keeps the two apart."""
    date, time = _given(cells, "date"), _given(cells, "time")
    if date and ":" in time[:3]:
        return f"{date.removesuffix(' 00:00:00')} {time}"  # xlsx gives every date a time
    return time or date
