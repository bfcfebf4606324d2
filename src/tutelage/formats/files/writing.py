"""Writing files that are whole or absent, and tables that are safe to open in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from gzip import GzipFile
from pathlib import Path
from typing import Any

from tutelage.formats.files.text import naming

# Apostrophes count too, so that a reader can always take exactly one off again.
_FORMULA = re.compile(r"['\s]*[-+=@\uff0d\uff0b\uff1d\uff20]|'*[\t\r\n]")


@contextmanager
def new_file(path: Path, private: bool = False, packed: bool = False) -> Iterator[Any]:
    """A binary file that takes the place of `path` once it is all on the disk.

    Only its owner can read a `private` one. If `path` ends in .gz it is gzipped, unless what is
    written is `packed` already.
    """
    with naming(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            with path.open("wb") as file:
                yield file
            return
        target, gzipped = path.resolve(), path.suffix.lower() == ".gz" and not packed
        (draft := target.with_name(f".{target.name}.partial")).unlink(missing_ok=True)
        mode = 0o600 if private else 0o666
        try:
            with open(draft, "xb", opener=partial(os.open, mode=mode)) as file:
                with GzipFile("", "wb", 6, file, mtime=0) if gzipped else nullcontext(file) as out:
                    yield out
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_file(path: Path, text: str) -> None:
    with new_file(path) as file:
        file.write(text.encode())


def csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Each row as CSV, with no line ending. Text that could run as a formula gets a leading `'`."""
    line = io.StringIO()
    writer = csv.writer(line)  # with another ending it would leave a carriage return unquoted
    for row in rows:
        writer.writerow(map(_cell, row))
        yield line.getvalue().removesuffix("\r\n")
        line.seek(0)
        line.truncate()


def unescape_formula(cell: str) -> str:
    """A cell's text without the apostrophe that `csv_lines` put before it."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat(timespec="microseconds")
    return f"'{value}" if isinstance(value, str) and _FORMULA.match(value) else value
