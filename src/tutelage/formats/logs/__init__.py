"""Users' logs of answers. One reader serves every command that takes one.

A container gives rows of text cells (`formats.tables`), a dialect says what they mean, and a
`Collector` sorts the answers and accounts for every row. Each function raises `InvalidArgument`
naming the file, the line and the cause.
"""

from pathlib import Path
from typing import Any

from tutelage.core.errors import InvalidArgument
from tutelage.core.protocols import OnProgress, ignore_progress
from tutelage.formats.files.compression import Source
from tutelage.formats.files.text import TextFile, naming
from tutelage.formats.logs.collector import Check, Collector
from tutelage.formats.logs.dialects import Recogniser
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.reader import read_table
from tutelage.formats.logs.table import AnswerLog, StreamedLog
from tutelage.formats.logs.three_line import is_three_line, read_three_line
from tutelage.formats.tables.containers import frame_table, open_container, separated_table


def stream_log(
    path: Path,
    options: LogOptions,
    on_progress: OnProgress = ignore_progress,
    check: Check | None = None,
) -> StreamedLog:
    """Read and check a whole log, leaving its rows on disk. `check` may call a row bad."""
    with naming(path):
        recogniser = Recogniser(options)
        table = open_container(Source(path), recogniser, options.encoding, options.sheet)
        if isinstance(text := table, TextFile):
            table = separated_table(text, recogniser)
            if table.fault and is_three_line(text):
                if options.columns or options.learner:
                    raise InvalidArgument("a three-line file takes no --column or --as-learner")
                log = Collector("line", options, check)
                return read_three_line(text, log, options.item_prefix, on_progress)
        assert not isinstance(table, TextFile)
        return read_table(table, options, on_progress, check)


def read_log(
    path: Path, options: LogOptions | None = None, on_progress: OnProgress = ignore_progress
) -> AnswerLog:
    return stream_log(path, options or LogOptions(), on_progress).load()


def read_frame(
    frame: Any, options: LogOptions, on_progress: OnProgress = ignore_progress
) -> AnswerLog:
    return read_table(frame_table(frame, Recogniser(options)), options, on_progress).load()
