"""The size of a vocabulary belief, and the CPU time of a step beside a bare gRPC call's."""

from collections.abc import Callable

from benchmarks.courses import engine_for, simulated_logs
from benchmarks.reporting import cpu_seconds, echo, show
from benchmarks.vocabulary_worlds import reference_world
from tutelage.core.actions import Options
from tutelage.core.events import Event
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.registry import Engine

_EVENTS = 100


def _steps(engine: Engine, log: list[Event]) -> bytes:
    """As the services do it: read, update and store the state, then read it again and decide."""
    model = engine.model
    stored = pack(model, replay(model, "learner", ()))
    for event in log:
        stored = pack(model, advance(model, unpack(model, "learner", stored), [event]))
        state = unpack(model, "learner", stored)
        engine.teacher.decide(state.belief, state.progress, Options(), state.dice)
    return stored


def _row(call: Callable[[bytes], bytes], words: int, teacher: str) -> tuple[object, ...]:
    size = {"words": words, "concepts": words + 2, "images": 5 * words}
    engine = engine_for(reference_world(1000, **size, teacher={"name": teacher}))
    (slow,) = simulated_logs(engine, 1, pace=0.01)  # who stays in the first lesson, and fails often
    logs = simulated_logs(engine, max(1, 200 // words))
    events = sum(map(len, logs))
    steps, echoes = cpu_seconds(
        [
            lambda: [_steps(engine, log) for log in logs],
            lambda: [call(b"x") for _ in range(events)],
        ],
        3,
    )
    sizes = (f"{len(_steps(engine, log)):,}" for log in (slow[:_EVENTS], (slow * 40)[:10_000]))
    return words, teacher, *sizes, f"{steps / events * 1e6:.0f}", f"{steps / echoes:.2f}"


def main() -> None:
    with echo() as call:
        rows = [_row(call, n, t) for n in (10, 500) for t in ("greedy", "policy-gradient")]
    header = (
        "words",
        "teacher",
        f"bytes after {_EVENTS} events",
        "after 10,000",
        "µs a step",
        "echo calls",
    )
    show("A stored belief, and an update with a decision", header, rows)
