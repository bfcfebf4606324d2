"""A log's dates and times, as people and programs write them."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta, tzinfo
from functools import cached_property, lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, UNTIMED
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import ROUNDED, read_number
from tutelage.formats.logs.options import DateOrder, LogOptions, OptionNeeded

_DIGITS_OF_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?")
_DAY_ZERO = datetime(1899, 12, 30)  # noqa: DTZ001
_SERIAL_DAYS = (36_526, 54_789)  # the years 2000 to 2049
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
# A number is in the coarsest unit that puts it before the year 5000.
_MICROSECONDS_PER_UNIT = ((1e11, 1e6), (1e14, 1e3), (1e17, 1.0), (1e20, 1e-3))
_DOTTED_CLOCK = re.compile(r"(?<=\d)(,?[ T]+\d{1,2})\.(\d\d)(?:\.(\d\d))?(?![\d.])")
# What JavaScript and Java put after an offset, and German after a time.
_TRAILER = re.compile(r"(?<=[+-]\d{4}) \([^()]*\)$|(?<=[+-]\d\d:\d\d)\[[\w/+-]+\]$| Uhr$")
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


@lru_cache(maxsize=256)
def _zone(name: str) -> tzinfo | None:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


class _Abbreviation(ValueError):
    """A time ends in letters that are no name of the log's zone."""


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
            if zone and not _zone(zone):
                self._remark(
                    "some rows name a time zone that is not known, and are read in --time-zone"
                )
            self._last = cell, zone, self._read(cell, (zone and _zone(zone)) or self._zone)
        return self._last[2]

    def _remark(self, remark: str) -> None:
        if remark not in self.remarks:
            self.remarks.append(remark)

    def _read(self, cell: str, zone: tzinfo | None) -> datetime:
        if not cell:
            return UNTIMED
        try:
            if (number := read_number(cell)) is None or self._numbers == "digits":
                time = self._calendar_time(cell)
            elif self._numbers == "days":
                time = _DAY_ZERO + timedelta(seconds=round(number * 86400))
            else:
                if ROUNDED.fullmatch(cell):
                    self._remark(
                        "some times look rounded by a spreadsheet, like 1.71041E+12, which loses "
                        "their order; use the file as it was exported"
                    )
                return EPOCH + timedelta(microseconds=number * _microseconds_per_unit(number))
            return (time if time.tzinfo else time.replace(tzinfo=zone)).astimezone(UTC)
        except _Abbreviation as name:
            raise InvalidArgument(
                f"{quote(cell)} is not a date and time in a known zone; pass the --time-zone that "
                f"is called {name}, like Europe/Paris for CET"
            ) from None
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
            century = "" if len(year) == 4 else "20" if year < "69" else "19"
            date = datetime(int(century + year), int(month), int(day))  # noqa: DTZ001
            cell = f"{date:%Y-%m-%d}{clock}"
        if ":" not in cell:  # or ISO 8601 would take 09.05 for a twentieth of a second past nine
            cell = _DOTTED_CLOCK.sub(lambda m: f"{m[1]}:{m[2]}:{m[3] or '00'}", cell)
        with suppress(ValueError):
            return datetime.fromisoformat(cell)
        # dateutil reads "GMT+1" the POSIX way, as an hour behind, which no export means.
        cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", _TRAILER.sub("", cell))
        time, other = (parser.parse(cell, default=day, tzinfos=self._named) for day in _FILLERS)
        if time != other:
            raise ValueError("a part of the date is missing")
        return time

    def _named(self, name: str | None, offset: int | None) -> tzinfo | None:
        """An abbreviation such as CST names several zones, so it must be one of `--time-zone`'s."""
        if name and offset is None:
            seasons = (datetime(2024, month, 1, tzinfo=self._zone) for month in (1, 7))
            for season in seasons:
                if season.tzname() == name:
                    return tz.tzoffset(name, season.utcoffset() or 0)
            raise _Abbreviation(name)
        return None if offset is None else tz.tzoffset(name, offset)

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
        raise OptionNeeded(
            f"{quote(cell)} could put the day or the month first; pass --date-order day-first "
            "or --date-order month-first"
        )


def _microseconds_per_unit(number: float) -> float:
    for limit, scale in _MICROSECONDS_PER_UNIT:
        if number < limit:
            return scale
    raise OverflowError
