"""Tutelage's own export. Whatever is no plain answer or view is read from its `details`."""

import polars as pl
from msgspec.structs import replace

from tutelage.core.events import Answer, Interaction, View
from tutelage.core.export import read_details
from tutelage.formats.files.writing import unescape_formula
from tutelage.formats.logs.dialects.plain import USUAL_NAMES, Cells, Dialect, own_skill
from tutelage.formats.logs.rows import RowBatch


class Export(Dialect):
    """What `tutelage export` writes. Other tables use `type` for other things."""

    name = "tutelage"
    signs = ["learner item correct event_id attempt hints class_id type"]
    usual = USUAL_NAMES | {"type": "type", "details": "details", "decision": "decision_id"}

    def survey(self) -> None:
        self.whole = self.options.every_event

    def adapt(self, rows: RowBatch) -> None:
        if self.table.container != "parquet":  # which alone holds ids as they are
            for role in rows.frame.select(pl.col(pl.String).exclude("fault")).columns:
                rows.parse(role, unescape_formula, role, where=rows[role].str.starts_with("'"))
        own_skill(rows)
        is_read = rows["type"].is_in(("answer", "view")) | self.whole
        for role, column in (self.columns | {"decision": "decision_id"}).items():
            has_it = rows["details"].str.contains(f'"ids":.*"{pl.escape_regex(column)}":')

            def exact(details: str, cell: str, column: str = column) -> str:
                return read_details(details)[1].get(column, cell)

            if role in rows:
                rows.parse(role, exact, "details", role, where=is_read & has_it)
        if self.whole:
            rows.set(voided=rows["type"] == "voided")

    def interaction(self, cells: Cells) -> tuple[Interaction, list[str]]:
        if cells.get("type") in ("answer", "view") or not (self.whole and cells.get("details")):
            return super().interaction(cells)
        if not isinstance(done := read_details(cells["details"])[0], Answer | View):
            return done, []
        item, skills = self.item_and_skills(cells)
        return replace(done, item_id=item), skills
