"""A learner's classes as the stores keep them: their time in decimal digits, then MessagePack.

The digits come first so that a store can keep the later of two without decoding either.
"""

from datetime import timedelta

import msgspec

from tutelage.core.classes import Membership
from tutelage.core.events import EPOCH
from tutelage.core.learners import LearnerSummary

TIME_DIGITS = 16  # microseconds since 1970, which Lua's numbers hold exactly until the year 2255

_NONE = Membership()
_DECODER = msgspec.msgpack.Decoder(Membership)


def encode(membership: Membership) -> bytes:
    microseconds = max((membership.time or EPOCH) - EPOCH, timedelta()) // timedelta.resolution
    return b"%0*d" % (TIME_DIGITS, microseconds) + msgspec.msgpack.encode(membership)


def decode(data: bytes | None, only_class: bytes | None = None) -> Membership:
    """`only_class` is a class's id, which is all that the first release stored."""
    if data:
        return _DECODER.decode(data[TIME_DIGITS:])
    return Membership((only_class.decode(),)) if only_class else _NONE


def summary(learner: str, length: int, membership: Membership) -> LearnerSummary:
    return LearnerSummary(
        learner, length, membership.class_id, membership.class_ids, membership.former
    )
