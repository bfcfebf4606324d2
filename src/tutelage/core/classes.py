"""The classes that a learner is in, and how writes change them."""

from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.events import UNTIMED, ClassChange, Event, time_of


class FormerClass(Struct, frozen=True):
    """A class that a learner has left. It still decides their arm in experiments begun by then.

    Attributes:
        last_experiment: The number of the course's latest experiment when they left.
    """

    class_id: str
    last_experiment: int


class Membership(Struct, frozen=True, array_like=True):
    """A learner's classes, as of the latest write that named one. Stored by position.

    Attributes:
        time: The time of that write's event, or None if it is not known.
    """

    class_ids: tuple[str, ...] = ()
    time: datetime | None = None
    former: tuple[FormerClass, ...] = ()

    @property
    def class_id(self) -> str:
        return self.class_ids[0] if self.class_ids else ""

    def after(self, event: Event, class_id: str, last_experiment: int) -> "Membership":
        """The membership after a write of `event` that names `class_id`, or with "" no class.

        Naming one of the learner's classes keeps them all, and naming another replaces them all.
        A write whose event is older than the membership changes nothing.
        """
        if isinstance(event.interaction, ClassChange):
            class_ids = event.interaction.class_ids
        elif class_id:
            class_ids = self.class_ids if class_id in self.class_ids else (class_id,)
        else:
            return self
        if time_of(event) < (self.time or UNTIMED):
            return self
        moved = Membership(class_ids, time_of(event), self.former)
        covered = self.former[-1].last_experiment if self.former else 0
        if self.class_id not in ("", moved.class_id) and last_experiment > covered:
            left = FormerClass(self.class_id, last_experiment)
            return replace(moved, former=(*self.former, left))
        return moved


def class_in_experiment(experiment_id: str, class_id: str, former: Iterable[FormerClass]) -> str:
    """The class that a learner was in when an experiment began, or else the first one since."""
    return next((f.class_id for f in former if f.last_experiment >= int(experiment_id)), class_id)
