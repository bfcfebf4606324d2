"""DataShop's exports by step and by transaction, and the KDD Cup's files, which came from it."""

import re
from collections.abc import Sequence

from tutelage.core.ids import MAX_ID_BYTES, derive_id
from tutelage.core.wording import first_few, quote
from tutelage.formats.logs.columns import USUAL_NAMES
from tutelage.formats.logs.dialects.plain import Cells, Dialect, Skip, set_duration
from tutelage.formats.logs.options import LogOptions
from tutelage.formats.tables.frames import LIST_SEPARATOR
from tutelage.formats.tables.roles import Roles, fold_name

_SKILL_MODEL = re.compile(r"kc(?![\W_]*category)([\W_].*)?", re.IGNORECASE)
_OUTCOMES = {"ok": "1", "error": "0", "bug": "0"}
_UNGRADED = ("", ".", "unknown", "study")
_AUTOMATIC = ("kcsinglekc", "kcuniquestep")  # models that DataShop adds to every data set
_COMMON = USUAL_NAMES | {
    "item": f"problem_name {USUAL_NAMES['item']}",
    "step": "step_name",
    "hints": "",
    "class": "class class_id",
    "order": "row",
}


class _DataShop(Dialect):
    """An item is a step of a problem. `Hints` goes on after the first attempt, so is not read."""

    date_order = "month-first"

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        models = list(dict.fromkeys(filter(_SKILL_MODEL.fullmatch, header)))
        models.sort(key=lambda name: fold_name(name) in _AUTOMATIC)
        super().__init__(header, options)
        if models and "skill" not in self.mapped:
            self.columns["skill"], self.positions["skill"] = models[0], header.index(models[0])
            if models[1:]:
                self.remarks.append(
                    f"the skills are those of {quote(models[0])}; for {first_few(models[1:])}, "
                    "pass --column skill=NAME"
                )
        model = self.columns.get("skill")  # transactions repeat its column, once for each skill
        skills = [at for at, name in enumerate(header) if model and _same(name, model)]
        self._more_skills = {f"skill {at}": at for at in skills[1:]}
        self.positions |= self._more_skills
        if "item" in self.mapped:
            self.positions.pop("step", None)

    def _fault(self, roles: Roles, header: Sequence[str]) -> str | None:
        return roles.fault(list(dict.fromkeys(header)))

    def adapt(self, cells: Cells) -> None:
        outcome = cells["score"].lower()
        if outcome in _UNGRADED:
            raise Skip(f"for having no outcome in {quote(self.columns['score'])}")
        cells["score"] = _OUTCOMES.get(outcome, cells["score"])
        if "hint" in outcome:
            cells["score"], cells["hints"] = "0", "1"
        if "skill" in cells:
            skills = (cells[key] for key in ("skill", *self._more_skills))
            cells["skill"] = LIST_SEPARATOR.join(skill for skill in skills if skill != ".")
        if cells.get("step"):
            cells["item"] = _fitted(f"{cells.get('item', '')} / {cells['step']}")
        for role in ("time", "class", "attempt", "order"):
            if cells.get(role) in ("", "."):
                del cells[role]
        set_duration(cells, "seconds")


class Steps(_DataShop):
    name = "datashop-steps"
    signs = ("anon_student_id first_attempt",)
    usual = _COMMON | {
        "score": "first_attempt",
        "time": f"first_transaction_time step_start_time {USUAL_NAMES['time']}",
        "seconds": "step_duration_sec",
    }
    varying = ("time",)

    def __init__(self, header: Sequence[str], options: LogOptions) -> None:
        super().__init__(header, options)
        # Each export numbers its rows afresh.
        self.lasting_ids = "event" in self.mapped or "event" in self.positions

    def adapt(self, cells: Cells) -> None:
        super().adapt(cells)
        if "order" in cells and not self.lasting_ids:  # one Row may be repeated for each skill
            parts = (cells.get(role, "") for role in ("item", "time"))
            cells["event"] = f"{cells['order']} {derive_id(*parts)}"


class KddCup(Steps):
    name = "kdd-cup"
    signs = ("correct_first_attempt",)
    usual = {**Steps.usual, "score": "correct_first_attempt"}  # noqa: RUF012


class Transactions(_DataShop):
    name = "datashop-transactions"
    signs = ("anon_student_id outcome problem_name", "outcome attempt_at_step")
    usual = _COMMON | {
        "score": "outcome",
        "zone": "time_zone",
        "attempt": "attempt_at_step",
        "event": "transaction_id",
        "seconds": "duration_sec",
    }


def _same(name: str, other: str) -> bool:
    """pandas renames a repeated column by adding ".1"."""
    return fold_name(re.sub(r"\.\d+$", "", name)) == fold_name(other)


def _fitted(item: str) -> str:
    """A step's name may be a whole question, and too long for an id."""
    return item if len(item.encode()) <= MAX_ID_BYTES else f"{item[:100]} {derive_id(item)}"
