"""Importing a log into a live course. Running it again, or after a crash, doubles nothing."""

from base64 import urlsafe_b64encode
from bisect import bisect_left, bisect_right, insort
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from itertools import groupby, islice

from msgspec import Struct

from tutelage.client import Client
from tutelage.core.errors import AlreadyExists, FailedPrecondition, InvalidArgument, NotFound
from tutelage.core.events import EPOCH, Answer, Event, Interaction, Receipt, View, check_event
from tutelage.core.ids import digest
from tutelage.core.protocols import Report
from tutelage.core.releases import Applied
from tutelage.core.words import count, quote
from tutelage.formats.logs.table import Row, StreamedLog
from tutelage.rpc.limits import MAX_BATCH_EVENTS

_LISTED_REFUSALS = 10
_ECHO = timedelta(hours=14)  # the farthest that a time zone is from UTC


class Imported(Struct):
    """What became of a log's kept rows.

    Attributes:
        refusals: Why the first few were refused.
        echoes: In a dry run, how many new rows look like stored events under other ids.
    """

    recorded: int = 0
    duplicates: int = 0
    erased: int = 0
    refused: int = 0
    refusals: list[str] = []
    echoes: int = 0

    @property
    def warnings(self) -> list[str]:
        warning = (
            f"{count(self.echoes, 'new row')} may double stored events, which differ only in id "
            "or a little in time; check that --time-zone and --column are as they were before"
        )
        return [warning] if self.echoes else []


class Backfill:
    """An import: `check` each row as the log is read, then `extend_course`, then `send`.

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

    def check(self, row: Row) -> None:
        """Refuse a row that the server would, while nothing is yet stored."""
        check_event(Event("row", row.answer, row.time, row.duration), self._now)
        item = self._items.get(item_id := row.answer.item_id)
        if item is None and not self._creates:
            remedy = "add it, or pass --create" if self._of_skills else "add it"
            raise InvalidArgument(f"the course has no item {quote(item_id)}; {remedy}")
        if item and item.get("type") == "instruction" and isinstance(row.answer, Answer):
            raise InvalidArgument(f"{quote(item_id)} is instruction, so it takes no score")

    def extend_course(self, log: StreamedLog, actor: str) -> Applied:
        """Add what the course lacks. An item that is only ever viewed is instruction."""
        answered = {each.item_id for each in log.answers if isinstance(each, Answer)}
        items = [
            item if item["id"] in answered else {**item, "type": "instruction"}
            for item in log.course(self._course_id)["items"]
            if item["id"] not in self._items
        ]
        if not items:
            return Applied()
        known = {skill["id"] for skill in self._definition["skills"]}
        used = dict.fromkeys(skill for item in items for skill in item["skills"])
        self._definition["skills"] += [{"id": skill} for skill in used if skill not in known]
        self._definition["items"] += items
        return self._client.apply_course(
            self._definition, dry_run=self._dry_run, expected_revision=self._revision, actor=actor
        )

    def send(self, log: StreamedLog, report: Report) -> Imported:
        """Record every row, or in a dry run find out what recording would do."""
        result = Imported()
        receipts = self._foresee(log, result) if self._dry_run else self._record(log)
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
                report(done / len(log))
        return result

    def _record(self, log: StreamedLog) -> Iterator[tuple[Row, Receipt]]:
        events, classes = _events(log), log.learner_classes
        while batch := list(islice(events, MAX_BATCH_EVENTS)):
            rows = [(row.learner, event, classes.get(row.learner, "")) for row, event in batch]
            receipts = self._client.record_batch(self._course_id, rows)
            yield from zip((row for row, _ in batch), receipts, strict=True)

    def _foresee(self, log: StreamedLog, result: Imported) -> Iterator[tuple[Row, Receipt]]:
        for learner, pairs in groupby(_events(log), lambda pair: pair[0].learner):
            events = self._client.list_events(self._course_id, learner) if self._revision else ()
            stored, rows = {event.id: event for _, event in events}, list(pairs)
            result.echoes += _echoes(stored, {event.id: event for _, event in rows})
            for row, event in rows:
                clash = stored.get(event.id, event).interaction != event.interaction
                cause = f"the event {quote(event.id)} was already recorded with other content"
                error = AlreadyExists(cause) if clash else None
                yield row, Receipt(event.id, event.id in stored, error)


def _echoes(stored: dict[str, Event], given: dict[str, Event]) -> int:
    """How many new events repeat one that `given` lacks, as after a change of time zone."""
    times: dict[Interaction, list[datetime]] = defaultdict(list)
    for event in stored.values():
        if event.time and event.id not in given and isinstance(event.interaction, Answer | View):
            insort(times[event.interaction], event.time)
    echoes = 0
    for event in given.values():
        if event.id not in stored and (time := event.time) and time > EPOCH:
            known = times.get(event.interaction, [])
            echoes += bisect_left(known, time - _ECHO) < bisect_right(known, time + _ECHO)
    return echoes


def _events(log: StreamedLog) -> Iterator[tuple[Row, Event]]:
    """A row with no id gets a digest of its content and of which occurrence of that it is.

    Stored logs rest on these ids to recognise a second import, so the recipe never changes.
    """
    for learner, rows in groupby(log.rows(), lambda row: row.learner):
        occurrences: Counter[tuple[str, ...]] = Counter()
        for row in rows:
            answer = row.answer
            outcome = (
                f"{answer.score!r} {answer.attempt} {answer.hints}"
                if isinstance(answer, Answer)
                else "view"
            )
            content = (learner, answer.item_id, row.time.isoformat(), outcome)
            occurrences[content] += 1
            derived = urlsafe_b64encode(digest(*content, str(occurrences[content]), size=12))
            yield row, Event(row.event_id or derived.decode(), answer, row.time, row.duration)
