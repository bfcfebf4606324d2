"""Collecting a log's rows in the order of its file, then merging and sorting each learner's."""

from collections.abc import Callable, Sequence
from datetime import datetime, timedelta

from tutelage.core.errors import InvalidArgument
from tutelage.core.events import EPOCH, UNTIMED, Answer, Interaction, View
from tutelage.core.ids import check_id
from tutelage.core.wording import quote
from tutelage.formats.files.text import STRAY_BYTE
from tutelage.formats.logs.account import Account
from tutelage.formats.logs.answer_log import MICROSECOND, NO_TIME, LogRow, StreamedLog
from tutelage.formats.logs.options import LogOptions, OptionNeeded
from tutelage.formats.logs.spool import Entry, Spool
from tutelage.formats.logs.typos import likely_typos

RowCheck = Callable[[LogRow], None]
"""Raises `InvalidArgument` for a row that its caller could not use."""

_FIRST_YEAR = timedelta(days=365) // MICROSECOND
_MOST_CAUSES = 20
_PARTIAL = (
    "had a partial score: partial credit in a course that sets no grading.pass_score, and "
    "offline wrong unless it reaches --pass-score"
)
_SMALL_TIMES = (
    "the times are small numbers, read as seconds since 1970; if they do not give the order of "
    "the answers, pass --column time="
)


class Collector:
    """Rows' numbers count a `unit`, such as "line"."""

    def __init__(self, unit: str, options: LogOptions, check: RowCheck | None = None) -> None:
        self.account = Account(unit)
        self._skips_bad_rows, self._check = options.skip_bad_rows, check
        self._causes: set[str] = set()
        self._spool = Spool()
        self._learners: dict[str, int] = {}
        self._answers: dict[Interaction, int] = {}
        self._item_skills: dict[str, list[str]] = {}
        self._item_resources: dict[str, str] = {}
        self._learner_classes: dict[str, str] = {}
        self._class_times: dict[str, datetime] = {}
        self._filled = {"line", "answer"}
        self._latest, self._widened, self._gaps = NO_TIME, False, False

    def reject(self, line: int, error: InvalidArgument | UnicodeError) -> None:
        """Stop at a bad row, or skip it if that was asked for."""
        cause = STRAY_BYTE if isinstance(error, UnicodeError) else str(error)
        if isinstance(error, OptionNeeded) or not self._skips_bad_rows:
            remedy = (
                "" if isinstance(error, OptionNeeded) else " (--skip-bad-rows leaves such rows out)"
            )
            raise InvalidArgument(f"{self.account.unit} {line}: {cause}{remedy}") from None
        if len(self._causes) < _MOST_CAUSES:
            self._causes.add(cause)
        reason = f"as bad: {cause}" if cause in self._causes else "as bad, for other causes"
        self.account.note("skipped", reason, line)

    def add(
        self, row: LogRow, skills: Sequence[str], class_id: str = "", resource: str = ""
    ) -> None:
        """Add a row, unless it is bad: then nothing of it stays."""
        item = row.answer.item_id if isinstance(row.answer, Answer | View) else None
        self._vet(row, item, skills, class_id, resource)
        entry = Entry(row.line, self._answers.setdefault(row.answer, len(self._answers)))
        if item is not None and (known := self._item_skills.get(item)) != skills:
            self._item_skills[item] = merged = list(dict.fromkeys([*(known or ()), *skills]))
            entry.widens = known is not None and len(merged) > len(known)
            self._widened |= entry.widens
        if row.time is not UNTIMED:
            entry.time = (row.time - EPOCH) // MICROSECOND
            if entry.time and entry.time > self._latest:  # a log whose times are all 0 has none
                self._latest = entry.time
        else:
            self._gaps = True
        if row.duration is not None:
            entry.duration = row.duration
            self._filled.add("duration")
        if row.event_id:
            entry.event_id = row.event_id
            self._filled.add("event_id")
        entry.order, entry.decision_id, entry.voided = row.order, row.decision_id, row.voided
        self.account.kept += 1
        self._spool.add(self._learners.setdefault(row.learner, len(self._learners)), entry)
        if class_id:
            self._add_class(row, class_id)
        if (
            item
            and resource
            and (first := self._item_resources.setdefault(item, resource)) != resource
        ):
            raise OptionNeeded(
                f"the item {quote(item)} has the resources {quote(first)} and {quote(resource)}, "
                "and can have only one; name a finer column with --column item=NAME"
            )

    def _add_class(self, row: LogRow, class_id: str) -> None:
        """A learner's latest row decides their class, or among rows of one time the first."""
        known = self._learner_classes.get(row.learner)
        if known not in (None, class_id):
            reason = "gave a learner another class; the latest by time is kept, or else the first"
            self.account.note("kept", reason, row.line)
        if known is None or row.time > self._class_times[row.learner]:
            self._learner_classes[row.learner], self._class_times[row.learner] = class_id, row.time

    def _vet(
        self, row: LogRow, item: str | None, skills: Sequence[str], class_id: str, resource: str
    ) -> None:
        if row.learner not in self._learners:
            check_id(row.learner, "the learner")
        if item is not None and self._item_skills.get(item) != skills:
            for skill in skills:
                check_id(skill, "a skill")
            check_id(item, "the item")
        if row.event_id:
            check_id(row.event_id, "the event id")
        if class_id:
            check_id(class_id, "the class")
        if resource:
            check_id(resource, "the resource")
        if self._check:
            self._check(row)

    def finish(
        self, name: str, columns: dict[str, str], lasting_ids: bool = True, as_filed: bool = False
    ) -> StreamedLog:
        """The log, once every row is added.

        Args:
            lasting_ids: Otherwise event ids hold only in this file: they merge rows, and then go.
            as_filed: Leave each learner's rows in the file's order, instead of sorting by time.
        """
        answers, spool, has_ids = list(self._answers), self._spool, "event_id" in self._filled
        partial = {at for at, a in enumerate(answers) if isinstance(a, Answer) and 0 < a.score < 1}
        self._gaps &= self._latest != NO_TIME
        if has_ids or partial or self._widened or self._gaps:  # or a pass would find nothing
            for learner in self._learners.values():
                self._settle(spool.entries(learner), partial)
        if not self.account.kept:
            remedy = "if the wrong column is read, pass --column score=NAME or the like"
            causes = [*notes, remedy] if (notes := self.account.notes()) else []
            raise InvalidArgument("; ".join(["it holds no answers", *causes]))
        if timed := self._latest != NO_TIME:
            self._filled.add("time")
            self.account.remarks += [_SMALL_TIMES] * (self._latest < _FIRST_YEAR)
        skills = {skill: None for each in self._item_skills.values() for skill in each}
        self.account.remarks += likely_typos(self._learners, self._item_skills, skills)

        def history(learner: int) -> list[Entry]:
            entries = spool.entries(learner)
            if has_ids:
                firsts: dict[str, Entry] = {}
                entries = [
                    e for e in entries if not e.event_id or firsts.setdefault(e.event_id, e) is e
                ]
            if not (timed and lasting_ids):
                for entry in entries:
                    entry.time = entry.time if timed else None
                    entry.event_id = entry.event_id if lasting_ids else ""
            if as_filed:
                return entries
            return sorted(entries, key=lambda e: (NO_TIME if e.time is None else e.time, e.order))

        return StreamedLog(
            format=name,
            columns=columns,
            account=self.account,
            learners=list(self._learners),
            answers=answers,
            item_skills=self._item_skills,
            item_resources=self._item_resources,
            learner_classes=self._learner_classes,
            history=history,
            filled=self._filled if lasting_ids else self._filled - {"event_id"},
        )

    def _settle(self, entries: list[Entry], partial: set[int]) -> None:
        """Account for a learner's rows. Those with one event id are one answer."""
        firsts: dict[str, Entry] = {}
        note = self.account.note
        for entry in entries:
            first = firsts.setdefault(entry.event_id, entry) if entry.event_id else entry
            self.account.kept -= first is not entry
            if first.answer != entry.answer:
                cause = (
                    f"the event id {quote(entry.event_id)} is also on {self.account.unit} "
                    f"{first.line}, with another item or outcome; name the right columns with "
                    "--column item=NAME and --column event=NAME"
                )
                self.reject(entry.line, InvalidArgument(cause))
            elif first is not entry:
                note("merged", "into an earlier row with the same event id", entry.line)
            else:
                if entry.widens:
                    reason = "gave an item more skills, which count for all of its answers"
                    note("kept", reason, entry.line)
                if self._gaps and entry.time is None:
                    note("kept", "had no time, so came before all that have one", entry.line)
                if entry.answer in partial:
                    note("kept", _PARTIAL, entry.line)
