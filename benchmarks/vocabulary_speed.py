"""The size of a vocabulary belief, and the CPU time of a step beside a bare gRPC call's."""

from collections.abc import Callable

from benchmarks.courses import engine_for, simulated_logs
from benchmarks.reporting import cpu_seconds, echo, show
from benchmarks.vocabulary_worlds import plain_cards, reference_world
from tutelage.core.actions import Options
from tutelage.core.events import Event, Response, TestTaken, WordTaught
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.vocabulary.course import MAX_WORDS

_EVENTS = 100


def _steps(engine: Engine, log: list[Event], stored: bytes = b"") -> bytes:
    """As the services do it: read, update and store the state, then read it again and decide."""
    model = engine.model
    stored = stored or pack(model, replay(model, "learner", ()))
    for event in log:
        stored = pack(model, advance(model, unpack(model, "learner", stored), [event]))
        state = unpack(model, "learner", stored)
        engine.teacher.decide(state.belief, state.progress, Options(), state.randomness)
    return stored


def _row(call: Callable[[bytes], bytes], words: int, teacher: str) -> tuple[object, ...]:
    size = {"words": words, "concepts": words + 2, "images": 5 * words}
    engine = engine_for(reference_world(1000, **size, teacher={"name": teacher}))
    (slow,) = simulated_logs(engine, 1, pace=0.01)  # who fails often, and passes nothing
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


def _largest(call: Callable[[bytes], bytes]) -> tuple[str, str]:
    """A learner who has passed all but the last lessons of the largest course."""
    engine, rest = engine_for(plain_cards(MAX_WORDS)), 100
    tests = (TestTaken((Response(word, True),)) for word in engine.model.topics[:-rest])
    stored = pack(engine.model, replay(engine.model, "learner", [Event("e", t) for t in tests]))
    log = [Event("e", WordTaught(w, f"i{w[1:]}")) for w in engine.model.topics[-rest:][:10] * 10]
    steps, echoes = cpu_seconds(
        [lambda: _steps(engine, log, stored), lambda: [call(b"x") for _ in log]], 3
    )
    return f"{len(stored):,}", f"{steps / echoes:.2f}"


def main() -> None:
    with echo() as call:
        rows = [_row(call, n, t) for n in (10, 500) for t in ("greedy", "policy-gradient")]
        size, echoes = _largest(call)
    header = (
        "words",
        "teacher",
        f"bytes after {_EVENTS} events",
        "after 10,000",
        "µs a step",
        "echo calls",
    )
    show("A stored belief, and an update with a decision", header, rows)
    print(f"With {MAX_WORDS:,} words nearly all passed: {size} bytes and {echoes} echo calls.")
