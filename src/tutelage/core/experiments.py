"""Experiments, and who is in which arm.

Fields carry the names, and have the meanings, that proto/tutelage/v1/experiments.proto gives them.
The store keeps these structs by field name, so a new field needs a default.
"""

import re
from bisect import bisect
from collections.abc import Sequence
from datetime import datetime
from itertools import accumulate
from typing import Any

from msgspec import Struct

from tutelage.core.classes import class_in_experiment
from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import digest
from tutelage.core.learners import LearnerSummary
from tutelage.core.wording import quote

MAX_ARMS = 6
UNITS = ("learner", "class")

_MAX_WEIGHT = 1_000_000
_ARM_NAME = re.compile(r"[A-Za-z0-9._-]{1,32}")  # short, because each event stores it


class Arm(Struct, frozen=True):
    """One way of teaching: a release, by default the live one, with any changes to its teacher.

    Attributes:
        weight: Its share of the units, relative to the other arms'.
        settings: Keys of the course file's `teacher` section. The server returns values as text.
    """

    name: str
    release_id: str = ""
    weight: float = 1.0
    teacher: str = ""
    settings: dict[str, Any] = {}


class Experiment(Struct, frozen=True, kw_only=True):
    """A split of a course's learners between arms. It has no `end_time` while it runs."""

    id: str
    unit: str
    salt: str
    arms: tuple[Arm, ...]
    start_time: datetime
    end_time: datetime | None = None
    winner: str = ""
    actor: str = ""

    def unit_of(self, learner_id: str, class_id: str) -> str:
        """The id that decides a learner's arm. Empty if that is a class, and they have none."""
        return class_id if self.unit == "class" else learner_id

    def class_of(self, learner: LearnerSummary) -> str:
        """The class that counts for a learner here. A move during an experiment changes no arm."""
        return class_in_experiment(self.id, learner.class_id, learner.former_classes)

    def arm_of(self, learner_id: str, class_id: str = "") -> Arm | None:
        """Return a learner's arm, or None if the unit is the class and they have none.

        The arm is computed from a hash each time and is not stored, so this must never change.
        """
        if not (unit := self.unit_of(learner_id, class_id)):
            return None
        *edges, total = accumulate(arm.weight for arm in self.arms)
        point = int.from_bytes(digest("arm", self.salt, unit, size=6)) / 2**48
        return self.arms[bisect(edges, point * total)]


def check_design(unit: str, arms: Sequence[Arm]) -> None:
    """Refuse an invalid unit, or arms whose number, names or weights are invalid."""
    if unit not in UNITS:
        raise InvalidArgument(f"the unit is {' or '.join(UNITS)}, not {quote(unit)}", "unit")
    if not 2 <= len(arms) <= MAX_ARMS:
        raise InvalidArgument(f"an experiment takes 2 to {MAX_ARMS} arms, not {len(arms)}", "arms")
    for position, arm in enumerate(arms):
        if not _ARM_NAME.fullmatch(arm.name):
            problem = "a name is 1 to 32 letters, digits, dots, hyphens and underscores"
            raise arm_fault(position, arm, problem, "name")
        if any(arm.name == earlier.name for earlier in arms[:position]):
            raise arm_fault(position, arm, "it appears twice", "name")
        if not 0 < arm.weight <= _MAX_WEIGHT:
            problem = f"a weight is above 0, and at most {_MAX_WEIGHT:,}"
            raise arm_fault(position, arm, problem, "weight")


def arm_fault(position: int, arm: Arm, problem: object, field: str) -> InvalidArgument:
    return InvalidArgument(f"the arm {quote(arm.name)}: {problem}", f"arms[{position}].{field}")
