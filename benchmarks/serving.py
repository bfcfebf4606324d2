"""What serving costs on Redis: CPU beside a bare gRPC echo, latency under load, and memory."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle

import numpy as np

from benchmarks.reporting import show
from benchmarks.serving_rig import SKILLS, Rig, rig

_CLASS = [f"learner-{n}" for n in range(256)]
_BATCH = 64
_ROUNDS = 21


def _operations(on: Rig) -> dict[str, tuple[Callable[[], object], int]]:
    """Each as a call, and the events that it records."""
    client, course, learners = on.client, on.course, cycle(_CLASS)
    newcomers = (f"imported-{n}" for n in count())

    def single(method: Callable[..., object]) -> Callable[[], object]:
        def call() -> object:
            event = on.event()
            details = {"event_id": event.id, "duration": 12.5, "decision_id": event.decision_id}
            return method(course, next(learners), event.interaction, **details)

        return call

    def batch() -> object:
        return client.record_batch(course, [(next(learners), on.event()) for _ in range(_BATCH)])

    def history() -> object:
        names = [next(newcomers) for _ in range(10)]
        return client.record_batch(course, [(n, on.event()) for n in names for _ in range(50)])

    return {
        "record one event": (single(client.record), 1),
        "Step, both services": (single(client.step), 1),
        f"an event in a batch of {_BATCH} learners": (batch, _BATCH),
        "an event in an import, 50 to a learner": (history, 500),
    }


def costs(on: Rig) -> None:
    rows = []
    for name, (job, events) in _operations(on).items():
        seconds, echoes = on.cost(job, max(3, 150 // events), rounds=_ROUNDS)
        rows.append((name, f"{seconds / events * 1e6:.0f}", f"{echoes / events:.2f}"))
    for name, bare in (("one hop", on.bare_stack[:1]), ("two hops", on.bare_stack)):
        seconds, echoes = on.cost(bare[-1].call, 150, bare, _ROUNDS)
        rows.append((f"bare stack, {name} and a SET", f"{seconds * 1e6:.0f}", f"{echoes:.2f}"))
    show(f"The servers' CPU, on a course of {SKILLS} skills", ("", "µs", "echo calls"), rows)


def under_load(on: Rig, seconds: float = 5) -> None:
    """Open loop: each call is timed from when it was due, whether or not earlier ones are done."""
    rows = []
    for name, (job, _) in list(_operations(on).items())[:2]:

        def timed(due: float, job: Callable[[], object] = job) -> float:
            job()
            return time.perf_counter() - due

        for rate in (100, 200, 400, 800):
            start = time.perf_counter()
            with ThreadPoolExecutor(32) as pool:
                calls = []
                for due in start + on.rng.exponential(1 / rate, int(rate * seconds)).cumsum():
                    time.sleep(max(0, due - time.perf_counter()))
                    calls.append(pool.submit(timed, due))
            done = len(calls) / (time.perf_counter() - start)
            middle, tail = np.percentile([call.result() for call in calls], (50, 99)) * 1e3
            rows.append((name, rate, f"{done:.0f}", f"{middle:.1f}", f"{tail:.1f}"))
    header = ("", "offered a second", "done a second", "p50 ms", "p99 ms")
    show(
        "Open-loop load, with the generator, Redis and both services on this machine", header, rows
    )


def growth(on: Rig) -> None:
    def cost(names: list[str]) -> str:
        learners = cycle(names)
        record = on.client.record_batch
        return f"{on.cost(lambda: record(on.course, [(next(learners), on.event())]), 100)[1]:.2f}"

    rows = []
    for events, learners in ((10, 300), (10_000, 3)):
        names = [f"with-{events}-{n}" for n in range(learners)]
        on.fill(names, events)
        rows.append((f"after {events:,} events", cost(names)))
    for first, last in ((0, 10_000), (10_000, 100_000)):
        on.fill([f"crowd-{n}" for n in range(first, last)], 1)
        rows.append((f"among {last:,} learners", cost([f"crowd-{n}" for n in range(0, last, 11)])))
    show("Recording one event", ("", "echo calls"), rows)


def memory(on: Rig) -> None:
    def used() -> np.ndarray:
        keys = on.redis.call("KEYS", "tutelage:*")
        kinds = ((b":log", b":ids"), (b":cache",))
        usage = (("MEMORY", "USAGE", key, "SAMPLES", 0) for key in keys)
        sizes = [on.redis.call(*command) for command in usage]
        return np.array(
            [sum(s for k, s in zip(keys, sizes, strict=True) if k.endswith(e)) for e in kinds]
        )

    def sizes(events: int, packed: int) -> np.ndarray:
        on.redis.call("CONFIG SET", "hash-max-listpack-entries", packed)
        before = used()
        on.fill([f"sized-{events}-{packed}-{n}" for n in range(5)], events)
        return (used() - before) / 5 / (events, 1)

    rows = []
    for events in (20, 100, 1000, 5000):
        (usual, _), (shipped, cache) = sizes(events, 512), sizes(events, 2048)
        rows.append((f"{events:,}", f"{shipped:.0f}", f"{usual:.0f}", f"{cache:.0f}"))
    header = (
        "a learner's events",
        "bytes an event, with deduplication",
        "with Redis's default settings",
        "bytes of belief and progress",
    )
    show("Redis memory", header, rows)


def main() -> None:
    with rig() as on:
        memory(on)
        on.fill(_CLASS, 30)
        costs(on)
        under_load(on)
        growth(on)
