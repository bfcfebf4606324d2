"""pyKT's sequences: a row for each learner, or part of one, with a list in each cell."""

import polars as pl

from tutelage.formats.logs.cells import given
from tutelage.formats.logs.dialects.plain import Dialect, either, own_skill
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR

_LISTS = ("item", "skill", "score", "time", "milliseconds", "mask", "repeat")


class Pykt(Dialect):
    name = "pykt"
    signs = ["uid responses concepts", "uid responses questions"]
    usual = {
        "learner": "uid",
        "item": "questions",
        "skill": "concepts",
        "score": "responses",
        "time": "timestamps",
        "milliseconds": "usetimes",
        "mask": "selectmasks",
        "repeat": "is_repeat",
    }
    lasting_ids, _answers = False, 0

    def adapt(self, rows: RowBatch) -> None:
        names = [role for role in _LISTS if role in rows]
        unused = [r for r in names if r != "score" and not rows.any(given(rows[r]) != "")]
        lists = pl.col(names := [role for role in names if role not in unused])
        split = lists.str.replace_all(LIST_SEPARATOR, ",").str.split(",")
        rows.frame = rows.frame.drop(unused).with_columns(split)
        uneven = pl.any_horizontal(lists.list.len() != pl.col("score").list.len())
        rows.reject(pl.when(uneven).then(pl.lit("its lists are not all of one length")))
        rows.frame = rows.frame.explode(names).with_columns(lists.str.strip_chars())
        rows.skip(rows["score"] == "-1", "for being padding")
        rows.skip(rows["mask"] == "-1", "for being context, which an earlier window holds")
        if "skill" in rows:
            rows.set(skill=pl.col("skill").str.replace_all(r"(\d)_", f"${{1}}{LIST_SEPARATOR}"))
        if "repeat" in rows and "skill" in rows:  # an answer is repeated for each further skill
            answer = self._answers + (pl.col("repeat") != "1").cum_sum()
            rows.set(event=pl.format("{} {}", answer, either(rows["item"], rows["skill"])))
            self._answers += len(rows.frame.filter(pl.col("repeat") != "1"))
        own_skill(rows)
