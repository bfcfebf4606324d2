"""Reading and writing users' text files, with errors that name the file."""

import gzip
import io
import json
import re
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TextIO

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import quote
from tutelage.formats.files.compression import GZIP, InputFile

MAX_LINE = 4_000_000
STRAY_BYTE = "it holds a byte that is not in the file's encoding; mend it, or pass --encoding"
_MARK = "\ufeff"
_STRAY = re.compile("[\udc80-\udcff]")
_MOST_STRAYS = 10  # for each sound character, since Windows-1252 is seldom valid UTF-8 by chance

OnFault = Callable[[int, InvalidArgument], None]
"""Takes the number of a row that cannot be read, and why. If it returns, reading goes on."""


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


def refuse(line: int, error: InvalidArgument) -> None:
    raise at_line(line, error) from None


class TextFile:
    """A file's text, decompressed if need be, to be read as often as is needed.

    Args:
        lenient: Let stray bytes through as lone surrogates, so that only their cells are lost.

    Attributes:
        length: About how many lines it has.
        blank: Whether it holds only white space.
    """

    def __init__(
        self, path: Path | InputFile, encoding: str | None = None, lenient: bool = False
    ) -> None:
        self._source = path if isinstance(path, InputFile) else InputFile(path)
        detected = json.detect_encoding(self._source.magic)
        if encoding and re.fullmatch(r"(?i)utf[\W_]*(16|32)", encoding) and detected.endswith("e"):
            encoding = detected  # it has no byte-order mark to go by
        # In a fixed order, because statistical detectors misread tables that are valid UTF-8.
        for self._encoding in [encoding] if encoding else [detected, "cp1252"]:
            with suppress(LookupError, UnicodeError):
                if self._scan():
                    break
        else:
            tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
            raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8 text or as xlsx")
        if not lenient:
            self.check_bytes()

    @contextmanager
    def open(self) -> Iterator[TextIO]:
        with (
            self._source.open() as file,
            io.TextIOWrapper(file, self._encoding, "surrogateescape", newline="") as text,
        ):
            yield text

    def _scan(self) -> bool:
        """Whether it is in this encoding. A few stray bytes in sound UTF-8 do not change that."""
        self.length, self.blank, self._stray_line = 1, True, 0
        sound = stray = 0
        with self.open() as file:
            while piece := file.read(2**20):
                if "\0" in piece:
                    return False
                if not piece.isascii():
                    strays = len(_STRAY.findall(piece))
                    stray += strays
                    sound += len(piece) - len(piece.encode("ascii", "ignore")) - strays
                    if not self._stray_line and (first := _STRAY.search(piece)):
                        self._stray_line = self.length + piece.count("\n", 0, first.start())
                self.length += piece.count("\n") or piece.count("\r")
                self.blank = self.blank and not piece.removeprefix(_MARK).strip()
        return stray <= _MOST_STRAYS * sound or self._encoding == "cp1252"

    def check_bytes(self) -> None:
        if self._stray_line:
            raise at_line(self._stray_line, STRAY_BYTE)

    def read(self, characters: int = -1) -> str:
        with self.open() as file:
            return file.read(characters).removeprefix(_MARK)

    def lines(self) -> Iterator[str]:
        with self.open() as file:
            for line, content in enumerate(iter(partial(file.readline, MAX_LINE), ""), 1):
                if len(content) == MAX_LINE:
                    raise at_line(line, f"it has over {MAX_LINE:,} characters")
                yield content.removeprefix(_MARK)  # files that were joined have several


def read_text(path: Path, encoding: str | None = None) -> str:
    return TextFile(path, encoding).read()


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
