"""Collecting a log's batches in the order of its file, then merging and sorting each learner's."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import Answer, Interaction, View
from tutelage.core.ids import MAX_ID_BYTES, check_id
from tutelage.core.wording import quote
from tutelage.formats.logs.account import Account
from tutelage.formats.logs.answer_log import NO_TIME, OPTIONAL, AnswerLog, LogRow, rows_in
from tutelage.formats.logs.dialects.plain import Dialect
from tutelage.formats.logs.rows import RowBatch
from tutelage.formats.logs.typos import likely_typos
from tutelage.formats.tables.spool import Spool

RowCheck = Callable[[LogRow], None]
"""Raises `InvalidArgument` for a row that its caller could not use."""

ROWS_AT_ONCE = 2**18
_PARTIAL = (
    "had a partial score: partial credit in a course that sets no grading.pass_score, and "
    "offline wrong unless it reaches --pass-score"
)


class Collector:
    """Give each batch to `describe` and then to `add`, and call `finish` after the last.

    A row's description is its interaction, skills and resource. Rows refer to it by number, and it
    enters the log only with a row that is not bad.
    """

    def __init__(self, unit: str, dialect: Dialect, check: RowCheck | None = None) -> None:
        self.log = AnswerLog(Account(unit))
        self._dialect, self._check, self._spool = dialect, check, Spool()
        self._descriptions: list[tuple[Interaction, list[str], str]] = []
        self._numbers: dict[tuple[str | None, ...], int] = {}
        self._answer_of = np.zeros(0, np.int32)  # for each description, or -1 if no row has it yet
        self._interactions: dict[Interaction, int] = {}
        self._learners: dict[str, int] = {}
        self._sizes = np.zeros(0, np.int64)  # each learner's rows
        self._widening: list[int] = []  # lines that gave an item more skills
        self._first_classes: dict[str, str] = {}
        self._class_times: dict[str, int] = {}
        self._timed = False

    def describe(self, rows: RowBatch) -> None:
        rows.parse("described", self._number_of, *self._dialect.describing, dtype=pl.Int32)

    def _number_of(self, *texts: str | None) -> int:
        if (number := self._numbers.get(texts)) is None:
            pairs = zip(self._dialect.describing, texts, strict=True)
            cells = {role: text for role, text in pairs if text is not None}
            (done, skills), resource = self._dialect.interaction(cells), cells.get("resource", "")
            for skill in skills:
                check_id(skill, "a skill")
            if isinstance(done, Answer | View):
                check_id(done.item_id, "the item")
            self._descriptions.append(
                (done, skills, resource and check_id(resource, "the resource"))
            )
            number = self._numbers[texts] = len(self._descriptions) - 1
        return number

    def add(self, rows: RowBatch) -> None:
        for role, what in (("learner", "learner"), ("event", "event id"), ("class", "class")):
            size = rows[role].str.len_bytes()
            if role in rows:
                bad = ~size.is_between(role == "learner", MAX_ID_BYTES)
                rows.parse(role, partial(check_id, field=f"the {what}"), role, where=bad)
        if self._check:
            rows.set(refusal=pl.Series(self._refusals(rows.frame, self._check), dtype=pl.String))
            rows.reject(pl.col("refusal"))
        rows.close()
        if "class" in rows:
            self._add_classes(rows)
        known = self._learners
        rows.parse(
            "learner", lambda id: known.setdefault(id, len(known)), "learner", dtype=pl.Int32
        )
        frame = rows.frame.with_columns(
            pl.col("line").cast(pl.Int32), answer=self._answers(rows.frame)
        )
        sizes = np.bincount(frame["learner"].to_numpy(), minlength=len(known))
        sizes[: len(self._sizes)] += self._sizes
        self._sizes = sizes
        self._timed = self._timed or not frame["time"].is_in((0, NO_TIME)).all()
        columns = ("line", "learner", "answer", "order", *OPTIONAL)
        self._spool.add(frame.select(name for name in columns if name in frame))

    def _refusals(self, frame: pl.DataFrame, check: RowCheck) -> Iterator[str | None]:
        names, interactions = frame["learner"].to_list(), [each[0] for each in self._descriptions]
        numbered = frame.with_columns(
            pl.col("^duration$").fill_nan(None),
            learner=pl.int_range(len(frame)),
            answer="described",
        )
        for row in rows_in(numbered, names, interactions):
            try:
                check(row)
                yield None
            except InvalidArgument as error:
                yield str(error)

    def _add_classes(self, rows: RowBatch) -> None:
        """A learner's latest row decides their class, or among rows of one time the first."""
        classed, firsts = rows["class"] != "", self._first_classes
        rows.parse("first", firsts.setdefault, "learner", "class", where=classed)
        reason = "gave a learner another class; the latest by time is kept, or else the first"
        rows.note(pl.col("first") != rows["class"], reason)
        latest = pl.col("class", "time").get(pl.col("time").arg_max())
        for learner, class_id, time in (
            rows.frame.filter(classed).group_by("learner").agg(latest).rows()
        ):
            if time > self._class_times.get(learner, NO_TIME - 1):
                self.log.learner_classes[learner], self._class_times[learner] = class_id, time

    def _answers(self, frame: pl.DataFrame) -> pl.Series:
        """Each row's place among the log's interactions, which gain those that are new."""
        grown = len(self._descriptions) - len(self._answer_of)
        self._answer_of = np.pad(self._answer_of, (0, grown), constant_values=-1)
        described, log = frame["described"].to_numpy(), self.log
        new = frame.select("described", "line").filter(self._answer_of[described] < 0)
        for number, line in new.filter(pl.col("described").is_first_distinct()).iter_rows():
            done, skills, resource = self._descriptions[number]
            self._answer_of[number] = self._interactions.setdefault(done, len(self._interactions))
            if not isinstance(done, Answer | View):
                continue
            known = log.item_skills.get(item := done.item_id, [])
            if known != skills:
                log.item_skills[item] = merged = list(dict.fromkeys(known + skills))
                self._widening += [line] * (0 < len(known) < len(merged))
            if resource and (first := log.item_resources.setdefault(item, resource)) != resource:
                raise InvalidArgument(
                    f"{log.account.unit} {line}: the item {quote(item)} has the resources "
                    f"{quote(first)} and {quote(resource)}, and can have only one; name a finer "
                    "column with --column item=NAME"
                )
        return pl.Series(self._answer_of[described])

    def finish(self) -> AnswerLog:
        log, by_part = self.log, Spool()
        log.learners, log.interactions = list(self._learners), list(self._interactions)
        part_of = pl.Series((np.cumsum(self._sizes) - self._sizes) // ROWS_AT_ONCE)
        for frame in self._spool.frames():
            parts = frame.with_columns(part=part_of.gather(frame["learner"]))
            for (part,), rows in parts.partition_by(
                "part", include_key=False, as_dict=True
            ).items():
                by_part.add(rows, part)
        del self._spool
        partly = pl.Series([isinstance(a, Answer) and 0 < a.score < 1 for a in log.interactions])
        for part in part_of.unique().sort():
            frame = pl.concat(by_part.frames(part), how="diagonal")
            log.parts.add(frame := self._settled(frame, partly))
            log.account.kept += len(frame)
        if not log.account.kept:
            remedy = "if the wrong column is read, pass --column score=NAME or the like"
            causes = [*notes, remedy] if (notes := log.account.notes()) else []
            raise InvalidArgument("; ".join(["it holds no answers", *causes]))
        log.account.remarks += likely_typos(
            self._learners, log.item_skills, dict.fromkeys(log.skills)
        )
        return log

    def _settled(self, frame: pl.DataFrame, partly: pl.Series) -> pl.DataFrame:
        """Some learners' rows, merged, accounted for and sorted."""
        dialect = self._dialect
        rows = RowBatch(frame, self.log.account, dialect.options.skip_bad_rows)
        if "event" in rows:
            self._merge(rows)
        widens = pl.col("line").is_in(self._widening)
        rows.note(widens, "gave an item more skills, which count for all of its answers")
        untimed = (pl.col("time") == NO_TIME) & self._timed
        rows.note(untimed, "had no time, so came before all that have one")
        rows.note(pl.lit(partly.gather(rows.frame["answer"])), _PARTIAL)
        if "duration" in rows:
            rows.note(rows["duration"].is_nan(), "had a duration that cannot be used, so lost it")
            rows.set(duration=rows["duration"].fill_nan(None))
        unused = ["time"] * (not self._timed) + ["event"] * (not dialect.lasting_ids)
        frame = rows.frame.drop(unused, strict=False)
        keys = [key for key in ("time", "order") if key in frame and not dialect.whole]
        return frame.sort("learner", *keys, maintain_order=True).drop("order", strict=False)

    def _merge(self, rows: RowBatch) -> None:
        """A learner's rows with one event id are one answer."""
        same = ("learner", "event")
        rows.set(repeat=(rows["event"] != "") & ~pl.struct(same).is_first_distinct())
        if not rows.frame["repeat"].any():
            return
        rows.set(first=pl.col("line").first().over(same), was=pl.col("answer").first().over(same))

        def refuse(event: str, line: int) -> None:
            raise InvalidArgument(
                f"the event id {quote(event)} is also on {self.log.account.unit} {line}, with "
                "another item or outcome; name the right columns with --column item=NAME and "
                "--column event=NAME"
            )

        clash = pl.col("repeat") & (pl.col("was") != pl.col("answer"))
        rows.parse("clash", refuse, "event", "first", where=clash)
        rows.close()
        rows.skip(pl.col("repeat"), "into an earlier row with the same event id", "merged")
