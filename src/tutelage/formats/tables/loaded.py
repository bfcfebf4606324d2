"""A whole table from a CSV, xlsx, Parquet or JSON file, with its columns' roles."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.compression import InputFile
from tutelage.formats.tables.containers import open_table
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
    table = open_table(InputFile(path), roles, encoding)
    names = table.names
    if table.bare:  # a Q-matrix, whose items are named as those of a bare matrix of answers are
        names = ["item", *(f"Skill{at + 1}" for at in range(len(names)))]
    if table.fault and roles.fault(names):
        raise InvalidArgument(table.fault)
    places: list[str] = []
    rows: list[list[Any]] = []
    columns = {str(at): at for at in range(len(table.names))}
    for batch in table.batches(columns):
        if "fault" in batch and len(bad := batch.drop_nulls("fault")):
            raise InvalidArgument(f"{table.unit} {bad['line'][0]}: {bad['fault'][0]}")
        places += (f"{table.unit} {line}" for line in batch["line"])
        cells = batch.select(list(columns))
        rows += map(list, (cells if table.container == "parquet" else cells.fill_null("")).rows())
    if not rows:
        raise InvalidArgument("it has no rows")
    if table.bare:
        rows = [[f"Q{number}", *row] for number, row in enumerate(rows, 1)]
    return LoadedTable(names, roles.positions(names), places, rows)
