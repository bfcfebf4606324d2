"""Rows of text cells from any table: separated values, xlsx, Parquet, JSON or a frame."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few, quote
from tutelage.formats.files.compression import PARQUET, ZIP, InputFile, check_expansion
from tutelage.formats.files.text import OnFault, TextFile, at_line
from tutelage.formats.tables import frames, separated, workbook
from tutelage.formats.tables.json_objects import is_json, records
from tutelage.formats.tables.roles import HeaderMatcher

MAX_COLUMNS = 20_000

Rows = Iterator[tuple[int, Sequence[str]]]


class Table(Struct, frozen=True):
    """A table that can be read as often as is needed.

    Attributes:
        unit: What the rows' numbers count, such as "line". They go up to about `length`.
        rows: Given the positions of some columns, each row's number and those cells.
        fault: Why the header will not do, if it will not.
    """

    container: str
    unit: str
    names: list[str]
    length: int
    rows: Callable[[Sequence[int], OnFault], Rows]
    fault: str | None
    notes: tuple[str, ...] = ()


def open_container(
    source: InputFile, matcher: HeaderMatcher, encoding: str | None = None, sheet: str | None = None
) -> Table | TextFile:
    """A file's table, or if it is text that is not JSON, the text. Its name plays no part."""
    if source.magic == ZIP:
        return _workbook(source, matcher, sheet)
    if sheet is not None:
        raise InvalidArgument("--sheet goes with an xlsx file")
    if source.magic == PARQUET:
        return _parquet(source, matcher)
    text = TextFile(source, encoding, lenient=True)
    if text.blank:
        raise InvalidArgument("it is empty")
    return _json(text, matcher) if is_json(text) else text


def separated_table(text: TextFile, matcher: HeaderMatcher) -> Table:
    header = separated.find_header(text, matcher)

    def rows(positions: Sequence[int], on_fault: OnFault) -> Rows:
        for line, cells in separated.rows(text, header, on_fault):
            yield line, [cells[at] for at in positions]

    fault = header.fault and str(at_line(header.line, header.fault))
    return Table("delimited", "line", header.names, text.length, rows, fault)


def _workbook(source: InputFile, matcher: HeaderMatcher, name: str | None) -> Table:
    """The first sheet whose header will do."""
    sheets = {each: _sheet(grid, matcher) for each, grid in workbook.sheets(source.read(), name)}
    if not sheets:
        raise InvalidArgument("it is empty")
    first, *others = [each for each, table in sheets.items() if not table.fault] or [*sheets][:1]
    note = f"only the sheet {quote(first)} is read; for {first_few(others)}, pass --sheet NAME"
    return replace(sheets[first], notes=(note,) if others else ())


def _sheet(grid: list[list[str]], matcher: HeaderMatcher) -> Table:
    opening = enumerate(grid[: separated.MAX_TITLE_LINES], 1)
    header = separated.choose_header(((row, "", names) for row, names in opening), matcher)

    def rows(positions: Sequence[int], _: OnFault) -> Rows:
        for row, cells in enumerate(grid[header.line :], header.line + 1):
            if any(cells) and cells != header.names:
                yield row, [cells[at] for at in positions]

    fault = header.fault and f"row {header.line}: {header.fault}"
    return Table("xlsx", "row", header.names, len(grid), rows, fault)


def _parquet(source: InputFile, matcher: HeaderMatcher) -> Table:
    import polars

    with frames.reading_parquet():
        frame = frames.scan_parquet(source)
        names, length = frame.collect_schema().names(), frame.select(polars.len()).collect().item()
    check_expansion(length * len(names), source.size)

    def rows(positions: Sequence[int], _: OnFault) -> Rows:
        return enumerate(frames.frame_rows(frame, length, positions), 1)

    return Table("parquet", "row", names, length, rows, matcher.fault(names))


def frame_table(frame: Any, matcher: HeaderMatcher) -> Table:
    """The frame is only read. Its rows are numbered from 0, by position."""
    if frames.is_pandas(frame):
        levels = [name for name in frame.index.names if name and name not in frame.columns]
        cells = frame = frame.reset_index(levels) if levels else frame
    elif hasattr(frame, "collect_schema"):
        frame = frame.lazy().collect()
        cells = frame.lazy()
    else:
        raise InvalidArgument(
            f"a log is a path, or a pandas or polars frame, and not a {type(frame).__name__}"
        )
    names = [str(name) for name in frame.columns]

    def rows(positions: Sequence[int], _: OnFault) -> Rows:
        return enumerate(frames.frame_rows(cells, len(frame), positions))

    return Table("frame", "row", names, len(frame), rows, matcher.fault(names))


def _json(text: TextFile, matcher: HeaderMatcher) -> Table:
    """Its columns are the paths that any object has. Objects that share lines are counted."""
    paths: dict[str, str] = {}
    faults: list[InvalidArgument] = []
    length, last, by_line = 0, 0, True

    def keep_first(line: int, error: InvalidArgument) -> None:
        faults[:] = faults or [at_line(line, error)]

    for line, record in records(text, keep_first):
        paths |= record
        length, last, by_line = length + 1, line, by_line and line > last
        if len(paths) > MAX_COLUMNS:
            raise at_line(line, f"the objects have over {MAX_COLUMNS:,} different keys")
    if not length:
        raise faults[0] if faults else InvalidArgument("it is empty")
    names = list(paths)

    def rows(positions: Sequence[int], on_fault: OnFault) -> Rows:
        wanted = [names[at] for at in positions]
        for number, (line, record) in enumerate(records(text, on_fault), 1):
            yield line if by_line else number, [record.get(path, "") for path in wanted]

    unit, length = ("line", last) if by_line else ("record", length)
    return Table("json", unit, names, length, rows, matcher.fault(names))
