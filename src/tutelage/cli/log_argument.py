"""The LOG argument, and the options that say how to read it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tutelage.cli.options import Columns, Encoding, pairs, setting
from tutelage.cli.output import complain, progress_bar

if TYPE_CHECKING:
    from tutelage.formats.logs.table import AnswerLog


class LogSource:
    """A log named on the command line."""

    def __init__(
        self,
        log: Annotated[Path, typer.Argument(help="A delimited or three-line log, or its .gz.")],
        column: Columns = None,
        date_order: Annotated[
            Literal["day-first", "month-first"] | None,
            setting("--date-order", "How to read dates such as 03/04/2024."),
        ] = None,
        time_zone: Annotated[str, setting("--time-zone", "For times that name no zone.")] = "UTC",
        encoding: Encoding = None,
    ) -> None:
        self.path = log
        self._pairs = column
        self._options: dict[str, Any] = {
            "date_order": date_order,
            "time_zone": time_zone,
            "encoding": encoding,
        }

    def read(self) -> "AnswerLog":
        from tutelage.formats.logs import read_log
        from tutelage.formats.logs.options import LogOptions

        options = LogOptions(columns=pairs("--column", "ROLE=NAME", self._pairs), **self._options)
        with progress_bar("reading") as bar:
            log = read_log(self.path, options, bar)
        complain("note", *(f"{self.path}: {note}" for note in log.notes))
        return log
