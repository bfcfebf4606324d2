"""A whole table from a CSV, xlsx, Parquet or JSON file, with its columns' roles."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.compression import InputFile
from tutelage.formats.files.text import TextFile, refuse
from tutelage.formats.tables.containers import open_container, separated_table
from tutelage.formats.tables.frames import reading_parquet, scan_parquet
from tutelage.formats.tables.roles import Roles


class LoadedTable(NamedTuple):
    """A table held in memory. Its cells are text, except that Parquet's keep their types.

    Attributes:
        places: Where each row is, such as "line 7".
    """

    names: list[str]
    positions: dict[str, int]
    places: list[str]
    rows: list[list[Any]]

    def column(self, position: int) -> Iterator[Any]:
        return (row[position] for row in self.rows)

    def ignoring(self, names: Collection[str], *needed: str) -> "LoadedTable":
        """A copy in which the named columns lose their roles, except the `needed` roles."""
        for name in names:
            if name not in self.names:
                raise InvalidArgument(f"there is no column {quote(name)} to ignore")
        roles = self.positions.items()
        kept = {role: at for role, at in roles if self.names[at] not in names or role in needed}
        return self._replace(positions=kept)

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


def load_table(path: Path, roles: Roles, encoding: str | None = None) -> LoadedTable:
    """Read a whole table. From a workbook, read the first sheet with the needed columns."""
    source = InputFile(path)
    table = open_container(source, roles, encoding)
    if isinstance(table, TextFile):
        table.check_bytes()
        table = separated_table(table, roles)
    if table.fault:
        raise InvalidArgument(table.fault)
    numbered: Iterable[tuple[int, Sequence[Any]]]
    if table.container == "parquet":
        with reading_parquet():
            numbered = enumerate(scan_parquet(source).collect().rows(), 1)
    else:
        numbered = table.rows(range(len(table.names)), refuse)
    rows = {f"{table.unit} {number}": list(cells) for number, cells in numbered}
    if not rows:
        raise InvalidArgument("it has no rows")
    return LoadedTable(table.names, roles.positions(table.names), list(rows), list(rows.values()))
