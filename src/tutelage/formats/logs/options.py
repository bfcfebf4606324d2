"""What a user can say about a log where the file alone leaves doubt."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

DateOrder = Literal["day-first", "month-first"]


class LogOptions(Struct, frozen=True, kw_only=True):
    """How to read a log.

    Attributes:
        columns: For a role such as "learner", the name of its column. "" means that it has none.
        time_zone: The zone of times that name none.
    """

    columns: Mapping[str, str] = {}
    date_order: DateOrder | None = None
    time_zone: str = "UTC"
    encoding: str | None = None
