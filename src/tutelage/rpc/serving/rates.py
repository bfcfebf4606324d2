"""A limit on how often something is done."""

import threading
import time

_MOST_REMEMBERED = 10_000


class Rate:
    """A token bucket for each name, which holds a second's worth.

    A bucket may be overdrawn, or a large batch could never pass.
    """

    def __init__(self, per_second: float) -> None:
        self.per_second = per_second
        self._paid_until: dict[str, float] = {}
        self._lock = threading.Lock()

    def spend(self, name: str, tokens: int) -> float:
        """Take tokens and return 0, or if the bucket is empty return the seconds to wait."""
        with self._lock:
            now = time.monotonic()
            paid_until = max(self._paid_until.get(name, now), now)
            if (wait := paid_until - now - 1.0) >= 0:
                return wait + 0.001
            if len(self._paid_until) >= _MOST_REMEMBERED:
                self._paid_until = {n: end for n, end in self._paid_until.items() if end > now}
            self._paid_until[name] = paid_until + tokens / self.per_second
            return 0.0
