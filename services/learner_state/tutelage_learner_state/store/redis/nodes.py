"""One Redis server, reached over redis-py's connections.

redis-py's clients and pools are not used: they cost several times the CPU of the exchange itself,
retry writes unasked, and cannot keep a WAIT on the connection that wrote.
"""

import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from hashlib import sha1
from typing import Any

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.exceptions import MasterDownError, NoScriptError, ReadOnlyError
from redis.retry import Retry

from tutelage.core.errors import InvalidArgument

Command = tuple[Any, ...]

DEMOTED = (ReadOnlyError, MasterDownError)
"""What a master answers, without running the command, once it has become a replica."""

_FRESH_SECONDS = 0.05  # a connection that was used this lately is taken to be still open
_SCRIPTS: dict[bytes, str] = {}

# Redis lets a script finish once it has run a write that needs no memory. This one leaves the key's
# time to live as it is.
_EVEN_IF_FULL = b"""
local left = redis.call('PTTL', KEYS[1])
if left < 0 then redis.call('PERSIST', KEYS[1]) else redis.call('PEXPIRE', KEYS[1], left) end
return redis.call(ARGV[1], KEYS[1], unpack(ARGV, 2))
"""


def script(source: str) -> tuple[bytes, bytes]:
    """The start of a command that runs Lua. A node loads it wherever it turns out to be missing."""
    name = sha1(source.encode(), usedforsecurity=False).hexdigest().encode()
    _SCRIPTS[name] = source
    return b"EVALSHA", name


def even_if_full(name: bytes, key: bytes, *arguments: Any) -> Command:
    """A command on one key, in a form that Redis runs even when it is out of memory."""
    return b"EVAL", _EVEN_IF_FULL, 1, key, name, *arguments


def key_of(command: Command) -> bytes:
    """The first of its keys, which all share a slot."""
    key: bytes = command[3 if command[0] in (b"EVALSHA", b"EVAL") else 1]
    return key


def checked(reply: Any) -> Any:
    """The reply, unless it is an error, which is raised."""
    if isinstance(reply, Exception):
        raise reply
    return reply


class Node:
    """Safe for many threads. It opens at most one connection for each."""

    def __init__(self, settings: dict[str, Any]) -> None:
        settings = settings | {"protocol": 2, "retry": Retry(NoBackoff(), 0)}
        self._unopened = partial(settings.pop("connection_class", redis.Connection), **settings)
        self._idle: deque[_Connection] = deque()
        self.connections_made = 0
        try:
            self._unopened()
        except (TypeError, redis.RedisError) as error:
            raise InvalidArgument(f"the Redis URL is invalid: {error}") from None

    def exchange(self, commands: Sequence[Command]) -> tuple[list[Any], bool]:
        """The replies from one round trip, and whether any is an error that the server sent."""
        connection, idle = None, self._idle
        try:
            connection = self._take()
            replies, errors = connection.exchange(commands)
        except BaseException:
            if connection:
                connection.close()
            self.close()  # the others are likely to be as dead
            raise
        idle.append(connection)
        if errors and any(isinstance(error, DEMOTED) for error in errors):
            self.close()  # a new connection to the same address may reach the new master
        if idle is not self._idle:
            _close_all(idle)
        if errors and any(isinstance(error, NoScriptError) for error in errors):
            self.exchange([(b"SCRIPT", b"LOAD", source) for source in _SCRIPTS.values()])
        return replies, bool(errors)

    def ask(self, command: Command) -> Any:
        """The reply to one command. An error is raised."""
        (reply,), _ = self.exchange([command])
        return checked(reply)

    def info(self) -> dict[str, str]:
        lines = self.ask((b"INFO",)).decode(errors="replace").splitlines()
        return dict(line.split(":", 1) for line in lines if ":" in line)

    def close(self) -> None:
        """Close each connection, once it is idle. The node can still be used."""
        idle, self._idle = self._idle, deque()
        _close_all(idle)

    def _take(self) -> "_Connection":
        try:
            if (connection := self._idle.pop()).is_open():
                return connection
            connection.close()
        except IndexError:
            pass
        connection = _Connection(self._unopened())
        self.connections_made += 1
        return connection


def _close_all(connections: deque["_Connection"]) -> None:
    with suppress(IndexError):
        while True:
            connections.pop().close()


class _Connection:
    """A redis-py connection, and when it was last used."""

    def __init__(self, connection: Any) -> None:
        connection.connect()
        self._connection = connection
        self._used = time.monotonic()

    def exchange(self, commands: Sequence[Command]) -> tuple[list[Any], Sequence[Exception]]:
        """The replies, and those of them that are errors."""
        connection, replies, errors = self._connection, [], []
        packed = b"".join(map(hiredis.pack_command, commands))
        connection.send_packed_command([packed], check_health=False)
        for _ in commands:
            try:
                replies.append(connection.read_response())
            except redis.ResponseError as error:
                replies.append(error)
                errors.append(error)
        self._used = time.monotonic()
        return replies, errors

    def is_open(self) -> bool:
        if time.monotonic() - self._used < _FRESH_SECONDS:
            return True
        with suppress(redis.ConnectionError):
            return not self._connection.can_read()  # all there can be to read is a hang-up
        return False

    def close(self) -> None:
        self._connection.disconnect()
