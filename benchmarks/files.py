"""From a file to a model: the CPU and memory of whole processes, each on one thread."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import datasets
from benchmarks.reporting import show
from benchmarks.skills_scale import write_log

ROOT = Path(__file__).parents[1]
RELEASE = "a11b320"
ONE_THREAD = dict.fromkeys(("POLARS_MAX_THREADS", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), "1")
TUTELAGE = (sys.executable, "-P", "-m", "tutelage")
POLARS_ALONE = """
import sys, polars as pl
log = pl.read_csv(sys.argv[1])
time = pl.col("time").str.to_datetime("%Y-%m-%dT%H:%M:%SZ")
log.with_columns(time if log["time"].dtype == pl.String else pl.from_epoch("time")).sort(
    "learner", "time", maintain_order=True
)
"""
PYBKT = """
import sys, pandas as pd
from pyBKT.models import Model
log = pd.read_csv(sys.argv[1], sep="\\t" if sys.argv[1].endswith(".tsv") else ",")
log = log.rename(columns={"learner": "user_id", "skill": "skill_id"})
log["skill_name"], log["order_id"] = "s" + log["skill_id"].astype(str) + "x", range(len(log))
Model(seed=0, num_fits=5, parallel=False).fit(data=log)
"""


def _cost(*command: object, **variables: str) -> tuple[float, float]:
    """A process's CPU seconds, and its peak memory in GB."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process = subprocess.Popen(
        list(map(str, command)), env=os.environ | ONE_THREAD | variables, **quiet
    )
    _, process.returncode, used = os.wait4(process.pid, 0)
    assert not process.returncode, command
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e9


def _medians(rounds: int, *commands: tuple[object, ...]) -> list[float]:
    """The commands take turns, so that a busy machine slows them alike."""
    return list(np.median([[_cost(*each)[0] for each in commands] for _ in range(rounds)], axis=0))


def _fit(log: Path, scratch: Path) -> tuple[object, ...]:
    return *TUTELAGE, "fit", log, "--model", "bkt", "--threads", 1, "--out", scratch / "model.json"


def large(scratch: Path) -> None:
    """The last release takes minutes, so it gets a tenth of the rows and its time is scaled up."""
    archive = subprocess.check_output(["git", "archive", RELEASE, "src"], cwd=ROOT)
    tarfile.open(fileobj=io.BytesIO(archive)).extractall(scratch, filter="data")  # noqa: SIM115
    tiny, tenth, whole = (write_log(scratch / f"{n}.csv", n) for n in (300, 3 * 10**6, 30 * 10**6))
    released = {"PYTHONPATH": str(scratch / "src")}
    for variables in (released, {}):  # to compile the kernels
        _cost(*_fit(tiny, scratch), **variables)
    start, old = (_cost(*_fit(log, scratch), **released)[0] for log in (tiny, tenth))
    old, (new, memory) = start + (old - start) * 10, _cost(*_fit(whole, scratch))
    row = (f"{old:.0f}", f"{new:.1f}", f"1/{old / new:.1f}", f"{memory:.2f}")
    show("fit of 30 million rows", ("last release s", "now s", "ratio", "peak GB"), [row])


def reading(scratch: Path) -> Path:
    numeric, text = write_log(scratch / "numbers.csv", 2 * 10**6), scratch / "text.csv"
    names = (pl.format(f"{name[0]}{{}}", name).alias(name) for name in ("learner", "item", "skill"))
    typed = pl.scan_csv(numeric).head(2 * 10**6).with_columns(*names, pl.from_epoch("time"))
    typed.sink_csv(text, datetime_format="%Y-%m-%dT%H:%M:%SZ")
    typed.sink_parquet(scratch / "typed.parquet")
    mixed, rows = pl.read_csv(text), []  # as a platform logs them: by time, and not by learner
    mixed = mixed.sample(fraction=1, shuffle=True, seed=0).with_columns(mixed["time"].sort())
    mixed.write_csv(interleaved := scratch / "interleaved.csv")
    logs = {"text ids, ISO times": text, "interleaved": interleaved, "numbers only": numeric}
    for name, log in logs.items():
        theirs, ours = _medians(
            5, (sys.executable, "-c", POLARS_ALONE, log), (*TUTELAGE, "inspect", log)
        )
        rows.append((name, f"{theirs:.2f}", f"{ours:.2f}", f"{ours / theirs:.1f}x"))
    (ours,) = _medians(3, (*TUTELAGE, "inspect", scratch / "typed.parquet"))
    rows.append(("typed Parquet", "", f"{ours:.2f}", ""))
    show("inspect of 2 million rows", ("file", "polars alone s", "Tutelage s", "ratio"), rows)
    return text


def against_pybkt(scratch: Path, simulated: Path, python: Path) -> None:
    logs = {
        "assist09": (datasets.folder() / "assist09/train.tsv", 5),
        "2M simulated": (simulated, 1),
    }
    rows = []
    for name, (log, rounds) in logs.items():
        theirs, ours = _medians(rounds, (python, "-I", "-c", PYBKT, log), _fit(log, scratch))
        rows.append((name, f"{theirs:.1f}", f"{ours:.2f}", f"{theirs / ours:.1f}x"))
    show("From a file to bkt", ("data", "pandas and pyBKT s", "Tutelage s", "ratio"), rows)


def main() -> None:
    subprocess.run([ROOT / "scripts/get-pybkt"], check=True)
    with tempfile.TemporaryDirectory() as folder:
        large(scratch := Path(folder))  # first, since a child's peak memory starts from our own
        against_pybkt(scratch, reading(scratch), ROOT / ".tools/pybkt/bin/python")
