"""Replicas of each role, as processes on loopback."""

import re
import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from tests.faults.load import persist
from tests.support.processes import Service, free_port, wait_until
from tutelage import Client, NotFound


def address_of(ports):
    """A gRPC target that spreads calls over the ports, as a headless Service does."""
    return "ipv4:" + ",".join(f"127.0.0.1:{port}" for port in ports)


def together(function, things):
    with ThreadPoolExecutor() as pool:
        return list(pool.map(function, things))


class Deployment(ExitStack):
    def __init__(self, folder, store, broker, replicas=1, store_timeout=30):
        super().__init__()
        self.store, self.broker, self._folder = store, broker, folder
        self.state_ports = [free_port() for _ in range(replicas)]
        self._policy_ports = [free_port() for _ in range(replicas)]
        self._settings = ["--redis-url", store.url, "--store-timeout", store_timeout]
        self._settings += ["--broker-url", broker.url]

    def __enter__(self):
        states = [("learner-state", port, *self._settings) for port in self.state_ports]
        address = address_of(self.state_ports)
        policies = [("policy", port, "--address", address) for port in self._policy_ports]
        try:
            self.services = together(lambda arguments: self._serve(*arguments), states + policies)
        except BaseException:
            self.close()
            raise
        self.roles = {
            "learner-state": self.services[: len(states)],
            "policy": self.services[len(states) :],
        }
        return self

    def _serve(self, role, port, *settings):
        settings += ("--drain-seconds", 0.2)
        service = Service(self._folder / f"{role}-{port}.log", role, "--port", port, *settings)
        self.callback(service.kill)
        return service

    @contextmanager
    def client(self, retries=0):
        """For one test, which finds everything running whatever the last one did."""
        for processes in ({*self.store.servers, *self.broker.servers}, self.services):
            together(_revive, processes)
        policy = address_of(self._policy_ports)
        with Client(
            address_of(self.state_ports), policy_address=policy, timeout=60, retries=retries
        ) as client:
            self._wait_for_policies()
            yield client
        for service in self.services:
            assert "Traceback" not in service.log.read_text()

    def wait_for_callers(self, service):
        """Until the test's client, and each policy if it calls `service`, has connected again."""
        policies = self.roles["policy"]
        callers = 1 if service in policies else 1 + len(policies)
        wait_until(lambda: _connections_to(service) >= callers)

    def _wait_for_policies(self):
        """Until each reaches learner-state, which it tries only every so often."""
        for port in self._policy_ports:
            with Client(f"127.0.0.1:{port}", retries=0, timeout=60) as client, suppress(NotFound):
                persist(lambda: client.next_action("no-such-course", "s"))


def _connections_to(service):
    port, established = int(service.address.rpartition(":")[2]), "01"
    tables = "".join(path.read_text() for path in Path("/proc/net").glob("tcp*"))
    return len(re.findall(rf": \w+:{port:04X} \S+ {established} ", tables))


def _revive(process):
    if process.alive:
        process.send(signal.SIGCONT)
    else:
        process.start()
