"""Logs with a header row and one answer to a row."""

from collections.abc import Callable, Iterator

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer
from tutelage.core.protocols import Report
from tutelage.formats.logs.cells import TimeReader, read_amount, read_count, read_score
from tutelage.formats.logs.columns import log_roles
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.table import AnswerLog, LogBuilder, Row
from tutelage.formats.separated import Header, rows
from tutelage.formats.text import TextFile, at_line

SKILL_SEPARATOR = "~~"
_REPORT_EVERY_LINES = 2**14

Cells = dict[str, str]
"""A row's cells, by role."""


def read_delimited(
    text: TextFile, header: Header, options: LogOptions, report: Report
) -> AnswerLog:
    if header.fault:
        raise at_line(header.line, header.fault)
    positions = log_roles(options.columns).positions(header.names)
    log = read_rows(lambda: _rows(text, header, positions), text.length, "line", options, report)
    return log.finish("delimited", {role: header.names[at] for role, at in positions.items()})


def read_rows(
    numbered: Callable[[], Iterator[tuple[int, Cells]]],
    length: int,
    unit: str,
    options: LogOptions,
    report: Report,
) -> LogBuilder:
    """Read rows of cells, whose numbers count a `unit` such as "line", up to about `length`."""
    times = TimeReader(options, lambda: (_when(cells) for _, cells in numbered()))
    log = LogBuilder(unit)
    for number, cells in numbered():
        try:
            _add(log, number, cells, times)
        except InvalidArgument as error:
            raise InvalidArgument(f"{unit} {number}: {error}") from None
        if number % _REPORT_EVERY_LINES == 0:
            report(min(number / length, 1.0))
    return log


def _add(log: LogBuilder, line: int, cells: Cells, times: TimeReader) -> None:
    if not cells["score"]:
        raise InvalidArgument("the outcome is empty")
    score = read_score(cells["score"])
    # With no skill column each item is its own skill, and with no item column the reverse.
    named = cells["skill"].split(SKILL_SEPARATOR) if "skill" in cells else [cells["item"]]
    skills = [skill.strip() for skill in named if skill.strip()]
    if not skills and "skill" in cells:
        log.note("skipped for having no skill", line)
        return
    answer = Answer(
        cells["item"] if "item" in cells else SKILL_SEPARATOR.join(sorted(skills)),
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
    if class_id := cells.get("class"):
        log.give_class(row, class_id)
    if resource := cells.get("resource"):
        log.give_resource(answer.item_id, resource)


def _when(cells: Cells) -> str:
    """The time, with the date before it if the file keeps the two apart."""
    date, time = cells.get("date", ""), cells.get("time", "")
    is_clock = ":" in time[:3]
    return f"{date} {time}".strip() if is_clock else time or date


def _rows(text: TextFile, header: Header, positions: dict[str, int]) -> Iterator[tuple[int, Cells]]:
    for line, cells in rows(text, header):
        by_role = {role: cells[at] for role, at in positions.items()}
        if any(by_role.values()):
            yield line, by_role
