"""Quizzes' reports: a row for each learner or attempt and a column for each question's mark."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import FOOTER, NOTHING, Skip, given, numbers, read_number, share
from tutelage.formats.logs.dialects.plain import Dialect, either, fitted
from tutelage.formats.logs.rows import RowBatch

Question = tuple[str, int, float | None]
"""A question's item, the position of its marks, and its maximum if the header gives one."""

EMAIL = (
    "email_address email e_mail_adresse adresse_de_courriel dirección_de_correo endereço_de_email "
    "indirizzo_email e_mailadres dirección_email адрес_электронной_почты"
)
UNMARKED = "for a question that was not answered or not marked"
_FROM_R = re.compile(r"^(?:Q\.\.|q_)(.+?)(?:\.\.|_)(\d+)[._](\d\d)$")  # Q..1..2.00 or q_1_2_00
BLANKS = ("", "-", ".", "absent", "Absent", *NOTHING)


class Quiz(Dialect):
    """Each question's cell counts as a row. The columns of people's names are never read."""

    needed: Sequence[str] = ("learner email",)

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        yield from ()

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(cls.questions(header)) and (not cls.signs or super().knows(header, folded))

    def survey(self) -> None:
        self._ask(self.questions(self.header))

    def _ask(self, questions: Iterable[Question]) -> None:
        self.maxima: dict[str, float | None] = {}
        for item, position, maximum in questions:
            if item in self.maxima:
                raise InvalidArgument(f"the question {quote(item)} has two columns")
            self.positions[f"mark {item}"], self.maxima[item] = position, maximum

    def adapt(self, rows: RowBatch) -> None:
        marks = [f"mark {item}" for item in self.maxima]
        about = [name for name in rows.frame.columns if not name.startswith("mark ")]
        cells = rows.frame.unpivot(marks, index=about, variable_name="item", value_name="mark")
        rows.frame = cells.sort("line", maintain_order=True)
        rows.set(item=pl.col("item").str.strip_prefix("mark "), learner=given(rows["learner"]))
        who = [rows[r].cast(str) for r in ("learner", "email", "login", "state", "time", "label")]
        labelled = pl.any_horizontal(each.str.contains(FOOTER) for each in who)
        average = labelled | pl.all_horizontal(each.is_in(BLANKS) for each in who)
        if not self.options.learner or self.name == "moodle":
            rows.skip(average, "for being an average, or no one's attempt")
        rows.parse("score", self.score, "item", "mark")
        self.by_email(rows)
        rows.set(learner=either(rows["learner"], given(rows["login"])))

    def score(self, item: str, cell: str) -> str:
        """A cell with no digit says, in some language, that there is no mark. Extra credit is 1."""
        text, _, out_of = cell.removeprefix("'").partition("/")  # Moodle escapes a minus sign
        if not re.search(r"\d", text):
            raise Skip(UNMARKED)
        most = read_number(out_of.strip()) if out_of else self.maxima[item]
        if (mark := read_number(text.strip())) is None or most is None:
            raise InvalidArgument(f"{quote(cell)} is not a mark for {quote(item)}")
        return share(min(mark, most), most)


class Moodle(Quiz):
    """A quiz's grades report, with questions headed "Q. 2a /2.00", or in German "F 1 /2,00"."""

    name = "moodle"
    usual = {
        "learner": "id_number username user_id student_id",
        "email": EMAIL,
        "login": "id_nummer anmeldename matrikelnummer",  # after the address, as first released
        "time": "started_on started begonnen_am begonnen commencé_le commencé comenzado_el "
        "iniciado_em iniziato gestart_op",
        "state": "state status",
        "class": "class_id",
    }
    needed, varying = ("learner email login",), ("learner",)

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        prefix = r"(?:(?:[^\W\d]{1,8}\.|[^\W\d]\s)(?=[\s_]*\d)|Q\.|F\s)[\s_]*"
        for at, name in enumerate(header):
            name = _FROM_R.sub(r"Q. \1 /\2.\3", name)
            if match := re.fullmatch(rf"{prefix}(\S.{{0,15}}?)[\s_]*/[\s_]*(\d+[.,]?\d*)", name):
                yield f"Q{match[1]}", at, read_number(match[2])

    def survey(self) -> None:
        if "time" not in self.positions and "time" not in self.mapped:
            self.remarks.append("no column gives the time; to name one, pass --column time=NAME")
        if not self.options.item_prefix:
            remedy = "to keep several quizzes apart in one course, pass --item-prefix TEXT"
            self.remarks.append(f"every quiz numbers its questions from Q1; {remedy}")
        super().survey()


class Canvas(Quiz):
    """A quiz's student analysis. After "811: Halve 18" come its marks, headed by their maximum."""

    name = "canvas"
    signs = ["n_correct n_incorrect", "sis_id submitted", "section_id submitted"]
    usual = {
        "learner": "id sis_id",
        "time": "submitted",
        "attempt": "attempt",
        "class": "section_id",
    }

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        for at, (name, after) in enumerate(pairwise(header), 1):
            if item := re.match(r"(\d+):", name):
                most = re.match(r"\d+([.,]\d+)?(?![\d:])", after)  # pandas renames a repeat "1.0.1"
                yield item[1], at, read_number(most[0]) if most else None


class NewQuizzes(Canvas):
    """It gives only the quiz's maximum. The best marks are the questions', if they add up to it."""

    name = "canvas-new-quizzes"
    usual = Canvas.usual | {"total": "points_possible"}

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        marks = (at for at, name in enumerate(header) if name.split(".")[0] == "EarnedPoints")
        return _titled((header[at - 1], at) for at in marks)

    def survey(self) -> None:
        super().survey()
        best = {f"mark {item}": 0.0 for item in self.maxima} | {"total": 0.0}
        for batch in self.texts({key: at for key, at in self.positions.items() if key in best}):
            for marks in batch.select(numbers(pl.all())):
                best[marks.name] = max([best[marks.name], *marks.drop_nulls()])
        *maxima, total = best.values()
        if self.options.max_score or (total == len(maxima) and max(maxima, default=0) <= 1):
            maxima = [self.options.max_score or 1] * len(maxima)
        elif not math.isclose(sum(maxima), total):
            remedy = "if they are all out of the same, pass --max-score N"
            raise InvalidArgument(f"the marks do not show what each question is out of; {remedy}")
        self.maxima = dict(zip(self.maxima, maxima, strict=True))


class GoogleForms(Quiz):
    """A quiz's responses. An item is a question's text, and each cell is like "1.00 / 2"."""

    name = "google-forms"
    usual = {
        "email": f"username nutzername nombre_de_usuario nome_de_usuário nom_d_utilisateur {EMAIL}",
        "time": "timestamp zeitstempel marca_temporal horodateur carimbo_de_data_hora",
    }

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        score = re.compile(r"(?is)(.*?)\s*\[(Score|Punktzahl|Puntuación|Pontuação|Punteggio)\]")
        found = ((score.match(name), at) for at, name in enumerate(header) if "[" in name)
        return _titled((match[1], at) for match, at in found if match and match[1] in header)


def _titled(questions: Iterable[tuple[str, int]]) -> Iterator[Question]:
    """Questions that are known only by their text, which they may share or lack."""
    seen: Counter[str] = Counter()
    for text, at in questions:
        seen[text := text or "Untitled"] += 1
        yield fitted(text if seen[text] == 1 else f"{text} ({seen[text]})"), at, None
