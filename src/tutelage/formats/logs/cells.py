"""The values in a log's cells, as people and spreadsheets write them."""

import math
import re
from contextlib import suppress
from functools import lru_cache

import polars as pl
from pydantic_core import SchemaValidator

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote

# A spreadsheet saves TRUE and FALSE in its own language.
_RIGHT = "true t yes y correct right pass passed wahr vrai verdadero verdadeiro vero waar"
_WRONG = "false f no n incorrect wrong fail failed falsch faux falso onwaar"
_OUTCOMES = dict.fromkeys(_RIGHT.split(), 1.0) | dict.fromkeys(_WRONG.split(), 0.0)
_CLOCK = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_OUT_OF = re.compile(r"([^/\s]+) ?/ ?([^/\s]+)")
ROUNDED = re.compile(r"\d[.,]\d{1,5}E\+\d\d")
"""How a spreadsheet saves a long number, of which it keeps six digits."""
NOTHING = ("NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N")
"""What R, pandas, databases and spreadsheets write for an empty cell."""
FOOTER = (
    r"(?i)^((grand |class |group |overall )?(totals?|average|avg|mean|median)|sum|summe|gesamt\w*|"
    r"mittelwert|moyenne|promedio|max(imum)? (marks?|points|score)|maximum|points possible|out of|"
    r"% ?correct|facility|```):?$"
).replace(" ", r"\s")  # which takes a no-break space too
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_IF_MARKS = " from 0 to 1; if the scores are marks, pass --max-score N or --column max_score=NAME"
_EXPECTED = "; expected a number from 0 to 1, a percentage, true/false, yes/no or correct/incorrect"
_ISO_DURATION = SchemaValidator({"type": "timedelta"})


class Skip(Exception):
    """A sound row that is no answer. Its message completes "3 rows skipped ..."."""


def read_number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def read_numbers(cells: pl.Series, whole: bool = False) -> pl.Series:
    """Null for what is no number. Among `whole` numbers, 25,060 and 25.060 are both 25060."""
    if not (integers := cells.cast(pl.Int64, strict=False)).has_nulls():
        return integers.cast(pl.Float64)
    if whole:
        grouped = cells.str.contains(r"^[1-9]\d{0,2}([.,'\s]\d{3})+$")
        cells = cells.str.replace_all(r"\D", "").zip_with(grouped, cells)
    number = cells.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
    return (number + number * 0).fill_nan(None)  # infinity is no number either


def numbers(cells: pl.Expr) -> pl.Expr:
    return cells.map_batches(read_numbers, pl.Float64)


def given(cells: pl.Expr) -> pl.Expr:
    """Cells that are no ids, in which a word such as NULL can only mean that they are empty."""
    return pl.when(cells.is_in(NOTHING)).then(pl.lit("")).otherwise(cells)


@lru_cache(maxsize=4096)
def read_score(cell: str) -> float:
    if not cell:
        raise InvalidArgument("the outcome is empty")
    if match := _OUT_OF.fullmatch(cell):
        mark, most = map(read_number, match.groups())
        if mark is not None and most is not None:
            return float(share(mark, most))
    score = _OUTCOMES.get(cell.lower(), read_number(cell.removesuffix("%").rstrip()))
    if score is not None and cell.endswith("%"):
        score /= 100
    if score is None or not 0 <= score <= 1:
        remedy = _IF_MARKS if score and score > 1 else _EXPECTED
        raise InvalidArgument(f"{quote(cell)} is not an outcome{remedy}")
    return abs(score)  # -0 is 0


def share(mark: float, most: float, least: float = 0.0) -> str:
    """A mark as the cell of an outcome. A penalty counts as 0."""
    if most == least:
        raise Skip("for being worth no marks")
    if mark > most or most < least:
        raise InvalidArgument(f"the mark {mark:g} is not from {least:g} to {most:g}")
    return str(max(mark - least, 0.0) / (most - least))


def read_amount(cell: str, what: str, least: int = 0, whole: bool = False) -> float:
    amount, most = read_number(cell), 2**31 if whole else 2**53
    if amount is None or not least <= amount < most or (whole and not amount.is_integer()):
        kind = "a whole number" if whole else "a number"
        raise InvalidArgument(f"{quote(cell)} is not {what}; expected {kind} from {least}")
    return amount


def read_seconds(cell: str) -> float:
    """A duration such as 0:01:05 or PT1M5S, or NaN."""
    if match := _CLOCK.fullmatch(cell):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    with suppress(ValueError):
        if cell.startswith("P"):
            return float(_ISO_DURATION.validate_python(cell.replace(",", ".")).total_seconds())
    return math.nan


@lru_cache(maxsize=4096)
def read_counts(attempt: str, hints: str) -> tuple[int, int]:
    """Which attempt it was, and the number of hints, of which a log may say only yes or no."""
    used = str(_OUTCOMES.get(hints.lower(), hints))
    tries = 1 if attempt in ("", *NOTHING) else read_amount(attempt, "an attempt", 1, whole=True)
    helped = 0 if used in ("", *NOTHING) else read_amount(used, "a number of hints", whole=True)
    return int(tries), int(helped)
