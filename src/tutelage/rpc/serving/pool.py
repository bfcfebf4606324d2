"""The threads that answer calls, shared so that no tenant can hold them all."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from queue import SimpleQueue

Job = Callable[[], object]

_log = logging.getLogger(__name__)


class Shares:
    """Counts who holds how many of something. It has no lock of its own.

    A tenant may take one more only while it holds fewer than are free. So a tenant that is alone
    gets half, and however many take all that they can, each leaves as many as it took.
    """

    def __init__(self, total: int) -> None:
        self._free = total
        self.held: dict[str, int] = {}

    def take(self, tenant: str) -> bool:
        held = self.held.get(tenant, 0)
        if held >= self._free:
            return False
        self.held[tenant] = held + 1
        self._free -= 1
        return True

    def give_back(self, tenant: str) -> None:
        self._free += 1
        if held := self.held.pop(tenant) - 1:
            self.held[tenant] = held


class Pool:
    """Starts each tenant's jobs in order, on the thread that rested last, whose memory is cached.

    Args:
        threads: How many one tenant may hold. There are twice as many in all.
    """

    def __init__(self, threads: int) -> None:
        self._shares = Shares(2 * threads)
        self._resting: list[SimpleQueue[tuple[str, Job] | None]] = []
        self._waiting: dict[str, deque[Job]] = {}
        self._open = True
        self._lock = threading.Lock()

    def waiting(self, tenant: str) -> int:
        """How many of the tenant's jobs have no thread yet."""
        return len(self._waiting.get(tenant, ()))

    def submit(self, tenant: str, job: Job) -> None:
        with self._lock:
            if tenant not in self._waiting and self._shares.take(tenant):
                self._start(tenant, job)
            else:
                self._waiting.setdefault(tenant, deque()).append(job)

    def shutdown(self) -> None:
        """Let each thread end once there is no job for it. This never waits."""
        with self._lock:
            self._open = False
            self._dismiss()

    def _start(self, tenant: str, job: Job) -> None:
        if self._resting:
            inbox = self._resting.pop()
        else:
            inbox = SimpleQueue()
            threading.Thread(target=self._work, args=(inbox,), name="call", daemon=True).start()
        inbox.put((tenant, job))

    def _work(self, inbox: SimpleQueue[tuple[str, Job] | None]) -> None:
        while given := inbox.get():
            tenant = given[0]
            try:
                given[1]()
            except BaseException:
                _log.exception("A call ended outside its handler")
            del given  # or a resting thread would keep its last call alive
            with self._lock:
                self._shares.give_back(tenant)
                self._resting.append(inbox)
                self._start_waiting()
                if not self._open:
                    self._dismiss()

    def _start_waiting(self) -> None:
        """Whoever holds fewest threads goes first, and of those whoever was served longest ago."""
        while self._waiting:
            tenant = min(self._waiting, key=lambda name: self._shares.held.get(name, 0))
            if not self._shares.take(tenant):
                return
            jobs = self._waiting.pop(tenant)
            self._start(tenant, jobs.popleft())
            if jobs:
                self._waiting[tenant] = jobs

    def _dismiss(self) -> None:
        while self._resting:
            self._resting.pop().put(None)
