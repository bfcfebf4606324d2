"""Which release of each course is live, and every way of changing that.

A change writes its releases first, and then moves the course's live pointer with one
compare-and-set. A crash in between leaves at most some releases that never went live.
"""

import secrets
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from tutelage.core.courses import Course, diff, mass_retirement
from tutelage.core.errors import Aborted, FailedPrecondition
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.ids import derive_id
from tutelage.core.kind import Revision
from tutelage.core.releases import (
    Applied,
    Bundle,
    CourseInfo,
    Model,
    Promotion,
    Provenance,
    Release,
)
from tutelage.core.wording import quote
from tutelage.registry import KINDS, Engine, check_fit, check_model
from tutelage_learner_state.courses.arms import revised_bundle, with_teacher
from tutelage_learner_state.courses.pointers import Intent, LivePointer, LivePointers
from tutelage_learner_state.courses.releases import ReleaseStore
from tutelage_learner_state.logs.reading import first_scores
from tutelage_learner_state.store.base import Scope, Store

_EDIT_RETRIES = 10


class Catalogue:
    """Courses and their releases."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._releases = ReleaseStore(store)
        self.fingerprints = self._releases.fingerprints
        self.pointers = LivePointers(store)

    def course(self, scope: Scope) -> CourseInfo:
        return self.pointers.get(scope).course

    def courses(self, tenant: str) -> list[CourseInfo]:
        pointers = self.pointers.get_all(tenant)
        return sorted((pointer.course for pointer in pointers), key=lambda course: course.id)

    def engine(self, scope: Scope, release_id: str = "") -> Engine:
        """A release, ready to run. With no id, the live one."""
        return self._releases.engine(scope, release_id or self.course(scope).release_id)

    def release(self, scope: Scope, release_id: str = "") -> Release:
        """A release and its promotions. With no id, the live one."""
        pointer = self.pointers.get(scope)
        release = self._releases.get(scope, release_id or pointer.course.release_id)
        return self._with_history(scope, pointer, [release])[0]

    def releases(self, scope: Scope) -> list[Release]:
        return self._with_history(scope, self.pointers.get(scope), self._releases.get_all(scope))

    def apply(
        self,
        tenant: str,
        course: Course,
        *,
        actor: str = "",
        validate_only: bool = False,
        retire: bool = False,
        expected_revision: int | None = None,
    ) -> Applied:
        """Make a course file live. A file that changes nothing makes no revision."""
        scope = Scope(tenant, course.id)
        self.pointers.check_not_being_deleted(scope)
        pointer = self.pointers.find(scope)
        revision = pointer.course.revision if pointer else 0
        live = self.engine(scope, pointer.course.release_id) if pointer else None
        if live and live.course.kind != course.kind:
            raise FailedPrecondition(f"{quote(course.id)} is a {live.course.kind} course", "kind")
        revised = self._revise(scope, live, course)
        changes = tuple(diff(live.course if live else None, revised.course))
        # Checked only if there is something to do, so that a retry of a call that worked succeeds.
        if changes and expected_revision not in (None, revision):
            raise Aborted(f"the course is now at revision {revision}", "expected_revision")
        arms = self._revised_arms(scope, pointer, revised) if pointer and changes else []
        refusal = _retirement_refusal(live.course, revised.course) if live and not retire else ""
        if refusal and not validate_only:
            raise FailedPrecondition(refusal, "retire")
        if changes and not validate_only:
            parent = self._releases.get(scope, live.release_id) if live else None
            if parent and revised.fit_dropped:
                parent = replace(parent, provenance=None)
            release = self._derive(scope, revised.bundle, revision + 1, "apply", parent)
            self._releases.preload(scope, release.id, revised.course)
            undo = 0 if pointer is None else pointer.number if revised.retuned else pointer.undo
            if experiment := pointer.running if pointer else None:
                moved = tuple(
                    replace(arm, release_id=release.id)
                    if arm.release_id == release.parent_id
                    else self.release_arm(scope, arm, bundle, release.revision)
                    for arm, bundle in arms
                )
                experiment = replace(experiment, arms=moved)
            intent = Intent(actor=actor)
            pointer = self.go_live(scope, pointer, release, undo, "apply", intent, experiment)
        elif not validate_only:
            self.pointers.confirm(scope)
        return Applied(
            course=pointer.course if pointer else None,
            changes=changes,
            total_changes=len(changes),
            warnings=revised.warnings,
            refusal=refusal,
        )

    def edit(
        self,
        scope: Scope,
        change: Callable[[dict[str, Any]], Course],
        expected_revision: int | None = None,
        **options: Any,
    ) -> Applied:
        """`apply` what `change` makes of the live course. No one else's change is overwritten."""

        def attempt() -> Applied:
            now = self.course(scope)
            course = change(self.engine(scope, now.release_id).bundle.course)
            revision = now.revision if expected_revision is None else expected_revision
            return self.apply(scope.tenant, course, expected_revision=revision, **options)

        for _ in range(_EDIT_RETRIES if expected_revision is None else 0):
            with suppress(Aborted):
                return attempt()
        return attempt()

    def _revise(self, scope: Scope, live: Engine | None, course: Course) -> Revision:
        kind, now = KINDS[course.kind], datetime.now(UTC)
        if live is None:
            return kind.revise(None, course, now)
        revised = kind.revise(live.bundle, course, now, live.course)
        graded = self._with_logged_scores(scope, live.bundle, revised.bundle)
        return revised if graded is live.bundle else kind.revise(graded, course, now, live.course)

    def _with_logged_scores(self, scope: Scope, bundle: Bundle, target: Bundle) -> Bundle:
        kind = KINDS[bundle.model.kind]
        return kind.with_logged_scores(bundle, target, first_scores(self._store, scope))

    def _revised_arms(
        self, scope: Scope, pointer: LivePointer, revised: Revision
    ) -> list[tuple[Arm, Bundle]]:
        if revised.retuned:
            _check_no_experiment(pointer, "a file cannot change parameters or the teacher")
        return [
            (arm, revised_bundle(arm, self.engine(scope, arm.release_id).bundle, revised))
            for arm in (pointer.running.arms if pointer.running else ())
        ]

    def release_arm(self, scope: Scope, arm: Arm, bundle: Bundle, revision: int) -> Arm:
        """The arm with a release of `bundle`: its own if that will do, or else a child of it."""
        release = self._releases.get(scope, arm.release_id)
        if release.revision != revision or self.engine(scope, release.id).bundle != bundle:
            release = self._derive(scope, bundle, revision, "experiment", release)
        self.engine(scope, release.id)  # which proves that it runs
        return replace(arm, release_id=release.id, teacher=release.teacher)

    def publish(
        self, scope: Scope, model: Model, provenance: Provenance, request_id: str
    ) -> Release:
        """Pair new parameters with the current revision and teacher, without going live."""
        pointer = self.pointers.get(scope)
        course, request_id = pointer.course, request_id and pointer.salt + request_id
        live = self.engine(scope, course.release_id)
        check_model(live.course, model)
        bundle = replace(live.bundle, model=model)
        check_fit(self._with_logged_scores(scope, bundle, bundle), bundle, "the model")
        origin = "refit" if provenance.refit_id else "publish"
        release = _release(new_id(scope, request_id), bundle, course.revision, origin)
        stored = self._releases.add(scope, replace(release, provenance=provenance), bundle)
        return self.release(scope, stored.id)

    def promote(self, scope: Scope, release_id: str, intent: Intent) -> Release:
        pointer = self.pointers.get(scope)
        if release_id == pointer.course.release_id or pointer.made_by(intent):
            if not intent.automatic:
                self.pointers.end_hold(scope)
            self.pointers.confirm(scope)
            return self.release(scope)
        _check_no_experiment(pointer, "nothing can be promoted")
        return self._switch(scope, pointer, release_id, pointer.number, "promote", intent)

    def roll_back(self, scope: Scope, intent: Intent) -> Release:
        pointer = self.pointers.get(scope)
        if pointer.made_by(intent):
            self.pointers.confirm(scope)
            return self.release(scope)
        _check_no_experiment(pointer, "there can be no rollback")
        earlier = self.pointers.earlier(scope, pointer.undo)
        if earlier is None:
            raise FailedPrecondition("there are no earlier parameters or teacher to roll back to")
        return self._switch(
            scope, pointer, earlier.course.release_id, earlier.undo, "rollback", intent
        )

    def _switch(
        self,
        scope: Scope,
        pointer: LivePointer,
        release_id: str,
        undo: int,
        action: str,
        intent: Intent,
    ) -> Release:
        """Put a release's parameters and teacher onto the current revision, and go live."""
        current = pointer.course
        if intent.expected_release_id not in ("", current.release_id):
            raise Aborted(f"the live release is now {current.release_id}", "expected_release_id")
        if pointer.held and intent.automatic:
            raise FailedPrecondition("a rollback holds until someone promotes or refits by hand")
        release = self._releases.get(scope, release_id)
        wanted = self.engine(scope, release_id).bundle
        live = self.engine(scope, current.release_id).bundle
        bundle = replace(wanted, course=live.course)
        # A new fit was stored with the teacher that was live then. Nobody chose that pairing, so
        # its first promotion keeps the teacher that is live now.
        if (
            bundle.teacher != live.teacher
            and release.origin in ("publish", "refit")
            and not self.release(scope, release_id).promotions
        ):
            bundle = with_teacher(bundle, live.teacher)
        check_fit(
            self._with_logged_scores(scope, wanted, bundle), bundle, f"the release {release_id}"
        )
        if bundle == live:  # so that one rollback still undoes a promotion that was repeated
            undo = min(undo, pointer.undo)
        if bundle != wanted or release.revision != current.revision:
            release = self._derive(scope, bundle, current.revision, action, release)
        self.go_live(scope, pointer, release, undo, action, intent)
        return self.release(scope, release.id)

    def _derive(
        self, scope: Scope, bundle: Bundle, revision: int, origin: str, parent: Release | None
    ) -> Release:
        release = _release(new_id(scope), bundle, revision, origin)
        if parent:
            release = replace(release, parent_id=parent.id, provenance=parent.provenance)
        return self._releases.add(scope, release, bundle)

    def go_live(
        self,
        scope: Scope,
        old: LivePointer | None,
        release: Release,
        undo: int,
        action: str,
        intent: Intent,
        experiment: Experiment | None = None,
    ) -> LivePointer:
        """Make a release of the current revision live, and with it any change of `experiment`."""
        kind = self.engine(scope, release.id).course.kind  # which also proves that it runs
        new = LivePointer(
            course=CourseInfo(
                id=scope.course, kind=kind, revision=release.revision, release_id=release.id
            ),
            number=old.number + 1 if old else 1,
            undo=undo,
            promotion=Promotion(time=datetime.now(UTC), actor=intent.actor, action=action),
            request_id=intent.request_id,
            experiment=experiment or (old.experiment if old else None),
            held=action == "rollback" or (action == "apply" and old is not None and old.held),
            salt=old.salt if old else release.id,
        )
        return self.pointers.swap(scope, old, new)

    def _with_history(
        self, scope: Scope, now: LivePointer, releases: Iterable[Release]
    ) -> list[Release]:
        # An experiment or the end of a hold makes a pointer that repeats the last one's promotion.
        moments = {h.promotion: h.course.release_id for h in self.pointers.history(scope, now)}
        promotions = defaultdict(list)
        for promotion, release_id in moments.items():
            promotions[release_id].append(promotion)
        live = now.course.release_id
        return [
            replace(
                r,
                promotions=tuple(promotions[r.id]),
                live=r.id == live,
                held=r.id == live and now.held,
            )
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


def _retirement_refusal(old: Course, new: Course) -> str:
    retired = mass_retirement(old, new)
    return retired and (
        f"the file would retire {retired}, and a rollback does not restore them; list everything "
        "that should stay, or if this is meant pass --retire (in the API, retire)"
    )


def _check_no_experiment(pointer: LivePointer, refused: str) -> None:
    if running := pointer.running:
        raise FailedPrecondition(f"{refused} while experiment {running.id} is running")
