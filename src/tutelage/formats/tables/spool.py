"""Frames that are put aside to be read again. All but the first few wait in a temporary file."""

import io
import weakref
from collections.abc import Iterator
from tempfile import SpooledTemporaryFile
from threading import Lock

import polars as pl

HELD_BYTES = 2**26


class Spool:
    """Frames in numbered groups. Its file has no name, so it cannot be left behind."""

    def __init__(self) -> None:
        self._file, self._lock, self._size = SpooledTemporaryFile(1), Lock(), 0.0  # noqa: SIM115
        self._groups: dict[int, list[pl.DataFrame | tuple[int, int]]] = {}
        weakref.finalize(self, self._file.close)

    def add(self, frame: pl.DataFrame, group: int = 0) -> None:
        self._size += frame.estimated_size()
        if spills := self._size > HELD_BYTES:
            frame.write_ipc(block := io.BytesIO())
            place = self._file.seek(0, io.SEEK_END), self._file.write(block.getbuffer())
        self._groups.setdefault(group, []).append(place if spills else frame)

    def frames(self, group: int = 0) -> Iterator[pl.DataFrame]:
        for held in self._groups.get(group, ()):
            yield held if isinstance(held, pl.DataFrame) else self._read(*held)

    def __reduce__(self) -> tuple[object, ...]:
        """So that a log can be sent to another process."""
        return Spool, (), {"_groups": {group: list(self.frames(group)) for group in self._groups}}

    def _read(self, start: int, size: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            return pl.read_ipc(self._file.read(size))
