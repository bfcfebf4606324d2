"""Page sizes and tokens, after Google's AIP-158."""

import base64
from collections.abc import Callable, Sequence
from typing import Protocol, TypeVar

import msgspec

from tutelage.core.errors import InvalidArgument
from tutelage.core.ids import derive_id

DEFAULT_SIZE = 100
MAX_SIZE = 1000
MAX_EVENTS = 10_000

T = TypeVar("T")

Cursor = tuple[str, int]
"""Where a page starts: an id, and a position within what it names."""


class PageRequest(Protocol):
    page_size: int
    page_token: str


class Page:
    """A request for one page of a listing. A token works only for the `listing` that gave it."""

    def __init__(self, request: PageRequest, *listing: str, max_size: int = MAX_SIZE) -> None:
        if request.page_size < 0:
            raise InvalidArgument("page_size is negative", "page_size")
        self.size = min(request.page_size or DEFAULT_SIZE, max_size)
        self._listing = derive_id(*listing)
        self.start: Cursor = self._read(request.page_token) if request.page_token else ("", 0)

    def token(self, cursor: Cursor | None) -> str:
        """The token of the page that starts at `cursor`. None means that there is no such page."""
        if cursor is None:
            return ""
        return base64.urlsafe_b64encode(msgspec.msgpack.encode((self._listing, *cursor))).decode()

    def cut(self, entries: Sequence[T], id_of: Callable[[T], str]) -> tuple[Sequence[T], str]:
        """This page of a whole listing from which nothing is ever removed, and the next token."""
        ids = [id_of(entry) for entry in entries]
        first = ids.index(self.start[0]) if self.start[0] in ids else 0
        end = first + self.size
        return entries[first:end], self.token((ids[end], 0) if end < len(ids) else None)

    def _read(self, token: str) -> Cursor:
        try:
            packed = base64.urlsafe_b64decode(token)
            listing, name, position = msgspec.msgpack.decode(packed, type=tuple[str, str, int])
            if listing == self._listing and position >= 0:
                return name, position
        except (ValueError, msgspec.DecodeError):
            pass
        raise InvalidArgument("page_token did not come from this listing", "page_token")
