"""A plain table, which every other dialect departs from."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache

import polars as pl

from tutelage.core.events import Answer, Interaction, View
from tutelage.core.ids import MAX_ID_BYTES, derive_id, email_digest
from tutelage.core.wording import quote
from tutelage.formats.logs import cells as values
from tutelage.formats.logs.options import DateOrder, LogOptions
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR, as_list, as_text
from tutelage.formats.tables.containers import Columns, Table
from tutelage.formats.tables.roles import Match, fold_name, match_roles

USUAL_NAMES = {
    "learner": "learner_id learner user_id user student_id student anon_student_id pupil_id pupil",
    "item": "item_id item problem_id problem question_id question exercise_id exercise",
    "skill": "skill_id skill_ids skill skills skill_name kc_id kc kc_default",
    "score": "correct is_correct score outcome result",
    "max_score": "max_score max_points max_marks points_possible out_of",
    "time": "timestamp datetime time start_time answered_at created_at",
    "date": "date",
    "event": "event_id order_id",
    "order": "order_id order",
    "attempt": "attempt attempt_number",
    "hints": "hints",
    "duration": "duration duration_seconds",
    "class": "class_id",
    "resource": "",
    "type": "",
}
# What a column's name may hold if it plays a role, though that is too unsure to act on.
_HINTS = {
    "time": "time(?!spent|taken|zone)|date(?!ofbirth)|submitted|completed|finished|started|^ts$",
    "skill": "skill|topic|concept|objective|standard",
    "class": "^class|^group|^cohort|^section",
}
DESCRIBING = ("type", "item", "skill", "score", "max_score", "attempt", "hints", "resource")
Cells = dict[str, str]
"""A row's cells in the `DESCRIBING` roles, and its `details`. A null cell is left out."""

_BY_EMAIL = (
    "learners who have only an email address are named by a digest of it; to store the address, "
    "pass --column learner=NAME"
)


class Dialect:
    """What the columns of one kind of export mean. The user's own mapping always wins.

    Attributes:
        signs: Sets of column names, set apart by spaces. A header with all of one set is known.
        usual: The names for each role, best first. Roles of its own are for `adapt` to use.
        needed: Groups of roles, of each of which it needs one.
        varying: Roles whose column varies by row: the first of their usual ones that is filled.
        date_order: What to assume of slashed dates that prove no order.
        lasting_ids: Whether an event has the same id in a later export.
        whole: Whether its rows are every event of a log, in order of arrival.
        table: What it reads, once that has been opened.
        columns: For users, the column that each role was read from.
        remarks: What was assumed.
    """

    name = ""
    signs: Sequence[str] = ()
    usual: Mapping[str, str] = USUAL_NAMES
    needed: Sequence[str] = ("learner", "score", "item skill")
    varying: Sequence[str] = ()
    date_order: DateOrder | None = None
    lasting_ids, whole = True, False
    table: Table

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(folded.issuperset(map(fold_name, sign.split())) for sign in cls.signs)

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        self.header, self.options, self.mapped = header, options, options.columns
        self.folded, self.remarks = list(map(fold_name, header)), list[str]()
        self.positions, self.fault = self._match(header)
        if options.learner and "learner" in self.positions:
            remedy = "to ignore those of this one, add --column learner="
            self.fault = f"--as-learner is for a log that names no learners; {remedy}"
        # A column that says whether an answer is correct is not out of anything.
        marks = "score" in self.positions and "correct" not in self.folded[self.positions["score"]]
        if "max_score" not in self.mapped and (options.max_score or not marks):
            self.positions.pop("max_score", None)
        self.columns = {r: header[at] for r, at in self.positions.items() if r in USUAL_NAMES}

    def _match(self, header: Sequence[str]) -> Match:
        needed = [each for each in self.needed if not (self.options.learner and "learner" in each)]
        usual = {**dict.fromkeys(USUAL_NAMES, ""), **self.usual}
        return match_roles(usual, needed, self.mapped, header)

    def survey(self) -> None:
        """Look through the table for whatever must be known before its first row is read."""
        free = [name for at, name in enumerate(self.header) if at not in self.positions.values()]
        taken = {"time" if role == "date" else role for role in (*self.positions, *self.mapped)}
        for role, hint in _HINTS.items():
            likely = next((name for name in free if re.search(hint, fold_name(name))), None)
            if likely and role not in taken and not self.name:
                remedy = f"if {quote(likely)} does, pass --column {role}=NAME"
                self.remarks.append(f"no column gives the {role}; {remedy}")

    def texts(self, columns: Columns) -> Iterator[pl.DataFrame]:
        """Some columns of the whole table, as text."""
        batches = self.table.batches(columns) if columns else ()
        return (batch.select(as_text(batch[key]) for key in columns) for batch in batches)

    def batches(self) -> Iterator[pl.DataFrame]:
        """The table by role, as text but for typed times."""
        spares = {
            f"{role} {name}": self.folded.index(name)
            for role in set(self.varying) - set(self.mapped)
            for name in map(fold_name, self.usual[role].split())
            if name in self.folded and self.folded.index(name) != self.positions[role]
        }
        for frame in self.table.batches(self.positions | spares):
            typed = frame.schema.get("time") == pl.Datetime and "date" not in frame
            kept = ("line", "fault", "time" if typed and not self.varying else "")
            frame = frame.with_columns(as_text(each) for each in frame if each.name not in kept)
            for spare, cells in ((spare, pl.col(spare.split()[0])) for spare in spares):
                filled = pl.when(values.given(cells) != "").then(cells)
                frame = frame.with_columns(filled.otherwise(either(pl.col(spare), cells)))
            yield frame

    def adapt(self, rows: RowBatch) -> None:
        """Turn the rows into a plain table's, and skip those that are no answers."""
        # In the layouts that pyBKT reads:
        if {"userid", "skillname", "correct"} <= {*self.folded} or self.name == "kdd-cup":
            rows.skip(values.numbers(rows["score"]) == -1, "for having no response, which is -1")

    def by_email(self, rows: RowBatch) -> None:
        """Name the learners who have no id by a digest of their email address."""
        rows.set(learner=rows["learner"])
        unnamed = (rows["learner"] == "") & (values.given(rows["email"]) != "")
        self.remarks += [_BY_EMAIL] * rows.any(unnamed)
        rows.parse("learner", email_digest, "email", where=unnamed)

    def interaction(self, cells: Cells) -> tuple[Interaction, list[str]]:
        """What an adapted row says was done, and on which skills."""
        if (kind := cells.get("type", "answer").lower()) not in ("answer", "view"):
            raise values.Skip("for being neither an answer nor a view")
        score = values.read_score(self._outcome(cells)) if kind == "answer" else None
        item, skills = self.item_and_skills(cells)
        counts = values.read_counts(cells.get("attempt", ""), cells.get("hints", ""))
        return View(item) if score is None else Answer(item, score, *counts), skills

    def item_and_skills(self, cells: Cells) -> tuple[str, list[str]]:
        """With no skill column each item is its own skill, and with no item column the reverse."""
        item = cells.get("item") and self.options.item_prefix + cells["item"]
        if "skill" not in cells:
            return item or "", [item] if item else []
        if not (skills := _skills(cells["skill"], may_be_list=not self.name)):
            raise values.Skip("for having no skill")
        if item is None:
            item = self.options.item_prefix + LIST_SEPARATOR.join(sorted(skills))
        return item, skills

    def _outcome(self, cells: Cells) -> str:
        """An answer's score. If its column holds marks, their share of the maximum."""
        mark, most = values.read_number(cells["score"]), self.options.max_score
        if mark is None or "score" not in self.positions or not (most or "max_score" in cells):
            return cells["score"]
        cell = cells.get("max_score") or str(most or "")
        return values.share(mark, values.read_amount(cell, "a maximum score"))


@lru_cache(maxsize=2**15)
def _skills(cell: str, may_be_list: bool) -> list[str]:
    listed = as_list(cell) if may_be_list else cell  # as pandas saves a list
    parts = listed.split(LIST_SEPARATOR) if isinstance(listed, str) else listed
    return list(filter(None, map(str.strip, parts)))


def either(first: pl.Expr, otherwise: pl.Expr) -> pl.Expr:
    return pl.when(first != "").then(first).otherwise(otherwise)


def own_skill(rows: RowBatch) -> None:
    """Where skills are optional, an item that has none is its own."""
    if "skill" in rows and "item" in rows:
        rows.set(skill=pl.col("skill").replace("", None))


def fitted(item: str) -> str:
    """An item's name may be a whole question, and too long for an id."""
    return item if len(item.encode()) <= MAX_ID_BYTES else f"{item[:100]} {derive_id(item)}"
