"""DataShop's exports by step and by transaction, and the KDD Cup's files, which came from it."""

import re
from collections.abc import Sequence

import polars as pl

from tutelage.core.wording import first_few, quote
from tutelage.formats.logs.cells import NOTHING
from tutelage.formats.logs.dialects.plain import USUAL_NAMES, Dialect, fitted
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.cells import LIST_SEPARATOR
from tutelage.formats.tables.roles import Match, fold_name

_SKILL_MODEL = re.compile(r"kc(?![\W_]*category)([\W_].*)?", re.IGNORECASE)
_OUTCOMES = {"ok": "1", "error": "0", "bug": "0"}
_EMPTY = ("", ".", *NOTHING)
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

    def _match(self, header: Sequence[str]) -> Match:
        return super()._match(header)[0], super()._match(list(dict.fromkeys(header)))[1]

    def survey(self) -> None:
        """Choose the first skill model that is not empty, and is not automatic if possible."""
        header = self.header

        def is_used(model: str) -> bool:
            batches = self.texts({"skill": header.index(model)})
            return any(not batch["skill"].is_in(_EMPTY).all() for batch in batches)

        models = list(dict.fromkeys(filter(_SKILL_MODEL.fullmatch, header)))
        models.sort(key=lambda name: fold_name(name) in _AUTOMATIC)
        if models and "skill" not in self.mapped:
            chosen = next(filter(is_used, models), models[0])
            self.columns["skill"], self.positions["skill"] = chosen, header.index(chosen)
            if others := first_few(name for name in models if name != chosen):
                remedy = f"for {others}, pass --column skill=NAME"
                self.remarks.append(f"the skills are those of {quote(chosen)}; {remedy}")
        if model := fold_name(self.columns.get("skill", "")):
            # Transactions repeat its column for each skill, and pandas then adds ".1" to its name.
            names = (fold_name(re.sub(r"\.\d+$", "", name)) for name in header)
            skills = [at for at, name in enumerate(names) if name == model]
            self.positions |= {f"skill {at}": at for at in skills[1:]}
        if "item" in self.mapped:
            self.positions.pop("step", None)

    def adapt(self, rows: RowBatch) -> None:
        super().adapt(rows)
        outcome = pl.col("score").str.to_lowercase()
        ungraded = pl.col("score").is_in(_EMPTY) | outcome.is_in(("unknown", "study"))
        rows.skip(ungraded, f"for having no outcome in {quote(self.columns['score'])}")
        hinted = outcome.str.contains("hint", literal=True)
        rows.set(
            hints=pl.when(hinted).then(pl.lit("1")).otherwise(rows["hints"]),
            score=pl.when(hinted).then(pl.lit("0")).otherwise(outcome.replace(_OUTCOMES)),
        )
        if "skill" in rows:
            skills = pl.col("^skill.*$").replace(_EMPTY, "")
            rows.set(skill=pl.concat_str(skills, separator=LIST_SEPARATOR))
        stepped = rows["step"] != ""
        rows.parse("item", lambda p, s: fitted(f"{p or ''} / {s}"), "item", "step", where=stepped)
        for role in ("time", "class", "attempt", "order", "seconds"):
            if rows.frame.schema.get(role) == pl.String:
                rows.set(**{role: pl.col(role).replace(["", "."], None if role == "order" else "")})


class Steps(_DataShop):
    name = "datashop-steps"
    signs = ["anon_student_id first_attempt"]
    usual = _COMMON | {
        "score": "first_attempt",
        "time": f"first_transaction_time step_start_time {USUAL_NAMES['time']}",
        "seconds": "step_duration_sec",
    }
    varying = ("time",)

    def adapt(self, rows: RowBatch) -> None:
        super().adapt(rows)
        self.lasting_ids = "event" in self.mapped or "event" in self.positions
        if "order" in rows and not self.lasting_ids:
            # One Row may be repeated for each skill, but each export numbers its rows afresh.
            step = pl.struct(item=rows["item"], time=rows["time"]).hash().cast(pl.String)
            rows.set(event=(pl.col("order") + " " + step).fill_null(""))


class KddCup(Steps):
    name = "kdd-cup"
    signs = ["correct_first_attempt"]
    usual = Steps.usual | {"score": "correct_first_attempt"}


class Transactions(_DataShop):
    name = "datashop-transactions"
    signs = ["anon_student_id outcome problem_name", "outcome attempt_at_step"]
    usual = _COMMON | {
        "score": "outcome",
        "zone": "time_zone",
        "attempt": "attempt_at_step",
        "event": "transaction_id",
        "seconds": "duration_sec",
    }
