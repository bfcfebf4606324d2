"""Writing a course's log as Parquet or CSV, in bounded memory."""

import gzip
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO

from tutelage.core.errors import InvalidArgument
from tutelage.core.export import ExportedEvent
from tutelage.formats.files.writing import csv_lines, private_file

_ROWS_AT_ONCE = 2**16

Writer = Callable[[BinaryIO, Iterator[ExportedEvent]], None]


def write_export(path: Path, rows: Iterable[ExportedEvent], form: str | None = None) -> int:
    """Write `rows` in a `form` that is otherwise told by the file's name, and count them."""
    form = form or next((end for end in WRITERS if path.name.lower().endswith(f".{end}")), "")
    if form not in WRITERS:
        raise InvalidArgument(f"{path}: name it .parquet, .csv or .csv.gz, or give --format")
    written = 0

    def counted() -> Iterator[ExportedEvent]:
        nonlocal written
        for row in rows:
            written += 1
            yield row

    with private_file(path) as file:
        WRITERS[form](file, counted())
    return written


def _write_csv(file: BinaryIO | gzip.GzipFile, rows: Iterator[ExportedEvent]) -> None:
    lines = csv_lines(chain([ExportedEvent._fields], rows))
    file.writelines(f"{line}\n".encode() for line in lines)


def _write_gzipped_csv(file: BinaryIO, rows: Iterator[ExportedEvent]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file) as compressed:
        _write_csv(compressed, rows)


def _write_parquet(file: BinaryIO, rows: Iterator[ExportedEvent]) -> None:
    import polars as pl

    numbers = {
        "correct": pl.Float64,
        "duration": pl.Float64,
        "attempt": pl.Int64,
        "hints": pl.Int64,
    }
    types: dict[str, Any] = {"time": pl.Datetime("us", "UTC"), **numbers}
    schema = pl.Schema({name: types.get(name, pl.String) for name in ExportedEvent._fields})
    with TemporaryDirectory() as folder:  # polars cannot append to a file, but can join many
        parts: list[Path] = []
        while (batch := list(islice(rows, _ROWS_AT_ONCE))) or not parts:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            pl.DataFrame(batch, schema, orient="row").write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


WRITERS: dict[str, Writer] = {
    "parquet": _write_parquet,
    "csv": _write_csv,
    "csv.gz": _write_gzipped_csv,
}
