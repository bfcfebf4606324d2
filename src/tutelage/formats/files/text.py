"""Reading users' text files, with errors that name the file."""

import codecs
import json
import os
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.compression import magic, size, unpacked

MAX_LINE = 4_000_000
TOO_LONG = f"it has over {MAX_LINE:,} characters"
PIECE_BYTES = 2 * MAX_LINE
# Windows-1252 can be valid UTF-8 by chance, as in "weiß…" or "café »", but hardly ever as these.
_SURELY_UTF_8 = re.compile(r"[\xa0-\xff\u2000-\u2bff\ufeff]|[a-z][\u0100-\u024f]|[^\0-\x7f]{2}")

Codec = tuple[str, str]
"""The names of an encoding and of the handler of its errors."""


def _as_windows_1252(error: Any) -> tuple[str, int]:
    byte = error.object[error.start : error.start + 1]
    return byte.decode("cp1252", "ignore") or byte.decode("latin-1"), error.start + 1


codecs.register_error("windows-1252", _as_windows_1252)


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Turn any failure to read, parse or write the file into an error that names it."""
    try:
        yield
    except InvalidArgument as error:
        raise InvalidArgument(f"{path}: {error}", error.field) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidArgument(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def at_line(line: int, cause: object, field: str = "") -> InvalidArgument:
    return InvalidArgument(f"line {line}: {cause}", field)


def codec_of(file: IO[bytes], encoding: str | None) -> Codec:
    """With no `encoding` it is UTF-16, Windows-1252, or UTF-8 with perhaps some of that in it."""
    detected, valid = json.detect_encoding(magic(file)), 0
    if encoding or not detected.startswith("utf-8"):
        unordered = re.fullmatch(r"(?i)utf[\W_]*(16|32)", encoding or "")
        return encoding if encoding and not unordered else detected, "strict"
    for piece in codecs.iterdecode(_blocks(file, 2**16), "utf-8", "ignore"):
        if not piece.isascii() and _SURELY_UTF_8.search(piece):
            return detected, "windows-1252"
        valid += len(piece.encode())
    return "cp1252" if valid < size(file) else detected, "windows-1252"


def text_pieces(file: IO[bytes], codec: Codec, step: int = 0) -> Iterator[str]:
    """A file's text, `step` bytes at a time, with no byte-order marks before its lines."""
    try:
        "".encode(codec[0])  # which refuses one such as zlib
        for piece in codecs.iterdecode(_blocks(file, step or PIECE_BYTES), *codec):
            if "\0" in piece:
                raise UnicodeError
            yield piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except (LookupError, UnicodeError):
        tried = quote(codec[0]) if codec[1] == "strict" else "UTF-8, UTF-16 or Windows-1252"
        raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8 or as xlsx") from None


def _blocks(file: IO[bytes], step: int) -> Iterator[bytes]:
    return (os.pread(file.fileno(), step, start) for start in range(0, size(file), step))


def read_text(path: Path, encoding: str | None = None) -> str:
    with unpacked(path) as file:
        return "".join(text_pieces(file, codec_of(file, encoding)))
