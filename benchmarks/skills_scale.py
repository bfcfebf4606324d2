"""How fitting grows with threads and with data, on simulated learners."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

import tutelage
from benchmarks import datasets
from benchmarks.reporting import show
from tutelage.offline.skills import batch

SKILLS, RUNS, RUN_LENGTH = 200, 10, 30  # a learner works through RUNS skills
AT_ONCE = 1000


def write_log(path: Path, answers: int) -> Path:
    rng = np.random.default_rng(0)
    init, learn, guess, slip = rng.uniform(0.05, [0.6, 0.3, 0.35, 0.2], (SKILLS, 4)).T
    with path.open("wb") as file:
        for first in range(0, answers // (RUNS * RUN_LENGTH), AT_ONCE):
            skill = rng.random((AT_ONCE, SKILLS)).argsort()[:, :RUNS].reshape(-1, 1)
            turn = np.arange(RUN_LENGTH)
            known = turn >= rng.geometric(learn[skill]) * (rng.random(skill.shape) >= init[skill])
            right = rng.random(known.shape) < np.where(known, 1 - slip[skill], guess[skill])
            columns = {
                "learner": first + np.arange(right.size) // (RUNS * RUN_LENGTH),
                "item": (skill * RUN_LENGTH + turn).ravel(),
                "skill": skill.repeat(RUN_LENGTH),
                "correct": right.ravel().astype(np.int8),
                "time": 1_700_000_000 + np.arange(right.size),
            }
            pl.DataFrame(columns).write_csv(file, include_header=not first)
    return path


def _command(log: Path, *flags: str) -> tuple[float, float, float]:
    """`tutelage fit`'s seconds in all and in fitting, and its peak memory in GB."""
    command = [sys.executable, "-m", "tutelage", "fit", log, "--out", log.with_suffix(".json")]
    start = time.perf_counter()
    with subprocess.Popen([*command, "--json", *flags], stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        kilobytes = os.wait4(process.pid, 0)[2].ru_maxrss
    return time.perf_counter() - start, result["fit_seconds"], kilobytes * 1024 / 1e9


def _speed_up(log: tutelage.Log, model: str) -> str:
    graded, seconds = batch.grade(log._answers), np.empty((15, 2))
    for turn, threads in np.ndindex(seconds.shape):
        start = time.perf_counter()
        batch.fit(graded, batch.Plan(model, threads=threads + 1))
        seconds[turn, threads] = time.perf_counter() - start
    one, two = np.median(seconds, axis=0)
    return f"{one:.3f} s, {two:.3f} s: {one / two:.2f}x"


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (write_log(Path(scratch) / f"{n}.csv", n * 10**6) for n in (3, 30))
        # These come first, since a child's peak memory starts from this process's.
        _command(write_log(Path(scratch) / "warm.csv", RUNS * RUN_LENGTH))
        runs = [_command(log, "--model", "bkt-f", "--threads", "1") for log in (small, large)]
        rows = [
            (size, *(f"{x:.2f}" for x in run))
            for size, run in zip(("3M", "30M"), runs, strict=True)
        ]
        rows.append(("ratio", *(f"{b / a:.1f}x" for a, b in zip(*runs, strict=True))))
        rows.append(("30M, auto", *(f"{x:.2f}" for x in _command(large, "--model", "auto"))))
        show("tutelage fit --model bkt-f", ("answers", "s in all", "s fitting", "peak GB"), rows)

        logs = {
            "3M simulated": tutelage.Log(small),
            "assist09-dkt": datasets.train_and_test("assist09-dkt")[0],
        }
    rows = [(name, _speed_up(log, "bkt"), _speed_up(log, "bkt-f")) for name, log in logs.items()]
    show("Time to fit on one thread and on two", ("data", "bkt", "bkt-f"), rows)
