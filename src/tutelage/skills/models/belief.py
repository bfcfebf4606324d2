"""What is believed about one learner of a skills course, in the compact form that is cached."""

import struct

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.core.arrays import Flags
from tutelage.skills import bkt
from tutelage.skills.chains import Memory
from tutelage.skills.models.ensemble import LearnerEstimate
from tutelage.skills.models.overrides import LEAST_ANSWERS, Overrides
from tutelage.skills.placement.state import PlacementState

# The same bytes are read one skill at a time to update, and as numpy columns to decide.
_STATUS = struct.Struct("<dIHbB??")
STATUS_BYTES = _STATUS.size
_MAX_MISSES, _MAX_RUN = 2**16 - 1, 2**7 - 1
_FLAG = np.dtype(bool)


class SkillStatus(Struct):
    """A learner's standing on one skill after their latest step on it.

    Attributes:
        known: The mastery under the release's BKT.
        misses: Wrong answers since it was last mastered.
        run: The number of right answers in a row, or minus the number of wrong ones.
        helped: How many instruction items they were given while stuck, since it was last mastered.
    """

    known: float
    answers: int = 0
    misses: int = 0
    run: int = 0
    helped: int = 0
    mastered: bool = False
    stuck: bool = False

    def count(self, right: bool) -> None:
        """Count an answer."""
        self.answers += 1
        if right:
            self.run = min(self.run + 1, _MAX_RUN) if self.run > 0 else 1
        else:
            self.run = max(self.run - 1, -_MAX_RUN) if self.run < 0 else -1
            self.misses += self.misses < _MAX_MISSES

    def instruct(self) -> None:
        """After instruction, a stuck skill gets another try, with half the usual patience."""
        if self.stuck:
            self.misses, self.helped = self.misses // 2, min(self.helped + 1, _MAX_RUN)
            self.stuck = False

    def pack(self) -> bytes:
        return _STATUS.pack(*msgspec.structs.astuple(self))

    def settle(self, mastered: bool, stuck: bool) -> None:
        self.mastered, self.stuck = mastered, stuck and not mastered
        if mastered:
            self.misses = self.helped = 0


_COLUMNS = np.dtype(
    [
        (name, f"<{code}")
        for name, code in zip(SkillStatus.__struct_fields__, _STATUS.format[1:], strict=True)
    ]
)


class Belief(Struct, array_like=True):
    """What is believed of one learner. A model's `update` changes only its own copy of one.

    Attributes:
        statuses: Each skill's packed `SkillStatus`, in the course's order.
        clocks: The times that forgetting needs, and the current session.
        memory: The predictor's state.
        overall, estimates: The whole-learner model's state.
        now: The time at which the belief is being read, in seconds since 1970.
        done: When each item was last done, as `done_times` keeps it.
        problem_step: The latest step that was shown, while its problem may have more to come.
        placement: In a course that has placement, its state once the learner has any.
        overridden: Whether there has been a reset, mark, seed or request for placement.
    """

    statuses: bytearray
    clocks: Memory = {}
    memory: Memory = {}
    overall: LearnerEstimate = msgspec.field(default_factory=LearnerEstimate)
    estimates: bytearray = bytearray()
    now: float = bkt.NEVER
    overrides: Overrides = Overrides()
    done: bytearray = bytearray()
    problem_step: int | None = None
    placement: PlacementState | None = None
    overridden: bool = False

    def copy(self) -> "Belief":
        """A belief that can be updated in place, without changing this one."""
        return replace(
            self,
            statuses=self.statuses[:],
            clocks=dict(self.clocks),
            memory=dict(self.memory),
            overall=replace(self.overall),
            estimates=self.estimates[:],
            done=self.done[:],
            placement=self.placement and self.placement.copy(),
        )

    def status(self, skill: int) -> SkillStatus:
        return SkillStatus(*_STATUS.unpack_from(self.statuses, skill * _STATUS.size))

    def put(self, skill: int, status: SkillStatus) -> None:
        _STATUS.pack_into(self.statuses, skill * _STATUS.size, *msgspec.structs.astuple(status))

    def answers(self, skill: int) -> int:
        """A skill's number of answers, including those from before it was reopened."""
        return self.status(skill).answers + self.overrides.reopened.get(skill, 0)

    def uphold_overrides(self, skill: int) -> None:
        """Correct a skill's status, which a model settles without regard to `overrides`."""
        overrides, status = self.overrides, self.status(skill)
        if skill in overrides.reopened and status.answers < LEAST_ANSWERS:
            status.mastered = status.stuck = False
        if skill in overrides.marked:
            status.stuck = False
        if skill in overrides.seeded and (status.run > 0 or not status.mastered):
            self.overrides = overrides.unseeding(skill)
        self.put(skill, status)

    def columns(self) -> NDArray[np.void]:
        """The statuses as a structured array, with a field for each attribute."""
        return np.frombuffer(self.statuses, _COLUMNS)

    def stored_mastered(self) -> Flags:
        """The `mastered` column. This is quicker than going through `columns`."""
        return np.frombuffer(self.statuses[_STATUS.size - 2 :: _STATUS.size], _FLAG)

    def stuck(self) -> Flags | None:
        """The `stuck` column, or None if no skill is stuck."""
        column = self.statuses[_STATUS.size - 1 :: _STATUS.size]
        return np.frombuffer(column, _FLAG) if 1 in column else None
