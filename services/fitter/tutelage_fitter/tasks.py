"""The Celery tasks. The app's `learner_state` setting is the `Connect` that they work through."""

import logging
import time
from typing import Any

from celery import shared_task
from celery.utils.time import get_exponential_backoff_interval

from tutelage.core.errors import DeadlineExceeded, TutelageError, Unavailable
from tutelage.core.keys import DEFAULT_TENANT
from tutelage.registry import fit_shard
from tutelage.rpc.broker import PART_TASK, REFIT_TASK, SHARD_TASK, SWEEP_TASK
from tutelage_fitter.attempts import attempt, claim
from tutelage_fitter.client import CALL_SECONDS, FitterClient
from tutelage_fitter.fanout import Workers, compress, decompress, is_taken, posted
from tutelage_fitter.parts import Helper
from tutelage_fitter.schedule import for_each_tenant, sweep

_helper = Helper()
_log = logging.getLogger(__name__)


@shared_task(name=REFIT_TASK, bind=True, max_retries=5)
def refit_task(task: Any, course_id: str, refit_id: str, tenant: str = DEFAULT_TENANT) -> None:
    """A message for the default tenant need not name it."""
    try:
        _run_refit(task.app, course_id, refit_id, tenant)
    except (Unavailable, DeadlineExceeded) as error:
        pause = get_exponential_backoff_interval(2, task.request.retries, 600, full_jitter=True)
        if task.app.conf.get("in_process"):  # Celery would run a delayed task on another thread
            time.sleep(pause)
            pause = 0
        raise task.retry(exc=error, countdown=pause) from None


def _run_refit(app: Any, course_id: str, refit_id: str, tenant: str) -> None:
    transport = app.conf.learner_state(tenant=tenant)
    with FitterClient(transport, timeout=CALL_SECONDS) as client:
        if not (refit := claim(client, course_id, refit_id)):
            return
        _log.info("Refit %s of %r began attempt %d", refit_id, course_id, refit.attempts)
        _helper.forget()  # to make room
        if child := app.conf.get("refit_process"):
            end = child.attempt(transport, course_id, refit)
        else:
            end = attempt(client, course_id, refit, Workers(app, tenant))
        client.update_refit(course_id, refit_id, end)
        _log.info("Refit %s of %r %s: %s", refit_id, course_id, end.state, end.outcome.reason)


@shared_task(name=SHARD_TASK, bind=True, ignore_result=False)
def shard_task(task: Any, shard: str) -> str | None:
    if is_taken(task):
        return None
    result = compress(fit_shard(decompress(shard)))
    _log.info("Fitted a shard of another worker's refit")
    return result


@shared_task(name=PART_TASK, bind=True, ignore_result=False)
def part_task(task: Any, part: str, tenant: str, job_name: str) -> str | None:
    if is_taken(task) or not (job := posted(task.backend, job_name)):
        return None
    try:
        result = _helper.run(task.app.conf.learner_state, tenant, job, decompress(part))
    except TutelageError as error:
        _log.warning("Left a part of a log to the refit that queued it: %s", error)
        return None
    _log.info("Worked on a part of the log of another worker's refit")
    return compress(result)


@shared_task(name=SWEEP_TASK, bind=True)
def sweep_task(task: Any) -> None:
    for_each_tenant(task.app.conf.learner_state, sweep)
