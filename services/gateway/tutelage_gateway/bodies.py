"""The bodies of a request and of its response, within limits of size and time.

The event loop owns the sockets, and calls run on the dispatcher's threads. The methods that are
not coroutines are for those threads.
"""

import asyncio
import socket
import struct
import time
from collections.abc import Callable, Coroutine, Iterable
from concurrent.futures import CancelledError, wait
from contextlib import suppress
from typing import Any, TypeVar

from aiohttp import web
from aiohttp.http import HttpProcessingError

from tutelage.core.errors import InvalidArgument
from tutelage.rpc.limits import MAX_DOCUMENT_CHARACTERS
from tutelage_gateway.errors import TooLarge, TooSlow, UnknownEncoding, response_headers

T = TypeVar("T")

MAX_FILE_BYTES = MAX_DOCUMENT_CHARACTERS
PATIENCE_SECONDS = 10.0
"""How long a request may pause, or lag behind `SLOWEST_BYTES_A_SECOND`."""
SLOWEST_BYTES_A_SECOND = 8192

_CHUNK_BYTES = 2**17


class RequestBody:
    def __init__(self, request: web.Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._loop = asyncio.get_running_loop()
        self._received, self._patience = 0, PATIENCE_SECONDS

    def check_headers(self) -> None:
        """Refuse what can be refused before any of the body is read."""
        if self._request.headers.get("Content-Encoding", "identity") not in ("identity", "gzip"):
            raise UnknownEncoding("Content-Encoding must be gzip or identity")
        self._check(self._request.content_length or 0)

    async def whole(self) -> bytes:
        return await self._take(self._limit + 1)

    def read(self, size: int) -> bytes:
        """The next `size` bytes, or fewer at the end."""
        return _wait(self._take(size), self._loop)

    async def _take(self, size: int) -> bytes:
        """The limit counts bytes after decompression, which aiohttp does a little at a time."""
        content, data = self._request.content, bytearray()
        try:
            while len(data) < size and not content.at_eof():
                wanted = size - len(data)
                piece = content.read_nowait(wanted) or await self._next_piece(wanted)
                self._received += len(piece)
                self._check(self._received)
                data += piece
        except (web.RequestPayloadError, HttpProcessingError):
            raise InvalidArgument("the body does not match its encoding") from None
        except OSError:
            raise InvalidArgument("the connection closed before the body had ended") from None
        return bytes(data)

    async def _next_piece(self, size: int) -> bytes:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._patience):
                piece = await self._request.content.read(size)
        except TimeoutError:
            raise TooSlow("the request's body came too slowly; send it again") from None
        earned = len(piece) / SLOWEST_BYTES_A_SECOND - (time.monotonic() - started)
        self._patience = min(self._patience + earned, PATIENCE_SECONDS)
        return piece

    def _check(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(f"the request's body is over {self._limit // 2**20} MiB")


class ResponseBody:
    """A file to write to. What is short goes in one piece, and what is long as it is written.

    Args:
        still_allowed: Raises if no more should be sent, as when the key has been revoked.
    """

    def __init__(
        self, request: web.Request, request_id: str, still_allowed: Callable[[], object]
    ) -> None:
        self._request, self._still_allowed = request, still_allowed
        self._loop = asyncio.get_running_loop()
        self._unsent = bytearray()
        self._stream: web.StreamResponse | None = None
        self._ended = False
        self.headers = response_headers(request_id, "application/json")

    def keep(self, data: bytes) -> None:
        """Add to what is unsent, however long that gets."""
        self._unsent += data

    def write(self, data: bytes) -> int:
        self.keep(data)
        if len(self._unsent) >= _CHUNK_BYTES:
            self.send()
        return len(data)

    def writelines(self, lines: Iterable[bytes]) -> None:
        for line in lines:
            self.write(line)

    def flush(self) -> None:
        """Writers call this as they close, even after an error that the status has yet to tell."""

    def send(self) -> None:
        """Send what has been written. The status is then 200, whatever happens later."""
        self._still_allowed()
        data, self._unsent = self._unsent, bytearray()
        _wait(self._send(bytes(data)), self._loop)

    async def _send(self, data: bytes) -> None:
        if self._ended:
            raise CancelledError
        try:
            if self._stream is None:
                self._stream = web.StreamResponse(headers=self.headers)
                await self._stream.prepare(self._request)
            await self._stream.write(data)
        except OSError:
            raise CancelledError from None

    async def end(self, last: bytes = b"") -> web.StreamResponse:
        self._ended, rest = True, bytes(self._unsent) + last
        if self._stream is None:
            return web.Response(body=rest, headers=self.headers)
        with suppress(OSError):
            await self._stream.write_eof(rest)
        return self._stream

    def abandon(self) -> web.StreamResponse | None:
        """Take no more. If part has been sent, return that response, with its connection reset.

        A close would not do, since to HTTP/1.0 it would make half a file look like a whole one.
        """
        self._ended = True
        if self._stream is not None and (transport := self._request.transport):
            no_lingering = struct.pack("ii", 1, 0)
            with suppress(OSError):
                connection = transport.get_extra_info("socket")
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, no_lingering)
            transport.abort()
        return self._stream


def _wait(work: Coroutine[Any, Any, T], loop: asyncio.AbstractEventLoop) -> T:
    """Run a coroutine from another thread, and give up if the server stops first."""
    try:
        future = asyncio.run_coroutine_threadsafe(work, loop)
    except RuntimeError:
        work.close()
        raise CancelledError from None
    while not wait([future], 1.0).done:
        if loop.is_closed():
            raise CancelledError
    return future.result()
