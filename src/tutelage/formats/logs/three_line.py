"""The Deep Knowledge Tracing paper's format: for each learner, a count, skills and outcomes."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import islice
from typing import IO

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import digest_all
from tutelage.core.wording import quote
from tutelage.formats.files.compression import size
from tutelage.formats.files.text import Codec, at_line, codec_of, text_pieces
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.tables import separated
from tutelage.formats.tables.containers import Columns, Table

_LONE_COUNT = re.compile(r'(?:^|[\r\n])[ "]*\d+[ \t,;"]*[\r\n]')
_CELL = re.compile(r"[^,;\t]+")
_WHOLE_LINES = separated.Header(0, 0, ["text"], "\x1f")
_LEARNERS_AT_ONCE = 2**10
_Lines = Iterator[tuple[int, list[str]]]


def three_line_table(file: IO[bytes], options: LogOptions) -> Table | None:
    """None if it is no such file. It has no ids, so learners are named by its digest and place."""
    opening = next(text_pieces(file, codec := codec_of(file, options.encoding), 10_000))
    if options.format == "matrix" or not _LONE_COUNT.search(opening):
        return None
    if options.columns or options.learner:
        raise InvalidArgument("a three-line file takes no --column or --as-learner")

    def batches(_: Columns) -> Iterator[pl.DataFrame]:
        source, names = _learners(lines(), file_id), ["line", "learner", "skill", "score"]
        while some := list(islice(source, _LEARNERS_AT_ONCE)):
            yield pl.DataFrame(some, names, orient="row").explode("skill", "score")

    # Of the cells rather than the bytes, so that saving the file another way renames no one.
    lines = partial(_lines, file, codec)
    file_id = digest_all((",".join(cells) for _, cells in lines()), size=8).hex()
    return Table("three-line", "line", size(file) // 200, ["learner", "skill", "correct"], batches)


def _lines(file: IO[bytes], codec: Codec) -> _Lines:
    pieces = (piece.replace('"', ",") for piece in text_pieces(file, codec))
    for batch in separated.batches(pieces, _WHOLE_LINES, {"text": 0}):
        for line, text in batch.select("line", "text").iter_rows():
            if cells := list(filter(None, map(str.strip, _CELL.findall(text)))):
                yield line, cells


def _learners(source: _Lines, file_id: str) -> Iterator[tuple[int, str, list[str], list[str]]]:
    for position, three in enumerate(iter(lambda: list(islice(source, 3)), []), 1):
        if len(three) < 3:
            raise at_line(three[-1][0], "the file ends in the middle of a learner's lines")
        (line, count), (_, skills), (last, outcomes) = three
        if count != [str(len(skills))] or len(skills) != len(outcomes):
            held = f"the next two lines hold {len(skills)} skills and {len(outcomes)} outcomes"
            raise at_line(line, f"the count is {quote(','.join(count))}, and {held}")
        yield last, f"{file_id}-{position}", skills, outcomes
