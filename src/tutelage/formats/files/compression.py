"""A file's bytes, decompressed if it is gzipped or is a zip archive of one file."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from gzip import GzipFile
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO
from zipfile import BadZipFile, ZipFile

from tutelage.core.errors import InvalidArgument
from tutelage.core.wording import first_few

ZIP, PARQUET, _GZIP = b"PK\x03\x04", b"PAR1", b"\x1f\x8b"
_HARMLESS_BYTES = 2**25
_MOST_EXPANSION = 200  # logs shrink 5 to 50 times, and deflate can reach 1,000


def check_expansion(expanded: int, compressed: int) -> None:
    if expanded > max(_HARMLESS_BYTES, _MOST_EXPANSION * compressed):
        raise InvalidArgument(
            f"it unpacks to over {_MOST_EXPANSION} times its size, as a compression bomb does; "
            "if it is sound, pass it as uncompressed text"
        )


def magic(file: IO[bytes]) -> bytes:
    return os.pread(file.fileno(), 4, 0)


def size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes]]:
    """A file that can be read again and again, even if `path` is a pipe. A workbook stays a zip."""
    with ExitStack() as stack:

        def copied(source: IO[bytes] | GzipFile, packed: IO[bytes] | None = None) -> IO[bytes]:
            copy = stack.enter_context(TemporaryFile())
            while copy.write(source.read(2**20)):
                check_expansion(copy.tell(), (packed or copy).tell())
            copy.seek(0)
            return copy

        file: IO[bytes] = stack.enter_context(path.open("rb"))
        file = file if path.is_file() else copied(file)
        if magic(file).startswith(_GZIP):
            file = copied(GzipFile(fileobj=file), file)
        elif magic(file) == ZIP:
            with open_archive(file) as archive:
                if "xl/workbook.xml" not in archive.namelist():
                    file = copied(archive.open(_only_member(archive)))
        yield file


@contextmanager
def open_archive(file: IO[bytes]) -> Iterator[ZipFile]:
    """The stated sizes can be trusted, since `ZipFile` reads no more of a member than that."""
    try:
        with ZipFile(file) as archive:
            check_expansion(sum(member.file_size for member in archive.infolist()), size(file))
            yield archive
    except (BadZipFile, RuntimeError) as error:  # the latter is a password or an unknown method
        raise InvalidArgument(f"it is not text, nor a readable zip or xlsx file: {error}") from None


def _only_member(archive: ZipFile) -> str:
    names = [n for n in archive.namelist() if not (n.endswith("/") or n.startswith("__MACOSX/"))]
    if len(names) != 1:
        raise InvalidArgument(
            f"it is an archive of {first_few(names) or 'nothing'}; unpack the file that is meant, "
            "or if it is a spreadsheet, save it as xlsx or CSV"
        )
    return names[0]
