"""Writing a course's log as Parquet or CSV, in bounded memory."""

from collections.abc import Iterable, Iterator
from datetime import UTC
from gzip import GzipFile
from itertools import chain, count, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tutelage.core.errors import InvalidArgument
from tutelage.core.export import ExportedEvent
from tutelage.formats.files.writing import csv_lines, new_file

_ROWS_AT_ONCE = 2**16


def write_export(path: Path, rows: Iterable[ExportedEvent], form: str | None = None) -> int:
    """Write `rows` in a `form` that is otherwise told by the file's name, and count them."""
    form = form or next((end for end in WRITERS if path.name.lower().endswith(f".{end}")), "")
    if form not in WRITERS:
        raise InvalidArgument(f"{path}: name it .parquet, .csv or .csv.gz, or give --format")
    written = count()
    with new_file(path, private=True, packed=form == "csv.gz") as file:
        WRITERS[form](file, (row for row, _ in zip(rows, written, strict=False)))
    return next(written)


def _write_csv(file: Any, rows: Iterator[ExportedEvent]) -> None:
    lines = csv_lines(chain([ExportedEvent._fields], rows))
    file.writelines(f"{line}\n".encode() for line in lines)


def _write_gzipped_csv(file: Any, rows: Iterator[ExportedEvent]) -> None:
    with GzipFile("", "wb", compresslevel=6, fileobj=file) as compressed:
        _write_csv(compressed, rows)


def _write_parquet(file: Any, rows: Iterator[ExportedEvent]) -> None:
    import polars as pl

    numbers: dict[str, Any] = {"correct": float, "duration": float, "attempt": int, "hints": int}
    schema = dict.fromkeys(ExportedEvent._fields, str) | numbers | {"time": pl.Datetime("us", UTC)}
    with TemporaryDirectory() as folder:  # polars cannot append to a file, but can join many
        parts: list[Path] = []
        while (batch := list(islice(rows, _ROWS_AT_ONCE))) or not parts:
            parts.append(Path(folder, f"{len(parts)}.parquet"))
            pl.DataFrame(batch, schema, orient="row").write_parquet(parts[-1])
        pl.scan_parquet(parts, glob=False).sink_parquet(file)


WRITERS = {"parquet": _write_parquet, "csv": _write_csv, "csv.gz": _write_gzipped_csv}
