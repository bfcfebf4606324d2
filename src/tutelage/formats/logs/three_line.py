"""The Deep Knowledge Tracing paper's format: for each learner, a count, skills and outcomes."""

import re
from collections.abc import Iterator
from itertools import islice

from tutelage.core.callbacks import OnProgress
from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer
from tutelage.core.ids import digest_all
from tutelage.core.wording import quote
from tutelage.formats.files.text import TextFile, at_line
from tutelage.formats.logs.answer_log import LogRow, StreamedLog
from tutelage.formats.logs.cells import read_score
from tutelage.formats.logs.collector import Collector

_LONE_COUNT = re.compile(r'(?:^|[\r\n])[ "]*\d+[ \t,;"]*[\r\n]')
_OPENING_CHARACTERS = 10_000
_CELL = re.compile(r'[^,;\t"]+')


def is_three_line(text: TextFile) -> bool:
    return _LONE_COUNT.search(text.read(_OPENING_CHARACTERS)) is not None


def _lines(text: TextFile) -> Iterator[tuple[int, list[str]]]:
    for line, content in enumerate(text.lines(), 1):
        if cells := list(filter(None, map(str.strip, _CELL.findall(content)))):
            yield line, cells


def read_three_line(
    text: TextFile, log: Collector, prefix: str, on_progress: OnProgress
) -> StreamedLog:
    """The file has no ids, so its learners are named by its digest and their position."""
    text.check_bytes()
    # Of the cells rather than the bytes, so that saving the file another way renames no one.
    file_id = digest_all((",".join(cells) for _, cells in _lines(text)), size=8).hex()
    lines = _lines(text)
    for position, three in enumerate(iter(lambda: list(islice(lines, 3)), []), 1):
        if len(three) < 3:
            raise at_line(three[-1][0], "the file ends in the middle of a learner's three lines")
        (line, count), (_, skills), (outcome_line, outcomes) = three
        if count != [str(len(skills))] or len(skills) != len(outcomes):
            raise at_line(
                line,
                f"the count is {quote(','.join(count))}, and the next two lines hold "
                f"{len(skills)} skills and {len(outcomes)} outcomes",
            )
        learner = f"{file_id}-{position}"
        for skill, outcome in zip(skills, outcomes, strict=True):
            try:
                answer = Answer(prefix + skill, read_score(outcome))
                log.add(LogRow(outcome_line, learner, answer), [skill])
            except InvalidArgument as error:
                log.reject(outcome_line, error)
        on_progress(line / text.length)
    return log.finish("three-line", {})
