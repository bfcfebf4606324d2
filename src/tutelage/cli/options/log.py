"""The LOG argument, and the options that say how to read it."""

import inspect
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tutelage.cli.options.common import Columns, Encoding, pairs, setting
from tutelage.cli.output import complain, progress_bar

if TYPE_CHECKING:
    from tutelage.formats.logs.answer_log import AnswerLog
    from tutelage.formats.logs.collector import RowCheck


class LogSource:
    """A log named on the command line."""

    def __init__(
        self,
        log: Annotated[
            Path,
            typer.Argument(
                help="A log of answers: CSV, xlsx, Parquet or JSON, optionally gzipped."
            ),
        ],
        column: Columns = None,
        date_order: Annotated[
            Literal["day-first", "month-first"] | None,
            setting("--date-order", "How to read dates such as 03/04/2024."),
        ] = None,
        time_zone: Annotated[
            str, setting("--time-zone", "The time zone of times that do not give one.")
        ] = "UTC",
        time_unit: Annotated[
            Literal["seconds", "milliseconds"] | None,
            setting("--time-unit", "What times count, if they are numbers from some other start."),
        ] = None,
        encoding: Encoding = None,
        log_format: Annotated[
            str | None,
            setting(
                "--log-format",
                "The system that exported the log, or plain or matrix. By default it is detected.",
            ),
        ] = None,
        sheet: Annotated[
            str | None, setting("--sheet", "The sheet to read from an xlsx file.")
        ] = None,
        as_learner: Annotated[
            str,
            setting(
                "--as-learner",
                "The learner's id, for a log that has no learner column.",
                metavar="ID",
            ),
        ] = "",
        item_prefix: Annotated[
            str, setting("--item-prefix", "Text to put before each item's id.")
        ] = "",
        max_score: Annotated[
            float | None, setting("--max-score", "The full mark, if scores are not from 0 to 1.")
        ] = None,
        skip_bad_rows: Annotated[
            bool,
            setting(
                "--skip-bad-rows", "Skip and count rows that cannot be used, instead of stopping."
            ),
        ] = False,
    ) -> None:
        self.path = log
        self._pairs = column
        self._options: dict[str, Any] = {
            "date_order": date_order,
            "time_zone": time_zone,
            "time_unit": time_unit,
            "encoding": encoding,
            "format": log_format,
            "sheet": sheet,
            "learner": as_learner,
            "item_prefix": item_prefix,
            "max_score": max_score,
            "skip_bad_rows": skip_bad_rows,
        }

    def read(self, check: "RowCheck | None" = None, every_event: bool = False) -> "AnswerLog":
        from tutelage.formats.logs.options import LogOptions
        from tutelage.formats.logs.reader import read_log

        columns = pairs("--column", "ROLE=NAME", self._pairs)
        options = LogOptions(columns=columns, every_event=every_event, **self._options)
        with progress_bar("reading") as bar:
            log = read_log(self.path, options, bar, check)
        complain("note", *(f"{self.path}: {note}" for note in log.notes))
        return log


class OptionalLog(LogSource):
    """A log that may be left out, and then has None for its path."""

    __signature__ = inspect.Signature(
        [
            each.replace(default=None) if each.name == "log" else each
            for each in inspect.signature(LogSource).parameters.values()
        ]
    )
