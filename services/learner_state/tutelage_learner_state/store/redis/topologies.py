"""Where a command goes: to one server, to the master that Sentinels name, or within a Cluster."""

import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address
from typing import Any

import redis
from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot
from redis.exceptions import AskError, MovedError

from tutelage_learner_state.store.redis.nodes import Command, Node, key_of

Address = tuple[str, int]

_POLL_SECONDS = 0.5
_NODE = re.compile(r"^\S+ (\S*):(\d+)@\d+,?([^,\s]*)", re.MULTILINE)  # id ip:port@bus,hostname


class Topology(ABC):
    undivided = True
    """Whether one node takes every command, and so runs those sent together in their order."""

    def __init__(self, settings: dict[str, Any]) -> None:
        self._settings = settings
        self._nodes: dict[Address, Node] = {}

    def node_at(self, address: Address) -> Node:
        """The server at an address that another gave, reached with the same login."""
        if address not in self._nodes:
            node = Node(self._settings | {"host": address[0], "port": address[1]})
            self._nodes.setdefault(address, node)
        return self._nodes[address]

    @abstractmethod
    def node_for(self, command: Command) -> Node: ...

    @abstractmethod
    def masters(self) -> list[Node]: ...

    def follow(self, redirection: AskError) -> Node:
        """The node that a Cluster's reply points to."""
        raise redis.RedisError("it is a Cluster, so its URL must start with redis+cluster://")

    @abstractmethod
    def doubt(self) -> None:
        """A node has failed, so its work may have passed to another."""

    def close(self) -> None:
        for node in list(self._nodes.values()):
            node.close()


class Single(Topology):
    def __init__(self, settings: dict[str, Any]) -> None:
        self._node = Node(settings)
        local = ("path", "connection_class") if "path" in settings else ()  # replicas are on TCP
        super().__init__({key: value for key, value in settings.items() if key not in local})

    def node_for(self, command: Command) -> Node:
        return self._node

    def masters(self) -> list[Node]:
        return [self._node]

    def doubt(self) -> None:
        """There is no other."""

    def close(self) -> None:
        self._node.close()
        super().close()


class _Watched(Topology):
    """Keeps its map current from a thread, since a deposed master does not always know it."""

    def __init__(self, settings: dict[str, Any], seeds: Sequence[Address]) -> None:
        super().__init__(settings)
        self.node_at(seeds[0])  # so that bad settings are refused at once
        self._doubted, self._closed = threading.Event(), False
        self._watcher = threading.Thread(target=self._watch, name="redis map", daemon=True)

    @abstractmethod
    def _survey(self) -> None:
        """Ask where things are now, or raise `RedisError`."""

    def _watch(self) -> None:
        while True:
            self._doubted.wait(_POLL_SECONDS)
            self._doubted.clear()
            if self._closed:
                return
            with suppress(Exception):  # calls report what is wrong; this must go on
                self._survey()

    def doubt(self) -> None:
        self._doubted.set()

    def close(self) -> None:
        self._closed = True
        self._doubted.set()
        self._watcher.join()
        super().close()


def _ask_any(nodes: list[Node], question: Command) -> tuple[Node, Any]:
    """The first answer that is not empty. Whoever gave it is asked first next time."""
    failure: Exception = redis.ConnectionError("no server knows of it")
    for node in list(nodes):
        try:
            reply = node.ask(question)
        except redis.RedisError as error:
            failure, reply = error, None
        if reply:
            nodes[:] = [node, *(other for other in nodes if other is not node)]
            return node, reply
    raise redis.ConnectionError(str(failure))


class Sentinels(_Watched):
    def __init__(
        self, settings: dict[str, Any], seeds: Sequence[Address], name: str, password: str | None
    ) -> None:
        super().__init__(settings, seeds)
        own = {key: value for key, value in settings.items() if key not in ("db", "username")}
        own["password"] = password
        self._sentinels = [Node(own | {"host": host, "port": port}) for host, port in seeds]
        self._name = name
        self._master: Node | None = None
        self._watcher.start()

    def _survey(self) -> None:
        question = (b"SENTINEL", b"GET-MASTER-ADDR-BY-NAME", self._name)
        try:
            _, (host, port) = _ask_any(self._sentinels, question)
        except redis.ConnectionError as error:
            raise redis.ConnectionError(
                f"no Sentinel names the master {self._name}: {error}"
            ) from None
        self._master = self.node_at((host.decode(), int(port)))

    def node_for(self, command: Command) -> Node:
        if self._master is None:
            self._survey()
        assert self._master
        return self._master

    def masters(self) -> list[Node]:
        return [self.node_for(())]

    def close(self) -> None:
        super().close()
        for sentinel in self._sentinels:
            sentinel.close()


class Cluster(_Watched):
    """Over TLS, if the URL gives host names, each node is reached by the one that it announces,
    since its certificate need not hold its IP address.
    """

    undivided = False

    def __init__(self, settings: dict[str, Any], seeds: Sequence[Address]) -> None:
        self._names: dict[Address, str] = {}
        self._by_name = "connection_class" in settings and not all(_is_ip(h) for h, _ in seeds)
        super().__init__(settings, seeds)
        self._seeds = self._informants = [self.node_at(seed) for seed in seeds]
        self._slots: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        self._watcher.start()

    def node_at(self, address: Address) -> Node:
        return super().node_at((self._names.get(address) or address[0], address[1]))

    def _survey(self) -> None:
        asked, ranges = _ask_any(self._informants, (b"CLUSTER", b"SLOTS"))
        slots: list[Node | None] = [None] * REDIS_CLUSTER_HASH_SLOTS
        known = [asked, *self._seeds]
        for first, last, *servers in ranges:
            nodes = [self._listed(asked, *server) for server in servers]
            slots[first : last + 1] = nodes[:1] * (last + 1 - first)
            known += nodes
        self._slots, self._informants = slots, list(dict.fromkeys(known))

    def _listed(self, asked: Node, host: bytes | None, port: int, *more: Any) -> Node:
        address = host.decode() if host else self._host_of(asked), port
        if self._by_name and more[1:]:  # after its id, from Redis 7
            details = dict(zip(more[1][::2], more[1][1::2], strict=True))
            self._names[address] = details.get(b"hostname", b"").decode()
        return self.node_at(address)

    def _host_of(self, node: Node) -> str:
        return next(host for (host, _), each in list(self._nodes.items()) if each is node)

    def _learn_names(self) -> None:
        """For a node that is taking its first slot, which the map of slots leaves out."""
        _, table = _ask_any(self._informants, (b"CLUSTER", b"NODES"))
        for host, port, name in _NODE.findall(table.decode()):
            self._names[host, int(port)] = name

    def node_for(self, command: Command) -> Node:
        slot = key_slot(key_of(command))
        if self._slots[slot] is None:
            self._survey()
        if node := self._slots[slot]:
            return node
        raise redis.ConnectionError(f"no node of the Cluster serves slot {slot}")

    def masters(self) -> list[Node]:
        if self._slots[0] is None:
            self._survey()
        return [node for node in dict.fromkeys(self._slots) if node]

    def follow(self, redirection: AskError) -> Node:
        address = redirection.host or self._host_of(self._informants[0]), redirection.port
        if self._by_name and address not in self._names and _is_ip(address[0]):
            self._learn_names()
        node = self.node_at(address)
        if isinstance(redirection, MovedError):
            self._slots[redirection.slot_id] = node
        return node


def _is_ip(host: str) -> bool:
    with suppress(ValueError):
        return bool(ip_address(host))
    return False
