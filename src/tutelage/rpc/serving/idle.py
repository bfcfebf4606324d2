"""Ending calls that hold a thread while they wait for their caller to send or to read."""

import threading
import time
from contextlib import suppress
from typing import Protocol

from tutelage.core.errors import DeadlineExceeded, TutelageError, Unauthenticated
from tutelage.rpc import limits

_SWEEP_SECONDS = 1.0


class Endable(Protocol):
    def admit(self) -> object:
        """Raise `Unauthenticated` if the call's key is no longer good."""

    def end(self, error: TutelageError) -> None: ...


class IdleCalls:
    """Ends a waiting call when its key is revoked, or after `IDLE_SECONDS`."""

    def __init__(self) -> None:
        self._since: dict[Endable, float] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._sweep, name="idle calls", daemon=True).start()

    def add(self, call: Endable) -> None:
        self._since[call] = time.monotonic()

    def remove(self, call: Endable) -> None:
        del self._since[call]

    def close(self) -> None:
        self._closed.set()

    def _sweep(self) -> None:
        while not self._closed.wait(_SWEEP_SECONDS):
            now, waiting = time.monotonic(), self._since.copy()
            with suppress(TutelageError):  # keys cannot be checked now, and the next sweep tries
                for call, since in sorted(waiting.items(), key=lambda each: each[1]):
                    _check(call, now - since)


def _check(call: Endable, waited: float) -> None:
    if waited >= limits.IDLE_SECONDS:
        call.end(DeadlineExceeded(f"the call was idle for {waited:.0f} s; make it again"))
    elif waited >= _SWEEP_SECONDS:
        try:
            call.admit()
        except Unauthenticated as refusal:
            call.end(refusal)
