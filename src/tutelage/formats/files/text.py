"""Reading and writing users' text files, with errors that name the file."""

import codecs
import gzip
import io
import json
import re
import shutil
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.compression import GZIP, InputFile

MAX_LINE = 4_000_000
TOO_LONG = f"it has over {MAX_LINE:,} characters"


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


def text_pieces(file: InputFile, encoding: str | None, size: int = -1) -> Iterator[str]:
    """A file's text, `size` characters at a time, with no byte-order marks before its lines.

    With no `encoding` it is UTF-16, or UTF-8 in which any invalid byte is read as Windows-1252.
    """
    detected = json.detect_encoding(file.magic)
    errors = "windows-1252" if not encoding and detected.startswith("utf-8") else "strict"
    named = encoding and not re.fullmatch(r"(?i)utf[\W_]*(16|32)", encoding)  # with no byte order
    try:
        with file.open() as raw:
            text = io.TextIOWrapper(raw, encoding if named else detected, errors, newline="")
            while piece := text.read(size):
                if "\0" in piece:
                    raise UnicodeError
                yield piece.removeprefix("\ufeff").replace("\n\ufeff", "\n")
    except (LookupError, UnicodeError):
        tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8 or as xlsx") from None


def read_text(path: Path, encoding: str | None = None) -> str:
    return "".join(text_pieces(InputFile(path), encoding))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the block has succeeded.

    If `path` ends in .gz, what was written is gzipped, unless it is already.
    """
    with naming(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            yield path
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.partial")
        try:
            yield draft
            if path.suffix.lower() == ".gz":
                _gzip(draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def _gzip(path: Path) -> None:
    with path.open("rb") as plain:
        if plain.peek().startswith(GZIP):
            return
        mode = path.stat().st_mode
        path.unlink()  # the open file lives on, and its name is free for the gzipped one
        path.touch(mode)
        with path.open("wb") as file, gzip.GzipFile("", "wb", 6, file, mtime=0) as compressed:
            shutil.copyfileobj(plain, compressed)
