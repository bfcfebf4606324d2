"""Collecting a log's batches in the order of its file, then merging and sorting each learner's."""

from collections.abc import Callable
from datetime import datetime
from functools import cache, partial

import numpy as np
import polars as pl
from polars.selectors import by_name

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer, Interaction, View
from tutelage.core.ids import MAX_ID_BYTES, check_id
from tutelage.core.wording import quote
from tutelage.formats.logs.account import Account
from tutelage.formats.logs.answer_log import COLUMNS, NO_TIME, AnswerLog, as_datetime
from tutelage.formats.logs.dialects.plain import DESCRIBING, Dialect
from tutelage.formats.logs.options import OptionNeeded
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.tables.spool import Spool

RowCheck = Callable[[Interaction, datetime, str], None]
"""Raises `InvalidArgument` if its caller could not use a row with this time and decision id."""

ROWS_AT_ONCE = 2**18
_ROLES = (*DESCRIBING, "details")
_PARTIAL = (
    "had a partial score: partial credit in a course that sets no grading.pass_score, and "
    "offline wrong unless it reaches --pass-score"
)
_WIDENED = "gave an item more skills, which count for all of its answers"
_RECLASSED = "gave a learner another class; the latest by time is kept, or else the first"


class Collector:
    """Give each batch to `describe` and then to `add`, and call `finish` after the last.

    A row's description is its interaction, skills and resource. Rows refer to it by number, and it
    enters the log only with a row that is not bad.
    """

    def __init__(self, dialect: Dialect, check: RowCheck | None = None) -> None:
        self.log = AnswerLog(Account(dialect.table.unit))
        self._dialect, self._check, self._spool = dialect, check, Spool()
        self._descriptions: list[tuple[Interaction, list[str], str]] = []
        self._number_of = cache(self._new_description)
        self._answers: list[int | None] = []  # for each description that a row has entered
        self._widening: list[int] = []  # descriptions in this batch that gave an item more skills
        self._timed = False
        self._interactions: dict[Interaction, int] = {}
        self._learners: dict[str, int] = {}

    def describe(self, rows: RowBatch) -> None:
        rows.parse("described", self._number_of, *_ROLES, to=pl.Int32)

    def _new_description(self, *texts: str | None) -> int:
        cells = {role: text for role, text in zip(_ROLES, texts, strict=True) if text is not None}
        (done, skills), resource = self._dialect.interaction(cells), cells.get("resource", "")
        for skill in skills:
            check_id(skill, "a skill")
        if isinstance(done, Answer | View):
            check_id(done.item_id, "the item")
        self._descriptions.append((done, skills, resource and check_id(resource, "the resource")))
        self._answers.append(None)
        return len(self._descriptions) - 1

    def add(self, rows: RowBatch) -> None:
        for role, what in (("learner", "learner"), ("event", "event id"), ("class", "class")):
            bad = ~rows[role].str.len_bytes().is_between(role == "learner", MAX_ID_BYTES)
            rows.parse(role, partial(check_id, field=f"the {what}"), role, where=bad)
        if check := self._check:
            rows.parse("checked", partial(self._checked, check), "described", "time", "decision")
        rows.close()
        known, described = self._learners, pl.col("described")
        rows.parse("learner", lambda id: known.setdefault(id, len(known)), "learner", to=pl.Int32)
        rows.set(answer=pl.Series(self._answers, dtype=pl.Int32).gather(rows.frame["described"]))
        rows.parse("answer", self._enter, "described", to=pl.Int32, where=rows["answer"].is_null())
        if self._widening:
            rows.set(widens=described.is_in(self._widening) & described.is_first_distinct())
            self._widening.clear()
        self._timed = self._timed or rows.any(~pl.col("time").is_in((0, NO_TIME)))
        kept = by_name(*COLUMNS, "widens", "class", "order", require_all=False)
        self._spool.add(rows.frame.select(kept).cast({"line": pl.Int32}))

    def _checked(self, check: RowCheck, described: int, time: int, decision: str | None) -> None:
        check(self._descriptions[described][0], as_datetime(time), decision or "")

    def _enter(self, described: int) -> int | None:
        """Enter a description in the log, and give its place among the interactions."""
        (done, skills, resource), log = self._descriptions[described], self.log
        if isinstance(done, Answer | View):
            if (known := log.item_skills.get(item := done.item_id, [])) != skills:
                log.item_skills[item] = merged = list(dict.fromkeys(known + skills))
                self._widening += [described] * (0 < len(known) < len(merged))
            if resource and (first := log.item_resources.setdefault(item, resource)) != resource:
                raise OptionNeeded(
                    f"the item {quote(item)} has the resources {quote(first)} and {quote(resource)}"
                    ", and can have only one; name a finer column with --column item=NAME"
                )
        self._answers[described] = self._interactions.setdefault(done, len(self._interactions))
        return self._answers[described]

    def finish(self) -> AnswerLog:
        log, by_part = self.log, Spool()
        log.learners, log.interactions = list(self._learners), list(self._interactions)
        sizes = np.zeros(len(log.learners), int)
        for frame in self._spool.frames():
            sizes += np.bincount(frame["learner"].to_numpy(), minlength=len(sizes))
        part_of = pl.Series((np.cumsum(sizes) - sizes) // ROWS_AT_ONCE)
        for frame in self._spool.frames():
            for (part,), rows in frame.group_by(part_of.gather(frame["learner"])):
                by_part.add(rows, part)
        del self._spool, self._number_of
        partly = pl.Series([isinstance(a, Answer) and 0 < a.score < 1 for a in log.interactions])
        for part in part_of.unique().sort():
            frame = self._settled(pl.concat(by_part.frames(part), how="diagonal"), partly)
            log.parts.add(frame)
            log.account.kept += len(frame)
        return log

    def _settled(self, frame: pl.DataFrame, partly: pl.Series) -> pl.DataFrame:
        """Some learners' rows, merged, accounted for and sorted."""
        dialect = self._dialect
        rows = RowBatch(frame, self.log.account, dialect.options.skip_bad_rows)
        if "class" in rows:  # a learner's latest row decides, or among rows of one time the first
            classed, own = frame.filter(rows["class"] != ""), pl.col("class")
            others = classed.filter(own != own.first().over("learner"))
            self.log.account.note("kept", _RECLASSED, others["line"])
            latest = classed.group_by("learner").agg(own.get(pl.col("time").arg_max()))
            self.log.learner_classes |= {self.log.learners[at]: c for at, c in latest.rows()}
        if "event" in rows:
            self._merge(rows)
        if "widens" in rows:
            rows.note(rows["widens"], _WIDENED)
        untimed = (pl.col("time") == NO_TIME) & self._timed
        rows.note(untimed, "had no time, so came before all that have one")
        rows.note(pl.lit(partly.gather(rows.frame["answer"])), _PARTIAL)
        if "duration" in rows:
            rows.note(rows["duration"].is_nan(), "had a duration that cannot be used, so lost it")
            rows.set(duration=rows["duration"].fill_nan(None))
        unused = ["time"] * (not self._timed) + ["event"] * (not dialect.lasting_ids)
        keys = [k for k in ("time", "order") if k in rows and k not in unused and not dialect.whole]
        kept = by_name(*(name for name in COLUMNS if name not in unused), require_all=False)
        for key in reversed(["learner", *keys]):  # twice as quick as sorting by all at once
            if not rows.frame[key].is_sorted():
                rows.frame = rows.frame.sort(key, maintain_order=True)
        return rows.frame.select(kept)

    def _merge(self, rows: RowBatch) -> None:
        """A learner's rows with one event id are one answer."""

        def refuse(event: str, line: int) -> None:
            raise InvalidArgument(
                f"the event id {quote(event)} is also on {self.log.account.unit} {line}, with "
                "another item or outcome; name the right columns with --column item=NAME and "
                "--column event=NAME"
            )

        same, repeat = ("learner", "event"), pl.col("repeat")
        rows.set(repeat=(rows["event"] != "") & ~pl.struct(same).is_first_distinct())
        if rows.frame["repeat"].any():
            rows.set(first=rows["line"].first().over(same), was=rows["answer"].first().over(same))
            clash = repeat & (rows["was"] != rows["answer"])
            rows.parse("clash", refuse, "event", "first", where=clash)
            rows.close()
            rows.skip(repeat, "into an earlier row with the same event id", "merged")
