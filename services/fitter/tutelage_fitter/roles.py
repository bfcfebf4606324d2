"""Running the worker and the scheduler, as processes of their own or as threads of another."""

import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from celery import Celery, beat, signals

import tutelage_fitter.tasks
from tutelage.rpc.broker import SHARD_SECONDS, SWEEP_TASK
from tutelage.telemetry.metrics import NEXT_SWEEP
from tutelage_fitter.child import RefitProcess
from tutelage_fitter.client import Connect

# Workers share nothing but the queue, so they need not talk to each other.
_SOLITARY: dict[str, Any] = {
    "without_gossip": True,
    "without_mingle": True,
    "without_heartbeat": True,
}


def run_worker(
    app: Celery, learner_state: Connect, concurrency: int, on_ready: Callable[[], None]
) -> int:
    """Work until signalled, and return the exit status."""
    app.conf.update(
        learner_state=learner_state,
        imports=[tutelage_fitter.tasks.__name__],  # for the spawned children
        result_backend=app.conf.broker_url,  # for the shards of a refit alone
        result_expires=SHARD_SECONDS,
        redis_socket_timeout=10,
        redis_socket_connect_timeout=2,
    )
    app.set_current()
    os.environ.pop("DJANGO_SETTINGS_MODULE", None)  # or spawning a child would import that project
    signals.worker_ready.connect(lambda **_: on_ready(), weak=False)
    worker: Any = app.Worker(
        hostname=f"tutelage@{socket.gethostname()}",
        concurrency=concurrency,
        loglevel="ERROR",  # only for what a child logs before our own log is set up
        quiet=True,
        redirect_stdouts=False,
        **_SOLITARY,
    )
    worker.start()
    return int(worker.exitcode or 0)


@contextmanager
def scheduler_thread(app: Celery, interval: float) -> Iterator[None]:
    """Queue a sweep every `interval` seconds. One that no worker takes in time is dropped."""
    entry = {"task": SWEEP_TASK, "schedule": interval, "options": {"expires": interval}}
    app.conf.beat_schedule = {"sweep": entry}
    # The plain scheduler, because the default one pickles its state to a file.
    scheduler: Any = beat.Scheduler(app)
    scheduler.producer = None  # so that it connects for each sweep, like every other sender
    stopping = threading.Event()

    def postpone(**_: Any) -> None:
        NEXT_SWEEP.set(time.time() + interval)

    postpone()
    signals.after_task_publish.connect(postpone, sender=SWEEP_TASK)  # which a failure skips

    def run() -> None:
        while not stopping.wait(max(scheduler.tick(), 0)):
            pass

    threading.Thread(target=run, name="scheduler", daemon=True).start()
    try:
        yield
    finally:
        stopping.set()
        signals.after_task_publish.disconnect(postpone, sender=SWEEP_TASK)


@contextmanager
def worker_thread(
    app: Celery, learner_state: Connect, child: RefitProcess | None = None
) -> Iterator[None]:
    """Take tasks in this process, one at a time. With a `child`, refits run there."""
    app.conf.update(learner_state=learner_state, in_process=True, refit_process=child)
    ready = threading.Event()
    worker: Any = app.WorkController(
        pool="solo", concurrency=1, ready_callback=lambda _: ready.set(), **_SOLITARY
    )

    def run() -> None:
        app.set_current()  # Celery looks tasks up in each thread's current app
        try:
            worker.start()
        finally:
            ready.set()

    threading.Thread(target=run, name="worker", daemon=True).start()
    ready.wait()
    try:
        yield
    finally:
        worker.stop()
