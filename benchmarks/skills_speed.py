"""How fast `bkt` and `bkt-f` fit, beside pyBKT's C++ build, and what each model costs to serve."""

import subprocess
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from msgspec.structs import replace

import tutelage
from benchmarks import datasets
from benchmarks.reporting import cpu_seconds, show
from tutelage import Answer, Event
from tutelage.core.replay import advance, pack, replay, unpack
from tutelage.offline.skills import batch
from tutelage.registry import Engine, first_release
from tutelage.skills.family import MODELS

ROOT = Path(__file__).parents[1]


def _for_pybkt(log: tutelage.Log, path: Path) -> Path:
    answers = log._answers
    skills = np.array([f"s{answers.item_skills[a.item_id][0]}x" for a in answers.answers])
    columns = {
        "order_id": np.arange(len(answers)),
        "user_id": answers.column("learner"),
        "skill_name": skills[answers.column("answer")],
        "correct": np.array([int(a.score) for a in answers.answers])[answers.column("answer")],
    }
    pl.DataFrame(columns).write_csv(path)
    return path


def _against_pybkt(scratch: Path) -> None:
    subprocess.run([ROOT / "scripts/get-pybkt"], check=True)
    peer, rows = [ROOT / ".tools/pybkt/bin/python", "-P", ROOT / "benchmarks/pybkt_peer.py"], []
    for name in datasets.SPLIT:
        train, test = datasets.train_and_test(name)
        files = _for_pybkt(train, scratch / "train.csv"), _for_pybkt(test, scratch / "test.csv")
        for model in ("bkt", "bkt-f"):
            theirs, loss = map(float, subprocess.check_output([*peer, *files, model]).split())
            fit = partial(tutelage.fit, train, model, threads=1)
            (ours,), own_loss = cpu_seconds([fit], rounds=5), fit().evaluate(test).log_loss
            figures = (f"{theirs:.1f}", f"{ours:.3f}", f"{theirs / ours:.0f}x")
            rows.append((name, model, *figures, f"{loss:.4f}", f"{own_loss:.4f}"))
    header = ("data", "model", "pyBKT s", "Tutelage s", "ratio", "pyBKT's log loss", "Tutelage's")
    show("CPU to fit a log in memory, on one thread: pyBKT with 5 starts, Tutelage 8", header, rows)


def _serving() -> None:
    """One event in and one prediction out, with the belief unpacked and packed again."""
    graded = batch.grade(datasets.train_and_test("assist09-dkt")[1]._answers)
    bundle, rng, rows = first_release(graded.course).bundle, np.random.default_rng(0), []
    items = rng.choice([item.id for item in graded.course.items[:20]], 10_000).tolist()
    log = [Event("e", Answer(item, float(rng.random() < 0.7))) for item in items]
    for name in MODELS:
        fitted = batch.fit(graded, batch.Plan(name))[0].model
        model = Engine("", replace(bundle, model=fitted)).model

        def steps(stored: bytes, model=model) -> None:
            for event in log[:200]:
                state = advance(model, unpack(model, "s", stored), [event])
                model.predict(state.belief, event)
                pack(model, state)

        stored = [pack(model, replay(model, "s", log[:length])) for length in (100, 10_000)]
        early, late = cpu_seconds([partial(steps, each) for each in stored], rounds=9)
        rows.append((name, f"{early / 200 * 1e6:.0f}", f"{late / early:.2f}x", len(stored[1])))
    header = ("model", "µs after 100 answers", "after 10,000", "belief, bytes")
    show("Serving a learner who has met 20 of a course's skills", header, rows)


def main() -> None:
    batch.rehearse(batch.Plan())
    with tempfile.TemporaryDirectory() as scratch:
        _against_pybkt(Path(scratch))
    _serving()
