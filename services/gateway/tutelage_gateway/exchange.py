"""One call over HTTP: its headers, its deadline, its turn on a thread, and its response."""

import asyncio
import re
import time
from abc import abstractmethod
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from tutelage.core.errors import DeadlineExceeded, InvalidArgument, TutelageError
from tutelage.rpc.calls import KEY_HEADER, TENANT_HEADER
from tutelage.rpc.limits import MAX_MESSAGE_BYTES
from tutelage.rpc.serving.dispatch import Dispatcher, Exchange, Route
from tutelage.rpc.status import for_caller
from tutelage.telemetry.calls import CallObserver
from tutelage.telemetry.context import REQUEST_ID, request_id
from tutelage_gateway.bodies import RequestBody, ResponseBody
from tutelage_gateway.errors import error_response

TIMEOUT_HEADER = "Connect-Timeout-Ms"

_PASSED_ON = (KEY_HEADER, TENANT_HEADER, REQUEST_ID, "traceparent", "tracestate")
_UNPRINTABLE = re.compile("[^ -~]")  # HTTP lets through what gRPC's metadata cannot hold


class HttpExchange(Exchange):
    """A subclass is one form of request and response."""

    _most_bytes = MAX_MESSAGE_BYTES
    _deadline: float | None = None

    def __init__(self, dispatcher: Dispatcher, route: Route, request: web.Request) -> None:
        given = request.headers
        self._headers = {n: _UNPRINTABLE.sub("?", given[n]) for n in _PASSED_ON if n in given}
        self._id = self._headers[REQUEST_ID] = request_id(self._headers)
        super().__init__(dispatcher, route, self._headers.items())
        self._request = request
        self._body = RequestBody(request, self._most_bytes)
        self._output = ResponseBody(request, self._id, self._check_wanted)

    async def _prepare(self) -> None:
        """On the event loop: check the headers, and read what can be read with no thread."""
        self._body.check_headers()

    @abstractmethod
    def _answer(self) -> None:
        """On one of the tenant's threads: make the call, and write to `_output`."""

    async def respond(self) -> web.StreamResponse:
        try:
            self._read_timeout()
            await self._prepare()
        except Exception as error:
            self._refusal = error  # so that it is counted and logged like any other
        try:
            failure = await self._on_thread(self._observed)
        finally:
            await self._body.close()
        return await self._end(failure)

    async def _end(self, error: TutelageError | None) -> web.StreamResponse:
        if error is None:
            return await self._output.end()
        begun = self._output.abandon()
        return error_response(error, self._id) if begun is None else begun

    def _observed(self) -> None:
        with CallObserver(self._route.metrics, self._headers, "connect_rpc"):
            if self._refusal:
                raise self._refusal
            self._check_deadline()
            self._answer()

    async def _on_thread(self, work: Callable[[], object]) -> TutelageError | None:
        """Run `work` in the tenant's turn, and return its error. Waits only until the deadline."""
        loop = asyncio.get_running_loop()
        outcome: asyncio.Future[TutelageError | None] = loop.create_future()

        def settle(error: TutelageError | None) -> None:
            if not outcome.done():
                outcome.set_result(error)

        def job() -> None:
            failure = None
            try:
                work()
            except BaseException as error:
                failure = for_caller(error, self._id)
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(settle, failure)

        if self._refusal:
            job()  # which only reports it, so it need not wait for a thread
        else:
            self._enqueue(job)
        if (seconds := self._time_remaining()) is None:
            return await outcome
        timer = loop.call_later(seconds, settle, _late())
        try:
            return await outcome
        finally:
            timer.cancel()

    def _read_timeout(self) -> None:
        if (given := self._request.headers.get(TIMEOUT_HEADER)) is not None:
            if not (re.fullmatch("[0-9]{1,10}", given) and int(given)):
                raise InvalidArgument(f"{TIMEOUT_HEADER} is a positive number of up to 10 digits")
            self._deadline = time.monotonic() + int(given) / 1000

    def _time_remaining(self) -> float | None:
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 0.0)

    def _is_active(self) -> bool:
        return self._request.transport is not None and self._time_remaining() != 0

    def _check_deadline(self) -> None:
        if self._time_remaining() == 0:
            raise _late()

    def _check_wanted(self) -> None:
        self._check_deadline()
        self.admit()


def _late() -> DeadlineExceeded:
    return DeadlineExceeded(f"the call took longer than its {TIMEOUT_HEADER}")
