"""The sheets of an xlsx workbook, as text. A workbook is held in memory whole."""

import io
import re
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few, quote
from tutelage.formats.files.compression import check_expansion, open_archive, size

_COLUMN = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]+)\d""")
_ROW = re.compile(rb"""\sr\s*=\s*["'][A-Za-z]*(\d{1,12})""")
_SHARED = re.compile(rb"""t=["']s["'][^<]*<v>(\d{1,9})""")
_BYTES_PER_CELL = 8
_NO_DATE = "1899-12-31 "  # what a time of day alone is given


def sheets(file: IO[bytes], name: str | None = None) -> Iterator[tuple[str, pl.DataFrame]]:
    """The name and the rows of each visible sheet, or of the one that is named."""
    import fastexcel

    try:
        book = fastexcel.read_excel(_checked_copy(file))
        if name is not None and name not in book.sheet_names:
            present = first_few(book.sheet_names)
            raise InvalidArgument(f"there is no sheet {quote(name)}; the sheets are {present}")
        for each in book.sheet_names if name is None else [name]:
            sheet = book.load_sheet(each, header_row=None, skip_rows=0, dtypes="string")
            if sheet.width and (name or sheet.visible == "visible"):
                cells = pl.all().fill_null("").str.strip_prefix(_NO_DATE).str.strip_chars()
                yield each, sheet.to_polars().select(cells)
    except fastexcel.FastExcelError as error:
        cause = str(error).partition("\n")[0]
        raise InvalidArgument(f"it is not a whole xlsx file: {cause}") from None


def _checked_copy(file: IO[bytes]) -> bytes:
    """Measure what each part would take once loaded, and copy the parts that were measured.

    The check comes first because a failed allocation in the xlsx library kills the process.
    """
    copy = io.BytesIO()
    with open_archive(file) as archive, ZipFile(copy, "w") as checked:
        parts = {name: archive.read(name) for name in archive.namelist()}
        shared = [len(text) for text in parts.get("xl/sharedStrings.xml", b"").split(b"<si>")[1:]]
        for name, part in parts.items():
            check_expansion(_loaded_size(part, shared), size(file))
            checked.writestr(name, part)
    return copy.getvalue()


def _loaded_size(sheet: bytes, shared: list[int]) -> int:
    """Bytes in memory: the whole grid up to the farthest cell, and each use of a shared string."""
    columns = {match[1].upper() for match in _COLUMN.finditer(sheet)}
    last = max(columns, key=lambda name: (len(name), name), default=b"")
    width = sum((letter - 64) * 26**at for at, letter in enumerate(last[:-6:-1]))
    height = max((int(match[1]) for match in _ROW.finditer(sheet)), default=0)
    used = (int(match[1]) for match in _SHARED.finditer(sheet))
    return width * height * _BYTES_PER_CELL + sum(shared[at] for at in used if at < len(shared))
