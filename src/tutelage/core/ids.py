"""Ids are opaque text: checked for size, and turned into keys by digest."""

from collections.abc import Iterable
from hashlib import blake2b, sha1

from tutelage.core.errors import InvalidArgument

MAX_ID_BYTES = 512

_MAILTO = "mailto:"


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
    """Like `digest`, for an iterable of texts that may be too large to hold in memory."""
    hasher = blake2b(digest_size=size)
    for part in parts:
        data = part.encode()
        hasher.update(len(data).to_bytes(4, "big") + data)
    return hasher.digest()


def derive_id(*parts: str) -> str:
    """An id that is always the same for the same parts."""
    return digest(*parts, size=8).hex()


def email_digest(address: str) -> str:
    """The id of a learner who was imported by email address: xAPI's `mbox_sha1sum`."""
    return _sha1(_MAILTO + address.lower().removeprefix(_MAILTO))


def imported_ids(learner: str) -> list[str]:
    """If an id is an email address, the other ids that an import could have given its owner.

    An xAPI record store may have hashed the address without lower-casing it, so both are tried.
    """
    if "@" not in learner:
        return []
    address = learner.removeprefix(_MAILTO)
    ids = email_digest(address), _sha1(_MAILTO + address), _MAILTO + address, address
    return [id for id in dict.fromkeys(ids) if id != learner and len(id.encode()) <= MAX_ID_BYTES]


def _sha1(text: str) -> str:
    return sha1(text.encode(), usedforsecurity=False).hexdigest()
