"""Whether serving's cost follows the work: large cases beside small ones, in one run."""

import json
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from itertools import count, cycle
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.reporting import show
from benchmarks.serving_rig import ITEMS, SKILLS, Rig, cpu_of, rig
from benchmarks.skills_tasks import flat_task, made_up_skills
from tests.support.processes import Service
from tutelage import Answer, Client, Event, TutelageError
from tutelage_learner_state.logs.event_codec import encode
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope

Job = Callable[[], object]

_LONG = 30_000
_START = datetime(2024, 1, 1, tzinfo=UTC)
_numbers = count()


def _course(name: str, skills: int = SKILLS, items: int = ITEMS) -> dict[str, object]:
    return flat_task(made_up_skills(skills), 0, skills, items) | {"id": name}


def _answer(second: float | None = None) -> Event:
    number = next(_numbers)
    when = None if second is None else _START + timedelta(seconds=second)
    return Event(f"e{number}", Answer(f"q{number * 7 % ITEMS}", float(number % 3 > 0)), when)


def _fill(on: Rig, course: str, rows: Iterator[tuple]) -> None:
    assert not any(r.error for r in on.client.record_stream(course, rows, batch_size=1000))


def _ratio(on: Rig, large: Job, small: Job, rounds: int = 15, before: Job = lambda: None) -> str:
    """The median of the servers' CPU for `large` over that for `small`, taken in turns."""
    found = []
    for _ in range(rounds):
        usual = cpu_of(on.services, small, 3)
        before()
        found.append(cpu_of(on.services, large, 1) / usual)
    return f"{np.median(found):.2f} times"


def long_logs(on: Rig) -> Iterator[tuple[str, str]]:
    client, course = on.client, on.client.apply_course(_course("long")).course.id
    for learner, events in (("long", _LONG), ("short", _LONG // 10)):
        _fill(on, course, ((learner, _answer(second)) for second in range(events)))

    def trace(learner: str) -> Job:
        return lambda: client.trace_learner(course, learner)

    yield "a trace of ten times the log", _ratio(on, trace("long"), trace("short"), rounds=3)
    seconds = count(_LONG)

    def step(back: float) -> Job:
        def call() -> object:
            event = _answer(next(seconds) - back)
            return client.step(course, "long", event.interaction, at=event.time)

        return call

    def answer_on_time() -> None:
        _fill(on, course, (("long", _answer(next(seconds))) for _ in range(150)))

    late = _ratio(on, step(20.5), step(0), before=answer_on_time)
    yield f"a Step that is 20 events late, in a log of {_LONG:,}", late

    def edit() -> None:
        item = {"id": f"new {next(_numbers)}", "skills": ["s0"]}
        client.apply_course({"id": course, "title": item["id"], "items": [item]}, edit=True)
        client.next_action(course, "nobody")  # so that both services have loaded the release

    after_edit = _ratio(on, step(0), step(0), rounds=5, before=edit)
    yield "that learner's first Step after a new title and item", after_edit


def many_courses(on: Rig) -> Iterator[tuple[str, str]]:
    names = [on.client.apply_course(_course(f"one of {n}")).course.id for n in range(200)]

    def decide(courses: list[str]) -> Job:
        return lambda: [
            on.client.next_action(c, "ada") for c, _ in zip(cycle(courses), names, strict=False)
        ]

    decide(names)()
    yield (
        "a decision among 200 courses, over among 2",
        _ratio(on, decide(names), decide(names[:2]), 3),
    )


def one_class(on: Rig) -> Iterator[tuple[str, str]]:
    for name, others in (("crowded", 100_000), ("alone", 0)):
        on.client.apply_course(_course(name))
        _fill(on, name, ((f"s{n}", _answer(), f"class {n % 3333}") for n in range(others)))
        _fill(on, name, ((f"s{n * 3333}x", _answer(), "7B") for n in range(30) for _ in range(20)))

    def summary(course: str) -> Job:
        return lambda: on.client.summarise_class(course, "7B")

    ratio = _ratio(on, summary("crowded"), summary("alone"))
    yield "one class of 30 among 100,000 learners, over alone", ratio


def sizes(on: Rig) -> Iterator[tuple[str, str]]:
    client = on.client
    with closing(open_store(on.redis.url, Path())) as store:
        scope = Scope("default", client.apply_course(_course("wide", 20_000, 20_000)).course.id)
        _fill(on, scope.course, (("ada", _answer()) for _ in range(20)))
        (status,) = store.statuses(scope, ["ada"])
        yield "a belief after 20 answers, in a course of 20,000 skills", _kb(len(status.cache))

        scope = Scope("default", client.apply_course(_course("edited", items=5000)).course.id)
        stored = []
        for title in "ab":
            client.apply_course({"id": scope.course, "title": title}, edit=True)
            stored.append(sum(len(store.get(scope, *place)) for place in store.contents(scope)))
        yield "the store's growth when a title is edited, with 5,000 items", _kb(np.ptp(stored))


def _kb(size: int) -> str:
    return f"{size / 1000:.1f} KB"


@contextmanager
def _teaching(client: Client, course: str) -> Iterator[list[float]]:
    """Takes Steps until the block ends. Yields each one's seconds, or infinity if it failed."""
    waits, ended = [], threading.Event()

    def teach() -> None:
        while not ended.wait(0.02):
            started = time.perf_counter()
            try:
                client.step(course, "busy", _answer().interaction)
                waits.append(time.perf_counter() - started)
            except TutelageError:
                waits.append(np.inf)

    (thread := threading.Thread(target=teach)).start()
    try:
        yield waits
    finally:
        ended.set()
        thread.join()


def _stalls(waits: list[float], seconds: float) -> str:
    failed, longest = np.isinf(waits).sum(), max(w for w in waits if w < np.inf)
    return f"longest Step {longest:.2f} s in {seconds:.0f} s; {failed} of {len(waits)} failed"


def large_course(on: Rig) -> Iterator[tuple[str, str]]:
    with TemporaryDirectory() as folder:
        (file := Path(folder) / "large.json").write_text(
            json.dumps(_course("large", 2000, 200_000))
        )
        with _teaching(on.client, on.course) as waits:
            started = time.perf_counter()
            on.client.apply_course(file)
            on.client.next_action("large", "ada")
    seconds = time.perf_counter() - started
    yield (
        "another course, while one of 200,000 items is applied and loaded",
        _stalls(waits, seconds),
    )


def sqlite_erasure(_: Rig) -> Iterator[tuple[str, str]]:
    with TemporaryDirectory() as name:
        folder, scope = Path(name), Scope("default", "sqlite")
        with closing(open_store(None, folder)) as store:
            for first in range(0, 10_000, 500):
                logs = ([_answer(n) for n in range(130)] for _ in range(500))
                entries = ([(event.id, encode(event)) for event in log] for log in logs)
                store.append(scope, [Append(f"s{n}", 0, e) for n, e in enumerate(entries, first)])
        megabytes = sum(file.stat().st_size for file in folder.iterdir()) / 1e6
        server = Service(folder / "log", "--port", 0, "--data-dir", folder)
        try:
            with Client(server.address, retries=0) as client:
                client.apply_course(_course(scope.course))
                with _teaching(client, scope.course) as waits:
                    started = time.perf_counter()
                    assert client.erase_learner(scope.course, "s7").events
        finally:
            server.kill()
    seconds = time.perf_counter() - started
    yield f"teaching on SQLite during an erasure, at {megabytes:.0f} MB", _stalls(waits, seconds)


PARTS = (long_logs, many_courses, one_class, sizes, large_course, sqlite_erasure)


def main(parts: tuple = PARTS) -> None:
    with rig() as on:
        rows = [row for part in parts for row in part(on)]
    show("Cost against size: the servers' CPU, or what is stored", ("", "measured"), rows)
