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


def text_pieces(file: IO[bytes], encoding: str | None, step: int = 0) -> Iterator[str]:
    """A file's text, `step` bytes at a time, with no byte-order marks before its lines.

    With no `encoding` it is UTF-16, or UTF-8 in which any invalid byte is read as Windows-1252.
    """
    detected, step = json.detect_encoding(magic(file)), step or PIECE_BYTES
    errors = "windows-1252" if not encoding and detected.startswith("utf-8") else "strict"
    ordered = encoding and not re.fullmatch(r"(?i)utf[\W_]*(16|32)", encoding)
    blocks = (os.pread(file.fileno(), step, start) for start in range(0, size(file), step))
    try:
        "".encode(codec := (ordered and encoding) or detected)  # which refuses one such as zlib
        for piece in codecs.iterdecode(blocks, codec, errors):
            if "\0" in piece:
                raise UnicodeError
            yield piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except (LookupError, UnicodeError):
        tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8 or as xlsx") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    with unpacked(path) as file:
        return "".join(text_pieces(file, encoding))
