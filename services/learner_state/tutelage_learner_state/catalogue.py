"""Which release of each course is live, and every way of changing that.

A course has one small record that changes, its head. Everything that a new head refers to is
written first, and then one compare-and-set makes it so. A crash in between leaves at most a
release that never went live.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.courses import Course, diff
from tutelage.core.errors import Aborted, FailedPrecondition, NotFound
from tutelage.core.ids import check_id, derive_id
from tutelage.core.releases import (
    Applied,
    Bundle,
    CourseInfo,
    Model,
    Promotion,
    Provenance,
    Release,
)
from tutelage.core.words import quote
from tutelage.registry import KINDS, Engine, check_model
from tutelage_learner_state.archive import Archive
from tutelage_learner_state.records import Shelf
from tutelage_learner_state.store.base import Scope, Store


class _Head(Struct, frozen=True, kw_only=True):
    """A course at one point in its history.

    Attributes:
        number: Counts the course's heads, from 1.
        undo: The number of the head that a rollback returns to, or 0.
    """

    course: CourseInfo
    number: int
    undo: int
    promotion: Promotion
    request_id: str = ""


class Intent(Struct, frozen=True, kw_only=True):
    """Who wants the live release changed, under what request id, and from which release."""

    actor: str = ""
    request_id: str = ""
    expected_release_id: str = ""


class Catalogue:
    """Courses and their releases."""

    def __init__(self, store: Store) -> None:
        self._archive = Archive(store)
        self._heads = Shelf(store, "heads", _Head)
        self._history = Shelf(store, "history", _Head)

    def course(self, scope: Scope) -> CourseInfo:
        return self._head(scope).course

    def courses(self, tenant: str) -> list[CourseInfo]:
        heads = self._heads.get_all(Scope(tenant, ""))
        return sorted((head.course for head in heads), key=lambda course: course.id)

    def engine(self, scope: Scope, release_id: str = "") -> Engine:
        """A release, ready to run. With no id, the live one."""
        return self._archive.engine(scope, release_id or self.course(scope).release_id)

    def release(self, scope: Scope, release_id: str = "") -> Release:
        """A release and its promotions. With no id, the live one."""
        head = self._head(scope)
        release = self._archive.get(scope, release_id or head.course.release_id)
        return self._with_history(scope, head, [release])[0]

    def releases(self, scope: Scope) -> list[Release]:
        return self._with_history(scope, self._head(scope), self._archive.get_all(scope))

    def apply(
        self,
        tenant: str,
        course: Course,
        *,
        actor: str = "",
        validate_only: bool = False,
        expected_revision: int | None = None,
    ) -> Applied:
        """Make a course file live. A file that changes nothing makes no revision."""
        scope = Scope(tenant, course.id)
        head = self._heads.get(Scope(tenant, ""), course.id)
        revision = head.course.revision if head else 0
        live = self.engine(scope, head.course.release_id) if head else None
        if live and live.course.kind != course.kind:
            raise FailedPrecondition(f"{quote(course.id)} is a {live.course.kind} course", "kind")
        revised = KINDS[course.kind].revise(live.bundle if live else None, course)
        changes = tuple(diff(live.course if live else None, revised.course))
        # Checked only if there is something to do, so that a retry of a call that worked succeeds.
        if changes and expected_revision not in (None, revision):
            raise Aborted(f"the course is now at revision {revision}", "expected_revision")
        if changes and not validate_only:
            parent = self._archive.get(scope, live.release_id) if live else None
            release = self._derive(scope, revised.bundle, revision + 1, "apply", parent)
            undo = 0 if head is None else head.number if revised.retuned else head.undo
            head = self._go_live(scope, head, release, undo, "apply", Intent(actor=actor))
        return Applied(
            course=head.course if head else None,
            changes=changes,
            total_changes=len(changes),
            warnings=revised.warnings,
        )

    def publish(
        self, scope: Scope, model: Model, provenance: Provenance, request_id: str
    ) -> Release:
        """Pair new parameters with the current revision and teacher, without going live."""
        course = self.course(scope)
        live = self.engine(scope, course.release_id)
        check_model(live.course, model)
        bundle = replace(live.bundle, model=model)
        origin = "refit" if provenance.refit_id else "publish"
        release = _release(new_id(scope, request_id), bundle, course.revision, origin)
        stored = self._archive.add(scope, replace(release, provenance=provenance), bundle)
        return self.release(scope, stored.id)

    def promote(self, scope: Scope, release_id: str, intent: Intent) -> Release:
        head = self._head(scope)
        if release_id == head.course.release_id or _repeats(head, intent):
            return self.release(scope)
        return self._switch(scope, head, release_id, head.number, "promote", intent)

    def roll_back(self, scope: Scope, intent: Intent) -> Release:
        head = self._head(scope)
        if _repeats(head, intent):
            return self.release(scope)
        earlier = self._history.get(scope, str(head.undo))
        if earlier is None:
            raise FailedPrecondition("there are no earlier parameters or teacher to roll back to")
        return self._switch(
            scope, head, earlier.course.release_id, earlier.undo, "rollback", intent
        )

    def _switch(
        self, scope: Scope, head: _Head, release_id: str, undo: int, action: str, intent: Intent
    ) -> Release:
        """Put a release's parameters and teacher onto the current revision, and go live."""
        current = head.course
        if intent.expected_release_id not in ("", current.release_id):
            raise Aborted(f"the live release is now {current.release_id}", "expected_release_id")
        release = self._archive.get(scope, release_id)
        wanted = self.engine(scope, release_id).bundle
        live = self.engine(scope, current.release_id).bundle
        bundle = replace(wanted, course=live.course)
        if bundle == live:  # a repeated promotion must not cost a rollback
            undo = min(undo, head.undo)
        if bundle != wanted or release.revision != current.revision:
            release = self._derive(scope, bundle, current.revision, action, release)
        self._go_live(scope, head, release, undo, action, intent)
        return self.release(scope, release.id)

    def _derive(
        self, scope: Scope, bundle: Bundle, revision: int, origin: str, parent: Release | None
    ) -> Release:
        release = _release(new_id(scope), bundle, revision, origin)
        if parent:
            release = replace(release, parent_id=parent.id, provenance=parent.provenance)
        return self._archive.add(scope, release, bundle)

    def _go_live(
        self,
        scope: Scope,
        old: _Head | None,
        release: Release,
        undo: int,
        action: str,
        intent: Intent,
    ) -> _Head:
        kind = self.engine(scope, release.id).course.kind  # which also proves that it runs
        new = _Head(
            course=CourseInfo(
                id=scope.course, kind=kind, revision=release.revision, release_id=release.id
            ),
            number=old.number + 1 if old else 1,
            undo=undo,
            promotion=Promotion(time=datetime.now(UTC), actor=intent.actor, action=action),
            request_id=intent.request_id,
        )
        if old:
            self._history.add(scope, str(old.number), old)
        if not self._heads.swap(Scope(scope.tenant, ""), scope.course, old, new):
            raise Aborted("someone else changed the course at the same moment; try again")
        return new

    def _head(self, scope: Scope) -> _Head:
        if head := self._heads.get(Scope(scope.tenant, ""), check_id(scope.course, "course_id")):
            return head
        raise NotFound(f"there is no course {quote(scope.course)}", "course_id")

    def _with_history(self, scope: Scope, now: _Head, releases: Iterable[Release]) -> list[Release]:
        heads = {head.number: head for head in (*self._history.get_all(scope), now)}
        promotions = defaultdict(list)
        for _, head in sorted(heads.items()):
            promotions[head.course.release_id].append(head.promotion)
        return [
            replace(r, promotions=tuple(promotions[r.id]), live=r.id == now.course.release_id)
            for r in releases
        ]


def new_id(scope: Scope, request_id: str = "") -> str:
    """An id for a release or refit: the same for the same request id, and otherwise fresh."""
    return derive_id(scope.tenant, scope.course, request_id or secrets.token_hex())


def _release(release_id: str, bundle: Bundle, revision: int, origin: str) -> Release:
    return Release(
        id=release_id,
        revision=revision,
        model=bundle.model.name,
        teacher=bundle.teacher["name"],
        create_time=datetime.now(UTC),
        origin=origin,
    )


def _repeats(head: _Head, intent: Intent) -> bool:
    return bool(intent.request_id) and intent.request_id == head.request_id
