"""A log's column of times, which may hold dates or count from some start."""

import math
import re
from contextlib import suppress
from datetime import UTC, tzinfo
from itertools import chain

import numpy as np
import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH
from tutelage.core.wording import quote
from tutelage.formats.logs.answer_log import MICROSECOND, NO_TIME
from tutelage.formats.logs.cells import ROUNDED, given, read_numbers
from tutelage.formats.logs.dates import YEAR_LAST, read_date, zone_named
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.options import DateOrder, OptionNeeded
from tutelage.formats.logs.rows import RowBatch

_YEAR, _QUARTER = 365 * 86400, 900 * 10**6  # in seconds, and in microseconds
_DIGITS = r"^(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{6})?$"
_SERIAL_DAYS, _SERIAL_1970 = (36_526, 54_789), 25_569  # a spreadsheet's years 2000 to 2049
_MICROSECONDS = {"seconds": 1e6, "milliseconds": 1e3}
# Otherwise a number is in the coarsest unit that puts it before the year 5000.
_LIMITS, _SCALES = (1e11, 1e14, 1e17), np.array([1e6, 1e3, 1.0, 1e-3])
_COMMON = re.compile(
    r"(\d{1,4})([/.-])\d\d?\2(\d{1,4})"
    r"(?:(T|,? +)(\d\d?:\d\d)(:\d\d)?(\.\d+)?( [AP]M)?(Z| ?(?:UTC|GMT)?(?:[+-][\d:]+)?))?"
)
_SMALL = (
    "the times are small numbers, read as seconds since 1970; if they are not, pass "
    "--time-unit milliseconds, or if they do not give the order, --column time="
)
_ROUNDED = (
    "some times look rounded by a spreadsheet, like 1.71041E+12, which loses their order; use the "
    "file as it was exported"
)
_UNKNOWN_ZONE = "some rows name a time zone that is not known, and are read in --time-zone"


class TimeReader:
    """`read_date` says what a cell means. A sample of each batch shows which layouts it holds, so
    that polars can read the cells in those layouts at once, and `read_date` is left with the rest.
    """

    def __init__(self, dialect: Dialect) -> None:
        self._dialect, self._order = dialect, dialect.options.date_order
        self._unit: str | None = dialect.options.time_unit
        self._least, self._most = math.inf, 0.0  # of the numbers above 0
        if not (zone := zone_named(name := dialect.options.time_zone)):
            raise InvalidArgument(f"{quote(name)} is not a time zone, such as Europe/Paris")
        self._zone = zone

    def read(self, rows: RowBatch) -> None:
        """Replace the column `time` by microseconds since 1970."""
        if isinstance(typed := rows.frame.schema.get("time"), pl.Datetime):
            zone = UTC if typed.time_zone else self._zone
            rows.set(time=_from_wall_clock(rows.frame["time"].dt.epoch(), zone))
        else:
            rows.set(cell=_joined(rows.frame), time=pl.lit(None, pl.Int64), zone=rows["zone"])
            sample = rows.frame[["cell", "zone"]].gather_every(len(rows.frame) // 16 + 1).rows()
            for (layout, name), cell in {(self._layout(c), z): c for c, z in sample}.items():
                if layout:
                    self._read_layout(rows, layout, cell, name)
            unread = pl.col("time").is_null() & (pl.col("cell") != "")
            if rows.any(unread):
                rows.set(time=pl.col("time").fill_null(self._counted(rows.frame["cell"])))
                rows.parse("time", self._instant, "cell", "zone", to=int, where=unread)
        rows.set(time=pl.col("time").fill_null(NO_TIME))

    def check_unit(self) -> None:
        """Numbers that start near 0 are no dates, and if they span years may not be seconds."""
        if self._unit != "epoch" or self._least > 20 * _YEAR:
            return
        time, date = (self._dialect.columns.get(role) for role in ("time", "date"))
        span = f"{quote(time or date)} runs from {self._least:,.0f} to {self._most:,.0f}"
        if time and date:
            remedy = f"to read {quote(date)} instead, pass --column time=, or else --column date="
            raise InvalidArgument(f"{span}, so it holds no dates; {remedy}")
        if self._most > 3 * _YEAR:
            remedy = "say what it counts with --time-unit milliseconds or --time-unit seconds"
            raise InvalidArgument(f"{span}, so it does not count from 1970; {remedy}")
        self._dialect.remarks.append(_SMALL)

    def _layout(self, cell: str) -> str | None:
        """The cell's format for `strptime`, if it is sound and a common one."""
        with suppress(InvalidArgument):
            if match := _COMMON.fullmatch(cell):
                self._instant(cell)  # which also settles the order of day and month
                first, mark, last, gap, clock, seconds, fraction, noon, ending = match.groups("")
                order = {"day-first": "dm", "month-first": "md"}.get(self._order or "")
                parts = "Ymd" if len(first) == 4 else order and order + "yY"[len(last) == 4]
                hour = "%I" if noon else "%H"
                time = clock and f"{hour}:%M{seconds and ':%S'}{fraction and '%.f'}"
                return parts and f"%{f'{mark}%'.join(parts)}{gap}{time}{noon and ' %p'}{ending}"
        return None

    def _read_layout(self, rows: RowBatch, layout: str, cell: str, zone: str) -> None:
        """A layout ends in a fixed offset or in none, and `cell` shows which."""
        cells = pl.concat([pl.Series([cell]), rows.frame["cell"]])
        read = cells.str.to_datetime(layout, time_unit="us", strict=False, cache=False).dt.epoch()
        example, wall = read[:1], read[1:]
        if read_date(cell, self._order == "day-first", self._zone).tzinfo:
            times = wall + (self._instant(cell) - example)
        else:
            times = _from_wall_clock(wall, self._zone_of(zone))
        # polars and `read_date` may differ on a year of two digits outside these.
        sure = pl.lit(times.is_between(0, 98 * _YEAR * 10**6)) & (rows["zone"] == zone)
        rows.set(time=pl.col("time").fill_null(pl.when(sure).then(times)))

    def _counted(self, cells: pl.Series) -> pl.Series:
        """The times that are numbers."""
        if (number := read_numbers(cells)).null_count() == len(cells):
            return number.cast(pl.Int64)
        self._unit, values = self._unit or self._infer_unit(cells), number.to_numpy()
        if cells.filter(number % 1000 == 0).str.contains(f"^{ROUNDED.pattern}$").any():
            self._dialect.remarks.append(_ROUNDED)
        self._least = values.min(where=values > 0, initial=self._least)
        self._most = values.max(where=values > 0, initial=self._most)
        if self._unit == "days":
            self._dialect.remarks.append("the times are read as a spreadsheet's days since 1900")
            wall = ((number * 86400).round() - _SERIAL_1970 * 86400).cast(pl.Int64) * 10**6
            return _from_wall_clock(wall, self._zone)
        scale = _MICROSECONDS.get(self._unit) or _SCALES[np.searchsorted(_LIMITS, values, "right")]
        time = np.rint(values * scale)
        time[(time < NO_TIME) | (time > 2e17) | (self._unit == "digits")] = np.nan
        return pl.Series(time, nan_to_null=True).cast(pl.Int64)

    def _infer_unit(self, first: pl.Series) -> str:
        """What the column's numbers are. It is "epoch" unless all of them look otherwise."""
        days = digits = True
        for cells in chain([first.head(100)], map(_joined, self._dialect.batches())):
            days &= (number := read_numbers(cells)).is_between(*_SERIAL_DAYS).all()
            digits &= cells.filter(number.is_not_null()).str.contains(_DIGITS).all()
            if not (days or digits):
                return "epoch"
        return "days" if days else "digits"

    def _zone_of(self, name: str | None) -> tzinfo:
        if name and not zone_named(name) and _UNKNOWN_ZONE not in self._dialect.remarks:
            self._dialect.remarks.append(_UNKNOWN_ZONE)
        return zone_named(name or "") or self._zone

    def _instant(self, cell: str, zone: str | None = None) -> int:
        match = None if self._order else YEAR_LAST.fullmatch(cell)
        if match and int(match[1]) != int(match[3]):
            self._order = "day-first" if match[2] == "." else self._infer_order(cell)
        try:
            time = read_date(cell, self._order == "day-first", self._zone)
            time = time if time.tzinfo else time.replace(tzinfo=self._zone_of(zone))
            return (time.astimezone(UTC) - EPOCH) // MICROSECOND
        except (InvalidArgument, ValueError, OverflowError) as error:
            usual = "expected one like 2024-03-14 09:00:00+01:00, or seconds since 1970"
            remedy = error if isinstance(error, InvalidArgument) else usual
            kind = f"{self._order or ''} date and time".lstrip()
            raise InvalidArgument(f"{quote(cell)} is not a {kind}; {remedy}") from None

    def _infer_order(self, cell: str) -> DateOrder:
        for cells in map(_joined, self._dialect.batches()):
            dates = cells.str.extract(r"^(\d\d?[/.-] ?\d\d?[/.-] ?\d\d)").drop_nulls()
            for match in filter(None, map(YEAR_LAST.fullmatch, dates.unique(maintain_order=True))):
                if max(int(match[1]), int(match[3])) > 12:
                    return "day-first" if int(match[1]) > 12 else "month-first"
        if not self._dialect.date_order:
            remedy = "pass --date-order day-first or --date-order month-first"
            raise OptionNeeded(f"{quote(cell)} could put the day or the month first; {remedy}")
        return self._dialect.date_order


def _joined(frame: pl.DataFrame) -> pl.Series:
    """The column `time`, with `date` before it if the file keeps the two apart."""
    date, time = (given(pl.col(role)) if role in frame else pl.lit("") for role in ("date", "time"))
    if "date" in frame:
        day = date.str.strip_suffix(" 00:00:00")  # xlsx gives every date a time
        apart = (date != "") & time.str.contains("^.{0,2}:")
        time = pl.when(apart).then(day + " " + time).when(time != "").then(time).otherwise(date)
    return frame.with_columns(time=time)["time"]


def _from_wall_clock(times: pl.Series, zone: tzinfo) -> pl.Series:
    """Microseconds on a zone's clocks as instants. Clocks change only on a quarter of an hour."""
    if zone is UTC:
        return times
    quarters = times.clip(0, 10**17) // _QUARTER
    walls = {each: EPOCH + each * _QUARTER * MICROSECOND for each in quarters.drop_nulls().unique()}
    offsets = {at: (wall - wall.replace(tzinfo=zone)) // MICROSECOND for at, wall in walls.items()}
    return times - quarters.replace_strict(offsets, default=0, return_dtype=pl.Int64)
