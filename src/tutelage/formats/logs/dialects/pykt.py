"""pyKT's sequences: a row for each learner, or part of one, with a list in each cell."""

import polars as pl

from tutelage.formats.logs.cells import given
from tutelage.formats.logs.dialects.plain import Dialect, own_skill
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR

_LISTS = ("item", "skill", "score", "time", "milliseconds", "mask", "repeat")


class Pykt(Dialect):
    name = "pykt"
    signs = ("uid responses concepts", "uid responses questions")
    usual = {  # noqa: RUF012
        "learner": "uid",
        "item": "questions",
        "skill": "concepts",
        "score": "responses",
        "time": "timestamps",
        "milliseconds": "usetimes",
        "mask": "selectmasks",
        "repeat": "is_repeat",
    }

    def adapt(self, rows: RowBatch) -> None:
        unused = [
            r
            for r in _LISTS
            if r in rows and rows.frame.select((given(rows[r]) == "").all()).item()
        ]
        rows.frame = rows.frame.drop(set(unused) - {"score"})
        lists = pl.col(names := [role for role in _LISTS if role in rows])
        rows.frame = rows.frame.with_columns(
            lists.str.replace_all(LIST_SEPARATOR, ",").str.split(",")
        )
        uneven = pl.any_horizontal(lists.list.len() != pl.col("score").list.len())
        rows.reject(pl.when(uneven).then(pl.lit("its lists are not all of one length")))
        rows.frame = rows.frame.explode(names).with_columns(lists.str.strip_chars())
        rows.skip(rows["score"] == "-1", "for being padding")
        rows.skip(rows["mask"] == "-1", "for being context, which an earlier window holds")
        if "skill" in rows:
            rows.set(skill=pl.col("skill").str.replace_all(r"(\d)_", f"${{1}}{LIST_SEPARATOR}"))
        if "repeat" in rows and "skill" in rows:  # an answer is repeated for each further skill
            answer = (pl.col("repeat") != "1").cum_sum()
            rows.set(skill=pl.col("skill").str.join(LIST_SEPARATOR).over(answer))
            rows.skip(pl.col("repeat") == "1", "into the answer that it repeats", "merged")
        own_skill(rows)
