"""Separated values, as spreadsheets save them: any separator, and perhaps title rows."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

import numpy as np
import polars as pl

from tutelage.formats.files.text import MAX_LINE, TOO_LONG, at_line

MAX_TITLE_LINES = 30
CELLS_AT_ONCE = 2**21
_SPACED = re.compile(r'(?:[-+\d.eNAna ]|"[^"]*")++\n?')  # spaces separate only a matrix
_MASK = "\0"  # stands for a quotation mark that is part of a cell's text


class Header(NamedTuple):
    """A row that may be the header. It starts on `line`, and the data come after line `end`."""

    line: int
    end: int
    names: list[str]
    delimiter: str = ""

    @property
    def named(self) -> int:
        return sum(map(bool, self.names))


def possible_headers(opening: str) -> Iterator[Header]:
    """The row that starts on each of the first lines, under each delimiter."""
    lines = io.StringIO(opening, newline=None).readlines(MAX_LINE // 4)
    for start, line in enumerate(lines[:MAX_TITLE_LINES]):
        found = []
        for delimiter in ",\t;|" + " " * bool(_SPACED.fullmatch(line)):
            rest = map(str.strip, lines[start:]) if delimiter == " " else lines[start:]
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
            with suppress(csv.Error):  # one enormous cell, so this is not the delimiter
                names = [name.strip() for name in next(reader)]
                found.append(Header(start + 1, start + reader.line_num, names, delimiter))
                widths = {len(row) - len(names) for row in islice(reader, 20) if row and row[-1]}
                if delimiter in "\t " and widths == {1} and len(names) > 1:
                    names.insert(0, "")  # R's write.table puts nothing above the rows' names
        yield from sorted(found, key=lambda header: -len(header.names))


def batches(
    pieces: Iterable[str], header: Header, columns: Mapping[str, int]
) -> Iterator[pl.DataFrame]:
    """The rows after the header, but for blank ones, as `Table.batches` gives them."""
    width, delimiter = len(header.names), header.delimiter
    names = [str(at) for at in range(width + 2)]  # the last two catch cells beyond the header's
    wanted = [names[at] for at in sorted({*columns.values(), width, width + 1})]
    for data, lines, ends in _whole_rows(pieces, header, CELLS_AT_ONCE // len(wanted)):
        source = f"{delimiter.join(names)}\n".encode() + data
        cells = pl.read_csv(
            source, columns=wanted, separator=delimiter, infer_schema=False,
            empty_string_is_null=False, truncate_ragged_lines=True,
        ).fill_null("")  # fmt: skip
        if not data.isascii() or any(space.encode() in data for space in {*' \t"'} - {delimiter}):
            cells = cells.select(pl.all().str.strip_chars())
        frame = cells.select(line=lines, **{key: names[at] for key, at in columns.items()})
        too_wide = pl.any_horizontal(pl.nth(-2, -1) != "")
        if _MASK.encode() in data or cells.select(too_wide.any()).item():
            unclosed = pl.any_horizontal(pl.all().str.starts_with(_MASK)) & (delimiter != "\t")
            fault = pl.when(too_wide).then(pl.lit(f"it has more cells than the header's {width}"))
            quotes = pl.lit("check its quotation marks")
            causes = cells.select(fault=fault.when(unclosed).then(quotes))
            frame = frame.with_columns(*causes, pl.col(list(columns)).str.replace_all(_MASK, '"'))
        padding, empty = f' \t\r\n"{delimiter}'.encode(), (cells[:, 0] == "").arg_true()
        empty = empty.filter(cells[empty].select(pl.all_horizontal(pl.all() == "")).to_series())
        blank = [lines[at] for at in empty if not data[ends[at] : ends[at + 1]].strip(padding)]
        yield frame.filter(~pl.col("line").is_in(list(map(int, blank)))) if blank else frame


def _whole_rows(
    pieces: Iterable[str], header: Header, usual: int
) -> Iterator[tuple[bytes, np.ndarray, np.ndarray]]:
    """About `usual` rows at a time as strict CSV, with each row's line and the offsets between."""
    rest, line, skip = "", 1, header.end
    for piece in chain(pieces, [""]):
        if "\r" in (text := rest + (piece or "\n")):
            text = re.sub(r"\r(?=[^\n])", "\n", text)
        if skip:  # the header lies within the first piece, but its line may lack an ending
            *above, text = text.split("\n", skip)
            line, skip = line + len(above), skip - len(above)
        if header.delimiter == " ":
            text = re.sub(r"(?m)^ +| +(?= )", "", text)
        cut = text.rfind("\n") + 1
        data = _mask_strays(text[:cut], header.delimiter, last=not piece).encode()
        breaks, quotes = (np.flatnonzero(np.frombuffer(data, "u1") == mark) for mark in b'\n"')
        closing = np.flatnonzero(np.searchsorted(quotes, breaks) % 2 == 0)  # lines that end a row
        lines, ends = (line + np.r_[0, closing + 1]).astype(np.int32), np.r_[0, breaks[closing] + 1]
        rest, line = data[ends[-1] :].decode() + text[cut:], int(lines[-1])
        if len(long := np.flatnonzero(np.r_[np.diff(ends), len(rest) - 1] >= MAX_LINE)):
            raise at_line(lines[long[0]], TOO_LONG)
        step = len(closing) // max(round(len(closing) / usual), 1) + 1  # each batch has a cost
        for start in range(0, len(closing), step):
            own = ends[start : start + step + 1]
            yield data[own[0] : own[-1]], lines[start : start + len(own) - 1], own - own[0]


def _mask_strays(text: str, delimiter: str, last: bool) -> str:
    """Mask the quotation marks that enclose no cell, as in `5" nail`, which polars cannot read.

    DataShop separates by tabs and never quotes, so there a quoted cell cannot hold both a tab and
    a line break. Unless the text is the file's `last`, its final cell may still be open.
    """
    if '"' not in text:
        return text
    inside = "|".join(f'(?:[^"{ban}]++|"")*+' for ban in ("\t\n" if delimiter == "\t" else [""]))
    edge = f"[^{delimiter}\r\n]"
    unfinished = "(?!)" if last else rf"(?=.{{0,{MAX_LINE // 2}}}+\Z)(?:{inside})\Z"
    cell = f'"(?:(?:{inside})"|{unfinished})'
    pattern = (
        rf'(?s)((?:[^"]*+(?<!{edge}){cell}(?!{edge}))*+)([^"]*+)(?:({cell}) *+(?!{edge})|"|\Z)'
    )

    def mend(match: re.Match[str]) -> str:
        sound, before, quoted = match.groups("")
        if quoted and (sound + before).rstrip(" ")[-1:] in (delimiter, "\n", ""):
            return sound + before.rstrip(" ") + quoted  # it only had spaces around it
        return sound + match[0][len(sound) :].replace('"', _MASK)

    return re.sub(pattern, mend, text)
