"""Reading and writing users' text files, with errors that name the file."""

import gzip
import io
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote
from tutelage.formats.roles import fold_name

_MARK = "\ufeff"


@contextmanager
def naming(path: str | Path) -> Iterator[None]:
    """Put the file's name on any failure to read, understand or write it."""
    try:
        yield
    except InvalidArgument as error:
        raise InvalidArgument(f"{path}: {error}", error.field) from None
    except (OSError, EOFError, zlib.error) as error:
        raise InvalidArgument(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def at_line(line: int, cause: object, field: str = "") -> InvalidArgument:
    return InvalidArgument(f"line {line}: {cause}", field)


class TextFile:
    """A file's text, gunzipped if it is gzipped, to be read as often as is needed.

    Attributes:
        length: About how many lines it has.
        blank: Whether it holds only white space.
    """

    def __init__(self, path: Path, encoding: str | None = None) -> None:
        self._path = path
        self._held = None if path.is_file() else path.read_bytes()  # a pipe can be read only once
        with self._bytes() as file:
            detected = json.detect_encoding(file.read(4))
        if encoding and fold_name(encoding) in ("utf16", "utf32") and detected.endswith("e"):
            encoding = detected  # it has no byte-order mark to go by
        # In a fixed order, because statistical detectors misread tables that are valid UTF-8.
        for self._encoding in [encoding] if encoding else [detected, "cp1252"]:
            with suppress(LookupError, UnicodeError):
                if self._scan():
                    return
        tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
        raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8")

    @contextmanager
    def _bytes(self) -> Iterator[Any]:
        with self._path.open("rb") if self._held is None else io.BytesIO(self._held) as file:
            gzipped = file.read(2) == b"\x1f\x8b"
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if gzipped else file

    @contextmanager
    def _open(self) -> Iterator[TextIO]:
        with self._bytes() as file, io.TextIOWrapper(file, self._encoding, newline="") as text:
            yield text

    def _scan(self) -> bool:
        self.length, self.blank = 1, True
        with self._open() as file:
            while piece := file.read(2**20):
                if "\0" in piece:
                    return False
                self.length += piece.count("\n") or piece.count("\r")
                self.blank = self.blank and not piece.removeprefix(_MARK).strip()
        return True

    def read(self, characters: int = -1) -> str:
        with self._open() as file:
            return file.read(characters).removeprefix(_MARK)

    def lines(self) -> Iterator[str]:
        with self._open() as file:
            yield file.readline().removeprefix(_MARK)
            yield from file


def read_text(path: Path, encoding: str | None = None) -> str:
    return TextFile(path, encoding).read()


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `path` only once the block has succeeded."""
    with naming(path):
        if path.exists() and not path.is_file():  # such as /dev/stdout
            yield path
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.partial")
        try:
            yield draft
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
