"""Rows grouped by learner. All but the last few megabytes wait in a temporary file."""

import struct
import tempfile
import weakref
from array import array
from collections import defaultdict
from typing import IO

import msgspec

HELD_BYTES = 2**22
_LINK = struct.Struct("qq")  # where a learner's previous run of rows starts, or -1; this one's size


class Entry(msgspec.Struct, array_like=True, omit_defaults=True, gc=False):
    """A row, less its learner.

    Attributes:
        answer: An index into the log's distinct answers.
        time: Microseconds since 1970, if it has a time.
        widens: Whether it gave an item more skills.
    """

    line: int
    answer: int
    time: int | None = None
    duration: float | None = None
    event_id: str = ""
    order: float = 0.0
    widens: bool = False
    decision_id: str = ""
    voided: bool = False


_ENCODER, _DECODER = msgspec.json.Encoder(), msgspec.json.Decoder(Entry)


class Spool:
    """Learners are numbered from 0. Each one's runs of rows are a linked list in the file."""

    def __init__(self) -> None:
        self._held: dict[int, bytearray] = defaultdict(bytearray)
        self._held_bytes = 0
        self._file: IO[bytes] | None = None
        self._last_run = array("q")

    def add(self, learner: int, entry: Entry) -> None:
        encoded = _ENCODER.encode(entry) + b"\n"
        self._held[learner] += encoded
        self._held_bytes += len(encoded)
        if self._held_bytes > HELD_BYTES:
            self._spill()

    def _spill(self) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        self._last_run.extend([-1] * (max(self._held) + 1 - len(self._last_run)))
        end = self._file.seek(0, 2)
        for learner, run in self._held.items():
            link, self._last_run[learner] = _LINK.pack(self._last_run[learner], len(run)), end
            end += self._file.write(link + run)
        self._held.clear()
        self._held_bytes = 0

    def entries(self, learner: int) -> list[Entry]:
        """In the order in which they were added."""
        runs: list[bytes | bytearray] = [self._held.get(learner, b"")]
        start = self._last_run[learner] if learner < len(self._last_run) else -1
        while self._file and start >= 0:
            self._file.seek(start)
            start, size = _LINK.unpack(self._file.read(_LINK.size))
            runs.append(self._file.read(size))
        return _DECODER.decode_lines(b"".join(reversed(runs)))
