"""Files that hold learners' data: private, whole or absent, and safe to open in a spreadsheet."""

import csv
import io
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import BinaryIO

from tutelage.formats.files.text import replacing

# Apostrophes count too, so that a reader can always take exactly one off again.
_FORMULA = re.compile(r"['\s]*[-+=@\uff0d\uff0b\uff1d\uff20]|'*[\t\r\n]")


@contextmanager
def private_file(path: Path) -> Iterator[BinaryIO]:
    """A file that only its owner can read. It becomes `path` once it is all on the disk."""
    with replacing(path) as draft:
        if draft == path:  # a pipe or a device
            with path.open("wb") as file:
                yield file
            return
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())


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
