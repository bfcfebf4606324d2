"""Tables of separated values, as spreadsheets save them: any separator, and perhaps title rows."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tutelage.formats.roles import Roles
from tutelage.formats.text import TextFile, at_line

_DELIMITERS = ",\t;|"
_MAX_TITLE_LINES = 30
_MAX_HEADER_CHARACTERS = 1_000_000


class Header(NamedTuple):
    """A line read as the header, and why it will not do if it will not."""

    line: int
    delimiter: str
    names: list[str]
    fault: str | None


def find_header(text: TextFile, roles: Roles) -> Header:
    """The first line, under any delimiter, that names the needed columns, or the nearest."""
    opening = io.StringIO(text.read(3 * _MAX_HEADER_CHARACTERS), newline="")
    misses = []
    for line, content in enumerate(islice(opening, _MAX_TITLE_LINES), 1):
        splits = {mark: _split(content[:_MAX_HEADER_CHARACTERS], mark) for mark in _DELIMITERS}
        for delimiter, names in sorted(splits.items(), key=lambda split: -len(split[1])):
            header = Header(line, delimiter, names, roles.fault(names))
            if header.fault is None:
                return header
            misses.append(header)
    return max(misses, key=lambda h: (len(h.names) > 2, len(roles.positions(h.names))))


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # one enormous cell, so this is not the delimiter
        return []
    return [cell.strip() for cell in cells]


def rows(text: TextFile, header: Header) -> Iterator[tuple[int, list[str]]]:
    """Each row after the header, but for empty ones and repeats of the header, with its line."""
    body = islice(text.lines(), header.line, None)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.names)
    line = header.line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[width:]):
                raise at_line(line, f"it has {len(cells)} cells, and the header has {width}")
            if any(cells) and cells != header.names:
                yield line, cells[:width] + [""] * (width - len(cells))
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise at_line(line, f"{error}; check its quotation marks") from None
