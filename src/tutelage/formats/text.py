"""Reading and writing users' text files, with errors that name the file."""

import gzip
import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote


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


def read_text(path: Path, encoding: str | None = None) -> str:
    """A file's text, gunzipped if its name ends in .gz."""
    data = path.read_bytes()
    if path.suffix.lower() == ".gz":
        data = gzip.decompress(data)
    # In a fixed order, because statistical detectors misread tables that are valid UTF-8.
    for candidate in [encoding] if encoding else [json.detect_encoding(data), "cp1252"]:
        with suppress(LookupError, UnicodeError):
            if "\0" not in (text := data.decode(candidate)):
                return text.removeprefix("\ufeff")
    tried = quote(encoding) if encoding else "UTF-8, UTF-16 or Windows-1252"
    raise InvalidArgument(f"it is not text in {tried}; save it as UTF-8")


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
