"""The Deep Knowledge Tracing paper's format: for each learner, a count, skills and outcomes."""

import re
from collections.abc import Iterator
from itertools import chain, islice

import polars as pl

from tutelage.core.ids import digest_all
from tutelage.core.wording import quote
from tutelage.formats.files.compression import InputFile
from tutelage.formats.files.text import MAX_LINE, TOO_LONG, at_line, text_pieces
from tutelage.formats.tables.containers import Columns, Table

_LONE_COUNT = re.compile(r'(?:^|[\r\n])[ "]*\d+[ \t,;"]*[\r\n]')
_CELL = re.compile(r'[^,;\t"]+')
_LEARNERS_AT_ONCE = 2**10


def is_three_line(file: InputFile, encoding: str | None) -> bool:
    return _LONE_COUNT.search(next(text_pieces(file, encoding, 10_000))) is not None


def _lines(file: InputFile, encoding: str | None) -> Iterator[tuple[int, list[str]]]:
    rest, line = "", 0
    for piece in chain(text_pieces(file, encoding, MAX_LINE), ["\n"]):
        *whole, rest = re.split(r"\r?\n|\r(?=.)", rest + piece)
        for line, content in enumerate(whole, line + 1):  # noqa: B020
            if cells := list(filter(None, map(str.strip, _CELL.findall(content)))):
                yield line, cells
        if len(rest) >= MAX_LINE:
            raise at_line(line + 1, TOO_LONG)


def three_line_table(file: InputFile, encoding: str | None) -> Table:
    """The file has no ids, so its learners are named by its digest and their position."""
    # Of the cells rather than the bytes, so that saving the file another way renames no one.
    file_id = digest_all((",".join(cells) for _, cells in _lines(file, encoding)), size=8).hex()

    def learners() -> Iterator[tuple[int, str, list[str], list[str]]]:
        lines = _lines(file, encoding)
        for position, three in enumerate(iter(lambda: list(islice(lines, 3)), []), 1):
            if len(three) < 3:
                raise at_line(
                    three[-1][0], "the file ends in the middle of a learner's three lines"
                )
            (line, count), (_, skills), (outcome_line, outcomes) = three
            if count != [str(len(skills))] or len(skills) != len(outcomes):
                raise at_line(
                    line,
                    f"the count is {quote(','.join(count))}, and the next two lines hold "
                    f"{len(skills)} skills and {len(outcomes)} outcomes",
                )
            yield outcome_line, f"{file_id}-{position}", skills, outcomes

    def batches(_: Columns) -> Iterator[pl.DataFrame]:
        source, names = learners(), ["line", "learner", "skill", "score"]
        while some := list(islice(source, _LEARNERS_AT_ONCE)):
            yield pl.DataFrame(some, names, orient="row").explode("skill", "score")

    return Table("three-line", "line", ["learner", "skill", "correct"], file.size // 200, batches)
