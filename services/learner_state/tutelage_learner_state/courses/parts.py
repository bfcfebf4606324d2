"""The parts of a release's bundle as they are stored: JSON, shared among releases by digest.

A long part is cut into chunks at places that depend only on the text nearby. A small edit then
changes a chunk or two, and the new release shares all the others with the old.
"""

import zlib
from hashlib import sha256
from math import isqrt

from tutelage_learner_state.store.base import RecordStore, Scope
from tutelage_learner_state.store.records import Bucket

_WHOLE_BYTES = 16_384
_KEY_BYTES = 16


class Parts:
    """Long parts are cut only at a `separator`, which by default comes between JSON objects."""

    def __init__(self, store: RecordStore, bucket: str = "parts", separator: bytes = b"},") -> None:
        self._separator = separator
        self._texts = Bucket(store, bucket, bytes)

    def add(self, scope: Scope, text: bytes) -> tuple[str, bool]:
        """Store a part. Returns its key, and whether that leads to a list of chunks."""
        if len(text) <= _WHOLE_BYTES:
            return self._add_all(scope, [text])[0], False
        keys = self._add_all(scope, _chunks(text, self._separator))
        return self._add_all(scope, [bytes.fromhex("".join(keys))])[0], True

    def get(self, scope: Scope, key: str, chunked: bool) -> bytes:
        text = self._texts.get(scope, key) or b""
        if not chunked:
            return text
        keys = [text[at : at + _KEY_BYTES].hex() for at in range(0, len(text), _KEY_BYTES)]
        return self._separator.join(chunk or b"" for chunk in self._texts.get_many(scope, keys))

    def _add_all(self, scope: Scope, texts: list[bytes]) -> list[str]:
        keys = [sha256(text).digest()[:_KEY_BYTES].hex() for text in texts]
        for key, text, found in zip(keys, texts, self._texts.get_many(scope, keys), strict=True):
            if found is None:
                self._texts.add(scope, key, text)
        return keys


def _chunks(text: bytes, separator: bytes) -> list[bytes]:
    """Pieces that `separator` joins, each of about as many entries as there are pieces."""
    entries = text.split(separator)
    mask = (1 << isqrt(len(entries)).bit_length() - 1) - 1
    ends = [n for n, entry in enumerate(entries[:-1], 1) if not zlib.crc32(entry) & mask]
    bounds = zip([0, *ends], [*ends, len(entries)], strict=True)
    return [separator.join(entries[start:end]) for start, end in bounds]
