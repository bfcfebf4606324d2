"""What a refit costs beside the last release's, shared between two workers, and to teaching.

It also times the other readers of a whole log. The services are real processes. Linux only.
"""

import shutil
import sys
import time
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import count, groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import last_release
from benchmarks.reporting import show
from tests.support.courses import course as course_file
from tests.support.processes import TUTELAGE, Process, RedisServer, Service
from tutelage import Aborted, Answer, Arm, Client, Event, Refit
from tutelage.cli.output import say
from tutelage.core.keys import DEFAULT_TENANT
from tutelage.core.learners import LearnerSummary
from tutelage.formats.logs.export import WRITERS
from tutelage.report.sources import survey_course
from tutelage_learner_state.logs.event_codec import encode
from tutelage_learner_state.store.base import Append, Scope
from tutelage_learner_state.store.redis.store import RedisStore

SKILLS, ITEMS, LENGTH, RUN = 100, 500, 100, 10
NEVER_PROMOTED = {"margin": 1e6}  # so that each refit of a course meets the same live release
READ_EVENTS = 20_000
FLOOR = 1 / 5

Log = list[Event]


def simulated_logs(learners: int) -> Iterator[Log]:
    """BKT learners, who each practise a few skills in runs, as a platform would record them."""
    rng, start = np.random.default_rng(0), datetime(2024, 1, 1, tzinfo=UTC)
    init, learn, guess, slip = rng.uniform(
        (0.1, 0.05, 0.1, 0.03), (0.6, 0.3, 0.3, 0.15), (SKILLS, 4)
    ).T
    for _ in range(learners):
        skill = np.repeat(rng.choice(SKILLS, LENGTH // RUN, replace=False), RUN)
        own = skill[::RUN]
        learned = np.where(rng.random(len(own)) < init[own], 0, rng.geometric(learn[own]))
        known = np.arange(LENGTH) % RUN >= np.repeat(learned, RUN)
        right = rng.random(LENGTH) < np.where(known, 1 - slip[skill], guess[skill])
        items = skill + SKILLS * rng.integers(ITEMS // SKILLS, size=LENGTH)
        yield [
            Event(
                str(uuid.uuid4()),
                Answer(f"q{item}", float(score)),
                start + timedelta(seconds=20.001 * at),
                12.5,
                uuid.uuid4().hex[:16],
            )
            for at, (item, score) in enumerate(zip(items.tolist(), right.tolist(), strict=True))
        ]


def family(process: Process) -> list[int]:
    """A service and its children, which are the rest of its process group."""
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(path.read_text().rpartition(")")[2].split()[2]) == process.process.pid:
                found.append(int(path.parent.name))
    return found


def cpu_of(processes: Sequence[Process], job: Callable[[], object]) -> list[float]:
    """The CPU seconds that each spent during a job."""

    def used() -> list[float]:  # the clock ids that clock_getcpuclockid would give
        return [
            sum(time.clock_gettime(~pid << 3 | 2) for pid in family(each)) for each in processes
        ]

    before = used()
    job()
    return np.subtract(used(), before).tolist()


def peak_bytes(process: Process) -> int:
    lines = (Path(f"/proc/{pid}/status").read_text() for pid in family(process))
    return 1024 * sum(int(text.partition("VmHWM:")[2].split()[0]) for text in lines)


class Bench:
    def __init__(self, folder: Path, redis: RedisServer) -> None:
        self._folder, self._redis, self._numbers = folder, redis, count()

    @contextmanager
    def serving(self, program: Sequence[str], *arguments: object) -> Iterator[Service]:
        log = self._folder / f"{next(self._numbers)}.log"
        service = Service(log, *arguments, "--redis-url", self._redis.url, program=program)
        try:
            yield service
        finally:
            service.kill()

    @contextmanager
    def roles(self, program: Sequence[str]) -> Iterator[tuple[Client, Service, Service]]:
        with (
            self.serving(program, "learner-state", "--port", 0) as state,
            self.serving(program, "worker", "--address", state.address) as worker,
            Client(state.address, timeout=60) as client,
        ):
            yield client, state, worker

    def course(self, client: Client, events: int, **settings: object) -> str:
        """A course whose log is written straight to the store, which is much the quickest way."""
        skills = {f"k{n}": {} for n in range(SKILLS)}
        items = {f"q{n}": [f"k{n % SKILLS}"] for n in range(ITEMS)}
        name = client.apply_course(course_file(skills, items, **settings)).course.id
        with closing(RedisStore(self._redis.url)) as store:
            for number, log in enumerate(simulated_logs(events // LENGTH)):
                entries = [(event.id, encode(event)) for event in log]
                store.append(Scope(DEFAULT_TENANT, name), [Append(f"s{number}", 0, entries)])
        return name


def refit(
    client: Client,
    course: str,
    meanwhile: Callable[[], object] = lambda: time.sleep(0.5),
    model: str = "bkt",
) -> Refit:
    job = client.start_refit(course, model=model)
    while not (job := client.get_refit(course, job.id)).state.final:
        meanwhile()
    return job


def refit_cost(client: Client, course: str, events: int, *processes: Process) -> list[float]:
    def run() -> None:
        outcome = refit(client, course).outcome
        assert outcome.comparison, outcome
        assert outcome.events == events

    return cpu_of(processes, run)


def edited_refit(bench: Bench, client: Client, worker: Process, events: int) -> tuple[str, float]:
    """How a refit ends while its title keeps changing, and its CPU over a quiet one's."""
    quiet, busy = (bench.course(client, events) for _ in range(2))
    values, ended = client.get_course(busy)[1], []

    def edit() -> None:
        with suppress(Aborted):  # by the promotion
            client.apply_course(values | {"title": uuid.uuid4().hex})
        time.sleep(0.1)

    (usual,) = cpu_of([worker], lambda: refit(client, quiet))
    (spent,) = cpu_of([worker], lambda: ended.append(refit(client, busy, edit)))
    return "promoted" if ended[0].outcome.promoted else ended[0].state.value, spent / usual


def slowdown(bench: Bench, program: Sequence[str], course: str) -> float:
    """The median latency of a `Step` under `serve` during a refit, over that between refits."""
    with (
        bench.serving(program, "--port", 0, "--refit-interval", 0) as server,
        Client(server.address, timeout=60) as client,
    ):
        taught, rng = bench.course(client, 0), np.random.default_rng(0)

        def step(latencies: list[float]) -> None:
            time.sleep(0.01)
            start = time.perf_counter()
            client.step(taught, f"s{rng.integers(50)}", item=f"q{rng.integers(ITEMS)}", score=1)
            latencies.append(time.perf_counter() - start)

        refit(client, course)
        idle, busy = [], []
        while len(busy) < 300:
            for _ in range(60):
                step(idle)
            refit(client, course, lambda: step(busy))
        return float(np.median(busy) / np.median(idle))


class ListingClient(Client):
    """Reads logs as the last release's exports and reports did."""

    def read_logs(
        self, course: str, learners: Iterable[LearnerSummary], **_: bool
    ) -> Iterator[tuple[LearnerSummary, Log]]:
        listed = {learner.id: learner for learner in learners}
        for name, rows in groupby(self.list_events(course), lambda row: row[0]):
            yield listed[name], [event for _, event in rows]


def readers(client: Client, state: Service, course: str) -> Iterator[tuple[str, float, float]]:
    """The CPU of the client and learner-state together, through ListEvents and through ReadLogs."""
    client.start_experiment(course, [Arm(name="a"), Arm(name="b", teacher="random")])
    jobs = {
        "export": lambda reader: WRITERS["csv"](BytesIO(), reader.export_events(course)),
        "report": lambda reader: survey_course(reader, course),
        "experiment report": lambda reader: reader.report_experiment(course),
    }

    def cost(job: Callable[[Client], object], reader: Client) -> float:
        start = time.process_time()
        return cpu_of([state], lambda: job(reader))[0] + time.process_time() - start

    with ListingClient(state.address, timeout=60) as listing:
        for name, job in jobs.items():
            yield name, cost(job, listing), cost(job, client)
    client.end_experiment(course)


def main(events: int = 1_000_000) -> None:
    with ExitStack() as running:
        folder = Path(running.enter_context(TemporaryDirectory()))
        binary = shutil.which("redis-server") or sys.exit("There is no redis-server: make tools")
        running.callback((redis := RedisServer(binary, folder / "redis")).kill)
        bench, old, few = Bench(folder, redis), last_release.check_out(folder / "last"), 50_000

        with bench.roles(old) as (client, state, worker):
            small, large = (bench.course(client, n, refit=NEVER_PROMOTED) for n in (few, events))
            refit(client, small)  # which loads the kernels
            before = refit_cost(client, large, events, state, worker)
            edits = [edited_refit(bench, client, worker, few)]
        slowdowns = [slowdown(bench, program, small) for program in (old, TUTELAGE)]

        with bench.roles(TUTELAGE) as (client, state, worker):
            refit(client, small)
            idle = peak_bytes(worker)
            after = refit_cost(client, large, events, state, worker)
            memory = (peak_bytes(worker) - idle) / (events - few)
            edits.append(edited_refit(bench, client, worker, few))
            with bench.serving(TUTELAGE, "worker", "--address", state.address) as second:
                for _ in range(2):  # so that each has loaded the kernels
                    refit(client, large)
                shared = refit_cost(client, large, events, state, worker, second)
            reading = list(readers(client, state, bench.course(client, READ_EVENTS)))

    show(
        f"CPU seconds for a bkt refit of {events:,} events",
        ("", "learner-state", "workers", "of the last release's"),
        [
            (
                name,
                f"{cpu[0]:.2f}",
                " + ".join(f"{each:.2f}" for each in cpu[1:]),
                f"1/{sum(before) / sum(cpu):.1f}",
            )
            for name, cpu in (
                ("the last release", before),
                ("one worker", after),
                ("two workers", shared),
            )
        ],
    )
    say(
        f"The busier of two workers spent {max(shared[1:]) / after[1]:.2f} of what one does alone.",
        f"A worker takes {idle / 1e6:.0f} MB, and {memory:.0f} bytes more for each event.",
    )
    show(
        f"During a refit of {few:,} events",
        ("", "the last release", "this one"),
        [
            (
                "a Step's median latency under serve, over idle",
                *(f"{each:.2f}" for each in slowdowns),
            ),
            (
                "with the title edited: the worker's CPU, over quiet",
                *(f"{cost:.2f}, {end}" for end, cost in edits),
            ),
        ],
    )
    show(
        f"CPU seconds to read {READ_EVENTS:,} events, client and learner-state together",
        ("", "ListEvents", "ReadLogs", "ratio"),
        [(name, f"{was:.2f}", f"{now:.2f}", f"{now / was:.2f}") for name, was, now in reading],
    )
    assert sum(after) <= FLOOR * sum(before)
    assert edits[1][0] == "promoted"
