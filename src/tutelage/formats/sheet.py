"""A whole table from a CSV or Parquet file, with its columns' roles."""

import io
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote
from tutelage.formats import separated
from tutelage.formats.roles import Roles
from tutelage.formats.text import TextFile, at_line

_PARQUET = b"PAR1"


class Sheet(NamedTuple):
    """Cells are text, or from Parquet whatever the file holds.

    Attributes:
        places: Where each row is, such as "line 7".
    """

    names: list[str]
    positions: dict[str, int]
    places: list[str]
    rows: list[list[Any]]

    def column(self, position: int) -> Iterator[Any]:
        return (row[position] for row in self.rows)

    def texts(self, role: str, required: bool = False) -> list[str]:
        """A role's cells as text. They are all empty if no column has the role."""
        if role not in self.positions:
            return [""] * len(self.rows)
        texts = [self._text(row, self.positions[role]) for row in range(len(self.rows))]
        if required and "" in texts:
            raise self.fault(texts.index(""), f"the {role} is empty")
        return texts

    def _text(self, row: int, position: int) -> str:
        cell = self.rows[row][position]
        if isinstance(cell, dict) and "path" in cell:  # an image, as Hugging Face stores one
            cell = cell["path"]
        if isinstance(cell, bytes | list | dict):
            name = quote(self.names[position])
            raise self.fault(row, f"the column {name} is not text; leave it out with --ignore")
        return "" if cell is None or cell != cell else str(cell)  # NaN differs from itself

    def fault(self, row: int, cause: str) -> InvalidArgument:
        return InvalidArgument(f"{self.places[row]}: {cause}")


def read_sheet(path: Path, roles: Roles, encoding: str | None = None) -> Sheet:
    is_parquet = False
    if path.is_file():  # a pipe can be read only once
        with path.open("rb") as file:
            is_parquet = file.read(len(_PARQUET)) == _PARQUET
    sheet = _parquet(path, roles) if is_parquet else _separated(TextFile(path, encoding), roles)
    if not sheet.rows:
        raise InvalidArgument("it has no rows")
    return sheet


def _separated(text: TextFile, roles: Roles) -> Sheet:
    if text.blank:
        raise InvalidArgument("it is empty")
    header = separated.find_header(text, roles)
    if header.fault:
        raise at_line(header.line, header.fault)
    rows = dict(separated.rows(text, header))
    places = [f"line {line}" for line in rows]
    return Sheet(header.names, roles.positions(header.names), places, list(rows.values()))


def _parquet(path: Path, roles: Roles) -> Sheet:
    import polars

    try:  # from bytes, or polars would take the name for a pattern or a URL
        frame = polars.read_parquet(io.BytesIO(path.read_bytes()))
    except (polars.exceptions.PolarsError, polars.exceptions.PanicException) as error:
        raise InvalidArgument(f"it is not a whole Parquet file: {error}") from None
    if fault := roles.fault(frame.columns):
        raise InvalidArgument(fault)
    places = [f"row {number + 1}" for number in range(frame.height)]
    return Sheet(
        frame.columns, roles.positions(frame.columns), places, list(map(list, frame.rows()))
    )
