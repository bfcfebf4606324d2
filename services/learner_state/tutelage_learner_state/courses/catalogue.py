"""Which release of each course is live, and every way of changing that.

Everything that a course's new head refers to is written first, and then one compare-and-set makes
it so. A crash in between leaves at most some releases that never went live.
"""

import secrets
from collections import defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec.structs import replace

from tutelage.core.courses import Course, diff, mass_retirement
from tutelage.core.errors import Aborted, FailedPrecondition
from tutelage.core.experiments import Arm, Experiment
from tutelage.core.ids import derive_id
from tutelage.core.protocols import Revision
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
from tutelage_learner_state.courses.archive import Archive
from tutelage_learner_state.courses.arms import revised_bundle, with_teacher
from tutelage_learner_state.courses.pointers import Head, Heads, Intent
from tutelage_learner_state.learners.logs import first_scores
from tutelage_learner_state.store.base import Scope, Store


class Catalogue:
    """Courses and their releases."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._archive = Archive(store)
        self.heads = Heads(store)

    def course(self, scope: Scope) -> CourseInfo:
        return self.heads.get(scope).course

    def courses(self, tenant: str) -> list[CourseInfo]:
        heads = self.heads.get_all(tenant)
        return sorted((head.course for head in heads), key=lambda course: course.id)

    def engine(self, scope: Scope, release_id: str = "") -> Engine:
        """A release, ready to run. With no id, the live one."""
        return self._archive.engine(scope, release_id or self.course(scope).release_id)

    def release(self, scope: Scope, release_id: str = "") -> Release:
        """A release and its promotions. With no id, the live one."""
        head = self.heads.get(scope)
        release = self._archive.get(scope, release_id or head.course.release_id)
        return self._with_history(scope, head, [release])[0]

    def releases(self, scope: Scope) -> list[Release]:
        return self._with_history(scope, self.heads.get(scope), self._archive.get_all(scope))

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
        head = self.heads.find(scope)
        revision = head.course.revision if head else 0
        live = self.engine(scope, head.course.release_id) if head else None
        if live and live.course.kind != course.kind:
            raise FailedPrecondition(f"{quote(course.id)} is a {live.course.kind} course", "kind")
        revised = self._revise(scope, live.bundle if live else None, course)
        changes = tuple(diff(live.course if live else None, revised.course))
        # Checked only if there is something to do, so that a retry of a call that worked succeeds.
        if changes and expected_revision not in (None, revision):
            raise Aborted(f"the course is now at revision {revision}", "expected_revision")
        arms = self._revised_arms(scope, head, revised) if head and changes else []
        refusal = _retirement_refusal(live.course, revised.course) if live and not retire else ""
        if refusal and not validate_only:
            raise FailedPrecondition(refusal, "retire")
        if changes and not validate_only:
            parent = self._archive.get(scope, live.release_id) if live else None
            if parent and revised.fit_dropped:
                parent = replace(parent, provenance=None)
            release = self._derive(scope, revised.bundle, revision + 1, "apply", parent)
            undo = 0 if head is None else head.number if revised.retuned else head.undo
            if experiment := head.running if head else None:
                moved = tuple(
                    replace(arm, release_id=release.id)
                    if arm.release_id == release.parent_id
                    else self.release_arm(scope, arm, bundle, release.revision)
                    for arm, bundle in arms
                )
                experiment = replace(experiment, arms=moved)
            intent = Intent(actor=actor)
            head = self.go_live(scope, head, release, undo, "apply", intent, experiment)
        elif not validate_only:
            self.heads.confirm(scope)
        return Applied(
            course=head.course if head else None,
            changes=changes,
            total_changes=len(changes),
            warnings=revised.warnings,
            refusal=refusal,
        )

    def _revise(self, scope: Scope, live: Bundle | None, course: Course) -> Revision:
        kind, now = KINDS[course.kind], datetime.now(UTC)
        revised = kind.revise(live, course, now)
        graded = self._graded(scope, live, revised.bundle) if live else None
        return revised if graded is live else kind.revise(graded, course, now)

    def _graded(self, scope: Scope, bundle: Bundle, target: Bundle) -> Bundle:
        kind = KINDS[bundle.model.kind]
        return kind.with_logged_scores(bundle, target, first_scores(self._store, scope))

    def _revised_arms(
        self, scope: Scope, head: Head, revised: Revision
    ) -> list[tuple[Arm, Bundle]]:
        if revised.retuned:
            _check_no_experiment(head, "a file cannot change parameters or the teacher")
        return [
            (arm, revised_bundle(arm, self.engine(scope, arm.release_id).bundle, revised))
            for arm in (head.running.arms if head.running else ())
        ]

    def release_arm(self, scope: Scope, arm: Arm, bundle: Bundle, revision: int) -> Arm:
        """The arm with a release of `bundle`: its own if that will do, or else a child of it."""
        release = self._archive.get(scope, arm.release_id)
        if release.revision != revision or self.engine(scope, release.id).bundle != bundle:
            release = self._derive(scope, bundle, revision, "experiment", release)
        self.engine(scope, release.id)  # which proves that it runs
        return replace(arm, release_id=release.id, teacher=release.teacher)

    def publish(
        self, scope: Scope, model: Model, provenance: Provenance, request_id: str
    ) -> Release:
        """Pair new parameters with the current revision and teacher, without going live."""
        course = self.course(scope)
        live = self.engine(scope, course.release_id)
        check_model(live.course, model)
        bundle = replace(live.bundle, model=model)
        check_fit(self._graded(scope, bundle, bundle), bundle, "the model")
        origin = "refit" if provenance.refit_id else "publish"
        release = _release(new_id(scope, request_id), bundle, course.revision, origin)
        stored = self._archive.add(scope, replace(release, provenance=provenance), bundle)
        return self.release(scope, stored.id)

    def promote(self, scope: Scope, release_id: str, intent: Intent) -> Release:
        head = self.heads.get(scope)
        if release_id == head.course.release_id or head.made_by(intent):
            if not intent.automatic:
                self.heads.end_hold(scope)
            self.heads.confirm(scope)
            return self.release(scope)
        _check_no_experiment(head, "nothing can be promoted")
        return self._switch(scope, head, release_id, head.number, "promote", intent)

    def roll_back(self, scope: Scope, intent: Intent) -> Release:
        head = self.heads.get(scope)
        if head.made_by(intent):
            self.heads.confirm(scope)
            return self.release(scope)
        _check_no_experiment(head, "there can be no rollback")
        earlier = self.heads.earlier(scope, head.undo)
        if earlier is None:
            raise FailedPrecondition("there are no earlier parameters or teacher to roll back to")
        return self._switch(
            scope, head, earlier.course.release_id, earlier.undo, "rollback", intent
        )

    def _switch(
        self, scope: Scope, head: Head, release_id: str, undo: int, action: str, intent: Intent
    ) -> Release:
        """Put a release's parameters and teacher onto the current revision, and go live."""
        current = head.course
        if intent.expected_release_id not in ("", current.release_id):
            raise Aborted(f"the live release is now {current.release_id}", "expected_release_id")
        if head.held and intent.automatic:
            raise FailedPrecondition("a rollback holds until someone promotes or refits by hand")
        release = self._archive.get(scope, release_id)
        wanted = self.engine(scope, release_id).bundle
        live = self.engine(scope, current.release_id).bundle
        bundle = replace(wanted, course=live.course)
        # A new fit has whichever teacher was live when it was published, by nobody's choice.
        if (
            bundle.teacher != live.teacher
            and release.origin in ("publish", "refit")
            and not self.release(scope, release_id).promotions
        ):
            bundle = with_teacher(bundle, live.teacher)
        check_fit(self._graded(scope, wanted, bundle), bundle, f"the release {release_id}")
        if bundle == live:  # a repeated promotion must not cost a rollback
            undo = min(undo, head.undo)
        if bundle != wanted or release.revision != current.revision:
            release = self._derive(scope, bundle, current.revision, action, release)
        self.go_live(scope, head, release, undo, action, intent)
        return self.release(scope, release.id)

    def _derive(
        self, scope: Scope, bundle: Bundle, revision: int, origin: str, parent: Release | None
    ) -> Release:
        release = _release(new_id(scope), bundle, revision, origin)
        if parent:
            release = replace(release, parent_id=parent.id, provenance=parent.provenance)
        return self._archive.add(scope, release, bundle)

    def go_live(
        self,
        scope: Scope,
        old: Head | None,
        release: Release,
        undo: int,
        action: str,
        intent: Intent,
        experiment: Experiment | None = None,
    ) -> Head:
        """Make a release of the current revision live, and with it any change of `experiment`."""
        kind = self.engine(scope, release.id).course.kind  # which also proves that it runs
        new = Head(
            course=CourseInfo(
                id=scope.course, kind=kind, revision=release.revision, release_id=release.id
            ),
            number=old.number + 1 if old else 1,
            undo=undo,
            promotion=Promotion(time=datetime.now(UTC), actor=intent.actor, action=action),
            request_id=intent.request_id,
            experiment=experiment or (old.experiment if old else None),
            held=action == "rollback" or (action == "apply" and old is not None and old.held),
        )
        return self.heads.swap(scope, old, new)

    def _with_history(self, scope: Scope, now: Head, releases: Iterable[Release]) -> list[Release]:
        # An experiment or the end of a hold makes a head that repeats the last one's promotion.
        moments = {h.promotion: h.course.release_id for h in self.heads.history(scope, now)}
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


def _check_no_experiment(head: Head, refused: str) -> None:
    if running := head.running:
        raise FailedPrecondition(f"{refused} while experiment {running.id} is running")
