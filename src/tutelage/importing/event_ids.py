"""The event that each row of a log becomes, with an id that a second import will give it again."""

from base64 import urlsafe_b64encode
from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from tutelage.core.events import UNTIMED, Answer, Event, Interaction, View, Void
from tutelage.core.export import details_of
from tutelage.core.ids import derive_id, digest
from tutelage.formats.logs.answer_log import LogRow

RowEvents = list[tuple[LogRow, Event]]
"""One learner's rows, each with its event."""

REREAD_FORMATS = ("xapi", "assistments-2017", "moodle")
"""The formats of which version 0.1 read some rows in another way."""


def with_events(rows: Iterable[LogRow]) -> RowEvents:
    """A row with no id gets a digest of its content and of how often that content has occurred.

    A second import is recognised by these ids, so the way they are derived must never change.
    """
    occurrences: Counter[tuple[str, ...]] = Counter()
    found: RowEvents = []
    for row in rows:
        item, outcome = _item_and_outcome(row.answer)
        content = (row.learner, item, row.time.isoformat(), outcome)
        occurrences[content] += 1
        derived = urlsafe_b64encode(digest(*content, str(occurrences[content]), size=12))
        name = row.event_id or derived.decode()
        found.append((row, Event(name, row.answer, row.time, row.duration, row.decision_id)))
    return found + _missing_voids(found)


def _item_and_outcome(done: Interaction) -> tuple[str, str]:
    if isinstance(done, Answer):
        return done.item_id, f"{done.score!r} {done.attempt} {done.hints}"
    return (done.item_id, "view") if isinstance(done, View) else ("", details_of(done))


def _missing_voids(rows: RowEvents) -> RowEvents:
    """Voids for the rows marked as voided whose own void is missing from the export."""
    voided = [(row, event) for row, event in rows if row.voided]
    present = {row.answer for row, _ in rows} if voided else set()
    return [
        (row, Event(derive_id("void", event.id), Void(event.id), event.time))
        for row, event in voided
        if Void(event.id) not in present
    ]


def as_stored(rows: Sequence[LogRow], format: str, stored: Sequence[Event]) -> RowEvents:
    """`with_events`, except that a row which version 0.1 stored stays the event that it was then.

    That version took every xAPI statement and ASSISTments action for a first attempt, and read
    Moodle's times only in English.
    """
    earlier = (
        replace(row, answer=replace(row.answer, attempt=1))
        if format != "moodle"
        else replace(row, time=UNTIMED)
        for row in rows
    )
    known = {(event.id, event.interaction) for event in stored}
    return [
        (row, then if (then.id, then.interaction) in known else now)
        for (row, now), (_, then) in zip(with_events(rows), with_events(earlier), strict=True)
    ]


def account_name(learner: str) -> str:
    """Of an xAPI account `HOME|NAME`, the name, which version 0.1 took for the whole id."""
    home, _, name = learner.partition("|")
    return name if "/" in home or "." in home else ""


def is_same_account(learner: str, rows: RowEvents, stored: Sequence[Event]) -> bool:
    """Whether the log stored under an account's bare name is that account's, and no other site's.

    It is if it holds one of the rows, or an answer to an item at the account's own site.
    """
    ids = {event.id for _, event in rows}
    site = "/".join(learner.partition("|")[0].split("/")[:3]) + "/"
    answers = (each.interaction for each in stored if isinstance(each.interaction, Answer))
    return any(e.id in ids for e in stored) or any(a.item_id.startswith(site) for a in answers)
