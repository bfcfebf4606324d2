"""A backup file: a gzip stream of MessagePack frames, each after four bytes of its length.

Gzip's CRC and length cover every byte. The frames say nothing of which store they came from.
"""

import gzip
import zlib
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import BinaryIO

import msgspec
from msgspec import Struct

from tutelage.core.classes import Membership
from tutelage.core.errors import InvalidArgument
from tutelage_learner_state.store.base import Append, Scope
from tutelage_learner_state.store.records import StoredRecord

_MAGIC = b"tutelage-backup\n"
_VERSION = 2
_LENGTH_BYTES = 4
_MAX_FRAME_BYTES = 2**29  # Redis holds no larger value


class LogChunk(Struct, frozen=True, array_like=True):
    """A learner's log from position `start`, as pairs of an event's id and its stored bytes.

    Attributes:
        class_id: In version 1, which has no `membership`, their class.
    """

    learner: str
    class_id: str
    start: int
    entries: list[tuple[str, bytes]]
    membership: Membership | None = None

    def append(self) -> Append:
        classes = Membership((self.class_id,)) if self.class_id else self.membership
        joined = classes.class_ids if classes else ()
        return Append(self.learner, self.start, self.entries, membership=classes, joined=joined)


class Logs(Struct, frozen=True, array_like=True, tag=2):
    """As much of a course's logs as one read or write should carry."""

    scope: Scope
    chunks: list[LogChunk]


class Summary(Struct, tag=3, array_like=True):
    """What a backup holds. It is the last frame, so a file without it is incomplete."""

    id: str
    time: datetime
    courses: int = 0
    learners: int = 0
    events: int = 0


Frame = StoredRecord | Logs | Summary

_FRAMES: msgspec.msgpack.Decoder[Frame] = msgspec.msgpack.Decoder(Frame)


def write_frames(file: BinaryIO, frames: Iterable[Frame]) -> None:
    with gzip.GzipFile("", "wb", compresslevel=3, fileobj=file) as stream:
        stream.write(_MAGIC + _VERSION.to_bytes())
        for frame in frames:
            data = msgspec.msgpack.encode(frame)
            stream.write(len(data).to_bytes(_LENGTH_BYTES) + data)


def read_frames(file: BinaryIO) -> Iterator[Frame]:
    """A file's frames from its start. The `Summary` comes only once the checksum has held."""
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as stream:
        _check_start(stream)
        try:
            while not isinstance(frame := _next_frame(stream), Summary):
                yield frame
            if stream.read(1):
                raise ValueError("there is more after its end")
        except (EOFError, ValueError, gzip.BadGzipFile, zlib.error, msgspec.DecodeError) as error:
            raise InvalidArgument(f"the backup is cut short or damaged: {error}") from None
    yield frame


def _check_start(stream: gzip.GzipFile) -> None:
    try:
        start = stream.read(len(_MAGIC) + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error):
        start = b""
    if start[:-1] != _MAGIC:
        raise InvalidArgument("it is not a file from `tutelage backup`, or its start is damaged")
    if start[-1] > _VERSION:
        raise InvalidArgument(f"the backup has version {start[-1]}, from a newer Tutelage")


def _next_frame(stream: gzip.GzipFile) -> Frame:
    length = int.from_bytes(stream.read(_LENGTH_BYTES))
    if not 0 < length <= _MAX_FRAME_BYTES:
        raise ValueError("a frame is missing")
    return _FRAMES.decode(stream.read(length))
