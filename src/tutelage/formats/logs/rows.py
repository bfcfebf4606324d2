"""A batch of a log's rows as columns, from which rows drop out as they are skipped or found bad."""

from collections.abc import Callable
from itertools import repeat
from typing import Any

import numpy as np
import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.formats.logs.account import Account, Fate
from tutelage.formats.logs.cells import numbers
from tutelage.formats.logs.options import OptionNeeded

FOOTERS = (
    r"(?i)^((grand |class |group |overall )?(totals?|average|mean)|sum|summe|gesamt\w*|```):?$"
)
_MOST_CAUSES = 20


class Skip(Exception):
    """A sound row that is no answer. Its message completes "3 rows skipped ..."."""


class RowBatch:
    """Columns are named by role. Call `close` at the end, to deal with the bad rows."""

    def __init__(self, frame: pl.DataFrame, account: Account, skips_bad_rows: bool) -> None:
        self.frame = self._as_read = frame
        self._account, self._skips_bad_rows = account, skips_bad_rows
        self._bad: list[pl.DataFrame] = []

    def __contains__(self, role: str) -> bool:
        return role in self.frame

    def __getitem__(self, role: str) -> pl.Expr:
        """A role's cells, which are all empty if no column has it."""
        return pl.col(role) if role in self else pl.lit("")

    def set(self, **columns: pl.Expr | pl.Series) -> None:
        self.frame = self.frame.with_columns(**columns)

    def note(self, where: pl.Expr, reason: str) -> None:
        self._account.note("kept", reason, self.frame.filter(where)["line"])

    def skip(self, where: pl.Expr, reason: str, fate: Fate = "skipped") -> None:
        self._account.note(fate, reason, self._take(where)["line"])

    def reject(self, cause: pl.Expr) -> None:
        """Take out as bad the rows for which `cause` is not null."""
        if len(bad := self._take(cause.is_not_null())):
            self._bad.append(bad.select("line", cause=cause))

    def _take(self, where: pl.Expr) -> pl.DataFrame:
        if len(taken := self.frame.filter(where)):
            self.frame = self.frame.remove(where)
        return taken

    def parse(
        self,
        into: str,
        read: Callable[..., Any],
        *roles: str,
        dtype: Any = pl.String,
        where: pl.Expr | None = None,
    ) -> None:
        """Fill a column by calling `read` once for each distinct set of cells, in the file's order.

        It gets None for a role that no column has, and may raise `Skip` or `InvalidArgument` for
        the rows with those cells. Rows outside `where` keep what they have in the column.
        """
        rows = self.frame.with_row_index("at")
        rows = rows if where is None else rows.filter(where)
        present = [role for role in roles if role in self] or ["at"]
        key = rows.select(present).hash_rows()  # 64 bits, and far quicker to group by than texts
        first = rows.select(pl.col("at").first().over(key)).to_series()
        distinct = rows.filter(pl.col("at") == first) if len(rows) else rows
        cells = (distinct[role].to_list() if role in self else repeat(None) for role in roles)
        values, failures = self._read_each(read, distinct["line"], zip(*cells, strict=False))
        index = np.full(len(self.frame), len(values), np.uint32)
        index[distinct["at"].to_numpy()] = np.arange(len(values))
        if len(rows):
            index[rows["at"].to_numpy()] = index[first.to_numpy()]
        column = pl.lit(pl.Series([*values, None], dtype=dtype).gather(pl.Series(index)))
        if where is not None and into in self:
            column = pl.when(where).then(column).otherwise(into)
        self.set(**{into: column})
        if failures:
            causes = [
                str(failures[at]) if at in failures else None for at in range(len(values) + 1)
            ]
            self.set(failure=pl.Series(causes).gather(index))
            for reason in {str(each) for each in failures.values() if isinstance(each, Skip)}:
                self.skip(pl.col("failure") == reason, reason)
            self.reject(pl.col("failure"))

    def _read_each(
        self, read: Callable[..., Any], lines: pl.Series, distinct: Any
    ) -> tuple[list[Any], dict[int, Exception]]:
        values, bad = [None] * len(lines), 0
        failures: dict[int, Exception] = {}
        for at, cells in zip(range(len(lines)), distinct, strict=False):
            try:
                values[at] = read(*cells)
            except OptionNeeded as error:
                raise InvalidArgument(f"{self._account.unit} {lines[at]}: {error}") from None
            except (Skip, InvalidArgument) as error:
                failures[at] = error.with_traceback(None)
                bad += isinstance(error, InvalidArgument) and not self._skips_bad_rows
                if bad > 1000:  # the first of them will stop the reading anyway
                    return values, failures | dict.fromkeys(range(at, len(lines)), error)
        return values, failures

    def close(self) -> None:
        """Stop at the first bad row, or skip them all if that was asked for.

        A footer is not bad. It has a label, a gap, and nothing else but numbers.
        """
        if not self._bad:
            return
        bad, account = pl.concat(self._bad).sort("line", maintain_order=True), self._account
        texts = pl.col(pl.String).exclude("fault")
        label, gap = texts.str.contains(FOOTERS), texts == ""
        plain = pl.all_horizontal(label | gap | numbers(texts).is_not_null())
        suspects = self._as_read.filter(pl.col("line").is_in(bad["line"].implode()))
        footers = suspects.filter(plain, *map(pl.any_horizontal, (label, gap)))["line"]
        account.note("skipped", "for being a footer, such as a total", footers)
        bad = bad.remove(pl.col("line").is_in(footers.implode()))
        if len(bad) and not self._skips_bad_rows:
            line, cause = bad.row(0)
            remedy = "(--skip-bad-rows leaves such rows out)"
            raise InvalidArgument(f"{account.unit} {line}: {cause} {remedy}")
        for cause, lines in bad.group_by("cause", maintain_order=True).agg("line").iter_rows():
            if len(account.causes) < _MOST_CAUSES:
                account.causes.add(cause)
            reason = f"as bad: {cause}" if cause in account.causes else "as bad, for other causes"
            account.note("skipped", reason, lines)
