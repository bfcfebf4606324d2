"""A belief as bytes. In a large course, they leave out the skills that the learner has not met."""

import msgspec
import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from tutelage.skills.models.belief import STATUS_BYTES, Belief

FEW_SKILLS = 256
"""Up to so many, it is quicker to store every skill's status than to pick out those that moved."""

_STATUS = np.dtype(f"V{STATUS_BYTES}")
_RECORD = np.dtype([("skill", "<u4"), ("status", _STATUS)])
_WORD = np.dtype("u2")

BELIEFS = msgspec.msgpack.Decoder(Belief)


def encode(belief: Belief, initial: bytes) -> bytes:
    """`initial` holds the statuses of a new learner."""
    if len(initial) > FEW_SKILLS * STATUS_BYTES:
        words = np.frombuffer(belief.statuses, _WORD) != np.frombuffer(initial, _WORD)
        moved = np.zeros(len(initial) // STATUS_BYTES, bool)
        moved[words.nonzero()[0] // (STATUS_BYTES // _WORD.itemsize)] = True
        records = _records(belief.statuses, moved.nonzero()[0])
        belief = replace(belief, statuses=bytearray(records.tobytes()))
    return msgspec.msgpack.encode(belief)


def decode(data: bytes, initial: bytes) -> Belief:
    belief = BELIEFS.decode(data)
    if len(initial) > FEW_SKILLS * STATUS_BYTES:
        belief.statuses = laid_over(initial, np.frombuffer(belief.statuses, _RECORD))
    return belief


def stored_statuses(stored: bytearray, skills: int) -> NDArray[np.void]:
    """Each `skill` and `status` that is in an encoded belief from a course of so many skills."""
    if skills > FEW_SKILLS:
        return np.frombuffer(stored, _RECORD)
    return _records(stored, np.arange(skills))


def laid_over(initial: bytes, records: NDArray[np.void]) -> bytearray:
    """Every skill's status: that in `records`, or else the initial one."""
    statuses = bytearray(initial)
    np.frombuffer(statuses, _STATUS)[records["skill"]] = records["status"]
    return statuses


def _records(statuses: bytearray, skills: NDArray[np.intp]) -> NDArray[np.void]:
    records = np.empty(len(skills), _RECORD)
    records["skill"], records["status"] = skills, np.frombuffer(statuses, _STATUS)[skills]
    return records
