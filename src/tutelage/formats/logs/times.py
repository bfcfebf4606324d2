"""A log's dates and times, as people and programs write them."""

import math
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache
from itertools import chain
from unicodedata import normalize
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl
from dateutil import parser, tz

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH
from tutelage.core.wording import quote
from tutelage.formats.logs.answer_log import MICROSECOND, NO_TIME
from tutelage.formats.logs.cells import ROUNDED, given, read_numbers
from tutelage.formats.logs.options import DateOrder, LogOptions, OptionNeeded
from tutelage.formats.logs.rows import RowBatch

_YEAR, _QUARTER = 365 * 86400, 900 * 10**6  # in seconds, and in microseconds
_DIGITS = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?$"
_SERIAL_DAYS, _SERIAL_1970 = (36_526, 54_789), 25_569  # a spreadsheet's years 2000 to 2049
_MICROSECONDS = {"seconds": 1e6, "milliseconds": 1e3}
# Otherwise a number is in the coarsest unit that puts it before the year 5000.
_LIMITS, _SCALES = (1e11, 1e14, 1e17), np.array([1e6, 1e3, 1.0, 1e-3])
_YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
_COMMON = re.compile(
    r"(\d{1,4})([/.-])\d\d?\2(\d{1,4})"
    r"(?:(T|,? +)(\d\d?:\d\d)(:\d\d)?(\.\d+)?( [AP]M)?(Z| ?(?:UTC|GMT)?(?:[+-][\d:]+)?))?"
)
_DOTTED_CLOCK = re.compile(r"(?<=\d)(,?[ T]+\d{1,2})\.(\d\d)(?:\.(\d\d))?(?![\d.])")
# What JavaScript and Java put after an offset, and German after a time.
_TRAILER = re.compile(r"(?<=[+-]\d{4}) \([^()]*\)$|(?<=[+-]\d\d:\d\d)\[[\w/+-]+\]$| Uhr$")
_MONTHS = (  # in German, French, Spanish, Portuguese, Italian and Dutch
    "januar jänner janvier enero janeiro gennaio januari, februar février febrero fevereiro "
    "febbraio februari, märz mars marzo março maart, avril abril aprile, mai mayo maio maggio mei, "
    "juni juin junio junho giugno, juli juillet julio julho luglio, août agosto augustus, "
    "septembre septiembre setembro settembre, oktober octobre octubre outubro ottobre, "
    "novembre noviembre novembro, dezember décembre diciembre dezembro dicembre"
)
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


@lru_cache(maxsize=256)
def _zone(name: str) -> tzinfo | None:
    try:
        return UTC if name == "UTC" else ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


class _Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "um", "à"]  # noqa: RUF012
    MONTHS = [  # noqa: RUF012
        (*english, *others.split())  # type: ignore[misc]
        for english, others in zip(parser.parserinfo.MONTHS, _MONTHS.split(","), strict=True)
    ]


_PARSER = parser.parser(_Words())


class _Abbreviation(ValueError):
    """A time ends in letters that are no name of the log's zone."""


def joined_times(frame: pl.DataFrame) -> pl.Series:
    """The column `time`, with `date` before it if the file keeps the two apart."""
    date, time = (given(pl.col(role)) if role in frame else pl.lit("") for role in ("date", "time"))
    if "date" in frame:
        day = date.str.strip_suffix(" 00:00:00")  # xlsx gives every date a time
        apart = (date != "") & time.str.contains("^.{0,2}:")
        time = pl.when(apart).then(day + " " + time).when(time != "").then(time).otherwise(date)
    return frame.with_columns(time=time)["time"]


class TimeReader:
    """Reads a log's times.

    One parser says what a cell means. A sample of each batch shows which layouts it holds, so that
    polars can read the cells in those layouts at once, and the parser is left with the rest.

    Args:
        preview: Yields the whole log, in case one cell's meaning depends on the others.
        usual: What to assume of slashed dates that prove no order.
    """

    def __init__(
        self,
        options: LogOptions,
        preview: Callable[[], Iterable[pl.DataFrame]],
        usual: DateOrder | None,
    ) -> None:
        self._order, self._usual, self._preview = options.date_order, usual, preview
        self._unit: str | None = options.time_unit
        self._least, self._most = math.inf, 0.0  # of the numbers above 0
        self.remarks: dict[str, None] = {}
        self._zone = _zone(options.time_zone)
        if self._zone is None:
            raise InvalidArgument(
                f"{quote(options.time_zone)} is not a time zone; expected one like Europe/Paris"
            )

    def read(self, rows: RowBatch) -> None:
        """Replace the column `time` by microseconds since 1970."""
        if rows.frame.schema.get("time") == pl.Datetime:
            times = rows.frame["time"]
            zone = UTC if times.dtype.time_zone else self._zone  # type: ignore[attr-defined]
            rows.set(time=_from_wall_clock(times.dt.epoch(), zone).fill_null(NO_TIME))
            return
        rows.set(cell=joined_times(rows.frame), time=pl.lit(None, pl.Int64))
        self._read_layouts(rows)
        unread = pl.col("time").is_null() & (pl.col("cell") != "")
        if rows.frame.select(unread.any()).item():
            rows.set(time=pl.col("time").fill_null(self._counted(rows.frame["cell"])))
            rows.parse("time", self._instant, "cell", "zone", dtype=pl.Int64, where=unread)
        rows.set(time=pl.col("time").fill_null(NO_TIME))

    def check_unit(self, column: str) -> None:
        """Numbers that start near 0 are no dates, and if they span years may not be seconds."""
        if self._unit != "epoch" or self._least > 20 * _YEAR:
            return
        if self._most > 3 * _YEAR:
            raise InvalidArgument(
                f"the times in {quote(column)} run from {self._least:,.0f} to {self._most:,.0f}, "
                "so they do not count from 1970; say what they count with --time-unit "
                "milliseconds or --time-unit seconds"
            )
        self._remark(
            "the times are small numbers, read as seconds since 1970; if they are not, pass "
            "--time-unit milliseconds, or if they do not give the order, --column time="
        )

    def _remark(self, remark: str) -> None:
        self.remarks[remark] = None

    def _read_layouts(self, rows: RowBatch) -> None:
        sample = rows.frame[list(range(0, len(rows.frame), len(rows.frame) // 16 + 1))]
        layouts = {}
        for cell, zone in sample.with_columns(zone=rows["zone"]).select("cell", "zone").rows():
            with suppress(InvalidArgument):
                if layout := self._layout(cell, zone):
                    layouts[layout, zone] = cell
        for (layout, zone), cell in layouts.items():
            parse = pl.first().str.to_datetime(layout, time_unit="us", strict=False, cache=False)
            wall = rows.frame.select("cell").select(parse.dt.epoch()).to_series()
            if not self._calendar_time(cell).tzinfo:
                times = _from_wall_clock(wall, _zone(zone) or self._zone)
            elif example := pl.DataFrame([cell]).select(parse.dt.epoch()).item():
                times = wall + (self._instant(cell) - example)  # the layout ends in this offset
            else:
                continue
            # polars and the parser may differ on a year of two digits outside these.
            sure = pl.lit(times.is_between(0, 98 * _YEAR * 10**6)) & (rows["zone"] == zone)
            rows.set(time=pl.col("time").fill_null(pl.when(sure).then(times)))

    def _layout(self, cell: str, zone: str) -> str | None:
        """The cell's format for `strptime`, if it is a common one."""
        if not (match := _COMMON.fullmatch(cell)):
            return None
        self._instant(cell, zone)  # which checks it, and settles the order of day and month
        first, mark, last, gap, clock, seconds, fraction, noon, ending = match.groups("")
        if len(first) == 4:
            parts = "Ymd"
        elif self._order:
            parts = ("dm" if self._order == "day-first" else "md") + "yY"[len(last) == 4]
        else:
            return None
        time = clock and f"%{'I' if noon else 'H'}:%M{seconds and ':%S'}{fraction and '%.f'}"
        return mark.join(f"%{part}" for part in parts) + gap + time + (noon and " %p") + ending

    def _counted(self, cells: pl.Series) -> pl.Series:
        """The times that are numbers."""
        if (number := read_numbers(cells)).null_count() == len(cells):
            return number.cast(pl.Int64)
        self._unit = self._unit or self._infer_unit(cells)
        if cells.filter(number % 1000 == 0).str.contains(f"^{ROUNDED.pattern}$").any():
            self._remark(
                "some times look rounded by a spreadsheet, like 1.71041E+12, which loses their "
                "order; use the file as it was exported"
            )
        values = number.to_numpy()
        self._least = values.min(where=values > 0, initial=self._least)
        self._most = values.max(where=values > 0, initial=self._most)
        if self._unit == "days":
            self._remark("the times are read as a spreadsheet's dates: days since 1900")
            wall = ((number * 86400).round() - _SERIAL_1970 * 86400).cast(pl.Int64) * 10**6
            return _from_wall_clock(wall, self._zone)
        scale = _MICROSECONDS.get(self._unit) or _SCALES[np.searchsorted(_LIMITS, values, "right")]
        time = np.rint(values * scale)
        time[(time < NO_TIME) | (time > 2e17) | (self._unit == "digits")] = np.nan
        return pl.Series(time, nan_to_null=True).cast(pl.Int64)

    def _infer_unit(self, first: pl.Series) -> str:
        """What the column's numbers are. It is "epoch" unless all of them look otherwise."""
        days = digits = True
        for cells in chain([first.head(100)], map(joined_times, self._preview())):
            number = read_numbers(cells)
            days &= number.is_between(*_SERIAL_DAYS).all()
            digits &= cells.filter(number.is_not_null()).str.contains(_DIGITS).all()
            if not (days or digits):
                return "epoch"
        return "days" if days else "digits"

    def _instant(self, cell: str, zone: str | None = None) -> int:
        if zone and not _zone(zone):
            self._remark(
                "some rows name a time zone that is not known, and are read in --time-zone"
            )
        try:
            time = self._calendar_time(cell)
            time = time if time.tzinfo else time.replace(tzinfo=_zone(zone or "") or self._zone)
            return (time.astimezone(UTC) - EPOCH) // MICROSECOND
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
        cell = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", _TRAILER.sub("", normalize("NFC", cell)))
        time, other = (_PARSER.parse(cell, default=day, tzinfos=self._named) for day in _FILLERS)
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
        for cells in map(joined_times, self._preview()):
            dates = cells.str.extract(r"^(\d\d?[/.-] ?\d\d?[/.-] ?\d\d)").drop_nulls()
            for match in filter(None, map(_YEAR_LAST.fullmatch, dates.unique(maintain_order=True))):
                if max(int(match[1]), int(match[3])) > 12:
                    return "day-first" if int(match[1]) > 12 else "month-first"
        if self._usual:
            return self._usual
        raise OptionNeeded(
            f"{quote(cell)} could put the day or the month first; pass --date-order day-first "
            "or --date-order month-first"
        )


def _from_wall_clock(times: pl.Series, zone: tzinfo | None) -> pl.Series:
    """Microseconds on a zone's clocks as instants. Clocks change only on a quarter of an hour."""
    if zone is UTC or zone is None:
        return times
    quarters, naive = times.clip(0, 10**17) // _QUARTER, EPOCH.replace(tzinfo=None)
    offsets = {
        each: (zone.utcoffset(naive + each * _QUARTER * MICROSECOND) or 0 * MICROSECOND)
        // MICROSECOND
        for each in quarters.drop_nulls().unique()
    }
    return times - quarters.replace_strict(offsets, default=0, return_dtype=pl.Int64)
