"""Reading learners as they stand: which release teaches each, and their state under it."""

from collections.abc import Collection, Mapping
from typing import Any

from msgspec import Struct

from tutelage.core.classes import Membership, class_in_experiment
from tutelage.core.experiments import Experiment
from tutelage.core.replay import State, pack
from tutelage.registry import Engine
from tutelage_learner_state.courses.catalogue import Catalogue
from tutelage_learner_state.learners.states import current_states, earlier_state
from tutelage_learner_state.logs.aliases import stored_ids
from tutelage_learner_state.store.base import LogStatus, Scope, Store


class Lookup(Struct, frozen=True):
    """What one round trip to the store tells of a course and some of its learners.

    Attributes:
        live: The live release.
        experiment: The one that is running, if any.
        last_experiment: The number of the latest one, running or not, or 0.
        statuses: By the id that each log is stored under.
        stored_ids: That id, for each learner who was named by an alias or an email address.
    """

    scope: Scope
    live: Engine
    experiment: Experiment | None
    last_experiment: int
    statuses: dict[str, LogStatus]
    stored_ids: dict[str, str]


class CurrentLearner(Struct, frozen=True):
    """A learner's state, and the release that it is under: their arm's, or else the live one.

    Attributes:
        id: The id that their log is stored under.
        packed: The state as `pack` gives it, or empty if nothing has needed that yet.
    """

    id: str
    membership: Membership
    engine: Engine
    state: State[Any]
    packed: bytes
    experiment: Experiment | None
    arm: str

    @property
    def experiment_id(self) -> str:
        return self.experiment.id if self.experiment else ""

    def packed_state(self) -> bytes:
        return self.packed or pack(self.engine.model, self.state)


class Reader:
    """Reads learners. One who has no log is a new learner, and no error."""

    def __init__(self, store: Store, catalogue: Catalogue) -> None:
        self._store = store
        self._catalogue = catalogue

    def read(self, scope: Scope, learner: str) -> CurrentLearner:
        (found,) = self.load(self.look_up(scope, [learner])).values()
        return found

    def state_at(self, scope: Scope, learner: CurrentLearner, length: int) -> State[Any]:
        """The learner's state, under their current release, when their log had this length."""
        fingerprints = self._catalogue.fingerprints
        return earlier_state(self._store, fingerprints, scope, learner.engine, learner.id, length)

    def course_exists(self, scope: Scope) -> bool:
        return self._catalogue.pointers.find(scope) is not None

    def look_up(self, scope: Scope, learners: Collection[str]) -> Lookup:
        """The learners' log statuses, and then the course's live release.

        The order matters. Revisions only add content, so a release that is read second knows
        every event within those lengths, even if a course is being applied at this moment.
        """
        names = list(learners)
        found, pointer = self._catalogue.pointers.get_after(self._store, scope, names)
        statuses = dict(zip(names, found, strict=True))
        if stored := stored_ids(self._store, scope, statuses):
            names = list({stored.get(name, name) for name in names})
            found, pointer = self._catalogue.pointers.get_after(self._store, scope, names)
            statuses = dict(zip(names, found, strict=True))
        live = self._catalogue.engine(scope, pointer.course.release_id)
        last_experiment = int(pointer.experiment.id) if pointer.experiment else 0
        return Lookup(scope, live, pointer.running, last_experiment, statuses, stored)

    def load(self, lookup: Lookup, classes: Mapping[str, str] = {}) -> dict[str, CurrentLearner]:
        """Assign each learner their experiment arm, and bring their state up to date.

        Args:
            classes: The classes that a request states, for learners who have none stored.
        """
        scope, experiment = lookup.scope, lookup.experiment
        arms, engines = {}, {}
        for name, status in lookup.statuses.items():
            arm = None
            if experiment:
                stated = status.membership.class_id or classes.get(name, "")
                class_id = class_in_experiment(experiment.id, stated, status.membership.former)
                arm = experiment.arm_of(name, class_id)
            arms[name] = (experiment, arm.name) if arm else (None, "")
            engines[name] = self._catalogue.engine(scope, arm.release_id) if arm else lookup.live
        fingerprints = self._catalogue.fingerprints
        states = current_states(self._store, fingerprints, scope, engines, lookup.statuses)
        return {
            name: CurrentLearner(name, status.membership, engines[name], *states[name], *arms[name])
            for name, status in lookup.statuses.items()
        }
