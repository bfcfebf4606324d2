"""The services as real processes on a durable Redis, beside a bare echo server. Linux only."""

import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import grpc
import numpy as np

from benchmarks import echo_server
from benchmarks.skills_tasks import flat_task, made_up_skills
from tests.support.processes import Process, RedisServer, Service
from tutelage import Answer, Client, Event

SKILLS, ITEMS = 100, 500


class Bare(Process):
    """One of `echo_server`'s."""

    def __init__(self, log: Path, *target: str) -> None:
        super().__init__([sys.executable, "-m", echo_server.__name__, *target], log)
        self._method = grpc.insecure_channel(self.address).unary_unary(echo_server.METHOD)

    def call(self) -> object:
        return self._method(b"x" * 100)

    def ready(self) -> bool:
        self.address = self.log.read_text().rpartition(" ")[2].strip()
        return self.log.read_text().endswith("\n")


@dataclass
class Rig:
    redis: RedisServer
    services: Sequence[Process]
    echo: Bare
    bare_stack: tuple[Bare, Bare]
    client: Client
    course: str
    rng: np.random.Generator

    def event(self) -> Event:
        """As a platform would send one: with a UUID, a duration and its decision's id."""
        answer = Answer(f"q{self.rng.integers(ITEMS)}", float(self.rng.random() < 0.5))
        return Event(str(uuid.uuid4()), answer, None, 12.5, uuid.uuid4().hex[:16])

    def fill(self, learners: Sequence[str], events: int) -> None:
        rows = ((learner, self.event()) for learner in learners for _ in range(events))
        assert not any(
            r.error for r in self.client.record_stream(self.course, rows, batch_size=500)
        )

    def cost(
        self, job: Callable[[], object], calls: int, of: Sequence[Process] = (), rounds: int = 9
    ) -> tuple[float, float]:
        """CPU seconds `of` some servers for a call, and that in echo calls. Medians of turns."""
        found = np.array(
            [
                (
                    cpu_of(of or self.services, job, calls),
                    cpu_of([self.echo], self.echo.call, 300),
                )
                for _ in range(rounds)
            ]
        )
        return np.median(found[:, 0]), np.median(found[:, 0] / found[:, 1])


def cpu_of(processes: Sequence[Process], job: Callable[[], object], calls: int) -> float:
    def used() -> float:  # the clock ids that clock_getcpuclockid would give
        return sum(time.clock_gettime(~each.process.pid << 3 | 2) for each in processes)

    before = used()
    for _ in range(calls):
        job()
    return (used() - before) / calls


@contextmanager
def rig() -> Iterator[Rig]:
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))

        def started(process: Process) -> Process:
            running.callback(process.kill)
            return process

        binary = shutil.which("redis-server") or sys.exit("There is no redis-server: make tools")
        redis = started(
            RedisServer(binary, folder, "--appendonly", "yes", "--appendfsync", "always")
        )
        common = ("--port", 0, "--redis-url", redis.url)
        state = started(Service(folder / "state.log", "learner-state", *common))
        policy = started(
            Service(folder / "policy.log", "policy", *common, "--address", state.address)
        )
        echo = started(Bare(folder / "echo.log"))
        store = started(Bare(folder / "store.log", redis.url))
        relay = started(Bare(folder / "relay.log", store.address))
        client = running.enter_context(
            Client(state.address, policy_address=policy.address, timeout=60)
        )
        course = client.apply_course(flat_task(made_up_skills(SKILLS), 0, SKILLS, ITEMS)).course.id
        yield Rig(
            redis, (state, policy), echo, (store, relay), client, course, np.random.default_rng(0)
        )
