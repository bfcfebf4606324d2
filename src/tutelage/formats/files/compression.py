"""A file's bytes, decompressed if it is gzipped or is a zip archive of one file."""

import gzip
import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any
from zipfile import BadZipFile, ZipFile, ZipInfo

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few

ZIP = b"PK\x03\x04"
PARQUET = b"PAR1"
GZIP = b"\x1f\x8b"
_HARMLESS_BYTES = 2**25
_MOST_EXPANSION = 200  # logs shrink 5 to 50 times, and deflate can reach 1,000


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(_HARMLESS_BYTES, _MOST_EXPANSION * compressed):
        raise InvalidArgument(
            f"it unpacks to over {_MOST_EXPANSION} times its size, as a compression bomb does; "
            "if it is sound, pass it as uncompressed text"
        )


@contextmanager
def open_archive(file: IO[bytes]) -> Iterator[ZipFile]:
    """Open a zip file, unless it is a compression bomb.

    The stated sizes can be trusted, since `ZipFile` reads no more of a member than that.
    """
    try:
        size = file.seek(0, io.SEEK_END)
        with ZipFile(file) as archive:
            check_expansion(sum(member.file_size for member in archive.infolist()), size)
            yield archive
    except (BadZipFile, RuntimeError) as error:  # the latter is a password or an unknown method
        raise InvalidArgument(f"it is not text, nor a readable zip or xlsx file: {error}") from None


class InputFile:
    """A file to be read as often as is needed, even if it is a pipe.

    Attributes:
        magic: Its first four bytes, after decompression. Only a workbook's are `ZIP`.
        size: Its length in bytes, after decompression.
        plain_path: Its path, if a library can read that as it is.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._held = None if path.is_file() else path.read_bytes()
        with self.open() as file:
            self.magic = file.read(4)
            self.plain_path = path if isinstance(file, io.BufferedReader) else None
            while isinstance(file, gzip.GzipFile) and file.read(2**20):  # it states no sure size
                check_expansion(file.tell(), file.fileobj.tell())  # type: ignore[union-attr]
            self.size = file.seek(0, io.SEEK_END)

    @contextmanager
    def open(self) -> Iterator[Any]:
        with ExitStack() as stack:
            raw = self._path.open("rb") if self._held is None else io.BytesIO(self._held)
            file: Any = stack.enter_context(raw)
            magic = file.read(4)
            if magic == ZIP:
                archive = stack.enter_context(open_archive(file))
                if member := _only_member(archive):
                    yield stack.enter_context(archive.open(member))
                    return
            file.seek(0)
            yield gzip.GzipFile(fileobj=file) if magic.startswith(GZIP) else file

    def read(self) -> bytes:
        with self.open() as file:
            return bytes(file.read())


def _only_member(archive: ZipFile) -> ZipInfo | None:
    """The one file in a zip archive, or None if the archive is an xlsx workbook."""
    names = [name for name in archive.namelist() if not name.endswith("/")]
    if "xl/workbook.xml" in names:
        return None
    names = [name for name in names if not name.startswith("__MACOSX/")]
    if len(names) != 1:
        raise InvalidArgument(
            f"it is an archive of {first_few(names) or 'nothing'}; unpack the file that is meant, "
            "or if it is a spreadsheet, save it as xlsx or CSV"
        )
    return archive.getinfo(names[0])
