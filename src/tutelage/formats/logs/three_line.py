"""The Deep Knowledge Tracing paper's format: for each learner, a count, skills and outcomes."""

import re

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer
from tutelage.core.ids import derive_id
from tutelage.core.protocols import Report
from tutelage.core.words import quote
from tutelage.formats.logs.cells import read_score
from tutelage.formats.logs.table import AnswerLog, LogBuilder, Row
from tutelage.formats.text import TextFile, at_line

_LONE_COUNT = re.compile(r'(?:^|[\r\n])[ "]*\d+[ \t,;"]*[\r\n]')
_OPENING_CHARACTERS = 10_000
_CELL = re.compile(r'[^,;\t"]+')


def is_three_line(text: TextFile) -> bool:
    return _LONE_COUNT.search(text.read(_OPENING_CHARACTERS)) is not None


def read_three_line(text: str, report: Report) -> AnswerLog:
    """The file has no ids, so its learners are named by its digest and their position."""
    split = (
        (line, [cell.strip() for cell in _CELL.findall(content) if cell.strip()])
        for line, content in enumerate(text.splitlines(), 1)
    )
    lines = [(line, cells) for line, cells in split if cells]
    # Of the cells rather than the bytes, so that saving the file another way renames no one.
    file_id = derive_id(*(",".join(cells) for _, cells in lines))
    log = LogBuilder()
    for start in range(0, len(lines), 3):
        if start + 3 > len(lines):
            raise at_line(lines[-1][0], "the file ends in the middle of a learner's three lines")
        (line, count), (_, skills), (outcome_line, outcomes) = lines[start : start + 3]
        if count != [str(len(skills))] or len(skills) != len(outcomes):
            raise at_line(
                line,
                f"the count is {quote(','.join(count))}, and the next two lines hold "
                f"{len(skills)} skills and {len(outcomes)} outcomes",
            )
        learner = f"{file_id}-{start // 3 + 1}"
        try:
            for skill, outcome in zip(skills, outcomes, strict=True):
                log.add(Row(outcome_line, learner, Answer(skill, read_score(outcome))), [skill])
        except InvalidArgument as error:
            raise at_line(outcome_line, error) from None
        report(start / len(lines))
    return log.finish("three-line", {})
