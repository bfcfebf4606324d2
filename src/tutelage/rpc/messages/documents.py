"""Courses and models can outgrow one message, so they travel as a stream of pieces."""

from collections.abc import Iterable, Iterator
from typing import Protocol, TypeVar

from tutelage.core.errors import InvalidArgument
from tutelage.rpc.limits import DOCUMENT_PIECE_CHARACTERS, MAX_DOCUMENT_CHARACTERS


class Piece(Protocol):
    document: str


PieceT = TypeVar("PieceT", bound=Piece)


def split(first: PieceT, document: str) -> Iterator[PieceT]:
    """Messages that carry `document`, beginning with `first`."""
    piece = first
    for start in range(0, len(document) or 1, DOCUMENT_PIECE_CHARACTERS):
        piece.document = document[start : start + DOCUMENT_PIECE_CHARACTERS]
        yield piece
        piece = type(first)()


def join(pieces: Iterable[PieceT], limit: float = MAX_DOCUMENT_CHARACTERS) -> tuple[PieceT, str]:
    """The first message, and the whole document."""
    first, parts, size = None, [], 0
    for piece in pieces:
        first = piece if first is None else first
        size += len(piece.document)
        if size > limit:
            raise InvalidArgument(f"the document is over {limit:,} characters", "document")
        if piece.document:
            parts.append(piece.document)
    if first is None or not size:
        raise InvalidArgument("the document is empty", "document")
    return first, "".join(parts)
