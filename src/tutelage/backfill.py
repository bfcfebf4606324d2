"""Importing a log into a live course. Running it again, or after a crash, doubles nothing."""

from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby, islice
from typing import Any

from msgspec import Struct

from tutelage.client import Client
from tutelage.core.errors import InvalidArgument, NotFound
from tutelage.core.events import Event, check_event
from tutelage.core.ids import digest
from tutelage.core.protocols import Report
from tutelage.core.releases import Applied
from tutelage.core.words import quote
from tutelage.formats.logs.table import AnswerLog, Row
from tutelage.formats.text import at_line
from tutelage.rpc.limits import MAX_BATCH_EVENTS


class Imported(Struct):
    """What became of a log's rows. `refused` holds a message for each row that was not stored."""

    recorded: int = 0
    duplicates: int = 0
    refused: list[str] = []


def prepare(
    client: Client, course_id: str, log: AnswerLog, create: bool, actor: str, report: Report
) -> Applied:
    """Check every row before anything is stored. With `create`, then add what the course lacks."""
    implied = log.course(course_id)
    try:
        course, definition = client.get_course(course_id)
        revision = course.revision
    except NotFound as error:
        if not create:
            raise NotFound(f"{error}; apply it first, or pass --create") from None
        revision, definition = 0, {**implied, "skills": [], "items": []}
    if definition["kind"] != "skills":  # it has nothing that a log could describe
        answerable = definition.get("examples") or definition["words"]
        _check_rows(log, {entry["id"]: entry for entry in answerable}, "add it", report)
        return Applied()
    items = {item["id"]: item for item in definition["items"]}
    _check_rows(log, items, None if create else "add it, or pass --create", report)

    new_items = _missing(implied["items"], definition["items"])
    if not new_items:
        return Applied()
    used = dict.fromkeys(skill for item in new_items for skill in item["skills"])
    definition["skills"] += _missing([{"id": skill} for skill in used], definition["skills"])
    definition["items"] += new_items
    return client.apply_course(definition, expected_revision=revision, actor=actor)


def _missing(wanted: list[dict[str, Any]], present: list[dict[str, Any]]) -> list[dict[str, Any]]:
    ids = {entry["id"] for entry in present}
    return [entry for entry in wanted if entry["id"] not in ids]


def _check_rows(log: AnswerLog, items: dict[str, Any], remedy: str | None, report: Report) -> None:
    """`remedy` is what to do about an item that the course lacks, or None if that is no fault."""
    now = datetime.now(UTC)
    for done, row in enumerate(log.rows()):
        if done % MAX_BATCH_EVENTS == 0:
            report(done / len(log))
        try:
            check_event(Event("row", row.answer, row.time, row.duration), now)
        except InvalidArgument as error:
            raise at_line(row.line, error) from None
        item_id = row.answer.item_id
        if item_id not in items and remedy:
            raise at_line(row.line, f"the course has no item {quote(item_id)}; {remedy}")
        if items.get(item_id, {}).get("type") == "instruction":
            raise at_line(row.line, f"{quote(item_id)} is instruction, so it takes no score")


def send(client: Client, course_id: str, log: AnswerLog, report: Report) -> Imported:
    """Record every row of a log that `prepare` has passed."""
    result, done = Imported(), 0
    events = _events(log)
    while batch := list(islice(events, MAX_BATCH_EVENTS)):
        rows = [(r.learner, event, log.learner_classes.get(r.learner, "")) for r, event in batch]
        receipts = client.record_batch(course_id, rows)
        for (row, _), receipt in zip(batch, receipts, strict=True):
            if receipt.error:
                result.refused.append(str(at_line(row.line, receipt.error)))
            elif receipt.duplicate:
                result.duplicates += 1
            else:
                result.recorded += 1
        done += len(batch)
        report(done / len(log))
    return result


def _events(log: AnswerLog) -> Iterator[tuple[Row, Event]]:
    """A row with no id gets a digest of its content and of which occurrence of that it is.

    Stored logs rest on these ids to recognise a second import, so the recipe never changes.
    """
    for learner, rows in groupby(log.rows(), lambda row: row.learner):
        occurrences: Counter[tuple[str, ...]] = Counter()
        for row in rows:
            answer = row.answer
            outcome = f"{answer.score!r} {answer.attempt} {answer.hints}"
            content = (learner, answer.item_id, row.time.isoformat(), outcome)
            occurrences[content] += 1
            derived = urlsafe_b64encode(digest(*content, str(occurrences[content]), size=12))
            yield row, Event(row.event_id or derived.decode(), answer, row.time, row.duration)
