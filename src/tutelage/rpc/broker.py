"""The Celery settings and task names that the learner-state service and the fitter share."""

import secrets
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from celery import Celery
from celery.app.utils import Settings
from celery.loaders.app import AppLoader

import tutelage.telemetry.tasks  # noqa: F401, as it connects Celery's signals
from tutelage.core.errors import InvalidArgument

REFIT_TASK = "tutelage.refit"
SWEEP_TASK = "tutelage.sweep"
SHARE_TASK = "tutelage.share"
SHARE_SECONDS = 3600  # how long a share of a refit, or its result, is kept
IN_PROCESS = "memory://localhost/"

_SCHEMES = ("redis", "rediss", "redis+sentinel", "rediss+sentinel", "memory")


class _OwnSettings(Settings):
    """Celery's own would read these four from `CELERY_BROKER_URL` and its kin first."""

    broker_url = broker_read_url = broker_write_url = property(lambda self: self["broker_url"])
    result_backend = property(lambda self: self["result_backend"])


class _OwnLoader(AppLoader):
    def read_configuration(self, env: str = "") -> dict[str, Any]:
        """Celery's own would import the module that `CELERY_CONFIG_MODULE` names."""
        return {}


class _App(Celery):
    """Heeds no variable that is meant for another Celery program, and leaves them all as they are.

    A worker's children make the app again from its class, so this holds in them too.
    """

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        # The one built-in fixup would start the project that DJANGO_SETTINGS_MODULE names.
        keywords.update(loader=_OwnLoader, fixups=[])
        super().__init__(*arguments, **keywords)
        object.__setattr__(self.conf, "__class__", _OwnSettings)


def celery_app(broker_url: str) -> Celery:
    """An app on `broker_url`. Each `IN_PROCESS` app gets a queue of its own."""
    try:
        url, tls, sentinel = _translate(broker_url)
    except ValueError:  # its words could quote a piece of the password
        raise InvalidArgument("the broker URL is invalid; percent-encode its password") from None
    app = _App("tutelage", broker=url, set_as_current=False)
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
        # A master that has been replaced answers READONLY, and only a new connection gets past it.
        broker_channel_error_retry=True,
        broker_pool_limit=0,
        broker_transport_options={"socket_connect_timeout": 2, "polling_interval": 0.1, **sentinel},
        result_backend_transport_options=sentinel,
        broker_use_ssl=tls,
        redis_backend_use_ssl=tls,
    )
    return app


def _translate(url: str) -> tuple[str, dict[str, Any] | None, dict[str, Any]]:
    """A URL in the store's form as Celery takes it: a URL, TLS settings and Sentinel's options."""
    parts = urlsplit(url)
    if parts.scheme not in _SCHEMES:
        raise InvalidArgument(
            "the broker URL must start with redis://, rediss://, redis+sentinel:// or "
            "rediss+sentinel://; a store on Redis Cluster needs a separate --broker-url"
        )
    query = dict(parse_qsl(parts.query))
    # Its other options, such as `wait`, are the store's alone: a sweep makes up for a lost message.
    password = query.pop("sentinel_password", None)
    given: dict[str, Any] = {key: query.pop(key) for key in list(query) if key.startswith("ssl_")}
    tls = None
    if parts.scheme.startswith("rediss"):
        # Left to itself, Celery would accept any certificate.
        tls = given | {
            "ssl_cert_reqs": given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"),
            "ssl_check_hostname": given.get("ssl_check_hostname", "").lower() != "false",
        }
    login, at, hosts = parts.netloc.rpartition("@")
    login = login.replace(";", "%3B")  # with which Celery separates servers
    db = query.pop("db", "0")
    for host in hosts.split(","):
        urlsplit(f"//{host}").port  # noqa: B018, as it raises if it is no number
    if not parts.scheme.endswith("+sentinel"):
        path = f"/{db}" if db != "0" else parts.path
        return f"{parts.scheme}://{login}{at}{hosts}{path}", tls, {}
    master, _, database = parts.path.strip("/").partition("/")
    if not master:
        raise InvalidArgument("a Sentinel URL names its master: redis+sentinel://HOST:PORT/MASTER")
    reach = {"password": password, "socket_timeout": 2, **({"ssl": True, **tls} if tls else {})}
    urls = (f"sentinel://{login}{at}{host}/{database or db}" for host in hosts.split(","))
    return ";".join(urls), tls, {"master_name": unquote(master), "sentinel_kwargs": reach}
