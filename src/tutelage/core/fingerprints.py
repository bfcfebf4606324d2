"""Telling whether a belief from one release still holds under another, with no replay.

A release's fingerprints are digests of all that its model reads to update a belief. One covers what
every update depends on. The others cover an entry each, such as an item, with its id. Beliefs refer
to entries by position, so matching two releases' fingerprints says where each entry has moved to,
and which have changed. A belief holds if no entry that shaped it has changed.
"""

from collections.abc import Mapping
from hashlib import blake2b
from typing import Any

import msgspec
import numpy as np
from msgspec import Struct
from numpy.typing import ArrayLike, NDArray

from tutelage.core.releases import Bundle

_DIGEST = np.dtype("<u8")
_CHANGED = -1
_UNREAD = ("title", "payload", "refit")


class Fingerprints(Struct, frozen=True):
    """A release's fingerprints.

    Attributes:
        lists: By the name of a list of entries, the `fingerprint` of each, joined in order.
    """

    shared: bytes
    lists: dict[str, bytes] = {}


def fingerprint(values: object) -> bytes:
    return blake2b(msgspec.msgpack.encode(values), digest_size=_DIGEST.itemsize).digest()


def of_whole(bundle: Bundle) -> Fingerprints:
    """The fingerprints for a model that may read anything in its release but display text."""

    def read(values: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in values.items() if key not in _UNREAD}

    course = {
        key: [read(e) if isinstance(e, dict) else e for e in v] if isinstance(v, list) else v
        for key, v in read(bundle.course).items()
    }
    return Fingerprints(fingerprint((course, bundle.model, bundle.teacher)))


class Changed(Exception):
    """An entry that shaped a belief has changed, so the belief must be rebuilt from the log."""


class Moves:
    """Where each entry of one release's list is in another's.

    Attributes:
        kept: For each old position, whether the entry is unchanged.
    """

    def __init__(self, old: bytes, new: bytes) -> None:
        before, after = np.frombuffer(old, _DIGEST), np.frombuffer(new, _DIGEST)
        _, sources, targets = np.intersect1d(before, after, return_indices=True)
        self._targets = np.full(len(before), _CHANGED, np.int32)
        self._targets[sources] = targets
        self.kept = self._targets != _CHANGED

    def one(self, position: int) -> int:
        """An entry's new position, or `Changed`. A negative one names no entry, and stays."""
        if position < 0:
            return position
        if (target := self._targets.item(position)) == _CHANGED:
            raise Changed
        return int(target)

    def many(self, positions: ArrayLike) -> NDArray[np.int32]:
        """Some entries' new positions, or `Changed`."""
        targets = self._targets[np.asarray(positions, np.intp)]
        if (targets == _CHANGED).any():
            raise Changed
        return targets


Renumbering = Mapping[str, Moves]
"""The moves of each list. It is empty if nothing has moved or changed."""
