"""The threads that answer calls, divided so that no tenant can hold them all."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

Job = Callable[[], object]

_log = logging.getLogger(__name__)


class FairShare:
    """Divides a number of slots among tenants. The caller holds a lock around it.

    A tenant may take one more only while it holds fewer than are free. So a tenant that is alone
    gets half, and every tenant leaves as many free as it takes.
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


class TenantPool:
    """A queue for each tenant, in front of a standard thread pool. A tenant's jobs start in order.

    Args:
        threads: How many one tenant may hold. There are twice as many in all.
    """

    def __init__(self, threads: int) -> None:
        self._executor = ThreadPoolExecutor(2 * threads, "call")
        self._threads = FairShare(2 * threads)
        self._waiting: dict[str, deque[Job]] = {}
        self._lock = threading.Lock()

    def waiting(self, tenant: str) -> int:
        """How many of the tenant's jobs have no thread yet."""
        return len(self._waiting.get(tenant, ()))

    def submit(self, tenant: str, job: Job) -> None:
        with self._lock:
            if tenant not in self._waiting and self._threads.take(tenant):
                self._executor.submit(self._run, tenant, job)
            else:
                self._waiting.setdefault(tenant, deque()).append(job)

    def shutdown(self) -> None:
        """Drop the jobs that are waiting, and let each thread end after its job. Never blocks."""
        with self._lock:
            self._waiting.clear()
            self._executor.shutdown(wait=False)

    def _run(self, tenant: str, job: Job) -> None:
        try:
            job()
        except BaseException:
            _log.exception("A call ended outside its handler")
        with self._lock:
            self._threads.give_back(tenant)
            self._start_waiting()

    def _start_waiting(self) -> None:
        """The tenant with the fewest threads goes first, and tenants with as many take turns."""
        while self._waiting:
            tenant = min(self._waiting, key=lambda name: self._threads.held.get(name, 0))
            if not self._threads.take(tenant):
                return
            jobs = self._waiting.pop(tenant)
            self._executor.submit(self._run, tenant, jobs.popleft())
            if jobs:
                self._waiting[tenant] = jobs
