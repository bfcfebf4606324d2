"""Users' logs of answers. One reader serves every command that takes one.

A container gives rows of text cells (`formats.tables`), a dialect says what they mean, and a
`Collector` sorts the answers and accounts for every row. Each function raises `InvalidArgument`
naming the file, the line and the cause.
"""

from pathlib import Path
from typing import Any

from tutelage.core.callbacks import OnProgress, ignore_progress
from tutelage.core.errors import InvalidArgument
from tutelage.formats.files.compression import InputFile
from tutelage.formats.files.text import TextFile, naming
from tutelage.formats.logs.answer_log import AnswerLog, StreamedLog
from tutelage.formats.logs.collector import Collector, RowCheck
from tutelage.formats.logs.dialects import DialectMatcher
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.reader import read_table
from tutelage.formats.logs.three_line import is_three_line, read_three_line
from tutelage.formats.tables.containers import frame_table, open_container, separated_table


def stream_log(
    path: Path,
    options: LogOptions,
    on_progress: OnProgress = ignore_progress,
    check: RowCheck | None = None,
) -> StreamedLog:
    """Read and check a whole log, leaving its rows on disk. `check` may call a row bad."""
    with naming(path):
        matcher = DialectMatcher(options)
        table = open_container(InputFile(path), matcher, options.encoding, options.sheet)
        if isinstance(text := table, TextFile):
            table = separated_table(text, matcher)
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
    return read_table(frame_table(frame, DialectMatcher(options)), options, on_progress).load()
