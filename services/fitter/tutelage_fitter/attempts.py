"""Keeping a refit to one worker at a time, however often its message is delivered.

The broker delivers a message again after an hour, or after a lost connection, and a sweep sends
another for a refit that has long been queued. So a worker reports all the time that it runs a
refit, and another takes over only if it sees those reports stop. No two clocks are compared.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from tutelage.core.errors import DeadlineExceeded, TutelageError, Unavailable
from tutelage.core.releases import Refit, RefitOutcome, RefitState, RefitUpdate
from tutelage_fitter.client import FitterClient
from tutelage_fitter.fanout import ALONE, Workers
from tutelage_fitter.refit import Stage, run_refit

MAX_ATTEMPTS = 3
SILENCE_SECONDS = 10.0

_BEAT_SECONDS = 2.0
_REPORT_SECONDS = 0.5
_STARTING = "starting"

_log = logging.getLogger(__name__)


def attempt(
    client: FitterClient, course_id: str, refit: Refit, workers: Workers = ALONE
) -> RefitUpdate:
    """Run a refit that has been claimed, and return its last update.

    Raises:
        Unavailable, DeadlineExceeded: It is worth another attempt.
    """
    state = RefitState.FAILED
    if refit.attempts > MAX_ATTEMPTS:  # or a fit that kills its worker would go round for ever
        reason = f"gave up after {MAX_ATTEMPTS} attempts that were cut short; see the workers' logs"
        return RefitUpdate(state=state, progress=1, outcome=RefitOutcome(reason=reason))
    try:
        with _reporting(client, course_id, refit.id) as stage:
            outcome = run_refit(client, course_id, refit, stage, workers)
        state = RefitState.SUCCEEDED
    except (Unavailable, DeadlineExceeded):
        raise
    except Exception as error:
        _log.exception("Refit %s failed", refit.id)
        expected = isinstance(error, TutelageError)
        reason = str(error) if expected else f"{type(error).__name__}; the worker's log has more"
        outcome = RefitOutcome(reason=reason)
    return RefitUpdate(state=state, progress=1, outcome=outcome)


def claim(client: FitterClient, course_id: str, refit_id: str) -> Refit | None:
    """The refit with a new attempt counted, unless it is over or another worker has it."""
    begin = RefitUpdate(state=RefitState.RUNNING, new_attempt=True, stage=_STARTING)
    while free := _once_free(client, course_id, refit_id):
        refit = client.update_refit(course_id, refit_id, begin)
        if not refit.state.final and refit.attempts == free.attempts + 1:  # or another was first
            return refit
    return None


def _once_free(client: FitterClient, course_id: str, refit_id: str) -> Refit | None:
    refit, heard, reports = client.get_refit(course_id, refit_id), time.monotonic(), 0
    while refit.state is RefitState.RUNNING and time.monotonic() - heard < SILENCE_SECONDS:
        time.sleep(_REPORT_SECONDS)
        before, refit = refit, client.get_refit(course_id, refit_id)
        if refit.update_time != before.update_time:
            heard, reports = time.monotonic(), reports + 1
        if reports > 1:  # one could have been on its way when the worker died
            return None
    return None if refit.state.final else refit


@contextmanager
def _reporting(client: FitterClient, course_id: str, refit_id: str) -> Iterator[Stage]:
    """Yields a progress callback. A heartbeat repeats the last report while there is no new one."""
    latest, reported = RefitUpdate(state=RefitState.RUNNING, stage=_STARTING), -_BEAT_SECONDS
    ended, turn = threading.Event(), threading.Lock()

    def report() -> None:
        nonlocal reported
        with turn:
            if time.monotonic() - reported >= _REPORT_SECONDS:
                reported = time.monotonic()
                client.update_refit(course_id, refit_id, latest)

    def stage(name: str, start: float, end: float, done: float) -> None:
        nonlocal latest
        progress = start + (end - start) * done
        latest = RefitUpdate(state=RefitState.RUNNING, stage=name, progress=progress)
        report()

    def beat() -> None:
        while not ended.wait(_BEAT_SECONDS):
            with suppress(TutelageError):  # the refit's own next call meets it, if it lasts
                report()

    thread = threading.Thread(target=beat, name="refit reports", daemon=True)
    thread.start()
    try:
        yield stage
    finally:
        ended.set()
        thread.join()
