"""What course files of every kind have in common, and how one revision follows another.

Each kind defines its file as pydantic models built on `Section`. Content is never deleted, because
old events refer to it: an entry that a new file leaves out is kept and marked retired.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import MAX_ID_BYTES, check_id
from tutelage.core.releases import Change
from tutelage.core.wording import quote

MAX_PAYLOAD_CHARACTERS = 4096
SUM_TOLERANCE = 0.011
"""How far from 1 a distribution may add up: enough for 0.33 three times."""

_FEW_ENTRIES = 5
_PLAIN_WORDS = {
    "extra_forbidden": "there is no such key",
    "missing": "it is required",
    "tuple_type": "it must be a list",
    "too_short": "it needs at least 1 entry",
    "model_type": "it must be a mapping",
}

Location = tuple[str | int, ...]


class CourseError(InvalidArgument):
    """A fault in a course, and the path of keys and positions that leads to it."""

    def __init__(self, cause: str, *location: str | int) -> None:
        steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in location)
        field = "".join(steps).removeprefix(".")
        super().__init__(f"{field}: {cause}" if field else cause, field)
        self.cause = cause
        self.location: Location = location


def _valid_id(value: str) -> str:
    try:
        return check_id(value, "the id")
    except InvalidArgument as error:
        raise ValueError(error) from None


_ID_LENGTHS = Field(json_schema_extra={"minLength": 1, "maxLength": MAX_ID_BYTES})
Id = Annotated[str, AfterValidator(_valid_id), _ID_LENGTHS]
Payload = Annotated[str, Field(max_length=MAX_PAYLOAD_CHARACTERS)]
Share = Annotated[float, Field(ge=0, le=1)]


class Section(BaseModel):
    """A part of a course file. Unknown keys are refused, so that typos are caught."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Entry(Section):
    """A skill, item or the like. Once applied it can be retired, but never removed."""

    id: Id
    retired: bool = False


class RefitSettings(Section):
    """When a course is refitted, and what a refit must show before it goes live."""

    model: str | None = None
    scheduled: bool = True
    min_new_events: int = Field(default=1000, ge=1)
    min_learners: int = Field(default=50, ge=1)
    min_answers: int = Field(default=1000, ge=1)
    margin: float = Field(default=2.0, ge=0)


class Course(Section):
    """The base of each kind's course file."""

    id: Id
    kind: str
    title: str = Field(default="", max_length=200)
    refit: RefitSettings = RefitSettings()
    teacher: Section

    def stored(self) -> dict[str, Any]:
        """The values that a release holds. Entries are dumped singly, so other threads can run."""
        rest = self.model_copy(update={key: () for key, value in self if _lists_entries(value)})
        found = rest.model_dump(mode="json", exclude_none=True)
        for key, entries in self:
            if _lists_entries(entries):
                found[key] = [entry.model_dump(mode="json", exclude_none=True) for entry in entries]
        return found


SectionT = TypeVar("SectionT", bound=Section)
EntryT = TypeVar("EntryT", bound=Entry)


def validate(section: type[SectionT], values: object) -> SectionT:
    """Build a section from plain values.

    Raises:
        CourseError: For the first fault.
    """
    try:
        return section.model_validate(values)
    except ValidationError as error:
        # A mistyped key also leaves a required one missing; the typo is the better clue.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        cause = _PLAIN_WORDS.get(fault["type"], fault["msg"].removeprefix("Value error, "))
        if fault["type"] == "too_long":
            sizes = fault["ctx"]
            cause = (
                f"it has {sizes['actual_length']:,} entries; the limit is {sizes['max_length']:,}"
            )
        elif fault["type"] not in ("extra_forbidden", "missing"):
            cause += f" (found {quote(fault['input'])})"
        raise CourseError(cause, *fault["loc"]) from None


def check_unique(entries: Sequence[Entry], key: str) -> None:
    """Refuse a list in which an id appears twice."""
    first: dict[str, int] = {}
    for position, entry in enumerate(entries):
        if first.setdefault(entry.id, position) != position:
            raise CourseError(f"{quote(entry.id)} appears twice", key, position, "id")


def check_size(entries: Sequence[Entry], key: str, limit: int) -> None:
    """Refuse a list that is too long, not counting what is retired."""
    if sum(not entry.retired for entry in entries) > limit:
        raise CourseError(f"a course can have at most {limit:,} {key}", key)


def check_teacher(name: str, teachers: Collection[str]) -> None:
    """Refuse a teacher that this kind of course does not have."""
    if name not in teachers:
        choices = ", ".join(teachers)
        raise CourseError(
            f"there is no teacher {quote(name)}; choose from {choices}", "teacher", "name"
        )


def find_entry(course: Course, index: Mapping[str, int], what: str, name: str, field: str) -> int:
    """Return the index of the entry called `name`, or raise `InvalidArgument` for `field`."""
    if name not in index:
        raise InvalidArgument(f"the course {quote(course.id)} has no {what} {quote(name)}", field)
    return index[name]


def with_retired(old: Sequence[EntryT], new: Sequence[EntryT]) -> tuple[EntryT, ...]:
    """Return the entries of `new`, followed by those that only `old` has, marked as retired."""
    kept = {entry.id for entry in new}
    dropped = (entry for entry in old if entry.id not in kept)
    return (*new, *(entry.model_copy(update={"retired": True}) for entry in dropped))


def mass_retirement(old: Course, new: Course) -> str:
    """Describe what `new` retires if that is suspiciously much, and otherwise return "".

    That means more than a few entries, and over a fifth of one list or of all the lists together.
    """
    counts = {}
    for key, value in old:
        if value and _lists_entries(value):
            active = {entry.id for entry in value if not entry.retired}
            kept = {entry.id for entry in getattr(new, key) if not entry.retired}
            counts[key] = len(active - kept), len(active)
    counts["entries"] = sum(n for n, _ in counts.values()), sum(n for _, n in counts.values())
    for key, (retired, total) in counts.items():
        if retired > max(_FEW_ENTRIES, total / 5):
            return f"{retired:,} of the course's {total:,} {key}"
    return ""


def lists_entry_values(value: object) -> bool:
    """Whether a course file's plain value is a list of entries, each with its id."""
    return isinstance(value, list) and all(
        isinstance(entry, dict) and isinstance(entry.get("id"), str) for entry in value
    )


def _lists_entries(value: object) -> bool:
    return isinstance(value, tuple) and all(isinstance(entry, Entry) for entry in value[:1])


def diff(old: Course | None, new: Course) -> list[Change]:
    """List the changes between two revisions. `new` must already include its retired entries."""
    changes = [] if old else [Change("added", "course", new.id)]
    for key, value in new:
        before = getattr(old, key, ())
        if _lists_entries(value):
            changes += _diff_entries(key, before, value)
        elif old and before != value:
            changes.append(Change("changed", "setting", key, _describe(before, value)))
    # Additions last, so that a long list of them cannot hide what is being retired.
    return sorted(changes, key=lambda change: change.action == "added")


def _diff_entries(key: str, old: Sequence[Entry], new: Sequence[Entry]) -> Iterator[Change]:
    subject = key.removesuffix("s")
    earlier = {entry.id: entry for entry in old}
    for entry in new:
        before = earlier.get(entry.id)
        if before is None:
            yield Change("added", subject, entry.id)
        elif before.retired != entry.retired:
            yield Change("retired" if entry.retired else "restored", subject, entry.id)
        elif vars(before) != vars(entry):  # several times quicker than pydantic's comparison
            yield Change("changed", subject, entry.id, _describe(before, entry))
    still_active = {e.id for e in old if not e.retired} & {e.id for e in new if not e.retired}
    if [e.id for e in old if e.id in still_active] != [e.id for e in new if e.id in still_active]:
        yield Change("changed", "order of", key)


def _describe(before: Any, after: Any) -> str:
    if isinstance(before, tuple) and any(isinstance(part, Section) for part in before):
        kept = len(set(before) & set(after))
        return f"{len(before):,} -> {len(after):,}, of which {kept:,} are as they were"
    if not isinstance(before, Section) or after is None:
        return f"{quote(before)} -> {quote(after)}"
    pairs = ((key, value, getattr(after, key)) for key, value in before)
    return ", ".join(f"{key} {_describe(was, now)}" for key, was, now in pairs if was != now)
