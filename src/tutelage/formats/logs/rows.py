"""A batch of a log's rows as columns, from which rows drop out as they are skipped or found bad."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.formats.logs.account import Account, Fate
from tutelage.formats.logs.cells import FOOTER, Skip, numbers
from tutelage.formats.logs.options import OptionNeeded

_ALL = pl.lit(True)


class RowBatch:
    """Columns are named by role. Call `close` at the end, to deal with the bad rows."""

    def __init__(self, frame: pl.DataFrame, account: Account, skips_bad_rows: bool) -> None:
        self.frame = self._as_read = frame
        self._account, self._skips_bad_rows = account, skips_bad_rows
        self._bad = pl.DataFrame(schema={"line": frame["line"].dtype, "cause": pl.String})

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def __getitem__(self, role: str) -> pl.Expr:
        """A role's cells, which are all empty if no column has it."""
        return pl.col(role) if role in self else pl.lit("")

    def set(self, **columns: pl.Expr | pl.Series) -> None:
        self.frame = self.frame.with_columns(**columns)

    def any(self, where: pl.Expr) -> bool:
        return bool(self.frame.select(where.any()).item())

    def note(self, where: pl.Expr, reason: str) -> None:
        self._account.note("kept", reason, self.frame.filter(where)["line"])

    def skip(self, where: pl.Expr, reason: str, fate: Fate = "skipped") -> None:
        if len(lines := self.frame.filter(where)["line"]):
            self._account.note(fate, reason, lines)
            self.frame = self.frame.remove(where)

    def reject(self, cause: pl.Expr) -> None:
        """Take out as bad the rows for which `cause` is not null."""
        if len(bad := self.frame.filter(cause.is_not_null())):
            self._bad = self._bad.vstack(bad.select("line", cause=cause))
            self.frame = self.frame.filter(cause.is_null())

    def parse(
        self, into: str, read: Callable[..., Any], *roles: str, to: Any = str, where: pl.Expr = _ALL
    ) -> None:
        """Fill a column by calling `read` once for each distinct set of cells, in the file's order.

        It gets None for a role that no column has, and may raise `Skip` or `InvalidArgument` for
        the rows with those cells. Rows outside `where` keep what they have in the column.
        """
        if not self.any(where):
            return
        keys = self.frame.select([role for role in roles if role in self] or "line").hash_rows()
        self.set(key=pl.when(where).then(keys))  # far quicker to group by than texts
        key, values, skips, faults = pl.col("key"), [], dict[int, str](), dict[int, str]()
        distinct = self.frame[self.frame["key"].arg_unique()].drop_nulls("key")
        cells = (distinct[role].to_list() if role in self else repeat(None) for role in roles)
        for at, own in zip(distinct["key"].to_list(), zip(*cells, strict=False), strict=False):
            try:
                values.append(read(*own))
            except OptionNeeded as error:
                line = distinct["line"][len(values)]
                raise InvalidArgument(f"{self._account.unit} {line}: {error}") from None
            except (Skip, InvalidArgument) as error:
                values.append(None)
                (skips if isinstance(error, Skip) else faults)[at] = str(error)
                if len(faults) > 1000 and not self._skips_bad_rows:  # the first ends the reading
                    faults |= dict.fromkeys(distinct["key"][len(values) :], str(error))
                    break
        column = pl.Series(values, dtype=to)
        filled = key.replace_strict(distinct["key"][: len(values)], column, default=None)
        keeps = into in self and where is not _ALL
        self.set(**{into: pl.when(where).then(filled).otherwise(into) if keeps else filled})
        for reason in set(skips.values()):
            self.skip(key.replace_strict(skips, default="") == reason, reason)
        if faults:
            self.reject(key.replace_strict(faults, default=None))

    def close(self) -> None:
        """Stop at the first bad row, or skip them all if that was asked for.

        A footer is not bad. It has a label, a gap, and nothing else but numbers.
        """
        texts, bad = pl.col(pl.String).exclude("fault"), self._bad.sort("line", maintain_order=True)
        if bad.is_empty():
            return
        label, gap = texts.str.contains(FOOTER), texts == ""
        plain = pl.all_horizontal(label | gap | numbers(texts).is_not_null())
        suspects = self._as_read.join(bad, "line", "semi")
        footers = suspects.filter(plain, *map(pl.any_horizontal, (label, gap)))
        self._account.note("skipped", "for being a footer, such as a total", footers["line"])
        bad = bad.join(footers, "line", "anti", maintain_order="left")
        for cause, lines in bad.group_by("cause", maintain_order=True).agg("line").iter_rows():
            if not self._skips_bad_rows:
                remedy = "(--skip-bad-rows leaves such rows out)"
                raise InvalidArgument(f"{self._account.unit} {lines[0]}: {cause} {remedy}")
            self._account.note_bad(cause, lines)
