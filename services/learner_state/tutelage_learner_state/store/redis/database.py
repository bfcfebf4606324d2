"""A Redis deployment: commands go in, and replies or Tutelage's own errors come out."""

import time
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import Any, TypeVar

import redis
from redis.exceptions import AskError, MovedError, NoScriptError, OutOfMemoryError, TryAgainError

from tutelage.core.errors import InvalidArgument, ResourceExhausted, Unavailable
from tutelage.core.wording import quote
from tutelage.rpc.redis_url import parse_redis_url
from tutelage_learner_state.store.redis.nodes import (
    DEMOTED,
    Command,
    Node,
    checked,
    even_if_full,
    key_of,
)
from tutelage_learner_state.store.redis.servers import Server, find_servers
from tutelage_learner_state.store.redis.topologies import Cluster, Sentinels, Single, Topology

T = TypeVar("T")
Check = Callable[[Node], None]

_NOT_RUN = (AskError, NoScriptError, TryAgainError, *DEMOTED)  # and so safe to send again
_PAUSE_SECONDS = 0.02
_SPARE_TAGS, _SPARE_SLOTS = 10_000, 4  # to look among, and to try
_OPTIONS = {"host", "port", "path", "db", "username", "password", "client_name", "connection_class"}


class Database:
    """Never resends a command that may have run. The caller knows the deadline, and retries."""

    def __init__(self, url: str, timeout: float) -> None:
        try:
            self._topology, self._replicas = _open(url, timeout)
        except ValueError:  # whose message could quote a password
            raise InvalidArgument(
                "the Redis URL is invalid; its forms are redis://HOST:PORT/DB, "
                "redis+sentinel://HOST:PORT,.../MASTER and redis+cluster://HOST:PORT,..., "
                "with rediss for TLS, ?wait=N for replicas, and a password percent-encoded"
            ) from None
        self._timeout = timeout
        self._wait = (b"WAIT", self._replicas, max(1, round(750 * timeout)))

    def run(
        self, commands: Sequence[Command], durable: bool = False, check: Check | None = None
    ) -> list[Any]:
        """Each command's reply. They run in no particular order.

        Args:
            check: Is given each node before anything is sent to it, and may raise.
        """
        try:
            return self._run(commands, durable and self._replicas > 0, check)
        except redis.RedisError as error:
            raise self._failure(error) from None

    def read_then(self, first: Sequence[Command], last: Command) -> list[Any]:
        """The replies to reads, of which `last` runs after the others."""
        if self._topology.undivided:
            try:
                replies, failed = self._topology.node_for(last).exchange([*first, last])
            except redis.RedisError as error:
                raise self._failure(error) from None
            if not failed:
                return replies
        return self.run(first) + self.run([last])

    def ask_masters(self, question: Callable[[Node], T]) -> list[T]:
        try:
            return [question(node) for node in self._topology.masters()]
        except redis.RedisError as error:
            raise self._failure(error) from None

    def servers(self) -> list[Server]:
        try:
            return find_servers(self._topology)
        except redis.RedisError as error:
            raise self._failure(error) from None

    def close(self) -> None:
        self._topology.close()

    def _run(self, commands: Sequence[Command], waits: bool, check: Check | None) -> list[Any]:
        deadline = time.monotonic() + self._timeout
        replies: list[Any] = [None] * len(commands)
        pending: Sequence[int] = range(len(commands))
        demoted: set[int] = set()
        if commands and self._topology.undivided and not waits:  # the usual case needs no routing
            node = self._topology.node_for(commands[0])
            if check:
                check(node)
            replies, failed = node.exchange(commands)
            pending = _to_repeat(replies, pending, deadline, demoted) if failed else ()
        while pending:
            for (node, asking), numbers in self._route(commands, replies, pending).items():
                if check:
                    check(node)
                some = self._send(node, [commands[number] for number in numbers], asking, waits)
                for number, reply in zip(numbers, some, strict=True):
                    replies[number] = reply
            pending = _to_repeat(replies, pending, deadline, demoted)
        return replies

    def _route(
        self, commands: Sequence[Command], replies: list[Any], pending: Iterable[int]
    ) -> dict[tuple[Node, bool], list[int]]:
        routes: dict[tuple[Node, bool], list[int]] = {}
        for number in pending:
            if isinstance(reply := replies[number], AskError):
                route = self._topology.follow(reply), not isinstance(reply, MovedError)
            else:
                route = self._topology.node_for(commands[number]), False
            routes.setdefault(route, []).append(number)
        return routes

    def _send(self, node: Node, commands: list[Command], asking: bool, waits: bool) -> list[Any]:
        sent = [*commands, _marker(key_of(commands[0]))] if waits else commands
        if asking:
            sent = [each for command in sent for each in ((b"ASKING",), command)]
        replies, _ = node.exchange([*sent, self._wait] if waits else sent)
        reached = replies.pop() if waits else 0
        replies = replies[1::2] if asking else replies
        if waits:
            marked = replies.pop()
            if not all(isinstance(reply, Exception) for reply in replies):
                self._check_replicated(node, marked, reached)
        return replies

    def _check_replicated(self, node: Node, marked: Any, reached: Any) -> None:
        """A slot that is moving takes no new key, so another of the node's may have to."""
        markers = (_marker(b"tutelage:1:{%d}" % tag) for tag in range(_SPARE_TAGS))
        spares = islice((m for m in markers if self._topology.node_for(m) is node), _SPARE_SLOTS)
        while isinstance(marked, AskError) and (spare := next(spares, None)):
            (marked, reached), _ = node.exchange([spare, self._wait])
        checked(marked)
        if checked(reached) < self._replicas:
            needs = f"and needs {self._replicas}"
            raise redis.RedisError(f"a write reached {reached} replicas, {needs}")

    def _failure(self, error: redis.RedisError) -> Exception:
        if isinstance(error, OutOfMemoryError):
            return ResourceExhausted("the store is out of memory")
        self._topology.doubt()
        return Unavailable(f"the store is unavailable: {error}")


def _to_repeat(
    replies: list[Any], sent: Iterable[int], deadline: float, demoted: set[int]
) -> list[int]:
    """The commands that were turned away unrun, while there is time. Other errors are raised.

    One that met a replica is noted in `demoted`, and gets a single try on a new connection.
    """
    failed = [number for number in sent if isinstance(replies[number], Exception)]
    for number in failed:
        if not isinstance(replies[number], _NOT_RUN) or time.monotonic() > deadline:
            raise replies[number]
        if isinstance(replies[number], DEMOTED):
            if number in demoted:
                raise replies[number]
            demoted.add(number)
    # A script's keys must be together, which they are not while their slot is moving.
    if any(isinstance(replies[number], TryAgainError) for number in failed):
        time.sleep(_PAUSE_SECONDS)
    return failed


def _marker(key: bytes) -> Command:
    """A write in the key's slot. WAIT covers only what its own connection changed, and a repeat
    changes nothing, though its first try may have reached no replica.
    """
    tagged = key if b"{" in key else b"{%b}" % key
    return even_if_full(b"SET", tagged + b":waited", 1, b"PX", 1000)


def _open(text: str, timeout: float) -> tuple[Topology, int]:
    """The servers that a URL names, and how many replicas each write must reach."""
    url = parse_redis_url(text)
    given = url.settings
    replicas, password = int(given.pop("wait", 0)), given.pop("sentinel_password", None)
    for option in given:
        if option not in _OPTIONS and not option.startswith("ssl_"):
            raise InvalidArgument(f"the Redis URL is invalid: it takes no option {quote(option)}")
    if "ssl_keyfile" in given and "ssl_certfile" not in given:
        raise InvalidArgument("the Redis URL is invalid: ssl_keyfile needs ssl_certfile")
    if replicas < 0 or (url.topology == "sentinel" and not url.master):
        raise ValueError
    settings = given | {"socket_timeout": timeout, "socket_connect_timeout": timeout}
    if url.topology == "sentinel":
        return Sentinels(settings, url.hosts, url.master, password), replicas
    if url.topology == "cluster":
        return Cluster(settings, url.hosts), replicas
    return Single(settings), replicas
