"""The values in a log's cells, as people and spreadsheets write them."""

import re
from functools import lru_cache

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
NOTHING = frozenset(("NA", "N/A", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N"))
"""What R, pandas, databases and spreadsheets write for an empty cell."""
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,'\s])\d{3}(\1\d{3})*")


def read_number(cell: str) -> float | None:
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def ungroup(cell: str) -> str:
    """Where only whole numbers make sense, 25,060 and 25.060 are both 25060."""
    return cell.replace(match[1], "") if (match := _GROUPED.fullmatch(cell)) else cell


@lru_cache(maxsize=4096)
def read_score(cell: str) -> float:
    if not cell:
        raise InvalidArgument("the outcome is empty")
    if match := _OUT_OF.fullmatch(cell):
        mark, most = map(read_number, match.groups())
        if mark is not None and most is not None:
            return float(share(mark, 0.0, most))
    score = _OUTCOMES.get(cell.lower(), read_number(cell.removesuffix("%").rstrip()))
    if score is not None and cell.endswith("%"):
        score /= 100
    elif score is not None and score > 1:
        raise InvalidArgument(
            f"{quote(cell)} is not an outcome from 0 to 1; if the scores are marks, pass "
            "--max-score N or --column max_score=NAME"
        )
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


def read_seconds(cell: str) -> float:
    if match := _CLOCK.fullmatch(cell):
        return 3600 * int(match[1]) + 60 * int(match[2]) + float(match[3])
    return read_amount(cell, "seconds")


def read_hints(cell: str) -> int:
    """A count, or only whether there were any."""
    used = _OUTCOMES.get(cell.lower())
    return read_count(cell, "a number of hints", least=0) if used is None else int(used)


def read_count(cell: str, what: str, least: int) -> int:
    """A whole number. An empty cell means `least`."""
    count = read_number(cell) if cell else float(least)
    if count is None or not count.is_integer() or not least <= count < 2**31:
        raise InvalidArgument(f"{quote(cell)} is not {what}; expected a whole number from {least}")
    return int(count)
