"""Starting and ending experiments. They are kept in the live pointer, which every call reads."""

from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec.structs import replace

from tutelage.core.courses import CourseError
from tutelage.core.errors import FailedPrecondition, InvalidArgument, NotFound
from tutelage.core.experiments import Arm, Experiment, arm_fault, check_design
from tutelage.core.releases import Bundle
from tutelage.core.wording import first_few, quote
from tutelage.registry import check_fit
from tutelage_learner_state.courses.arms import arm_bundle
from tutelage_learner_state.courses.catalogue import Catalogue, new_id
from tutelage_learner_state.courses.pointers import Intent, LivePointer
from tutelage_learner_state.store.base import Scope


class Experiments:
    """A course runs one at a time. Those that have ended stay in the history of its pointer."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue = catalogue
        self._pointers = catalogue.pointers

    def start(
        self, scope: Scope, unit: str, salt: str, arms: Sequence[Arm], intent: Intent
    ) -> Experiment:
        check_design(unit, arms)
        pointer = self._pointers.get(scope)
        if running := pointer.running:
            if pointer.made_by(intent):
                self._pointers.confirm(scope)
                return running
            raise FailedPrecondition(f"experiment {running.id} is running; end it first")
        arms = [
            replace(arm, release_id=arm.release_id or pointer.course.release_id) for arm in arms
        ]
        # Every arm is checked before any is stored.
        bundles = [self._bundle(scope, pointer, *numbered) for numbered in enumerate(arms)]
        experiment = Experiment(
            id=str(int(pointer.experiment.id) + 1 if pointer.experiment else 1),
            unit=unit,
            salt=salt or new_id(scope),
            arms=tuple(
                self._catalogue.release_arm(scope, arm, bundle, pointer.course.revision)
                for arm, bundle in zip(arms, bundles, strict=True)
            ),
            start_time=datetime.now(UTC),
            actor=intent.actor,
        )
        self._put(scope, pointer, experiment, intent)
        return experiment

    def end(self, scope: Scope, experiment_id: str, winner: str, intent: Intent) -> Experiment:
        """End the running experiment, and in the same write make any winner live."""
        pointer = self._pointers.get(scope)
        experiment = self._find(scope, pointer, experiment_id)
        if experiment != pointer.running:
            if pointer.made_by(intent):
                self._pointers.confirm(scope)
                return experiment
            raise FailedPrecondition(f"experiment {experiment.id} has already ended")
        releases = {arm.name: arm.release_id for arm in experiment.arms}
        if winner and winner not in releases:
            raise InvalidArgument(
                f"there is no arm {quote(winner)}; choose from {first_few(releases)}", "winner"
            )
        ended = replace(experiment, end_time=datetime.now(UTC), winner=winner)
        if winner and releases[winner] != pointer.course.release_id:
            release = self._catalogue.release(scope, releases[winner])
            self._catalogue.go_live(
                scope, pointer, release, pointer.number, "experiment", intent, ended
            )
        else:
            self._put(scope, pointer, ended, intent)
        return ended

    def get(self, scope: Scope, experiment_id: str) -> Experiment:
        """With no id, the latest."""
        return self._find(scope, self._pointers.get(scope), experiment_id)

    def get_all(self, scope: Scope) -> list[Experiment]:
        """A course's experiments, newest first."""
        pointers = self._pointers.history(scope, self._pointers.get(scope))
        latest = {
            pointer.experiment.id: pointer.experiment for pointer in pointers if pointer.experiment
        }
        return list(reversed(latest.values()))

    def _find(self, scope: Scope, pointer: LivePointer, experiment_id: str) -> Experiment:
        if pointer.experiment and experiment_id in ("", pointer.experiment.id):
            return pointer.experiment
        for experiment in self.get_all(scope):
            if experiment.id == experiment_id:
                return experiment
        which = f"experiment {quote(experiment_id)}" if experiment_id else "experiments"
        raise NotFound(f"the course {quote(scope.course)} has no {which}", "experiment_id")

    def _bundle(self, scope: Scope, pointer: LivePointer, position: int, arm: Arm) -> Bundle:
        live = self._catalogue.engine(scope, pointer.course.release_id).bundle
        try:
            base = self._catalogue.engine(scope, arm.release_id).bundle
            bundle = arm_bundle(arm, replace(base, course=live.course))
        except NotFound as error:
            raise NotFound(str(error), f"arms[{position}].release_id") from None
        except CourseError as error:
            field = "teacher" if error.field == "teacher.name" else "settings"
            raise arm_fault(position, arm, error, field) from None
        check_fit(base, bundle, f"the model of the arm {quote(arm.name)}")
        return bundle

    def _put(
        self, scope: Scope, pointer: LivePointer, experiment: Experiment, intent: Intent
    ) -> None:
        changes = {"experiment": experiment, "request_id": intent.request_id}
        self._pointers.swap(scope, pointer, replace(pointer, number=pointer.number + 1, **changes))
