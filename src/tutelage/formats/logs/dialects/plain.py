"""A plain table, which every other dialect departs from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from typing import ClassVar

import polars as pl

from tutelage.core.events import Answer, Interaction, View
from tutelage.core.ids import MAX_ID_BYTES, derive_id, email_digest
from tutelage.core.wording import quote
from tutelage.formats.logs.cells import (
    given,
    numbers,
    read_amount,
    read_counts,
    read_number,
    read_score,
    share,
)
from tutelage.formats.logs.columns import HINTS, USUAL_NAMES
from tutelage.formats.logs.options import DateOrder, LogOptions
from tutelage.formats.logs.rows import RowBatch, Skip
from tutelage.formats.tables.cells import LIST_SEPARATOR, as_list, as_text
from tutelage.formats.tables.containers import Columns
from tutelage.formats.tables.roles import Roles, fold_name

Cells = dict[str, str]
"""Some of a row's cells, by role."""

Preview = Callable[[Columns], Iterator[pl.DataFrame]]
"""Reads some columns of the whole table, as text."""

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
        describing: The roles from which `interaction` tells what was done.
        date_order: What to assume of slashed dates that prove no order.
        lasting_ids: Whether an event has the same id in a later export.
        whole: Whether its rows are every event of a log, in order of arrival.
        container: What the table came in, such as "xlsx".
        columns: For users, the column that each role was read from.
        remarks: What was assumed.
    """

    name = ""
    signs: ClassVar[Sequence[str]] = ()
    usual: ClassVar[Mapping[str, str]] = USUAL_NAMES
    needed: ClassVar[Sequence[Sequence[str]]] = (("learner",), ("score",), ("item", "skill"))
    varying: ClassVar[Sequence[str]] = ()
    describing: ClassVar[Sequence[str]] = (
        "type", "item", "skill", "score", "max_score", "attempt", "hints", "resource",
    )  # fmt: skip
    date_order: DateOrder | None = None
    lasting_ids = True
    whole = False
    container = ""

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(folded.issuperset(map(fold_name, sign.split())) for sign in cls.signs)

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        self.options, self.mapped, self.max_score = options, options.columns, options.max_score
        self.header = header
        needed = [roles for roles in self.needed if not (options.learner and "learner" in roles)]
        roles = Roles(dict.fromkeys(USUAL_NAMES, "") | dict(self.usual), needed, self.mapped)
        self.positions = roles.positions(header)
        self.fault = self._fault(roles, header)
        if options.learner and "learner" in self.positions:
            self.fault = (
                "--as-learner is for a log that names no learners; to ignore those of this one, "
                "add --column learner="
            )
        if "max_score" not in self.mapped and (self.max_score or not self._has_marks(header)):
            self.positions.pop("max_score", None)
        self.columns = {r: header[at] for r, at in self.positions.items() if r in USUAL_NAMES}
        self.remarks: list[str] = []
        self._marks = "score" in self.positions and (
            self.max_score or "max_score" in self.positions
        )
        folded = [fold_name(name) for name in header]
        self._of_pybkt = {"userid", "skillname", "correct"} <= {*folded} or self.name == "kdd-cup"
        self._spares: list[tuple[str, str]] = []
        for role in set(self.varying) - set(self.mapped):
            for name in map(fold_name, self.usual[role].split()):
                if name in folded and folded.index(name) != self.positions[role]:
                    self.positions[f"{role} {name}"] = folded.index(name)
                    self._spares.append((role, f"{role} {name}"))

    def _fault(self, roles: Roles, header: Sequence[str]) -> str | None:
        return roles.fault(header)

    def _has_marks(self, header: Sequence[str]) -> bool:
        """A column that says whether an answer is correct is not out of anything."""
        at = self.positions.get("score")
        return at is not None and "correct" not in fold_name(header[at])

    def unread(self) -> Iterator[str]:
        """Remarks on columns that look as if they could fill an empty role."""
        used = set(self.positions.values())
        taken = {"time" if role == "date" else role for role in (*self.positions, *self.mapped)}
        for role, hint in HINTS.items():
            free = (name for at, name in enumerate(self.header) if at not in used)
            likely = next((name for name in free if re.search(hint, fold_name(name))), None)
            if likely and role not in taken and not self.name:
                remedy = f"if {quote(likely)} does, pass --column {role}=NAME"
                yield f"no column gives the {role}; {remedy}"

    def gather(self, frame: pl.DataFrame) -> pl.DataFrame:
        """Turn a batch's cells into text, and fill in the roles whose column varies."""
        typed = frame.schema.get("time") == pl.Datetime and not (self.varying or "date" in frame)
        kept = ("line", "fault", "time") if typed else ("line", "fault")
        frame = frame.with_columns(as_text(each) for each in frame if each.name not in kept)
        for role, spare in self._spares:
            filled = pl.when(given(pl.col(role)) != "").then(role)
            frame = frame.with_columns(filled.otherwise(either(pl.col(spare), pl.col(role))))
        return frame

    def survey(self, preview: Preview) -> None:
        """Look ahead, if a row's meaning depends on later ones."""

    def adapt(self, rows: RowBatch) -> None:
        """Turn the rows into a plain table's, and skip those that are no answers."""
        if self._of_pybkt:
            rows.skip(numbers(rows["score"]) == -1, "for having no response, which is -1")

    def by_email(self, rows: RowBatch) -> None:
        """Name the learners who have no id by a digest of their email address."""

        def digest(address: str) -> str:
            self.remarks += [_BY_EMAIL] * (_BY_EMAIL not in self.remarks)
            return email_digest(address)

        rows.set(learner=rows["learner"])
        unnamed = (rows["learner"] == "") & (given(rows["email"]) != "")
        rows.parse("learner", digest, "email", where=unnamed)

    def interaction(self, cells: Cells) -> tuple[Interaction, list[str]]:
        """What an adapted row says was done, and on which skills. A null cell is left out."""
        if (kind := cells.get("type", "answer").lower()) not in ("answer", "view"):
            raise Skip("for being neither an answer nor a view")
        score = read_score(self._outcome(cells)) if kind == "answer" else None
        item, skills = self.item_and_skills(cells)
        counts = read_counts(cells.get("attempt", ""), cells.get("hints", ""))
        return View(item) if score is None else Answer(item, score, *counts), skills

    def item_and_skills(self, cells: Cells) -> tuple[str, list[str]]:
        """With no skill column each item is its own skill, and with no item column the reverse."""
        item = cells.get("item") and self.options.item_prefix + cells["item"]
        if "skill" not in cells:
            return item or "", [item] if item else []
        if not (skills := _skills(cells["skill"], may_be_list=not self.name)):
            raise Skip("for having no skill")
        if item is None:
            item = self.options.item_prefix + LIST_SEPARATOR.join(sorted(skills))
        return item, skills

    def _outcome(self, cells: Cells) -> str:
        """An answer's score. If its column holds marks, their share of the maximum."""
        if not self._marks or (mark := read_number(cells["score"])) is None:
            return cells["score"]
        most = cells.get("max_score") or str(self.max_score or "")
        if not (maximum := read_amount(most, "a maximum score")):
            raise Skip("for being worth no marks")
        return share(mark, 0.0, maximum)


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
