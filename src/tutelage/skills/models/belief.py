"""What is believed about one learner of a skills course, in the compact form that is cached."""

import struct

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from tutelage.core.arrays import Flags
from tutelage.skills import bkt
from tutelage.skills.chains import Memory
from tutelage.skills.models.ensemble import LearnerEstimate

# One layout, read two ways: a row at a time to update, and a column at a time to decide.
_STATUS = struct.Struct("<dIHbB??")
_MAX_MISSES, _MAX_RUN = 2**16 - 1, 2**7 - 1
_FLAG = np.dtype(bool)


class SkillStatus(Struct):
    """A skill, as its last step left it.

    Attributes:
        known: The release's BKT mastery.
        misses: Wrong answers since it was last mastered.
        run: Right answers in a row, or below zero wrong ones.
        helped: The instruction that came while it was stuck, since it was last mastered.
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
        """A stuck skill earns another try, though a shorter one."""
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
    """What is believed of one learner. Only `update` changes one, and only its own copy.

    Attributes:
        rows: The skills' packed rows, in the course's order.
        clocks: What forgetting over time, sessions and repeated items need.
        memory: The predictor's own.
        overall, estimates: The whole-learner model's own.
        now: The time at which it is read, in seconds.
    """

    statuses: bytearray
    clocks: Memory = {}
    memory: Memory = {}
    overall: LearnerEstimate = msgspec.field(default_factory=LearnerEstimate)
    estimates: bytearray = bytearray()
    now: float = bkt.NEVER

    def status(self, skill: int) -> SkillStatus:
        return SkillStatus(*_STATUS.unpack_from(self.statuses, skill * _STATUS.size))

    def put(self, skill: int, status: SkillStatus) -> None:
        _STATUS.pack_into(self.statuses, skill * _STATUS.size, *msgspec.structs.astuple(status))

    def columns(self) -> NDArray[np.void]:
        """The rows as an array, with a named field for each column."""
        return np.frombuffer(self.statuses, _COLUMNS)

    def stored_mastered(self) -> Flags:
        """That column, for less than `columns` costs."""
        return np.frombuffer(self.statuses[_STATUS.size - 2 :: _STATUS.size], _FLAG)

    def stuck(self) -> Flags | None:
        """That column, or None if no skill is stuck."""
        column = self.statuses[_STATUS.size - 1 :: _STATUS.size]
        return np.frombuffer(column, _FLAG) if 1 in column else None
