"""What one date and time means, as people and programs write them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import lru_cache, partial
from typing import Any
from unicodedata import normalize
from zoneinfo import ZoneInfo

from dateutil import parser, tz

from tutelage.core.errors import InvalidArgument

YEAR_LAST = re.compile(r"(\d{1,2})([/.-]) ?(\d{1,2})\2 ?(\d{4}|\d{2})(?!\d)(.*)")
_DOTTED_CLOCK = re.compile(r"(?<=\d)(,?[ T]+\d{1,2})\.(\d\d)(?:\.(\d\d))?(?![\d.])")
_NOISE = re.compile(
    r"(?<=[+-]\d{4}) \([^()]*\)$|\[[\w/+-]+\]$"  # what JavaScript and Java put after an offset
    r"| Uhr$|(?<=(1[3-9]|2\d):\d\d) PM$"  # and German, or Moodle in Brazil, after a time
    r"|(GMT|UTC)(?=[+-]\d)"  # dateutil would read GMT+1 the POSIX way, as an hour behind
)
_MONTHS = (  # in German, French, Spanish, Portuguese, Italian and Dutch
    "januar jänner janvier enero janeiro gennaio januari, februar février febrero fevereiro "
    "febbraio februari, märz mars marzo março maart, avril abril aprile, mai mayo maio maggio mei, "
    "juni juin junio junho giugno, juli juillet julio julho luglio, août agosto augustus, "
    "septembre septiembre setembro settembre, oktober octobre octubre outubro ottobre, "
    "novembre noviembre novembro, dezember décembre diciembre dezembro dicembre"
)
_GERMAN_ZONES = {"MEZ": "CET", "MESZ": "CEST", "OEZ": "EET", "OESZ": "EEST"}
_FILLERS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # noqa: DTZ001


class _Words(parser.parserinfo):
    JUMP = [*parser.parserinfo.JUMP, "de", "um", "à"]
    MONTHS: Any = [
        (*en, *_MONTHS.split(",")[at].split()) for at, en in enumerate(parser.parserinfo.MONTHS)
    ]


_PARSER = parser.parser(_Words())


@lru_cache(maxsize=256)
def zone_named(name: str) -> tzinfo | None:
    with suppress(KeyError, ValueError, OSError):
        return UTC if name == "UTC" else ZoneInfo(name)
    return None


def read_date(cell: str, day_first: bool, zone: tzinfo) -> datetime:
    """It has a zone only if the cell gives one. Besides our errors, it raises dateutil's."""
    if match := YEAR_LAST.fullmatch(cell):
        first, _, second, year, clock = match.groups()
        day, month = (first, second) if day_first else (second, first)
        century = "" if len(year) == 4 else "20" if year < "69" else "19"
        cell = f"{datetime(int(century + year), int(month), int(day)):%Y-%m-%d}{clock}"  # noqa: DTZ001
    if ":" not in cell:  # or ISO 8601 would take 09.05 for a twentieth of a second past nine
        cell = _DOTTED_CLOCK.sub(lambda m: f"{m[1]}:{m[2]}:{m[3] or '00'}", cell)
    with suppress(ValueError):
        return datetime.fromisoformat(cell)
    cell, zones = _NOISE.sub("", normalize("NFC", cell)), partial(_offset, zone)
    time, other = (_PARSER.parse(cell, default=day, tzinfos=zones) for day in _FILLERS)
    if time != other:
        raise ValueError("a part of the date is missing")
    return time


def _offset(zone: tzinfo, name: str | None, offset: int | None) -> tzinfo | None:
    """An abbreviation such as CST names several zones, so it must be one of `zone`'s."""
    if not name or offset is not None:
        return None if offset is None else tz.tzoffset(name, offset)
    for season in (datetime(2024, month, 1, tzinfo=zone) for month in (1, 7)):
        if season.tzname() == _GERMAN_ZONES.get(name, name):
            return tz.tzoffset(name, season.utcoffset() or 0)
    raise InvalidArgument(f"pass the --time-zone that is called {name}, like Europe/Paris for CET")
