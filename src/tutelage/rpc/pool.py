"""The threads that answer calls."""

import logging
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

_Job = tuple[Callable[..., Any], tuple[Any, ...], dict[str, Any]]

_log = logging.getLogger(__name__)


class _Submitted(Future[Any]):
    """Stands for every job. gRPC reads no result, and only `maximum_concurrent_rpcs` needs more."""

    def add_done_callback(self, fn: Callable[[Future[Any]], object]) -> None:
        fn(self)


_SUBMITTED = _Submitted()


class Pool(ThreadPoolExecutor):
    """Starts jobs in order, each on the thread that rested last, whose memory is still cached.

    gRPC takes a handler's own pool only if it has this base class.
    """

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self._unstarted = threads
        self._resting: list[SimpleQueue[_Job | None]] = []
        self._waiting: deque[_Job] = deque()
        self._open = True
        self._lock = threading.Lock()

    def waiting(self) -> int:
        """How many jobs have no thread yet."""
        return len(self._waiting)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        job = fn, args, kwargs
        with self._lock:
            if self._resting:
                self._resting.pop().put(job)
            elif self._unstarted:
                inbox: SimpleQueue[_Job | None] = SimpleQueue()
                inbox.put(job)
                threading.Thread(target=self._work, args=(inbox,), name="call", daemon=True).start()
                self._unstarted -= 1
            else:
                self._waiting.append(job)
        return _SUBMITTED

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Let each thread end once there is no job for it. This never waits."""
        with self._lock:
            self._open = False
            while self._resting:
                self._resting.pop().put(None)

    def _work(self, inbox: SimpleQueue[_Job | None]) -> None:
        while job := inbox.get():
            try:
                job[0](*job[1], **job[2])
            except BaseException:
                _log.exception("A call ended outside its handler")
            del job  # or a resting thread would keep its last call alive
            with self._lock:
                if self._waiting:
                    inbox.put(self._waiting.popleft())
                elif self._open:
                    self._resting.append(inbox)
                else:
                    return
