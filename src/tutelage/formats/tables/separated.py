"""Tables of separated values, as spreadsheets save them: any separator, and perhaps title rows."""

import csv
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.text import MAX_LINE, OnFault, TextFile, refuse
from tutelage.formats.tables.roles import HeaderMatcher

MAX_TITLE_LINES = 30
_DELIMITERS = ",\t;|"
_MAX_HEADER_CHARACTERS = 1_000_000


class Header(NamedTuple):
    """A line read as the header, and why it will not do if it will not."""

    line: int
    delimiter: str
    names: list[str]
    fault: str | None


def find_header(text: TextFile, roles: HeaderMatcher) -> Header:
    """The first line, under any delimiter, that names the needed columns, or the nearest."""

    def candidates() -> Iterator[tuple[int, str, list[str]]]:
        room = 3 * _MAX_HEADER_CHARACTERS
        for line, content in enumerate(islice(text.lines(), MAX_TITLE_LINES), 1):
            splits = {mark: _split(content[:_MAX_HEADER_CHARACTERS], mark) for mark in _DELIMITERS}
            for delimiter, names in sorted(splits.items(), key=lambda split: -len(split[1])):
                yield line, delimiter, names
            if (room := room - len(content)) < 0:
                return

    return choose_header(candidates(), roles)


def choose_header(candidates: Iterable[tuple[int, str, list[str]]], roles: HeaderMatcher) -> Header:
    misses = []
    for line, delimiter, names in candidates:
        header = Header(line, delimiter, names, roles.fault(names))
        if header.fault is None:
            return header
        misses.append(header)
    return max(misses, key=lambda h: (sum(map(bool, h.names)) > 2, len(roles.positions(h.names))))


def _split(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    except csv.Error:  # one enormous cell, so this is not the delimiter
        return []
    return [cell.strip() for cell in cells]


def rows(
    text: TextFile, header: Header, on_fault: OnFault = refuse
) -> Iterator[tuple[int, list[str]]]:
    """Each row after the header, but for empty ones and repeats of the header, with its line."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    lines = _Lines(islice(enumerate(text.lines(), 1), header.line, None))
    width = len(header.names)
    for line, content in lines:
        try:
            quoted = '"' in content
            raw = _quoted(content, lines, header) if quoted else content.split(header.delimiter)
            cells = list(map(str.strip, raw))
            if len(cells) != width:
                if any(cells[width:]):
                    raise InvalidArgument(f"it has {len(cells)} cells, and the header has {width}")
                cells = cells[:width] + [""] * (width - len(cells))
        except InvalidArgument as error:
            on_fault(line, error)
            continue
        if any(cells) and cells != header.names:
            yield line, cells


class _Lines:
    """Numbered lines. Those that are put in `again` come first."""

    def __init__(self, lines: Iterator[tuple[int, str]]) -> None:
        self._lines = lines
        self.again: deque[tuple[int, str]] = deque()

    def __iter__(self) -> Iterator[tuple[int, str]]:
        while line := self.again.popleft() if self.again else next(self._lines, None):
            yield line


def _quoted(first: str, lines: _Lines, header: Header) -> list[str]:
    """The row that starts with `first`. A stray quotation mark costs no line but its own."""
    taken: list[tuple[int, str]] = []

    def contents() -> Iterator[str]:
        yield first
        size = 0
        for line in lines:
            taken.append(line)
            if (size := size + len(line[1])) > MAX_LINE:
                return
            yield line[1]

    def is_bare(
        content: str,
    ) -> bool:  # DataShop, for one, sets tabs between cells and never quotes
        return header.delimiter == "\t" and content.count("\t") == len(header.names) - 1

    reader = csv.reader(contents(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
        if not (taken and is_bare(first) and all(is_bare(content) for _, content in taken)):
            return cells
    except csv.Error as error:
        fault = error
    lines.again.extendleft(reversed(taken))
    if not is_bare(first):
        raise InvalidArgument(f"{fault}; check its quotation marks")
    return first.split("\t")
