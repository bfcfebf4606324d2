"""Printing results, and timing."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import grpc
import numpy as np
from numpy.typing import ArrayLike

from benchmarks import echo_server
from tutelage.cli.output import say, table


def show(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    say("", title, *table(header, rows))


def mean_and_error(values: ArrayLike, scale: float = 1.0, digits: int = 1) -> str:
    scaled = np.asarray(values) * scale
    return f"{scaled.mean():.{digits}f} ± {scaled.std(ddof=1) / np.sqrt(len(scaled)):.{digits}f}"


def save_plot(figure, path: Path) -> None:
    """Write a figure so that the same results give the same bytes."""
    import matplotlib

    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "tutelage"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


def cpu_seconds(jobs: Sequence[Callable[[], object]], rounds: int) -> list[float]:
    """Each job's median, with the jobs taking turns so that a busy machine slows them alike."""
    times = np.empty((rounds, len(jobs)))
    for turn in range(rounds):
        for number, job in enumerate(jobs):
            start = time.process_time()
            job()
            times[turn, number] = time.process_time() - start
    return list(np.median(times, axis=0))


@contextmanager
def echo() -> Iterator[Callable[[bytes], bytes]]:
    """A call to a threaded server in this process, so that both ends count in its CPU time."""
    server, address = echo_server.start(2)
    try:
        with grpc.insecure_channel(address) as channel:
            yield channel.unary_unary(echo_server.METHOD)
    finally:
        server.stop(None)
