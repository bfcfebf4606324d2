"""Any table as batches of columns: separated values, xlsx, Parquet, JSON or a frame."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few, quote
from tutelage.formats.files.compression import PARQUET, ZIP, check_expansion, magic, size
from tutelage.formats.files.text import MAX_LINE, TOO_LONG, at_line, codec_of, text_pieces
from tutelage.formats.tables import separated, workbook
from tutelage.formats.tables.cells import from_pandas
from tutelage.formats.tables.json_objects import FAULT, OPENING, JsonObjects
from tutelage.formats.tables.roles import Matcher
from tutelage.formats.tables.separated import CELLS_AT_ONCE, MAX_TITLE_LINES, Header
from tutelage.formats.tables.spool import Spool

MAX_COLUMNS = 20_000
_OPENING_BYTES = 2_000_000
_OBJECTS_AT_ONCE = 2**13
_MARK = re.compile(r"(?i)(-?(\d|10)([.,]\d*)?(e[-+]0\d)?|NA|NaN|true|false|\.|-)?")
_COUNTING = re.compile(r",?(0,1,2(,3|$)|1,2,3)")

Columns = Mapping[str, int]
"""The columns to read: the name that each is to have, and its position."""


class Table(NamedTuple):
    """A table that can be read as often as is needed.

    Attributes:
        unit: What the rows' numbers count, such as "line". They go up to about `length`.
        batches: Reads some columns, a batch of rows at a time. Text is trimmed, and typed cells
            keep their types. The column `line` has each row's number, and `fault`, if there is
            one, says why a row could not be read.
        fault: Why the header will not do, if it will not.
        bare: Whether it is a matrix of outcomes with no header. The names are then Q1, Q2...
    """

    container: str
    unit: str
    length: int
    names: list[str]
    batches: Callable[[Columns], Iterator[pl.DataFrame]]
    fault: str | None = None
    notes: tuple[str, ...] = ()
    bare: bool = False


def open_table(
    file: IO[bytes], match: Matcher, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """The content decides how a file is read, and its name plays no part."""
    if magic(file) == ZIP:
        return _workbook(file, match, sheet)
    if sheet is not None:
        raise InvalidArgument("--sheet goes with an xlsx file")
    if magic(file) == PARQUET:
        table = _typed("parquet", pl.scan_parquet(file), match, 1)
        check_expansion(table.length * len(table.names), size(file))
        return table
    pieces = partial(text_pieces, file, codec_of(file, encoding))
    if not (opening := next(pieces(_OPENING_BYTES), "")).strip():
        raise InvalidArgument("it is empty")
    if OPENING.match(opening[:10_000]):
        return _json(JsonObjects(pieces()), match)
    if "\n" not in opening and re.match(rf"[^\r\n]{{{MAX_LINE}}}", next(pieces())):
        raise at_line(1, TOO_LONG)
    about = "delimited", "line", (opening.count("\n") + 1) * size(file) // len(opening)
    headers = separated.possible_headers(opening)
    return _under_header(about, headers, match, lambda *what: separated.batches(pieces(), *what))


def _under_header(
    about: tuple[str, str, int],
    candidates: Iterable[Header],
    match: Matcher,
    read: Callable[[Header, Columns], Iterator[pl.DataFrame]],
) -> Table:
    """The table below the first row that names the needed columns, or else the nearest miss."""
    misses, bare = [], None
    for header in candidates:
        if not match(header.names)[1]:
            break
        misses += [header] * (header.named > 0)
    else:
        misses = misses or [Header(1, 1, [])]
        header = max(misses, key=lambda each: (each.named > 2, len(match(each.names)[0])))
        firsts = (each for each in misses if each.line == misses[0].line and each.named > 1)
        header = (bare := next(filter(None, map(_as_data, firsts)), None)) or header

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        repeats = [pl.col(key) == header.names[at] for key, at in columns.items()]
        for frame in read(header, columns):
            yield frame.remove(repeats) if frame.select(repeats[0].any()).item() else frame

    fault = (cause := match(header.names)[1]) and f"{about[1]} {header.line}: {cause}"
    return Table(*about, header.names, batches, fault, bare=bool(bare))


def _as_data(row: Header) -> Header | None:
    """A header to put above the row, if it holds marks (perhaps after an id) and no counting."""
    has_id = len(row.names) > 3 and not _MARK.fullmatch(row.names[0])
    marks = row.names[has_id:]
    if not all(map(_MARK.fullmatch, marks)) or _COUNTING.match(",".join(marks)):
        return None
    names = [""] * has_id + [f"Q{at + 1}" for at in range(len(marks))]
    return row._replace(end=row.line - 1, names=names)


def _workbook(file: IO[bytes], match: Matcher, name: str | None) -> Table:
    """The first sheet whose header will do."""
    if not (sheets := {each: _sheet(grid, match) for each, grid in workbook.sheets(file, name)}):
        raise InvalidArgument("it is empty")
    first, *others = [each for each, table in sheets.items() if not table.fault] or [*sheets][:1]
    note = f"only the sheet {quote(first)} is read; for {first_few(others)}, pass --sheet NAME"
    return sheets[first]._replace(notes=(note,) if others else ())


def _sheet(grid: pl.DataFrame, match: Matcher) -> Table:
    def read(header: Header, columns: Columns) -> Iterator[pl.DataFrame]:
        rows = grid.with_row_index("line", 1).slice(header.end)
        filled = rows.filter(pl.any_horizontal(pl.col(pl.String) != ""))
        yield filled.select("line", **{key: pl.nth(at + 1) for key, at in columns.items()})

    opening = enumerate(grid.head(MAX_TITLE_LINES).rows(), 1)
    candidates = [Header(row, row, list(names)) for row, names in opening]
    return _under_header(("xlsx", "row", len(grid)), candidates, match, read)


def frame_table(frame: Any, match: Matcher) -> Table:
    """The frame is only read. Its rows are numbered from 0, by position."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _typed("frame", frame.lazy().collect().lazy(), match, 0)
    if not is_pandas(frame):
        kind = type(frame).__name__
        raise InvalidArgument(f"a log is a path, or a pandas or polars frame, and not a {kind}")
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        own = pl.DataFrame({key: from_pandas(frame.iloc[:, at]) for key, at in columns.items()})
        return own.with_row_index("line").iter_slices(CELLS_AT_ONCE // len(columns))

    names = [str(name) for name in frame.columns]
    return Table("frame", "row", len(frame), names, batches, match(names)[1])


def is_pandas(frame: object) -> bool:
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


def _typed(container: str, frame: pl.LazyFrame, match: Matcher, first: int) -> Table:
    names, length = _collected(frame.head(0)).columns, _collected(frame.select(pl.len())).item()

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        own = frame.select(**{key: pl.nth(at) for key, at in columns.items()})
        own = own.with_columns(pl.col(pl.String).str.strip_chars())
        for start in range(0, length, rows := CELLS_AT_ONCE // len(columns)):
            yield _collected(own.slice(start, rows)).with_row_index("line", first + start)

    return Table(container, "row", length, names, batches, match(names)[1])


def _collected(frame: pl.LazyFrame) -> pl.DataFrame:
    try:
        return frame.collect()
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InvalidArgument(f"it is not a whole Parquet file: {error}") from None


def _json(objects: JsonObjects, match: Matcher) -> Table:
    """Its columns are the paths that any object has. Objects that share lines are counted."""
    paths: dict[str, str] = {}
    spool, source, length, last, by_line, fault = Spool(), iter(objects), 0, 0, True, None
    while batch := list(islice(source, _OBJECTS_AT_ONCE)):
        for line, record in batch:
            paths |= record
            length, last, by_line = length + 1, line, by_line and line > last
            fault = fault or (at_line(line, record[FAULT]) if FAULT in record else None)
            if len(paths) > MAX_COLUMNS:
                raise at_line(line, f"the objects have over {MAX_COLUMNS:,} different keys")
            record[" line"], record[" record"] = str(line), str(length)
        flat = json.dumps([record for _, record in batch], ensure_ascii=False)
        spool.add(pl.DataFrame([pl.Series([flat.encode(errors="replace")])]))
    if not (names := [path for path in paths if path != FAULT]):
        raise fault or InvalidArgument("it is empty")
    unit, length = ("line", last) if by_line else ("record", length)

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        keys = {k: names[at] for k, at in columns.items()} | {"line": f" {unit}", "fault": FAULT}
        for held in spool.frames():
            frame = pl.read_json(held.item(), schema=dict.fromkeys(keys.values(), pl.String))
            yield pl.DataFrame({key: frame[path] for key, path in keys.items()}).cast({"line": int})

    note = "its `more` shows that it is only a part of the export; fetch the other pages too"
    return Table("json", unit, length, names, batches, match(names)[1], (note,) * objects.partial)
