"""Printing results, and timing."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from tutelage.cli.output import say, table


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    say("", title, *table(header, rows))


def mean_and_error(values: ArrayLike, scale: float = 1.0, digits: int = 1) -> str:
    scaled = np.asarray(values) * scale
    return f"{scaled.mean():.{digits}f} ± {scaled.std(ddof=1) / np.sqrt(len(scaled)):.{digits}f}"


def cpu_seconds(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each job's median, with the jobs taking turns so that a busy machine slows them alike."""
    times = np.empty((rounds, len(jobs)))
    for turn in range(rounds):
        for number, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[turn, number] = time.process_time() - start
    return list(np.median(times, axis=0))
