"""The Celery settings and task names that the learner-state service and the fitter share."""

import secrets
from urllib.parse import urlsplit

from celery import Celery

from tutelage.core.errors import InvalidArgument

REFIT_TASK = "tutelage.refit"
SWEEP_TASK = "tutelage.sweep"
SHARE_TASK = "tutelage.share"
SHARE_SECONDS = 3600  # how long a share of a refit, or its result, is kept
IN_PROCESS = "memory://localhost/"

_SCHEMES = ("redis", "rediss", "memory")


def celery_app(broker_url: str) -> Celery:
    """An app on `broker_url`. Each `IN_PROCESS` app gets a queue of its own."""
    if urlsplit(broker_url).scheme not in _SCHEMES:
        raise InvalidArgument("the broker URL must start with redis:// or rediss://")
    app = Celery("tutelage", broker=broker_url, set_as_current=False)
    app.conf.update(
        task_default_queue=secrets.token_hex(8) if broker_url == IN_PROCESS else "tutelage",
        accept_content=["json"],
        # Results expire, so a refit's status lives in the store instead.
        task_ignore_result=True,
        # Together these give the task of a killed worker child to another.
        task_acks_late=True,
        task_reject_on_worker_lost=True,
        worker_prefetch_multiplier=1,
        # numba's threads and gRPC do not survive a fork, and a spawned child is slow to start.
        worker_pool_start_method="spawn",
        worker_proc_alive_timeout=60,
        worker_enable_remote_control=False,
        worker_cancel_long_running_tasks_on_connection_loss=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 2, "polling_interval": 0.1},
    )
    return app
