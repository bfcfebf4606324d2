"""One Redis server, reached over redis-py's connections.

Its clients and pools are left out: they cost several times the CPU of the exchange itself, retry
writes unasked, and cannot keep a WAIT on the connection that wrote.
"""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from hashlib import sha1
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.exceptions import NoScriptError
from redis.retry import Retry

from tutelage.core.errors import InvalidArgument

Command = tuple[Any, ...]

_FRESH_SECONDS = 0.05  # a connection that was used this lately is taken to be still open
_SCRIPTS: dict[bytes, str] = {}


def script(source: str) -> tuple[bytes, bytes]:
    """The start of a command that runs Lua. A node loads it wherever it turns out to be missing."""
    name = sha1(source.encode(), usedforsecurity=False).hexdigest().encode()
    _SCRIPTS[name] = source
    return b"EVALSHA", name


def key_of(command: Command) -> bytes:
    """The first of its keys, which all share a slot."""
    key: bytes = command[3 if command[0] == b"EVALSHA" else 1]
    return key


class Node:
    """Safe for many threads, whose number bounds that of its connections."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings: dict[str, Any] = settings | {"protocol": 2, "retry": Retry(NoBackoff(), 0)}
        self._type: Any = self._settings.pop("connection_class", redis.Connection)
        self._idle: deque[tuple[float, Any]] = deque()
        try:
            self._type(**self._settings)
        except (TypeError, redis.RedisError) as error:
            raise InvalidArgument(f"the Redis URL is invalid: {error}") from None

    def exchange(self, commands: Sequence[Command]) -> list[Any]:
        """The replies, from one round trip. An error that the server sent is a reply too."""
        connection = self._take()
        try:
            connection.send_packed_command([b"".join(map(hiredis.pack_command, commands))], False)
            replies = [_reply(connection) for _ in commands]
        except BaseException:
            connection.disconnect()
            self.close()  # the others are likely to be as dead
            raise
        self._idle.append((time.monotonic(), connection))
        if any(isinstance(reply, NoScriptError) for reply in replies):
            self.exchange([(b"SCRIPT", b"LOAD", source) for source in _SCRIPTS.values()])
        return replies

    def close(self) -> None:
        """Close the idle connections. The node can still be used."""
        with suppress(IndexError):
            while True:
                self._idle.pop()[1].disconnect()

    def _take(self) -> Any:
        try:
            used, connection = self._idle.pop()
        except IndexError:
            return self._type(**self._settings)
        if time.monotonic() - used > _FRESH_SECONDS:
            with suppress(redis.ConnectionError):
                if not connection.can_read():
                    return connection
            connection.disconnect()  # the server hung up; sending connects anew
        return connection


def _reply(connection: Any) -> Any:
    try:
        return connection.read_response()
    except redis.ResponseError as error:
        return error
