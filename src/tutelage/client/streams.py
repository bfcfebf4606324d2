"""A stream of requests that may pause for longer than a server lets a call idle."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from queue import Empty, Full, Queue
from typing import Generic, TypeVar

from tutelage.rpc import limits

Request = TypeVar("Request")
Response = TypeVar("Response")


def converse(
    call: Callable[[Iterator[Request]], Iterator[Response]], requests: Iterator[Request]
) -> Iterator[Response]:
    """Send the requests over a streaming call, and yield the responses.

    If the requests pause, the call is closed before the server would time it out, and the next
    request opens a new one.
    """
    feed = _Feed(requests)
    try:
        while (first := feed.take(None)) is not None:
            yield from call(feed.until_pause(first))
    finally:
        feed.closed = True
    if feed.failure:
        raise feed.failure


class _Feed(Generic[Request]):
    """Reads an iterator in a thread, so that a wait for its next item can time out."""

    def __init__(self, requests: Iterator[Request]) -> None:
        self.closed = False
        self.failure: BaseException | None = None
        self._ready: Queue[Request | None] = Queue(1)
        threading.Thread(target=self._fill, args=(requests,), name="stream", daemon=True).start()

    def take(self, timeout: float | None) -> Request | None:
        """The next request, or None at the end or after the timeout."""
        with suppress(Empty):
            if not self.closed:
                request = self._ready.get(timeout=timeout)
                self.closed = self.closed or request is None
                return request
        return None

    def until_pause(self, first: Request) -> Iterator[Request]:
        yield first
        while (request := self.take(limits.IDLE_SECONDS / 2)) is not None:
            yield request

    def _fill(self, requests: Iterator[Request]) -> None:
        try:
            for request in requests:
                if not self._offer(request):
                    return
        except BaseException as error:  # which is raised again on the caller's thread
            self.failure = error
        self._offer(None)

    def _offer(self, request: Request | None) -> bool:
        while not self.closed:
            with suppress(Full):
                self._ready.put(request, timeout=1.0)
                return True
        return False
