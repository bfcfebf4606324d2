"""ASSISTments' public exports of 2009, 2012, 2015 and 2017."""

import polars as pl

from tutelage.formats.logs.cells import numbers
from tutelage.formats.logs.dialects.plain import USUAL_NAMES, Dialect
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR


class Assistments(Dialect):
    """`attempt_count` and `hint_count` go on after the first response, so they are not read."""

    name = "assistments"
    signs = [
        "user_id correct order_id original",
        "user_id correct assistment_id",
        "user_id correct problem_log_id",
        "user_id correct log_id sequence_id",
    ]
    usual = USUAL_NAMES | {
        "skill": "skill_id skill_name skill list_skill_ids sequence_id",
        "event": "order_id problem_log_id log_id",
        "order": "order_id problem_log_id log_id",
        "class": "student_class_id class_id",
        "milliseconds": "ms_first_response ms_first_response_time",
        "original": "original",
    }

    def adapt(self, rows: RowBatch) -> None:
        super().adapt(rows)
        scaffold = (numbers(rows["original"]) == 0) | rows["original"].is_in(("false", "FALSE"))
        rows.skip(scaffold, "for being scaffolding, which follows a failure")
        if "skill" in rows:
            skill = pl.col("skill").replace({"NA": "", "NULL": ""})
            several = skill.str.contains(r"^\d+([_;]\d+)+$")  # as the "collapsed" file has them
            split = skill.str.replace_all("[_;]", LIST_SEPARATOR)
            rows.set(skill=pl.when(several).then(split).otherwise(skill))


class Actions(Assistments):
    """The export of 2017 has a row for each try or hint, so its count says which one that is."""

    name = "assistments-2017"
    signs = ["student_id correct original attempt_count action_num"]
    usual = USUAL_NAMES | {"attempt": "attempt_count", "original": "original"}
