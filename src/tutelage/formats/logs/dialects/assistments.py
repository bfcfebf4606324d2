"""ASSISTments' public exports of 2009, 2012 and 2015."""

import re

from tutelage.formats.logs.columns import USUAL_NAMES
from tutelage.formats.logs.dialects.plain import Cells, Dialect, set_duration
from tutelage.formats.tables.frames import LIST_SEPARATOR

_SEVERAL_SKILLS = re.compile(r"\d+([_;]\d+)+")


class Assistments(Dialect):
    """`attempt_count` and `hint_count` go on after the first response, so they are not read."""

    name = "assistments"
    signs = (
        "user_id correct order_id original",
        "user_id correct assistment_id",
        "user_id correct problem_log_id",
        "user_id correct log_id sequence_id",
    )
    usual = USUAL_NAMES | {
        "skill": "skill_id skill_name skill list_skill_ids sequence_id",
        "event": "order_id problem_log_id log_id",
        "order": "order_id problem_log_id log_id",
        "class": "student_class_id class_id",
        "milliseconds": "ms_first_response ms_first_response_time",
    }

    def adapt(self, cells: Cells) -> None:
        skill = cells.get("skill", "")
        if skill in ("NA", "NULL"):
            cells["skill"] = ""
        elif _SEVERAL_SKILLS.fullmatch(skill):  # as the "collapsed" file has them
            cells["skill"] = re.sub("[_;]", LIST_SEPARATOR, skill)
        set_duration(cells, "milliseconds", per_second=1000)
