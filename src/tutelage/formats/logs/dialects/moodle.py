"""The grades report of a Moodle quiz: a row for each attempt, and a column for each question."""

import re
from collections.abc import Iterator, Sequence

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import read_number, share
from tutelage.formats.logs.dialects.plain import Cells, Dialect, Skip
from tutelage.formats.logs.options import LogOptions

# "Q. 1 /2.00", or in German "F 1 /2,00"
_QUESTION = re.compile(r"(?:[^\W\d]{1,8}\.|[^\W\d]\s)[\s_]*(\d+)[\s_]*/[\s_]*(\d+[.,]?\d*)")
_UNMARKED = ("", "-", "requires grading", "not yet graded", "not answered")


class Moodle(Dialect):
    """The columns of people's names are never read."""

    name = "moodle"
    usual = {  # noqa: RUF012
        "learner": "id_number username user_id student_id",
        "email": "email_address email e_mail_adresse adresse_de_courriel dirección_de_correo",
        "time": "started_on started",
        "state": "state status",
        "class": "class_id",
    }
    needed = (("learner", "email"),)
    varying = ("learner",)

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(map(_QUESTION.fullmatch, header))

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        super().__init__(header, options)
        self._maxima: dict[str, float] = {}
        for at, name in enumerate(header):
            if match := _QUESTION.fullmatch(name):
                if (item := f"Q{match[1]}") in self._maxima:
                    self.fault = f"the question {match[1]} has two columns"
                self.positions[item], self._maxima[item] = at, read_number(match[2]) or 0.0
        if "time" not in self.positions and "time" not in self.mapped:
            self.remarks.append("no column gives the time; to name one, pass --column time=NAME")
        if not options.item_prefix:
            self.remarks.append(
                "every quiz numbers its questions from Q1; to keep several quizzes apart in one "
                "course, pass --item-prefix TEXT"
            )

    def split(self, cells: Cells) -> Iterator[Cells]:
        attempt = {k: cell for k, cell in self.gather(cells).items() if k not in self._maxima}
        for item in self._maxima:
            yield {**attempt, "item": item, "mark": cells[item]}

    def adapt(self, cells: Cells) -> None:
        if not any(cells.get(role) for role in ("learner", "email", "state", "time")):
            raise Skip("for being an average, and not an attempt")
        if cells["mark"].lower() in _UNMARKED:
            raise Skip("for a question that was not answered or not marked")
        if (mark := read_number(cells["mark"])) is None:
            raise InvalidArgument(f"{quote(cells['mark'])} is not a mark for {cells['item']}")
        if not self._maxima[cells["item"]]:
            raise Skip("for a question that is worth no marks")
        cells["score"] = share(mark, 0.0, self._maxima[cells["item"]])
        if not cells.get("learner"):
            cells["learner"] = self.by_email(cells.get("email", ""))
