"""Importing a log into a live course. Running it again, or after a crash, records nothing twice."""

import re
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from itertools import groupby, islice

from msgspec import Struct
from msgspec.structs import replace

from tutelage.client import Client
from tutelage.core.callbacks import OnProgress
from tutelage.core.errors import (
    AlreadyExists,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    PermissionDenied,
)
from tutelage.core.events import (
    Answer,
    Event,
    Interaction,
    Mark,
    Receipt,
    Reset,
    Seed,
    SkillAnswer,
    View,
    Void,
    bypasses_model,
    check_event,
    time_of,
    type_of,
)
from tutelage.core.ids import derive_id, imported_ids
from tutelage.core.releases import Applied
from tutelage.core.replay import history
from tutelage.core.wording import count, quote
from tutelage.formats.logs.answer_log import AnswerLog, LogRow
from tutelage.importing.event_ids import (
    REREAD_FORMATS,
    RowEvents,
    account_name,
    as_stored,
    is_same_account,
    with_events,
)
from tutelage.importing.overlaps import Overlaps, fingerprint
from tutelage.registry import Engine
from tutelage.rpc.limits import MAX_BATCH_EVENTS

_NAMING_SKILLS = (SkillAnswer, Reset, Mark, Seed)
_LISTED_REFUSALS = 10
_SAMPLED_LEARNERS = 50
_DERIVED_ID = re.compile(r"[\w-]{16}")
_REMEDY = (
    "give --time-zone, --date-order, --column and the like as in the earlier import, or if these "
    "really are other answers pass --allow-repeats"
)


class Imported(Struct):
    """What became of a log's kept rows.

    Attributes:
        refusals: Why the first few were refused.
    """

    recorded: int = 0
    duplicates: int = 0
    erased: int = 0
    refused: int = 0
    refusals: list[str] = []


class Backfill:
    """An import: `check` each row as it is read, then `find_overlap`, `extend_course` and `send`.

    Args:
        create: Add the course, or the items that it lacks, instead of refusing them.
    """

    def __init__(self, client: Client, course_id: str, create: bool, dry_run: bool) -> None:
        self._client, self._course_id, self._dry_run = client, course_id, dry_run
        try:
            course, definition = client.get_course(course_id)
            self._revision = course.revision
        except NotFound as error:
            if not create:
                raise NotFound(f"{error}; apply it first, or pass --create") from None
            self._revision = 0
            definition = {"id": course_id, "kind": "skills", "skills": [], "items": []}
        self._definition, self._now = definition, datetime.now(UTC)
        self._of_skills = definition["kind"] == "skills"  # a log could describe no other kind
        self._creates = create and self._of_skills
        entries = (definition.get(key) or () for key in ("items", "examples", "words"))
        self._items = {entry["id"]: entry for entry in next(filter(None, entries), ())}
        self._may_list_events = True

    def check(self, done: Interaction, time: datetime, decision_id: str) -> None:
        """Refuse a row that the server would, while nothing is yet stored."""
        check_event(Event("row", done, time, decision_id=decision_id), self._now)
        if not isinstance(done, Answer | View):
            self._check_other(done)
            return
        item = self._items.get(done.item_id)
        if item is None and not self._creates:
            remedy = "add it, or pass --create" if self._of_skills else "add it"
            raise InvalidArgument(f"the course has no item {quote(done.item_id)}; {remedy}")
        if item and item.get("type") == "instruction" and isinstance(done, Answer):
            raise InvalidArgument(f"{quote(done.item_id)} is instruction, so it takes no score")

    def _check_other(self, done: Interaction) -> None:
        if bypasses_model(done) or (self._creates and isinstance(done, _NAMING_SKILLS)):
            return
        if not self._revision:
            raise InvalidArgument(
                f"--create makes only skills courses, which take no {type_of(done)} events; "
                "apply the course first"
            )
        self._engine.model.check(done)

    @cached_property
    def _engine(self) -> Engine:
        release, bundle = self._client.get_release(self._course_id)
        return Engine(release.id, bundle)

    def find_overlap(self, log: AnswerLog, on_progress: OnProgress) -> str:
        """Why the log looks like one that was imported with other options, if it does."""
        if not self._lengths:
            return ""
        overlaps, newcomers, absent = Overlaps(), {}, dict(self._lengths)
        for done, (learner, rows) in enumerate(self._by_learner(log)):
            events = [event for _, event in rows]
            if name := self._stored_id(learner):
                absent.pop(name, None)
                overlaps.compare(*_differences(rows, self._stored(name)))
            elif (key := fingerprint(events)) is not None:
                newcomers[key] = len(events)
            on_progress(done / len(log.learners))
        found = overlaps.describe() or self._find_renamed_learners(newcomers, absent)
        return found and f"{found}; {_REMEDY}"

    def _find_renamed_learners(self, newcomers: dict[int, int], absent: dict[str, int]) -> str:
        """Whether the log's new learners are stored ones that it lacks, going by a sample.

        Args:
            newcomers: The length of the log that has each `fingerprint`.
            absent: The length of each stored learner's.
        """
        lengths = set(newcomers.values())
        alike = [name for name, length in absent.items() if length in lengths]
        sample = sorted(alike, key=derive_id)[:_SAMPLED_LEARNERS]
        twins = [name for name in sample if fingerprint(self._stored(name)) in newcomers]
        if not twins or len(twins) * len(alike) / len(sample) < min(len(newcomers), len(alike)) / 2:
            return ""
        return (
            f"the log's {count(len(newcomers), 'new learner')} would repeat stored events that are "
            f"under other learners, such as {quote(twins[0])}"
        )

    @cached_property
    def _lengths(self) -> dict[str, int]:
        learners = self._client.list_learners(self._course_id) if self._revision else ()
        return {learner.id: learner.events for learner in learners}

    def _stored_id(self, learner: str) -> str | None:
        return next((n for n in (learner, *imported_ids(learner)) if n in self._lengths), None)

    def _stored(self, learner: str) -> list[Event]:
        if self._may_list_events:
            try:
                return [event for _, event in self._client.list_events(self._course_id, learner)]
            except PermissionDenied:  # a `teach` key has only the trace, which is slower
                self._may_list_events = False
        return [step.event for step in self._client.trace_learner(self._course_id, learner).steps]

    def _by_learner(self, log: AnswerLog) -> Iterator[tuple[str, RowEvents]]:
        """Each learner's rows with their events, as any earlier import of them stored them."""
        for learner, group in groupby(log.rows(), lambda row: row.learner):
            rows = list(group)
            if log.format == "xapi" and self._keeps_bare_name(learner, rows):
                name = account_name(learner)
                log.learner_classes.setdefault(name, log.learner_classes.get(learner, ""))
                learner, rows = name, [replace(row, learner=name) for row in rows]
            if log.format in REREAD_FORMATS and learner in self._lengths:
                yield learner, as_stored(rows, log.format, self._stored(learner))
            else:
                yield learner, with_events(rows)

    def _keeps_bare_name(self, learner: str, rows: list[LogRow]) -> bool:
        """Whether an xAPI account was stored, or erased, under its name without its home page."""
        if not (name := account_name(learner)) or learner in self._lengths:
            return False
        if name not in self._lengths:
            return not self._dry_run and self._is_erased(name)
        stored = self._stored(name)
        renamed = as_stored([replace(row, learner=name) for row in rows], "xapi", stored)
        return is_same_account(learner, renamed, stored)

    def _is_erased(self, learner: str) -> bool:
        """A void of no event stores nothing, and its refusal says whether the learner is erased."""
        probe = Event("probe", Void(derive_id("no such event")))
        (receipt,) = self._client.record_batch(self._course_id, [(learner, probe)])
        return isinstance(receipt.error, FailedPrecondition)

    def extend_course(self, log: AnswerLog, actor: str) -> Applied:
        """Add what the course lacks. An item that is only ever viewed is instruction.

        A new skill whose answers name no item is generated.
        """
        if not self._creates:
            return Applied()
        answered = {each.item_id for each in log.interactions if isinstance(each, Answer)}
        items = [
            item if item["id"] in answered else {**item, "type": "instruction"}
            for item in log.course(self._course_id)["items"]
            if item["id"] not in self._items
        ]
        known = {skill["id"] for skill in self._definition["skills"]}
        used = [skill for item in items for skill in item["skills"]]
        used += [
            s
            for each in log.interactions
            if isinstance(each, _NAMING_SKILLS)
            for s in each.skill_ids
        ]
        asked = {
            s for each in log.interactions if isinstance(each, SkillAnswer) for s in each.skill_ids
        }
        skills = [
            {"id": skill, "generated": skill in asked or None}
            for skill in dict.fromkeys(used)
            if skill not in known
        ]
        if not (items or skills):
            return Applied()
        self._definition["skills"] += skills
        self._definition["items"] += items
        return self._client.apply_course(
            self._definition, dry_run=self._dry_run, expected_revision=self._revision, actor=actor
        )

    def send(self, log: AnswerLog, on_progress: OnProgress) -> Imported:
        """Record every row, or in a dry run find out what recording would do."""
        result = Imported()
        receipts = self._predict_receipts(log) if self._dry_run else self._record(log)
        for done, (row, receipt) in enumerate(receipts):
            if isinstance(receipt.error, FailedPrecondition):
                result.erased += 1
            elif receipt.error:
                result.refused += 1
                if result.refused <= _LISTED_REFUSALS:
                    result.refusals.append(f"{log.account.unit} {row.line}: {receipt.error}")
            elif receipt.duplicate:
                result.duplicates += 1
            else:
                result.recorded += 1
            if done % MAX_BATCH_EVENTS == 0:
                on_progress(min(done / len(log), 1.0))
        return result

    def _record(self, log: AnswerLog) -> Iterator[tuple[LogRow, Receipt]]:
        events = (pair for _, rows in self._by_learner(log) for pair in rows)
        classes = log.learner_classes
        while batch := list(islice(events, MAX_BATCH_EVENTS)):
            rows = [(row.learner, event, classes.get(row.learner, "")) for row, event in batch]
            receipts = self._client.record_batch(self._course_id, rows, skip_changes=True)
            yield from zip((row for row, _ in batch), receipts, strict=True)

    def _predict_receipts(self, log: AnswerLog) -> Iterator[tuple[LogRow, Receipt]]:
        for learner, rows in self._by_learner(log):
            name = self._stored_id(learner)
            stored = {event.id: event for event in self._stored(name)} if name else {}
            for row, event in rows:
                clash = stored.get(event.id, event).interaction != event.interaction
                cause = f"the event {quote(event.id)} was already recorded with other content"
                error = AlreadyExists(cause) if clash else None
                yield row, Receipt(event.id, event.id in stored, error)


def _differences(rows: RowEvents, stored: Sequence[Event]) -> tuple[list[Event], list[Event]]:
    """A learner's rows that are not stored, and their unvoided stored events not in the file."""
    given, known = {event.id for _, event in rows}, {event.id for event in stored}
    new = [event for event in history([event for _, event in rows]) if event.id not in known]
    old = [event for event in history(stored) if event.id not in given]
    if any(row.event_id for row, _ in rows):
        # With no time of day to go by, answers that their source gave two ids are two answers.
        old = [e for e in old if _DERIVED_ID.fullmatch(e.id) or any(time_of(e).timetuple()[3:6])]
    return new, old
