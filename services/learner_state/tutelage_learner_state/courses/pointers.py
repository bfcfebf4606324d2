"""A course's live pointer, which names its live release and its latest experiment.

It is the only record of a course that changes, and it changes only by compare-and-set. Every call
reads it, so all replicas see a promotion at once.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.errors import Aborted, FailedPrecondition, NotFound
from tutelage.core.experiments import Experiment
from tutelage.core.ids import check_id
from tutelage.core.releases import CourseInfo, Promotion
from tutelage.core.wording import quote
from tutelage_learner_state.store.base import LogStatus, RecordStore, Scope, Store
from tutelage_learner_state.store.records import Bucket, Codec, StoredRecord

_BUCKET = "heads"


class Intent(Struct, frozen=True, kw_only=True):
    """Who wants the pointer changed, under what request id, and from which release.

    Attributes:
        automatic: No person chose the change.
    """

    actor: str = ""
    request_id: str = ""
    expected_release_id: str = ""
    automatic: bool = False


class LivePointer(Struct, frozen=True, kw_only=True):
    """A course at one point in its history.

    Attributes:
        number: Counts the course's pointers, from 1.
        undo: The number of the pointer that a rollback returns to, or 0.
        promotion: How the live release became so.
        experiment: The latest one, which may have ended.
        held: There was a rollback, and nobody has promoted or refitted by hand since.
        salt: Keeps its releases' ids apart from those of a deleted course with the same id.
    """

    course: CourseInfo
    number: int
    undo: int
    promotion: Promotion
    request_id: str = ""
    experiment: Experiment | None = None
    held: bool = False
    salt: str = ""

    @property
    def running(self) -> Experiment | None:
        return self.experiment if self.experiment and not self.experiment.end_time else None

    def made_by(self, intent: Intent) -> bool:
        """Whether the request is a retry of the one that made this pointer."""
        return bool(intent.request_id) and intent.request_id == self.request_id


class LivePointers:
    """Each course's pointer, and those that came before it."""

    def __init__(self, store: RecordStore) -> None:
        self._decode = lru_cache(1024)(Codec(LivePointer).decode)
        self._pointers = Bucket(store, _BUCKET, LivePointer)
        self._history = Bucket(store, "history", LivePointer)
        self._deleting = Bucket(store, "deleting", str)

    def find(self, scope: Scope) -> LivePointer | None:
        return self._pointers.get(Scope(scope.tenant, ""), check_id(scope.course, "course_id"))

    def get(self, scope: Scope) -> LivePointer:
        if pointer := self.find(scope):
            return pointer
        raise _missing(scope)

    def confirm(self, scope: Scope) -> None:
        """Call this before answering that a change was already made. See `RecordStore.confirm`."""
        self._pointers.confirm(Scope(scope.tenant, ""))

    def get_after(
        self, store: Store, scope: Scope, learners: Sequence[str]
    ) -> tuple[list[LogStatus], LivePointer]:
        """Read some learners' log statuses and then the pointer, usually in one round trip."""
        where = Scope(scope.tenant, ""), _BUCKET, check_id(scope.course, "course_id")
        statuses, data = store.statuses_then_get(scope, learners, *where)
        if data is None:
            raise _missing(scope)
        return statuses, self._decode(data)

    def get_all(self, tenant: str) -> list[LivePointer]:
        return self._pointers.get_all(Scope(tenant, ""))

    def scopes(self, tenant: str) -> list[Scope]:
        """The tenant's courses, by id."""
        names = sorted(pointer.course.id for pointer in self.get_all(tenant))
        return [Scope(tenant, name) for name in names]

    def covered_by(self, scope: Scope) -> list[Scope]:
        """The course, which must exist, or for a scope with no course all of the tenant's."""
        return [scope] if scope.course and self.get(scope) else self.scopes(scope.tenant)

    def begin_deletion(self, scope: Scope) -> None:
        """Take a course out of service, unless an earlier call has."""
        tenant = Scope(scope.tenant, "")
        if scope not in self.being_deleted(scope.tenant):
            self.get(scope)
            self._deleting.add(tenant, scope.course, scope.course, urgent=True)
        self._pointers.remove(tenant, scope.course, urgent=True)

    def end_deletion(self, scope: Scope) -> None:
        self._deleting.remove(Scope(scope.tenant, ""), scope.course, urgent=True)

    def being_deleted(self, tenant: str) -> list[Scope]:
        return [Scope(tenant, course) for course in self._deleting.get_all(Scope(tenant, ""))]

    def check_not_being_deleted(self, scope: Scope) -> None:
        if scope in self.being_deleted(scope.tenant):
            raise FailedPrecondition(
                f"the course {quote(scope.course)} is being deleted; run `course delete` to finish"
            )

    def earlier(self, scope: Scope, number: int) -> LivePointer | None:
        return self._history.get(scope, str(number))

    def history(self, scope: Scope, now: LivePointer) -> list[LivePointer]:
        """Every pointer of the course, oldest first."""
        pointers = {pointer.number: pointer for pointer in (*self._history.get_all(scope), now)}
        return [pointers[number] for number in sorted(pointers)]

    def swap(self, scope: Scope, old: LivePointer | None, new: LivePointer) -> LivePointer:
        if old:
            self._history.add(scope, str(old.number), old)
        if not self._pointers.swap(Scope(scope.tenant, ""), scope.course, old, new):
            raise Aborted("someone else changed the course at the same moment; try again")
        return new

    def end_hold(self, scope: Scope) -> None:
        """Let refits be promoted again after a rollback."""
        while (pointer := self.get(scope)).held:
            with suppress(Aborted):
                self.swap(scope, pointer, replace(pointer, number=pointer.number + 1, held=False))


def pointer_in(record: StoredRecord) -> LivePointer | None:
    """The live pointer that a record holds, if it is one."""
    return Codec(LivePointer).decode(record.value) if record.bucket == _BUCKET else None


def courses_among(records: Iterable[StoredRecord]) -> set[Scope]:
    """The courses whose live pointers are among some records."""
    return {Scope(r.scope.tenant, found.course.id) for r in records if (found := pointer_in(r))}


def _missing(scope: Scope) -> NotFound:
    return NotFound(f"there is no course {quote(scope.course)}", "course_id")
