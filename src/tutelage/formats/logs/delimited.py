"""Logs with a header row and one answer to a row."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer
from tutelage.core.protocols import Report
from tutelage.formats.logs.cells import TimeReader, read_amount, read_count, read_score
from tutelage.formats.logs.columns import check_roles, find_columns, header_fault
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.table import AnswerLog, LogBuilder, Row
from tutelage.formats.text import at_line

_SKILL_SEPARATOR = "~~"
_DELIMITERS = ",\t;|"
_MAX_TITLE_LINES = 30
_MAX_HEADER_CHARACTERS = 100_000
_REPORT_EVERY_LINES = 2**14

Cells = dict[str, str]
"""A row's cells, by role."""


class Header(NamedTuple):
    """A line read as the header, and why it will not do if it will not."""

    line: int
    delimiter: str
    names: list[str]
    fault: str | None


def read_delimited(text: str, header: Header, options: LogOptions, report: Report) -> AnswerLog:
    if header.fault:
        raise at_line(header.line, header.fault)
    positions = find_columns(header.names, options.columns)
    times = TimeReader(
        options, lambda: (_when(cells) for _, cells in _rows(text, header, positions))
    )
    log, lines = LogBuilder(), max(text.count("\n"), text.count("\r"), 1)
    for line, cells in _rows(text, header, positions):
        try:
            _add(log, line, cells, times)
        except InvalidArgument as error:
            raise at_line(line, error) from None
        if line % _REPORT_EVERY_LINES == 0:
            report(line / lines)
    return log.finish("delimited", {role: header.names[at] for role, at in positions.items()})


def _add(log: LogBuilder, line: int, cells: Cells, times: TimeReader) -> None:
    if not cells["score"]:
        raise InvalidArgument("the outcome is empty")
    score = read_score(cells["score"])
    # With no skill column each item is its own skill, and with no item column the reverse.
    named = cells["skill"].split(_SKILL_SEPARATOR) if "skill" in cells else [cells["item"]]
    skills = [skill.strip() for skill in named if skill.strip()]
    if not skills and "skill" in cells:
        log.note("skipped for having no skill", line)
        return
    answer = Answer(
        cells["item"] if "item" in cells else _SKILL_SEPARATOR.join(sorted(skills)),
        score,
        read_count(cells.get("attempt", ""), "an attempt", least=1),
        read_count(cells.get("hints", ""), "a number of hints", least=0),
    )
    row = Row(
        line,
        cells["learner"],
        answer,
        time=times.read(_when(cells)),
        duration=read_amount(cells["duration"], "seconds") if cells.get("duration") else None,
        event_id=cells.get("event", ""),
        order=read_amount(cells["order"], "an order") if "order" in cells else 0.0,
    )
    log.add(row, skills)


def _when(cells: Cells) -> str:
    """The time, with the date before it if the file keeps the two apart."""
    date, time = cells.get("date", ""), cells.get("time", "")
    is_clock = ":" in time[:3]
    return f"{date} {time}".strip() if is_clock else time or date


def find_header(text: str, options: LogOptions) -> Header:
    """The first line, under any delimiter, that names the columns a log needs, or the nearest."""
    check_roles(options.columns)
    opening = io.StringIO(text[: _MAX_TITLE_LINES * _MAX_HEADER_CHARACTERS], newline="")
    misses = []
    for line, content in enumerate(islice(opening, _MAX_TITLE_LINES), 1):
        splits = {mark: _split(content[:_MAX_HEADER_CHARACTERS], mark) for mark in _DELIMITERS}
        for delimiter, names in sorted(splits.items(), key=lambda split: -len(split[1])):
            header = Header(line, delimiter, names, header_fault(names, options.columns))
            if header.fault is None:
                return header
            misses.append(header)
    return max(
        misses, key=lambda h: (len(h.names) > 2, len(find_columns(h.names, options.columns)))
    )


def _split(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def _rows(text: str, header: Header, positions: dict[str, int]) -> Iterator[tuple[int, Cells]]:
    """Each row after the header, but for empty ones and repeats of the header, with its line."""
    body = islice(io.StringIO(text, newline=""), header.line, None)
    reader = csv.reader(body, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    width = len(header.names)
    line = header.line + 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            if any(cells[width:]):
                raise at_line(line, f"it has {len(cells)} cells, and the header has {width}")
            by_role = {role: cells[at] if at < len(cells) else "" for role, at in positions.items()}
            if any(by_role.values()) and cells != header.names:
                yield line, by_role
            line = header.line + reader.line_num + 1
    except csv.Error as error:
        raise at_line(line, f"{error}; check its quotation marks") from None
