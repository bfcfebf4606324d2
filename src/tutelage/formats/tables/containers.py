"""Any table as batches of columns: separated values, xlsx, Parquet, JSON or a frame."""

import io
import json
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from typing import Any

import polars as pl
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few, quote
from tutelage.formats.files.compression import PARQUET, ZIP, InputFile, check_expansion
from tutelage.formats.files.text import MAX_LINE, at_line, text_pieces
from tutelage.formats.tables import separated, workbook
from tutelage.formats.tables.cells import from_pandas
from tutelage.formats.tables.json_objects import FAULT, JsonObjects, is_json
from tutelage.formats.tables.roles import HeaderMatcher
from tutelage.formats.tables.separated import CELLS_AT_ONCE, MAX_TITLE_LINES, Header
from tutelage.formats.tables.spool import Spool

MAX_COLUMNS = 20_000
OPENING_CHARACTERS = 1_000_000
_OBJECTS_AT_ONCE = 2**13
_OUTCOME = re.compile(r"([01]([.,]\d*)?(e[-+]0\d)?|NA|NaN|nan|\.|-)?")

Columns = Mapping[str, int]
"""The columns to read: the name that each is to have, and its position."""


class Table(Struct, frozen=True):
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
    names: list[str]
    length: int
    batches: Callable[[Columns], Iterator[pl.DataFrame]]
    fault: str | None = None
    notes: tuple[str, ...] = ()
    bare: bool = False


def open_table(
    file: InputFile, matcher: HeaderMatcher, encoding: str | None = None, sheet: str | None = None
) -> Table:
    """The content decides how a file is read, and its name plays no part."""
    if file.magic == ZIP:
        return _workbook(file, matcher, sheet)
    if sheet is not None:
        raise InvalidArgument("--sheet goes with an xlsx file")
    if file.magic == PARQUET:
        with _reading_parquet():
            table = _typed("parquet", _scan_parquet(file), matcher, 1)
        check_expansion(table.length * len(table.names), file.size)
        return table
    pieces = partial(text_pieces, file, encoding, 2 * MAX_LINE)
    opening = next(text_pieces(file, encoding, OPENING_CHARACTERS), "")
    if not opening.strip():
        raise InvalidArgument("it is empty")
    if is_json(opening):
        return _json(JsonObjects(pieces()), matcher)
    length = (opening.count("\n") + 1) * file.size // len(opening)
    return _under_header(
        ("delimited", "line", length),
        separated.possible_headers(opening),
        matcher,
        lambda header, columns: separated.batches(pieces(), header, columns),
    )


def _under_header(
    about: tuple[str, str, int],
    candidates: Iterable[Header],
    matcher: HeaderMatcher,
    read: Callable[[Header, Columns], Iterator[pl.DataFrame]],
) -> Table:
    """The table below the first row that names the needed columns, or else the nearest miss."""
    (container, unit, length), misses, bare = about, [], False
    for header in candidates:
        if not matcher.fault(header.names):
            break
        misses.append(header)
    else:
        misses = list(filter(_named, misses)) or [Header(1, 1, [])]
        header = max(misses, key=lambda h: (_named(h) > 2, len(matcher.positions(h.names))))
        for first in (each for each in misses if each.line == misses[0].line):
            if not bare and _named(first) > 1 and all(map(_OUTCOME.fullmatch, first.names)):
                numbered = [f"Q{at + 1}" for at in range(len(first.names))]
                header, bare = first._replace(end=first.line - 1, names=numbered), True

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        repeats = pl.all_horizontal(pl.col(key) == header.names[at] for key, at in columns.items())
        return (frame.filter(~repeats) for frame in read(header, columns))

    fault = (cause := matcher.fault(header.names)) and f"{unit} {header.line}: {cause}"
    return Table(container, unit, header.names, length, batches, fault, bare=bare)


def _named(header: Header) -> int:
    return sum(map(bool, header.names))


def _workbook(file: InputFile, matcher: HeaderMatcher, name: str | None) -> Table:
    """The first sheet whose header will do."""
    sheets = {each: _sheet(grid, matcher) for each, grid in workbook.sheets(file.read(), name)}
    if not sheets:
        raise InvalidArgument("it is empty")
    first, *others = [each for each, table in sheets.items() if not table.fault] or [*sheets][:1]
    note = f"only the sheet {quote(first)} is read; for {first_few(others)}, pass --sheet NAME"
    return replace(sheets[first], notes=(note,) if others else ())


def _sheet(grid: pl.DataFrame, matcher: HeaderMatcher) -> Table:
    def read(header: Header, columns: Columns) -> Iterator[pl.DataFrame]:
        named = {key: pl.nth(at) for key, at in columns.items()}
        frame = grid.select(**named).with_row_index("line", 1)
        filled = grid.select(pl.any_horizontal(pl.all() != "")).to_series()
        yield frame.filter(filled & (frame["line"] > header.end))

    opening = enumerate(grid.head(MAX_TITLE_LINES).rows(), 1)
    candidates = [Header(row, row, list(names)) for row, names in opening]
    return _under_header(("xlsx", "row", len(grid)), candidates, matcher, read)


def frame_table(frame: Any, matcher: HeaderMatcher) -> Table:
    """The frame is only read. Its rows are numbered from 0, by position."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return _typed("frame", frame.lazy().collect().lazy(), matcher, 0)
    if not is_pandas(frame):
        raise InvalidArgument(
            f"a log is a path, or a pandas or polars frame, and not a {type(frame).__name__}"
        )
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        own = pl.LazyFrame({key: from_pandas(frame.iloc[:, at]) for key, at in columns.items()})
        return _slices(own, len(frame), 0)

    names = [str(name) for name in frame.columns]
    return Table("frame", "row", names, len(frame), batches, matcher.fault(names))


def is_pandas(frame: object) -> bool:
    return hasattr(frame, "iloc") and hasattr(frame, "columns")


@contextmanager
def _reading_parquet() -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InvalidArgument(f"it is not a whole Parquet file: {error}") from None


def _scan_parquet(file: InputFile) -> pl.LazyFrame:
    # An absolute path and no patterns, or polars could take the name for a URL or several files.
    source = file.plain_path.resolve() if file.plain_path else io.BytesIO(file.read())
    return pl.scan_parquet(source, glob=False, hive_partitioning=False)


def _typed(container: str, frame: pl.LazyFrame, matcher: HeaderMatcher, first: int) -> Table:
    names, length = frame.collect_schema().names(), frame.select(pl.len()).collect().item()

    def batches(columns: Columns) -> Iterator[pl.DataFrame]:
        own = frame.select(**{key: pl.nth(at) for key, at in columns.items()})
        return _slices(own.with_columns(pl.col(pl.String).str.strip_chars()), length, first)

    return Table(container, "row", names, length, batches, matcher.fault(names))


def _slices(frame: pl.LazyFrame, length: int, first: int) -> Iterator[pl.DataFrame]:
    size = CELLS_AT_ONCE // len(frame.collect_schema())
    for start in range(0, length, size):
        with _reading_parquet():
            batch = frame.slice(start, size).collect()
        yield batch.with_row_index("line", first + start)


def _json(objects: JsonObjects, matcher: HeaderMatcher) -> Table:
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

    partial = "its `more` shows that it is only a part of the export; fetch the other pages too"
    notes = (partial,) if objects.partial else ()
    return Table("json", unit, names, length, batches, matcher.fault(names), notes)
