"""A plain table, which every other dialect departs from, and Tutelage's own export."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import ClassVar

from tutelage.core.events import MAX_DURATION_SECONDS, Answer, Interaction, View
from tutelage.core.export import read_details
from tutelage.core.ids import email_digest
from tutelage.core.wording import quote
from tutelage.formats.files.writing import unescape_formula
from tutelage.formats.logs.cells import read_amount, read_number, share, ungroup
from tutelage.formats.logs.columns import HINTS, USUAL_NAMES
from tutelage.formats.logs.options import DateOrder, LogOptions
from tutelage.formats.tables.frames import LIST_SEPARATOR
from tutelage.formats.tables.lists import as_list
from tutelage.formats.tables.roles import Roles, fold_name

Cells = dict[str, str]
"""A row's cells, by role."""

Preview = Callable[[], Iterator[Cells]]

_BY_EMAIL = (
    "learners who have only an email address are named by a digest of it; to store the address, "
    "pass --column learner=NAME"
)


class Skip(Exception):
    """A sound row that is no answer. Its message completes "3 rows skipped ..."."""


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
        container: What the table came in, such as "xlsx".
        columns: For users, the column that each role was read from.
        remarks: What was assumed.
    """

    name = ""
    signs: ClassVar[Sequence[str]] = ()
    usual: ClassVar[Mapping[str, str]] = USUAL_NAMES
    needed: ClassVar[Sequence[Sequence[str]]] = (("learner",), ("score",), ("item", "skill"))
    varying: ClassVar[Sequence[str]] = ()
    date_order: DateOrder | None = None
    lasting_ids = True
    whole = False
    container = ""

    @classmethod
    def knows(cls, header: Sequence[str], folded: set[str]) -> bool:
        return any(folded.issuperset(map(fold_name, sign.split())) for sign in cls.signs)

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        self.mapped, self.max_score = options.columns, options.max_score
        needed = [roles for roles in self.needed if not (options.learner and "learner" in roles)]
        roles = Roles(dict.fromkeys(USUAL_NAMES, "") | dict(self.usual), needed, self.mapped)
        self.positions, self.fault = roles.positions(header), self._fault(roles, header)
        if options.learner and "learner" in self.positions:
            self.fault = (
                "--as-learner is for a log that names no learners; to ignore those of this one, "
                "add --column learner="
            )
        if "max_score" not in self.mapped and (self.max_score or not self._has_marks(header)):
            self.positions.pop("max_score", None)
        self.columns = {r: header[at] for r, at in self.positions.items() if r in USUAL_NAMES}
        self.remarks: list[str] = []
        self._spares: list[tuple[str, str]] = []
        for role in set(self.varying) - set(self.mapped):
            folded = [fold_name(name) for name in header]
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

    def unread(self, header: Sequence[str]) -> Iterator[str]:
        """Remarks on columns that look as if they could fill an empty role."""
        used = set(self.positions.values())
        taken = {"time" if role == "date" else role for role in (*self.positions, *self.mapped)}
        for role, hint in HINTS.items():
            free = (name for at, name in enumerate(header) if at not in used)
            likely = next((name for name in free if re.search(hint, fold_name(name))), None)
            if likely and role not in taken and not self.name:
                remedy = f"if {quote(likely)} does, pass --column {role}=NAME"
                yield f"no column gives the {role}; {remedy}"

    def gather(self, cells: Cells) -> Cells:
        """Fill in the roles whose column varies."""
        for role, spare in self._spares:
            cells[role] = cells[role] or cells[spare]
        return cells

    def by_email(self, address: str) -> str:
        """A learner's id from their address, which would spell their name."""
        if not address:
            return ""
        if _BY_EMAIL not in self.remarks:
            self.remarks.append(_BY_EMAIL)
        return email_digest(address)

    def survey(self, preview: Preview) -> None:
        """Look ahead, if a row's meaning depends on later ones."""

    def split(self, cells: Cells) -> Iterable[Cells]:
        """The answers in a row."""
        return (self.gather(cells),)

    def adapt(self, cells: Cells) -> None:
        """Turn an answer's cells into a plain table's, or raise `Skip`."""
        if cells.get("skill", "").startswith("["):  # as pandas saves a list
            skills = as_list(cells["skill"])
            cells["skill"] = skills if isinstance(skills, str) else LIST_SEPARATOR.join(skills)

    def other_event(self, cells: Cells) -> Interaction | None:
        """An adapted row's interaction, if it is to be kept though it is no answer or view."""
        return None

    def outcome(self, cells: Cells) -> str:
        """An adapted answer's score. If its column holds marks, their share of the maximum."""
        cell = cells["score"]
        if not ("score" in self.positions and (self.max_score or "max_score" in cells)):
            return cell
        if (mark := read_number(cell)) is None:
            return cell
        most = cells.get("max_score") or str(self.max_score or "")
        if not (maximum := read_amount(most, "a maximum score")):
            raise Skip("for being worth no marks")
        return share(mark, 0.0, maximum)


def set_duration(cells: Cells, role: str, per_second: int = 1) -> None:
    """Take the duration from a `role` of a dialect's own. Real exports hold negative ones."""
    cell = ungroup(cells.get(role, "")) if per_second > 1 else cells.get(role, "")
    if "duration" not in cells and (amount := read_number(cell)) is not None:
        seconds = amount / per_second
        cells["duration"] = str(seconds) if 0 <= seconds <= MAX_DURATION_SECONDS else ""


def own_skill(cells: Cells) -> None:
    """Where skills are optional, an item that has none is its own."""
    if cells.get("skill") == "" and "item" in cells:
        del cells["skill"]


class Export(Dialect):
    """What `tutelage export` writes. Other tables use `type` for other things."""

    name = "tutelage"
    signs = ("learner item correct event_id attempt hints class_id type",)
    usual = USUAL_NAMES | {"type": "type", "details": "details", "decision": "decision_id"}

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        super().__init__(header, options)
        self.whole = options.every_event

    def adapt(self, cells: Cells) -> None:
        if self.container != "parquet":  # which alone holds ids as they are
            cells.update({role: unescape_formula(cell) for role, cell in cells.items()})
        own_skill(cells)
        voided = cells.get("type") == "voided"
        if not cells.get("details") or not (self.whole or cells.get("type") in ("answer", "view")):
            return
        done, ids = read_details(cells["details"])
        for role, column in (self.columns | {"decision": "decision_id"}).items():
            if column in ids:
                cells[role] = ids[column]
        if voided:
            cells["voided"] = "yes"
        if voided and isinstance(done, Answer) and not done.not_learned:
            outcome = {"score": done.score, "attempt": done.attempt, "hints": done.hints}
            cells.update({role: str(value) for role, value in outcome.items()}, type="answer")
        elif voided and isinstance(done, View):
            cells["type"] = "view"

    def other_event(self, cells: Cells) -> Interaction | None:
        return read_details(cells["details"])[0] if self.whole and cells.get("details") else None
