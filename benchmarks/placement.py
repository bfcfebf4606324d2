"""How well placement does on real tests and simulated pupils, and what a decision costs."""

import io
import os
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

import numpy as np

from benchmarks import datasets
from benchmarks import placement_tasks as tasks
from benchmarks.courses import engine_for
from benchmarks.reporting import cpu_seconds, echo, show
from benchmarks.skills_tasks import made_up_skills, structured_task
from benchmarks.teacher_speed import ITEMS, SKILLS
from tutelage import Client
from tutelage.cli.embedded import serve_all
from tutelage.core.actions import Options
from tutelage.core.events import Event
from tutelage.core.replay import fold, replay
from tutelage_learner_state.store import open_store

_HEADER = ("placement", "before new work", "judged rightly", "by level", "skipped but unknown")
_CASES = [
    ("nearby", "noisy level"),
    ("strands", "noisy level"),
    ("no prerequisites", "noisy level"),
    ("strands", "by branch"),
    ("no prerequisites", "by branch"),
    *((graph, "noisy level") for graph in ("layers", "tree", "anywhere")),
    *(
        (graph, pupils)
        for graph in ("nearby", "layers")
        for pupils in ("closed upward", "one by one")
    ),
    *((graph, "any order") for graph in ("nearby", "layers", "tree")),
]


def _cells(found: tasks.Summary) -> list[str]:
    shares = (found.judged, found.judged_by_level, found.skipped_unknown)
    return [f"{found.questions:.1f}", f"{found.before_new:.1f}", *(f"{s:.1%}" for s in shares)]


def graphs(pupils: int = 100) -> None:
    rows = []
    for name, kind in _CASES:
        graph = tasks.GRAPHS[name](np.random.default_rng(0), 200)
        found = tasks.on_graph(engine_for(tasks.course_of(graph)), graph, kind, pupils, seed=0)
        rows.append((name, kind, "yes" if {name, kind} <= tasks.TUNED_ON else "no", *_cells(found)))
    title = f"Unfitted graphs of 200 skills, each with {pupils} simulated pupils who know 60 to 180"
    show(title, ("graph", "pupils", "tuned on", *_HEADER), rows)


def guessers(count: int = 1000) -> None:
    rng, rows = np.random.default_rng(0), []
    engine = engine_for(tasks.course_of(tasks.GRAPHS["layers"](rng, 200)))
    for rate, size in ((0.25, count), (0.5, count // 10)):
        placed = [tasks.place(engine, np.zeros(200, bool), rng, rate) for _ in range(size)]
        questions = np.mean([each.questions for each in placed])
        rows.append((rate, size, f"{questions:.1f}", sum(each.skipped.any() for each in placed)))
    show("Guessers", ("chance of a right answer", "pupils", "placement", "skipped anything"), rows)


def algebra(pupils: int = 50) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        values = tasks.elementary_algebra(datasets.folder() / "oatutor", Path(scratch))
    size, rng = len(values["skills"]), np.random.default_rng(0)
    known, rows = np.arange(size) < 0.8 * size, []
    for label, placement, count in (("25", values["placement"], pupils), ("none", None, 5)):
        engine = engine_for(values | {"placement": placement})
        placed = [tasks.place(engine, known, rng) for _ in range(count)]
        rows.append((label, *_cells(tasks.summarise(known[None].repeat(count, 0), placed))))
    title = f"Elementary Algebra, for simulated pupils who know the first 80% of its {size} skills"
    show(title, ("questions allowed", *_HEADER), rows)


@contextmanager
def _services() -> Iterator[Client]:
    with (
        tempfile.TemporaryDirectory() as scratch,
        closing(open_store(None, Path(scratch), timeout=60)) as store,
        serve_all(store, resume_refits=False) as address,
        Client(address, timeout=600) as client,
    ):
        yield client


def real_tests() -> None:
    from benchmarks import catsim_peer

    rows = []
    for name in ("fractions", "ecpe"):
        test = tasks.RealTest.read(datasets.folder() / name)
        with _services() as client:
            assert test.refit(client)
            none, placed = test.given(client, test.hidden & False, "new"), test.placed(client)
            everything = test.given(client, ~test.hidden, "all")
        with redirect_stdout(io.StringIO()):  # catsim prints blank lines
            found = (none, placed, everything, *catsim_peer.placed(test))
        rows.append((name, *(f"{test.auc(each):.3f}" for each in found)))
    header = ("test", "no questions", "five", "all others", "catsim's five", "with a posterior")
    show("AUC on the hidden answers of held-out learners, through the services", header, rows)


def speed(rounds: int = 9) -> None:
    values = structured_task(made_up_skills(SKILLS), 0, SKILLS, ITEMS) | {"placement": {}}
    engine, rng = engine_for(values), np.random.default_rng(0)
    model, teacher, steps = engine.model, engine.teacher, []
    state = replay(model, "learner", ())

    def decide(state):
        return teacher.decide(state.belief, state.progress, Options(), state.randomness).action

    while (action := decide(state)).placement:
        known = model.skill_index[action.skill] < 0.6 * SKILLS
        answer = action.answered(float(rng.random() < (0.9 if known else 0.2)))
        steps.append((state, [Event(str(len(steps)), answer)]))
        state = fold(model, *steps[-1])
    with echo() as call:
        *times, echoes = cpu_seconds(
            [
                lambda: [decide(before) for before, _ in steps],
                lambda: [fold(model, *step) for step in steps],
                lambda: [decide(state) for _ in steps],
                lambda: [call(b"x") for _ in steps],
            ],
            rounds,
        )
    cells = [f"{each / echoes:.2f} ({each / len(steps) * 1e6:.0f} µs)" for each in times]
    title = f"CPU in echo calls, with placement: {SKILLS:,} skills and {ITEMS:,} items"
    show(title, ("choosing a question", "taking in its answer", "a decision afterwards"), [cells])


def main() -> None:
    speed()
    graphs()
    guessers()
    if os.environ.get("TUTELAGE_DATASETS"):
        algebra()
        real_tests()
