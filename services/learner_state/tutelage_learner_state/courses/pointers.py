"""A course's head: the one small record of it that changes, and only by compare-and-set."""

from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.errors import Aborted, NotFound
from tutelage.core.experiments import Experiment
from tutelage.core.ids import check_id
from tutelage.core.releases import CourseInfo, Promotion
from tutelage.core.wording import quote
from tutelage_learner_state.store.base import Scope, Snapshot, Store
from tutelage_learner_state.store.records import Codec, Shelf


class Intent(Struct, frozen=True, kw_only=True):
    """Who wants the head changed, under what request id, and from which release.

    Attributes:
        automatic: No person chose the change.
    """

    actor: str = ""
    request_id: str = ""
    expected_release_id: str = ""
    automatic: bool = False


class Head(Struct, frozen=True, kw_only=True):
    """A course at one point in its history.

    Attributes:
        number: Counts the course's heads, from 1.
        undo: The number of the head that a rollback returns to, or 0.
        promotion: How the live release became so.
        experiment: The latest one, which may have ended.
        held: There was a rollback, and nobody has promoted or refitted by hand since.
    """

    course: CourseInfo
    number: int
    undo: int
    promotion: Promotion
    request_id: str = ""
    experiment: Experiment | None = None
    held: bool = False

    @property
    def running(self) -> Experiment | None:
        return self.experiment if self.experiment and not self.experiment.end_time else None

    def made_by(self, intent: Intent) -> bool:
        """Whether the request is a retry of the one that made this head."""
        return bool(intent.request_id) and intent.request_id == self.request_id


class Heads:
    """Each course's head, and those that came before it."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._decode = lru_cache(1024)(Codec(Head).decode)
        self._heads = Shelf(store, "heads", Head)
        self._history = Shelf(store, "history", Head)

    def find(self, scope: Scope) -> Head | None:
        return self._heads.get(Scope(scope.tenant, ""), check_id(scope.course, "course_id"))

    def get(self, scope: Scope) -> Head:
        if head := self.find(scope):
            return head
        raise _missing(scope)

    def confirm(self, scope: Scope) -> None:
        """Before saying that a change has been made already. See `Store.confirm`."""
        self._heads.confirm(Scope(scope.tenant, ""))

    def get_after(self, scope: Scope, learners: Sequence[str]) -> tuple[list[Snapshot], Head]:
        """Some learners' snapshots, and the head as it was no earlier than those."""
        where = Scope(scope.tenant, ""), "heads", check_id(scope.course, "course_id")
        snapshots, data = self._store.snapshots_then_get(scope, learners, *where)
        if data is None:
            raise _missing(scope)
        return snapshots, self._decode(data)

    def get_all(self, tenant: str) -> list[Head]:
        return self._heads.get_all(Scope(tenant, ""))

    def scopes(self, tenant: str) -> list[Scope]:
        """The tenant's courses, by id."""
        names = sorted(head.course.id for head in self.get_all(tenant))
        return [Scope(tenant, name) for name in names]

    def earlier(self, scope: Scope, number: int) -> Head | None:
        return self._history.get(scope, str(number))

    def history(self, scope: Scope, now: Head) -> list[Head]:
        """Every head of the course, oldest first."""
        heads = {head.number: head for head in (*self._history.get_all(scope), now)}
        return [heads[number] for number in sorted(heads)]

    def swap(self, scope: Scope, old: Head | None, new: Head) -> Head:
        if old:
            self._history.add(scope, str(old.number), old)
        if not self._heads.swap(Scope(scope.tenant, ""), scope.course, old, new):
            raise Aborted("someone else changed the course at the same moment; try again")
        return new

    def end_hold(self, scope: Scope) -> None:
        """Let refits be promoted again after a rollback."""
        while (head := self.get(scope)).held:
            with suppress(Aborted):
                self.swap(scope, head, replace(head, number=head.number + 1, held=False))


def _missing(scope: Scope) -> NotFound:
    return NotFound(f"there is no course {quote(scope.course)}", "course_id")
