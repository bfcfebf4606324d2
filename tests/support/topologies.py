"""Groups of real Redis servers, with passwords: behind a Sentinel, or in a Cluster.

They are slow to give up on a server until a test asks for a failover, since on a busy machine they
would otherwise make their own.
"""

from contextlib import ExitStack, contextmanager
from itertools import combinations
from urllib.parse import quote

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from tests.support.processes import DURABLE, RedisServer, free_port, wait_until

PASSWORD = "p@ss/w,rd"
LOGIN = f":{quote(PASSWORD, safe='')}@"
HOST = "127.0.0.1"

_PATIENT_MS, _HASTY_MS = 120_000, 1000


class _Group(ExitStack):
    def __init__(self, binary, directory):
        super().__init__()
        self._binary, self._directory, self.servers = binary, directory, []

    def __enter__(self):
        try:
            self._form()
        except BaseException:
            self.close()
            raise
        return self

    def _add(self, *settings):
        settings += (*DURABLE, "--masterauth", PASSWORD, "--repl-diskless-sync-delay", 0)
        folder = self._directory / str(len(self.servers))
        server = RedisServer(self._binary, folder, *settings, password=PASSWORD)
        self.callback(server.kill)
        self.servers.append(server)
        return server


def wait_for_replica(master):
    """Until a replica has all that the master has, and is being sent its writes."""
    with master.connect() as connection:
        wait_until(lambda: connection.info("replication")["connected_slaves"])
        connection.publish("anyone", "there?")  # which is replicated, and stores nothing
        wait_until(lambda: connection.wait(1, 1000))


class Sentinel(RedisServer):
    def ready(self):
        return "+monitor" in self.log.read_text()


class Replicated(_Group):
    """A master and a replica behind one Sentinel. `url` waits for the replica."""

    def _form(self):
        self.master, self.replica = self._add(), self._add()
        self._follow()
        config = self._directory / "sentinel.conf"
        config.write_text(
            f"sentinel monitor main {HOST} {self.master.port} 1\n"
            f"sentinel auth-pass main {PASSWORD}\n"
            f"sentinel down-after-milliseconds main {_PATIENT_MS}\n"
            "sentinel failover-timeout main 5000\n"
        )
        folder = self._directory / "sentinel"
        self.sentinel = Sentinel(
            self._binary, folder, "--sentinel", password="watchword", config=config
        )
        self.callback(self.sentinel.kill)
        self.url_without_wait = (
            f"redis+sentinel://{LOGIN}{HOST}:{self.sentinel.port}/main/1"
            "?sentinel_password=watchword"
        )
        self.url = f"{self.url_without_wait}&wait=1"

    def fail_over(self):
        """Have the Sentinel promote the replica: because the master is dead, or else by order."""
        wait_until(self._replica_is_known)
        if self.master.alive:
            self.sentinel.call("SENTINEL", "FAILOVER", "main")
        else:
            self._give_up_after(_HASTY_MS)
        wait_until(lambda: f"{self.master.port} {HOST} {self.replica.port}" in self._switch())
        self._give_up_after(_PATIENT_MS)
        self.master, self.replica = self.replica, self.master

    def rejoin(self):
        """Make the old master a replica, which the Sentinel would take some 10 s to do."""
        if not self.replica.alive:
            self.replica.start()
        self._follow()

    def _follow(self):
        self.replica.call("REPLICAOF", HOST, self.master.port)
        wait_for_replica(self.master)

    def _give_up_after(self, milliseconds):
        self.sentinel.call("SENTINEL", "SET", "main", "down-after-milliseconds", milliseconds)

    def _switch(self):
        lines = self.sentinel.log.read_text().splitlines()
        return next((line for line in reversed(lines) if "+switch-master" in line), "")

    def _replica_is_known(self):
        with self.sentinel.connect() as connection:
            found = connection.sentinel_slaves("main")
        return any(each["flags"] == each["role-reported"] == "slave" for each in found)


class Cluster(_Group):
    """Three masters, and perhaps a replica of each."""

    def __init__(self, binary, directory, replicated=False):
        super().__init__(binary, directory)
        self._replicated = replicated

    def _form(self):
        buses = {}
        for number in range(6 if self._replicated else 3):
            bus = free_port()
            server = self._add(
                *("--cluster-enabled", "yes", "--cluster-port", bus),
                *("--cluster-node-timeout", _PATIENT_MS),
                *("--cluster-replica-validity-factor", 0),
            )
            server.call("CLUSTER", "SET-CONFIG-EPOCH", number + 1)
            server.id, buses[server] = server.call("CLUSTER", "MYID"), bus
        masters, replicas = self.servers[:3], self.servers[3:]
        edges = [REDIS_CLUSTER_HASH_SLOTS * number // 3 for number in range(4)]
        for master, first, beyond in zip(masters, edges, edges[1:], strict=False):
            master.call("CLUSTER", "ADDSLOTSRANGE", first, beyond - 1)
        for one, other in combinations(self.servers, 2):
            one.call("CLUSTER", "MEET", HOST, other.port, buses[other])
        for server in self.servers:
            wait_until(lambda s=server: b"cluster_state:ok" in s.call("CLUSTER", "INFO"))
        self.replica_of = dict(zip(masters, replicas, strict=False))
        for master, replica in self.replica_of.items():
            replica.call("CLUSTER", "REPLICATE", master.id)
        for master in self.replica_of:
            wait_for_replica(master)
        hosts = ",".join(f"{HOST}:{server.port}" for server in masters[:2])
        self.url = f"redis+cluster://{LOGIN}{hosts}" + ("?wait=1" if replicas else "")

    def fail_over(self, dead):
        """Have the Cluster notice a dead master, and promote its replica."""
        self._give_up_after(_HASTY_MS)
        wait_until(self.replica_of[dead].is_master)
        self._give_up_after(_PATIENT_MS)

    def _give_up_after(self, milliseconds):
        for server in self.servers:
            if server.alive:
                server.call("CONFIG SET", "cluster-node-timeout", milliseconds)

    def errors(self, name):
        """How many times the nodes have given an error, such as ASK."""
        counts = (server.info("errorstats").get(f"errorstat_{name}") for server in self.servers)
        return sum(found["count"] for found in counts if found)

    @contextmanager
    def moving(self, source, target):
        """Hand over every slot of `source` that is in use. Yields what copies their keys."""
        slots = {key_slot(key) for key in source.call("KEYS", "*")}

        def mark(server, *state):
            with server.connect() as connection, connection.pipeline(transaction=False) as pipe:
                for slot in slots:
                    pipe.execute_command("CLUSTER", "SETSLOT", slot, *state)
                pipe.execute()

        def copy_keys():
            place = (HOST, target.port, "", 0, 60_000, "AUTH", PASSWORD)
            with source.connect() as connection:
                for key in connection.keys("*"):
                    if key_slot(key) in slots:
                        connection.execute_command("MIGRATE", *place, "KEYS", key)

        mark(target, "IMPORTING", source.id)
        mark(source, "MIGRATING", target.id)
        yield copy_keys
        for server in (target, source):
            mark(server, "NODE", target.id)
