"""Ids are opaque text: checked for size, turned into keys by digest, and never parsed."""

from collections.abc import Iterable
from hashlib import blake2b

from tutelage.core.errors import InvalidArgument

MAX_ID_BYTES = 512


def check_id(value: str, field: str) -> str:
    """Return `value` if it can be an id.

    Raises:
        InvalidArgument: It is empty or too long.
    """
    if not value:
        raise InvalidArgument(f"{field} is empty", field)
    size = len(value.encode())
    if size > MAX_ID_BYTES:
        raise InvalidArgument(f"{field} has {size:,} bytes; the limit is {MAX_ID_BYTES}", field)
    return value


def digest(*parts: str, size: int) -> bytes:
    """Digest a sequence of texts into `size` bytes.

    Store keys, imported event ids and the holdout all rest on it, so its output never changes.
    """
    return digest_all(parts, size)


def digest_all(parts: Iterable[str], size: int) -> bytes:
    """`digest`, of more texts than memory need hold."""
    hasher = blake2b(digest_size=size)
    for part in parts:
        data = part.encode()
        hasher.update(len(data).to_bytes(4, "big") + data)
    return hasher.digest()


def derive_id(*parts: str) -> str:
    """An id that is always the same for the same parts."""
    return digest(*parts, size=8).hex()
