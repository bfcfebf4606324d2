"""The Redis URLs that name a store or a broker.

    redis://host:port/db
    redis+sentinel://host:port,host:port/master[/db]
    redis+cluster://host:port,host:port

Each has a `rediss` form for TLS. redis-py reads the login and the options. This module adds the
lists of hosts and Sentinel's master, for which redis-py has no URL.
"""

from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

from redis.connection import parse_url

_DEFAULT_PORTS = {"sentinel": 26379, "cluster": 6379}


class RedisUrl(NamedTuple):
    """A URL taken apart.

    Attributes:
        topology: "sentinel", "cluster", or empty for a single server.
        hosts: The Sentinels, the Cluster's known nodes, or the single server.
        master: The name that the Sentinels know the master by.
        settings: The login, the database and every option, as redis-py's connections take them.
    """

    topology: str
    tls: bool
    hosts: list[tuple[str, int]]
    master: str
    settings: dict[str, Any]


def parse_redis_url(url: str) -> RedisUrl:
    """Raises `ValueError`, whose message must not be shown since it can quote the password."""
    parts = urlsplit(url)
    scheme, _, topology = parts.scheme.partition("+")
    login, at, listed = parts.netloc.rpartition("@")
    hosts = [urlsplit(f"//{host}") for host in listed.split(",")]
    master, database = "", parts.path.strip("/")
    if topology == "sentinel":
        master, _, database = database.partition("/")
    path = parts.path if scheme == "unix" else ""
    single = f"{scheme}://{login}{at}{hosts[0].netloc}{path}?{parts.query}"
    settings: dict[str, Any] = parse_url(single)  # type: ignore[no-untyped-call]
    if database and scheme != "unix":
        settings.setdefault("db", int(database))  # redis-py would take a bad one to be 0
    if topology:
        valid = topology in _DEFAULT_PORTS and all(host.hostname for host in hosts)
    else:
        valid = len(hosts) == 1
    if not valid or (topology == "cluster" and settings.get("db")):
        raise ValueError("not a Redis URL")
    port = _DEFAULT_PORTS.get(topology, 6379)
    addresses = [(host.hostname or "localhost", host.port or port) for host in hosts]
    return RedisUrl(topology, scheme == "rediss", addresses, unquote(master), settings)
