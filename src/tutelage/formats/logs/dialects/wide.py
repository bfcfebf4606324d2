"""Tables with a row for each learner or attempt, and a column for each question's mark."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import ClassVar

import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import digest_all
from tutelage.core.wording import count, first_few, quote
from tutelage.formats.logs.cells import NOTHING, given, read_number, read_score, share
from tutelage.formats.logs.columns import USUAL_NAMES
from tutelage.formats.logs.dialects.plain import Dialect, Preview, either, fitted
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.logs.rows import FOOTERS, RowBatch, Skip
from tutelage.formats.tables.roles import Roles, fold_name

Question = tuple[str, int, float | None]
"""A question's item, the position of its marks, and its maximum if the header gives one."""

_EMAIL = (
    "email_address email e_mail_adresse adresse_de_courriel dirección_de_correo endereço_de_email "
    "indirizzo_email e_mailadres"
)
_UNMARKED = "for a question that was not answered or not marked"
_BLANKS = ("", "-", ".", "absent", "Absent", *NOTHING)


class _Wide(Dialect):
    """Each question's cell counts as a row. The columns of people's names are never read."""

    needed: ClassVar[Sequence[Sequence[str]]] = (("learner", "email"),)

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        yield from ()

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(cls.questions(header)) and (not cls.signs or super().knows(header, folded))

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        super().__init__(header, options)
        self.maxima: dict[str, float | None] = {}
        self.add(self.questions(header))

    def add(self, questions: Iterator[Question]) -> None:
        for item, position, maximum in questions:
            if item in self.maxima:
                self.fault = f"the question {quote(item)} has two columns"
            self.positions[f"mark {item}"], self.maxima[item] = position, maximum

    def adapt(self, rows: RowBatch) -> None:
        marks = [f"mark {item}" for item in self.maxima]
        about = [name for name in rows.frame.columns if not name.startswith("mark ")]
        cells = rows.frame.unpivot(marks, index=about, variable_name="item", value_name="mark")
        rows.frame = cells.sort("line", maintain_order=True)
        rows.set(item=pl.col("item").str.strip_prefix("mark "), learner=given(rows["learner"]))
        said = (
            ~rows[r].cast(str).is_in(_BLANKS)
            for r in ("learner", "email", "login", "state", "time")
        )
        average = rows["learner"].str.contains(FOOTERS) | ~pl.any_horizontal(said)
        if not self.options.learner or self.name == "moodle":
            rows.skip(average, "for being an average, or no one's attempt")
        rows.parse("score", self.score, "item", "mark")
        self.by_email(rows)
        rows.set(learner=either(rows["learner"], given(rows["login"])))

    def score(self, item: str, cell: str) -> str:
        """A cell with no digit says, in some language, that there is no mark."""
        text, _, out_of = cell.partition("/")
        if not re.search(r"\d", text):
            raise Skip(_UNMARKED)
        most = read_number(out_of.strip()) if out_of else self.maxima[item]
        if (mark := read_number(text.strip())) is None or most is None:
            raise InvalidArgument(f"{quote(cell)} is not a mark for {quote(item)}")
        if not most:
            raise Skip("for a question that is worth no marks")
        return share(mark, 0.0, most)


class Moodle(_Wide):
    """A quiz's grades report, with questions headed "Q. 2a /2.00", or in German "F 1 /2,00"."""

    name = "moodle"
    usual = {  # noqa: RUF012
        "learner": "id_number username user_id student_id",
        "email": _EMAIL,
        "login": "id_nummer anmeldename matrikelnummer",  # after the address, as first released
        "time": "started_on started begonnen_am begonnen commencé_le commencé comenzado_el "
        "iniciado_em iniziato gestart_op",
        "state": "state status",
        "class": "class_id",
    }
    needed = (("learner", "email", "login"),)
    varying = ("learner",)

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        prefix = r"(?:(?:[^\W\d]{1,8}\.|[^\W\d]\s)(?=[\s_]*\d)|Q\.|F\s)[\s_]*"
        for at, name in enumerate(header):
            if match := re.fullmatch(rf"{prefix}(\S.{{0,15}}?)[\s_]*/[\s_]*(\d+[.,]?\d*)", name):
                yield f"Q{match[1]}", at, read_number(match[2])

    def survey(self, preview: Preview) -> None:
        if "time" not in self.positions and "time" not in self.mapped:
            self.remarks.append("no column gives the time; to name one, pass --column time=NAME")
        if not self.options.item_prefix:
            self.remarks.append(
                "every quiz numbers its questions from Q1; to keep several quizzes apart in one "
                "course, pass --item-prefix TEXT"
            )


class Canvas(_Wide):
    """A quiz's student analysis. After "811: Halve 18" come its marks, headed by their maximum."""

    name = "canvas"
    signs = ("n_correct n_incorrect", "sis_id submitted", "section_id submitted")
    usual = {  # noqa: RUF012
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


class GoogleForms(_Wide):
    """A quiz's responses. An item is a question's text, and each cell is like "1.00 / 2"."""

    name = "google-forms"
    usual = {  # noqa: RUF012
        "email": f"username nutzername nombre_de_usuario nom_d_utilisateur {_EMAIL}",
        "time": "timestamp zeitstempel marca_temporal horodateur carimbo_de_data_hora",
    }

    @staticmethod
    def questions(header: Sequence[str]) -> Iterator[Question]:
        seen: Counter[str] = Counter()
        for at, name in enumerate(header):
            text, _, word = name.rpartition(" [")
            if (
                re.match(r"(?i)(Score|Punktzahl|Puntuación|Pontuação|Punteggio)\]", word)
                and text in header
            ):
                seen[text := text.strip()] += 1
                yield fitted(text if seen[text] == 1 else f"{text} ({seen[text]})"), at, None


class Matrix(_Wide):
    """Every column of outcomes is an item. It has no signs, so it is tried when all else fails."""

    name = "matrix"
    usual = {  # noqa: RUF012
        "learner": f"{USUAL_NAMES['learner']} id person_id person subject_id respondent_id "
        "respondent examinee_id examinee participant_id participant candidate unnamed_0",
        "email": _EMAIL,
        **{role: USUAL_NAMES[role] for role in ("time", "date", "class", "attempt")},
    }
    _NO_ITEM = re.compile(
        r"total.*|.*total|(raw|sum)?(score|sum)|percent.*|average|mean|grade\d*|marks?|result|"
        r"pass(ed)?|sex|gender|(fe)?male|age|year|group|class|school|form|weight|rank|"
    )

    def _fault(self, roles: Roles, header: Sequence[str]) -> str | None:
        corner = len(header) > 2 and not header[0] and all(header[1:])  # as pandas and R save one
        if corner and "learner" not in self.mapped:
            self.positions.setdefault("learner", 0)
        return None if corner and not self.mapped else roles.fault(header)

    def survey(self, preview: Preview) -> None:
        """Find the items, and with no column of learners, what to name them after."""
        free = {
            str(at): name
            for at, name in enumerate(self.header)
            if at not in self.positions.values() and not self._NO_ITEM.fullmatch(fold_name(name))
        }
        columns, balance = {key: int(key) for key in free}, Counter[str]()
        for batch in preview(columns) if free else ():
            for key in free:
                for cell, times in batch[key].value_counts().iter_rows():
                    balance[key] += times * self._vote(cell)
        # A column that is numbered like the items is one, even if its marks then prove bad.
        stems = {key: re.sub(r"\d+", "0", name) for key, name in free.items()}
        numbered = {stem for key, stem in stems.items() if balance[key] > 0 and "0" in stem}
        items = [key for key in free if balance[key] > 0 or stems[key] in numbered]
        self.add((fitted(free[key]), int(key), None) for key in items)
        if not items:
            self.fault = "no column holds outcomes from 0 to 1; for marks, pass --max-score N"
        used = set(self.positions.values())
        if unread := first_few(n for at, n in enumerate(self.header) if n and at not in used):
            self.remarks.append(
                f"it is a matrix of {count(len(items), 'item')}; not read: {unread}"
            )
        who = {role: at for role, at in self.positions.items() if role in ("learner", "email")}
        first = next(preview(who), None) if who else None
        self.repeats_learners = first is None or first.n_unique() < 0.9 * len(first)
        self._unnamed = ""
        if items and not (self.options.learner or who):
            texts = (each.select(items).rows() for each in preview(columns))
            self._unnamed = digest_all((",".join(r) for rows in texts for r in rows), size=8).hex()
            self._position = 1
            self.remarks.append(
                "it names no learners, so they are named by its digest and their row"
            )

    def _vote(self, cell: str) -> int:
        try:
            return int(read_score(self.score("", cell)) >= 0)
        except (Skip, InvalidArgument) as error:
            return 0 if isinstance(error, Skip) else -1

    def adapt(self, rows: RowBatch) -> None:
        if self._unnamed:
            position = pl.int_range(self._position, self._position + len(rows.frame))
            rows.set(learner=f"{self._unnamed}-" + position.cast(pl.String))
            self._position += len(rows.frame)
        super().adapt(rows)

    def score(self, item: str, cell: str) -> str:
        if cell in _BLANKS:
            raise Skip(_UNMARKED)
        mark = read_number(cell)
        return share(mark, 0.0, self.max_score) if self.max_score and mark is not None else cell
