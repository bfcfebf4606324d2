"""Reading and writing users' text files, with errors that name the file."""

import gzip
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from charset_normalizer import from_bytes

from tutelage.core.errors import InvalidArgument
from tutelage.core.words import quote

_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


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
    if encoding:
        try:
            return data.decode(encoding).removeprefix("\ufeff")
        except (LookupError, UnicodeError) as error:
            raise InvalidArgument(f"it cannot be read as {quote(encoding)}: {error}") from None
    # The threshold is off, because a table of ids and numbers looks nothing like prose.
    text = from_bytes(data, cp_isolation=_USUAL_ENCODINGS, threshold=10.0).best()
    if text is None or "\0" in str(text):
        raise InvalidArgument("it is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return str(text)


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
