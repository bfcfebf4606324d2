"""The bodies of a request and of its response, within limits of size and time.

The event loop owns the sockets, and calls run on the dispatcher's threads. The methods that are
not coroutines are for those threads.
"""

import asyncio
import gzip
import io
import socket
import struct
import time
import zlib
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
    """A file to read from. `limit` holds both for the bytes as sent and once decompressed."""

    def __init__(self, request: web.Request, limit: int) -> None:
        self._request, self._limit = request, limit
        self._encoding = request.headers.get("Content-Encoding", "identity").lower()
        self._arriving = _Arriving(request, limit)
        self._file: Any = self._decompressed(self._arriving)
        self._size = 0

    def check_headers(self) -> None:
        """Refuse what can be refused before any of the body is read."""
        if self._encoding not in ("identity", "gzip"):
            raise UnknownEncoding("Content-Encoding must be gzip or identity")
        _check_size(self._request.content_length or 0, self._limit)

    async def load(self) -> None:
        """Wait for all of it, so that no thread has to."""
        self._file = self._decompressed(io.BytesIO(await self._arriving.take(self._limit + 1)))

    async def close(self) -> None:
        await self._arriving.close()

    def read(self, size: int | None = None) -> bytes:
        """The next `size` bytes, or fewer at the end. With no size, all of them."""
        try:
            data: bytes = self._file.read(self._limit + 1 if size is None else size)
        except (gzip.BadGzipFile, EOFError, zlib.error):
            raise InvalidArgument("the body is not gzip, or is cut short") from None
        self._size += len(data)
        _check_size(self._size, self._limit)
        return data

    def _decompressed(self, file: Any) -> Any:
        """aiohttp's own decompression would take half a gzip file for a whole one."""
        return gzip.GzipFile(fileobj=file, mode="rb") if self._encoding == "gzip" else file


class _Arriving:
    """The bytes as they come from the socket."""

    def __init__(self, request: web.Request, limit: int) -> None:
        self._content, self._limit = request.content, limit
        self._loop = asyncio.get_running_loop()
        self._size, self._patience = 0, PATIENCE_SECONDS
        self._closed = False
        self._reading: asyncio.Task[bytes] | None = None

    def read(self, size: int) -> bytes:
        return _wait(self._take_for_thread(size), self._loop)

    async def take(self, size: int) -> bytes:
        data = bytearray()
        try:
            while len(data) < size and not self._content.at_eof():
                wanted = size - len(data)
                piece = self._content.read_nowait(wanted) or await self._next_piece(wanted)
                self._size += len(piece)
                _check_size(self._size, self._limit)
                data += piece
        except (web.RequestPayloadError, HttpProcessingError, OSError):
            raise InvalidArgument("the body broke off before its end") from None
        return bytes(data)

    async def close(self) -> None:
        """Fail any further read. After a response, aiohttp discards what is left of the body, and
        a thread that went on reading would take a part of the file for the whole.
        """
        self._closed = True
        if self._reading and self._reading.cancel():
            await asyncio.wait([self._reading])

    async def _take_for_thread(self, size: int) -> bytes:
        if self._closed:
            raise CancelledError
        self._reading = asyncio.current_task()
        return await self.take(size)

    async def _next_piece(self, size: int) -> bytes:
        started = time.monotonic()
        try:
            async with asyncio.timeout(self._patience):
                piece = await self._content.read(size)
        except TimeoutError:
            raise TooSlow("the request's body came too slowly; send it again") from None
        earned = len(piece) / SLOWEST_BYTES_A_SECOND - (time.monotonic() - started)
        self._patience = min(self._patience + earned, PATIENCE_SECONDS)
        return piece


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise TooLarge(f"the request's body is over {limit // 2**20} MiB")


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
