"""The options with which a user says how to read a log."""

import math
from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from tutelage.core.errors import InvalidArgument

DateOrder = Literal["day-first", "month-first"]
TimeUnit = Literal["seconds", "milliseconds"]


class OptionNeeded(InvalidArgument):
    """The file cannot be read without an option. `--skip-bad-rows` does not suppress this."""


class LogOptions(Struct, frozen=True, kw_only=True):
    """How to read a log.

    Attributes:
        columns: For a role such as "learner", the name of its column. "" means that it has none.
        time_zone: The zone of times that name none.
        time_unit: What numeric times count, if their size is not to decide that.
        format: The name of a dialect, if it is not to be recognised.
        learner: Whose log it is, if it names no one.
        max_score: What the scores are out of, if they are marks and the log does not say.
        every_event: Read all that Tutelage's own export holds, and not only the answers and views
            that stand.
    """

    columns: Mapping[str, str] = {}
    date_order: DateOrder | None = None
    time_zone: str = "UTC"
    time_unit: TimeUnit | None = None
    encoding: str | None = None
    format: str | None = None
    sheet: str | None = None
    learner: str = ""
    item_prefix: str = ""
    skip_bad_rows: bool = False
    max_score: float | None = None
    every_event: bool = False

    def __post_init__(self) -> None:
        if self.max_score is not None and not 0 < self.max_score < math.inf:
            raise InvalidArgument("--max-score must be a number above 0")
