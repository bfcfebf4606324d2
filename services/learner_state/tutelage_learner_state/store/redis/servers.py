"""Every Redis server that holds the data, replicas included, and the files that each keeps."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import NamedTuple

import redis

from tutelage_learner_state.store.redis.nodes import Node
from tutelage_learner_state.store.redis.topologies import Topology


class File(NamedTuple):
    """A kind of file, the command that rewrites it, and the field of INFO for how that went."""

    name: str
    command: bytes
    status: str


_LOG = File("append-only file", b"BGREWRITEAOF", "aof_last_bgrewrite_status")
_SNAPSHOT = File("snapshot", b"BGSAVE", "rdb_last_bgsave_status")


class Server(NamedTuple):
    """A server as it was found.

    Attributes:
        info: What INFO gave. It is empty if the server could not be asked.
        offset: How far a replica must have followed its master, to have all that the master had.
    """

    node: Node
    info: dict[str, str]
    offset: int = 0

    def files(self) -> list[File]:
        logs = [_LOG] if self.info.get("aof_enabled") == "1" else []
        return [*logs, _SNAPSHOT] if self._has_snapshot() else logs

    def _has_snapshot(self) -> bool:
        told = self.info.get
        if (
            told("rdb_saves", "0") != "0"
            or told("rdb_last_bgsave_time_sec", "-1") != "-1"
            or (told("aof_enabled") != "1" and told("rdb_last_load_keys_loaded", "0") != "0")
            # A replica keeps the snapshot that it was sent, and any master may have been a replica.
            or told("role") == "slave"
            or told("repl_backlog_active") == "1"
        ):
            return True
        with suppress(redis.ResponseError):
            return list(self.node.ask((b"CONFIG", b"GET", b"save"))[1:]) != [b""]
        return True

    def obstacle(self, file: File) -> str:
        """Why the file cannot be rewritten, if there is a reason."""
        # A command is checked as it is queued, so this tries it without running it.
        (_, reply, _), _ = self.node.exchange([(b"MULTI",), (file.command,), (b"DISCARD",)])
        if isinstance(reply, Exception):
            return f"Redis forbids {file.command.decode()}"
        return f"the last {file.command.decode()} failed" * (self.info.get(file.status) == "err")


def find_servers(topology: Topology) -> list[Server]:
    """The masters, their replicas, and theirs. They are asked at once, as some may never answer."""
    with ThreadPoolExecutor(32) as pool:
        found = level = list(pool.map(_asked, topology.masters()))
        while level:
            known = {server.node for server in found}
            followers = [(n, s) for s in level for n in _replicas(topology, s) if n not in known]
            level = list(pool.map(lambda pair: _asked(*pair), followers))
            found = found + level
    return found


def _asked(node: Node, master: Server | None = None) -> Server:
    with suppress(redis.RedisError):
        info = node.info()
        if master is None:
            return Server(node, info)
        # From here, the address that a master knows a replica by may be that of another Redis.
        if info.get("role") == "slave" and info["master_replid"] == master.info["master_replid"]:
            return Server(node, info, master.offset or int(master.info["master_repl_offset"]))
    return Server(node, {})


def _replicas(topology: Topology, server: Server) -> list[Node]:
    lines = (text for name, text in server.info.items() if name.removeprefix("slave").isdigit())
    listed = (dict(field.partition("=")[::2] for field in line.split(",")) for line in lines)
    return [topology.node_at((each["ip"], int(each["port"]))) for each in listed]
