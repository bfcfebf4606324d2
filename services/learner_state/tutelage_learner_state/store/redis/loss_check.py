"""Settings under which Redis loses what it has acknowledged.

They are read with INFO, since managed services hide CONFIG.
"""

import time

import redis

from tutelage.core.errors import Unavailable
from tutelage_learner_state.store.redis.nodes import Node

_TRUSTED_SECONDS = 1.0


def losses(node: Node) -> list[str]:
    """Each way in which a master can lose events, with its cure."""
    try:
        info = node.info()
    except redis.ResponseError as error:
        return [f"it does not tell its settings, so allow the INFO command ({error})"]
    if info.get("role") == "slave":
        node.close()  # its address may lead to a master by now
        if info.get("slave_read_only") == "0":
            return ["it is a replica, whose own writes do not last, so name its master"]
        return []  # it acknowledges nothing
    found = []
    policy = info.get("maxmemory_policy", "unknown")
    # The volatile policies too, since the fence around an erased learner has a time to live.
    if policy != "noeviction" and info.get("maxmemory") != "0":
        found.append(f"it evicts keys by {policy}, so set maxmemory-policy noeviction")
    if info.get("aof_enabled") != "1":
        found.append("it keeps no append-only file, so set appendonly yes")
    return found


def describe(found: list[str]) -> str:
    return f"Redis can lose acknowledged events: {'; '.join(dict.fromkeys(found))}"


def refusal(found: list[str]) -> str:
    return f"{describe(found)}; or accept that with --allow-data-loss"


class LossCheck:
    """Called before a write. It asks again after a second, and after any new connection, since
    that may be to a server that has been restarted or replaced.
    """

    def __init__(self) -> None:
        self._known: dict[Node, tuple[float, int, list[str]]] = {}

    def __call__(self, node: Node) -> None:
        until, connections, found = self._known.get(node, (0.0, 0, []))
        if (now := time.monotonic()) >= until or connections != node.connections_made:
            found = losses(node)
            self._known[node] = now + _TRUSTED_SECONDS, node.connections_made, found
        if found:
            raise Unavailable(f"the store takes no writes, as {refusal(found)}")
