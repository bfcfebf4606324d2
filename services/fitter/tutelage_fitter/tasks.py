"""The Celery tasks. The app's `learner_state` setting is the `Connect` that they work through."""

import logging
from typing import Any

from celery import shared_task

from tutelage.core.callbacks import MapShards
from tutelage.core.errors import DeadlineExceeded, TutelageError, Unavailable
from tutelage.core.keys import DEFAULT_TENANT
from tutelage.core.releases import Refit, RefitOutcome, RefitState, RefitUpdate
from tutelage.rpc.broker import REFIT_TASK, SWEEP_TASK
from tutelage_fitter.attempts import claim, reporting
from tutelage_fitter.client import CALL_SECONDS, FitterClient
from tutelage_fitter.fanout import fan_out
from tutelage_fitter.refit import run_refit
from tutelage_fitter.schedule import for_each_tenant, sweep

MAX_ATTEMPTS = 3

_log = logging.getLogger(__name__)


@shared_task(
    name=REFIT_TASK,
    bind=True,
    autoretry_for=(Unavailable, DeadlineExceeded),
    retry_backoff=2,
    max_retries=5,
)
def refit_task(task: Any, course_id: str, refit_id: str, tenant: str = DEFAULT_TENANT) -> None:
    """A message for the default tenant need not name it."""
    with FitterClient(task.app.conf.learner_state(tenant=tenant), timeout=CALL_SECONDS) as client:
        if not (refit := claim(client, course_id, refit_id)):
            return
        _log.info("Refit %s of %r began attempt %d", refit_id, course_id, refit.attempts)
        state, outcome = _attempt(client, course_id, refit, fan_out(task.app))
        client.update_refit(
            course_id, refit_id, RefitUpdate(state=state, progress=1, outcome=outcome)
        )
        _log.info("Refit %s of %r %s: %s", refit_id, course_id, state, outcome.reason)


def _attempt(
    client: FitterClient, course_id: str, refit: Refit, map_shards: MapShards
) -> tuple[RefitState, RefitOutcome]:
    if refit.attempts > MAX_ATTEMPTS:  # or a fit that kills its worker would go round for ever
        reason = f"gave up after {MAX_ATTEMPTS} attempts that were cut short; see the workers' logs"
        return RefitState.FAILED, RefitOutcome(reason=reason)
    try:
        with reporting(client, course_id, refit.id) as stage:
            return RefitState.SUCCEEDED, run_refit(client, course_id, refit, stage, map_shards)
    except (Unavailable, DeadlineExceeded):
        raise
    except Exception as error:
        _log.exception("Refit %s failed", refit.id)
        expected = isinstance(error, TutelageError)
        reason = str(error) if expected else f"{type(error).__name__}; the worker's log has more"
        return RefitState.FAILED, RefitOutcome(reason=reason)


@shared_task(name=SWEEP_TASK, bind=True)
def sweep_task(task: Any) -> None:
    for_each_tenant(task.app.conf.learner_state, sweep)
