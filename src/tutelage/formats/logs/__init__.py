"""Users' logs of answers. One reader serves every command that takes one."""

from pathlib import Path

from tutelage.core.errors import InvalidArgument
from tutelage.core.protocols import Report, ignore_progress
from tutelage.formats.logs.columns import log_roles
from tutelage.formats.logs.delimited import read_delimited
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.table import AnswerLog
from tutelage.formats.logs.three_line import is_three_line, read_three_line
from tutelage.formats.separated import find_header
from tutelage.formats.text import TextFile, naming


def read_log(
    path: Path, options: LogOptions | None = None, report: Report = ignore_progress
) -> AnswerLog:
    """Read a whole log, or raise `InvalidArgument` naming the file, the line and the cause."""
    options = options or LogOptions()
    with naming(path):
        text = TextFile(path, options.encoding)
        if text.blank:
            raise InvalidArgument("it is empty")
        header = find_header(text, log_roles(options.columns))
        if header.fault and is_three_line(text):
            return read_three_line(text.read(), report)
        return read_delimited(text, header, options, report)
