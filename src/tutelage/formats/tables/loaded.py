"""A whole table from a CSV, xlsx, Parquet or JSON file, with its columns' roles."""

from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import finding, first_few, quote
from tutelage.formats.files.compression import unpacked
from tutelage.formats.tables.containers import open_table
from tutelage.formats.tables.roles import Matcher


class LoadedTable(NamedTuple):
    """Its cells are text, but for Parquet's. `places` says where each row is, as in "line 7"."""

    names: list[str]
    positions: dict[str, int]
    places: list[str]
    columns: list[tuple[Any, ...]]

    def ignoring(self, names: Collection[str], *needed: str) -> "LoadedTable":
        """A copy in which the named columns lose their roles, except the `needed` roles."""
        if strays := [name for name in names if name not in self.names]:
            present = first_few(self.names)
            raise InvalidArgument(f"there is no column {quote(strays[0])} among {present}")
        roles = self.positions.items()
        kept = {role: at for role, at in roles if self.names[at] not in names or role in needed}
        return self._replace(positions=kept)

    def texts(self, role: str, required: bool = False) -> list[str]:
        """A role's cells as text. They are all empty if no column has the role."""
        at, texts = self.positions.get(role), []
        for row, cell in enumerate([""] * len(self.places) if at is None else self.columns[at]):
            if isinstance(cell, dict):  # an image, as Hugging Face stores one
                cell = cell.get("path", cell)
            if isinstance(cell, bytes | list | dict):
                name = quote(self.names[self.positions[role]])
                raise self.fault(row, f"the column {name} is not text; leave it out with --ignore")
            texts.append("" if cell is None or cell != cell else str(cell))  # NaN is not itself
        if required and "" in texts:
            raise self.fault(texts.index(""), f"the {role} is empty")
        return texts

    def note_unused(self, used: Collection[int], ignored: Collection[str]) -> list[str]:
        free = (each for each in enumerate(self.names) if each[0] not in used)
        names = (n or f"column {at + 1}" for at, n in free if n or any(self.columns[at]))
        return finding("columns not used", (name for name in names if name not in ignored))

    def fault(self, row: int, cause: str) -> InvalidArgument:
        return InvalidArgument(f"{self.places[row]}: {cause}")


def load_table(path: Path, match: Matcher, encoding: str | None = None) -> LoadedTable:
    """Read a whole table. From a workbook, read the first sheet with the needed columns."""
    with unpacked(path) as file:
        table, places, rows = open_table(file, match, encoding), [], []
        names = [f"Skill{n[1:]}" if n and table.bare else n for n in table.names]
        # A Q-matrix may leave its items unnamed, as a bare matrix of answers does.
        if (numbered := bool(match(names)[1])) and match(names := ["item", *names])[1]:
            raise InvalidArgument(str(table.fault))
        columns = {str(at): at for at in range(len(table.names))}
        for batch in table.batches(columns):
            if "fault" in batch and len(bad := batch.drop_nulls("fault")):
                raise InvalidArgument(f"{table.unit} {bad['line'][0]}: {bad['fault'][0]}")
            places += [f"{table.unit} {line}" for line in batch["line"]]
            cells = batch.select(list(columns))
            rows += (cells if table.container == "parquet" else cells.fill_null("")).rows()
    if numbered and not table.bare and {str(cell) for row in rows for cell in row} != {"0", "1"}:
        raise InvalidArgument(str(table.fault))
    if not rows:
        raise InvalidArgument("it has no rows")
    rows = [(f"Q{number}", *row) for number, row in enumerate(rows, 1)] if numbered else rows
    return LoadedTable(names, match(names)[0], places, list(zip(*rows, strict=True)))
