"""Carrying request ids and traces through Celery. Importing this connects its signals."""

import logging
from contextlib import ExitStack
from typing import Any

from celery import current_app, signals, states

from tutelage.telemetry import tracing
from tutelage.telemetry.context import CARRIED, REQUEST_ID, request_id
from tutelage.telemetry.process import reporting

_child = ExitStack()
_log = logging.getLogger(__name__)


@signals.before_task_publish.connect
def _pass_on(headers: dict[str, Any], **_: Any) -> None:
    headers.update(CARRIED.get())


@signals.task_prerun.connect
def _begin(task: Any, **_: Any) -> None:
    headers = task.request.headers or {}
    identity = request_id(headers)
    CARRIED.set(((REQUEST_ID, identity),))
    if tracing.tracer:
        about = {"tutelage.request_id": identity}
        task.request.span, onward = tracing.tracer.begin(task.name, "CONSUMER", headers, about)
        CARRIED.set(CARRIED.get() + onward)


@signals.task_retry.connect
def _note_retry(sender: Any, reason: Any, **_: Any) -> None:
    _log.warning("The task %s will be tried again: %s", sender.name, reason.exc)


@signals.task_postrun.connect
def _end(task: Any, state: str, **_: Any) -> None:
    if tracing.tracer and (span := task.request.get("span")):
        tracing.tracer.end(span, str(state), failed=state != states.SUCCESS)
    CARRIED.set(())


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """Celery replaces the log's handlers unless something listens for this."""


@signals.worker_process_init.connect
def _start_child(**_: Any) -> None:
    """A spawned child inherits nothing but the app's settings. A worker thread is given none."""
    if settings := current_app.conf.get("telemetry"):
        _child.enter_context(reporting("worker", settings))


@signals.worker_process_shutdown.connect
def _stop_child(**_: Any) -> None:
    _child.close()
