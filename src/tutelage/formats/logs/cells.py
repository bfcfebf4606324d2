"""The values in a log's cells, as people and spreadsheets write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, UNTIMED
from tutelage.core.words import quote
from tutelage.formats.logs.options import DateOrder, Doubt, LogOptions

_OUTCOMES = dict.fromkeys(("true", "t", "yes", "y", "correct", "right"), 1.0) | dict.fromkeys(
    ("false", "f", "no", "n", "incorrect", "wrong"), 0.0
)
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*")
_DIGITS_OF_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_SERIAL_DAYS = (36_526, 54_789)  # the years 2000 to 2049
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
# A number is in the coarsest unit that puts it before the year 5000.
_MICROSECONDS_PER_UNIT = ((1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (1e20, 1e-3))
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


def read_number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def ungroup(cell: str) -> str:
    """Where only whole numbers make sense, 25,060 and 25.060 are both 25060."""
    return cell.replace(match[1], "") if (match := _GROUPED.fullmatch(cell)) else cell


@lru_cache(maxsize=4096)
def read_score(cell: str) -> float:
    if not cell:
        raise InvalidArgument("the outcome is empty")
    score = _OUTCOMES.get(cell.lower(), read_number(cell.removesuffix("%").rstrip()))
    if score is not None and cell.endswith("%"):
        score /= 100
    if score is None or not 0 <= score <= 1:
        raise InvalidArgument(
            f"{quote(cell)} is not an outcome; expected a number from 0 to 1, a percentage, "
            "true/false, yes/no or correct/incorrect"
        )
    return abs(score)  # -0 is 0


def share(mark: float, least: float, most: float) -> str:
    """A mark as the cell of an outcome. A penalty counts as 0."""
    if mark > most or most <= least:
        raise InvalidArgument(f"the mark {mark:g} is not from {least:g} to {most:g}")
    return str(max(mark - least, 0.0) / (most - least))


def read_amount(cell: str, what: str) -> float:
    amount = read_number(cell)
    if amount is None or not 0 <= amount < 2**53:
        raise InvalidArgument(f"{quote(cell)} is not {what}; expected a number, 0 or more")
    return amount


def read_count(cell: str, what: str, least: int) -> int:
    """A whole number. An empty cell means `least`."""
    count = read_number(cell) if cell else float(least)
    if count is None or not count.is_integer() or not least <= count < 2**31:
        raise InvalidArgument(f"{quote(cell)} is not {what}; expected a whole number from {least}")
    return int(count)


@lru_cache(maxsize=256)
def _zone(name: str) -> tzinfo | None:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


class TimeReader:
    """Reads one column of times. `column` yields all of it, in case dates need comparing."""

    def __init__(
        self, options: LogOptions, column: Callable[[], Iterable[str]], usual: DateOrder | None
    ) -> None:
        self._order, self._usual = options.date_order, usual
        self._column = column
        self.remarks: list[str] = []
        self._zone = _zone(options.time_zone)
        if self._zone is None:
            raise InvalidArgument(
                f"{quote(options.time_zone)} is not a time zone; expected one like Europe/Paris"
            )
        self._last: tuple[str, str | None, datetime] = ("", None, UNTIMED)

    def read(self, cell: str, zone: str | None = None) -> datetime:
        """`zone` is the row's own, if it has one. Neighbouring rows often have the same time."""
        if cell != self._last[0] or zone != self._last[1]:
            self._last = cell, zone, self._read(cell, (zone and _zone(zone)) or self._zone)
        return self._last[2]

    def _read(self, cell: str, zone: tzinfo | None) -> datetime:
        if not cell:
            return UNTIMED
        try:
            if (number := read_number(cell)) is None or self._numbers == "digits":
                time = self._calendar_time(cell)
            elif self._numbers == "days":
                time = _DAY_ZERO + timedelta(seconds=round(number * 86400))
            else:
                return EPOCH + timedelta(microseconds=number * _microseconds_per_unit(number))
            return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
        except (ValueError, OverflowError):
            order = f" {self._order}" if self._order else ""
            raise InvalidArgument(
                f"{quote(cell)} is not a{order} date and time; expected one like "
                "2024-03-14 09:00:00+01:00, or seconds since 1970"
            ) from None

    @cached_property
    def _numbers(self) -> str:
        """What the column's numbers are. It is "epoch" unless all of them look otherwise."""
        kinds = {"days", "digits"}
        for cell in self._column():
            if (number := read_number(cell)) is not None:
                if not _SERIAL_DAYS[0] <= number < _SERIAL_DAYS[1]:
                    kinds.discard("days")
                if not _DIGITS_OF_DATE.fullmatch(cell):
                    kinds.discard("digits")
                if not kinds:
                    return "epoch"
        if "days" in kinds:
            self.remarks.append("the times are read as a spreadsheet's dates: days since 1900")
        return kinds.pop()

    def _calendar_time(self, cell: str) -> datetime:
        if match := _YEAR_LAST.fullmatch(cell):
            first, mark, second, year, clock = match.groups()
            day_first = int(first) == int(second) or self._date_order(cell, mark) == "day-first"
            day, month = (first, second) if day_first else (second, first)
            date = datetime(int(year if len(year) == 4 else f"20{year}"), int(month), int(day))  # noqa: DTZ001
            cell = f"{date:%Y-%m-%d}{clock}"
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        # dateutil reads "GMT+1" the POSIX way, as an hour behind, which no export means.
        cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", cell)
        time, other = (parser.parse(cell, default=day, tzinfos=_named_zone) for day in _FILLERS)
        if time != other:
            raise ValueError("a part of the date is missing")
        return time

    def _date_order(self, cell: str, mark: str) -> DateOrder:
        if self._order is None:
            self._order = "day-first" if mark == "." else self._infer_order(cell)
        return self._order

    def _infer_order(self, cell: str) -> DateOrder:
        for match in filter(None, map(_YEAR_LAST.fullmatch, self._column())):
            if int(match[1]) > 12:
                return "day-first"
            if int(match[3]) > 12:
                return "month-first"
        if self._usual:
            return self._usual
        raise Doubt(
            f"{quote(cell)} could put the day or the month first; pass --date-order day-first "
            "or --date-order month-first"
        )


def _microseconds_per_unit(number: float) -> float:
    for limit, scale in _MICROSECONDS_PER_UNIT:
        if number < limit:
            return scale
    raise OverflowError


def _named_zone(name: str | None, offset: int | None) -> tzinfo | None:
    if name and offset is None:
        raise ValueError("an abbreviation such as CST names several zones")
    return None if offset is None else tz.tzoffset(name, offset)
