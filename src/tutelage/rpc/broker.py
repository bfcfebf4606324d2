"""The Celery settings and task names that the learner-state service and the fitter share."""

import secrets
from typing import Any
from urllib.parse import quote

from celery import Celery
from celery.app.utils import Settings
from celery.loaders.app import AppLoader

import tutelage.telemetry.tasks  # noqa: F401, as it connects Celery's signals
from tutelage.core.errors import InvalidArgument
from tutelage.rpc.redis_url import parse_redis_url

REFIT_TASK = "tutelage.refit"
SWEEP_TASK = "tutelage.sweep"
SHARD_TASK = "tutelage.shard"
PART_TASK = "tutelage.part"
SHARD_SECONDS = 3600  # how long a shard or part of a refit, or its result, is kept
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
    """Ignores the environment variables that are meant for another Celery program on the host.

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


def _translate(text: str) -> tuple[str, dict[str, Any] | None, dict[str, Any]]:
    """A URL in the store's form as Celery takes it: a URL, TLS settings and Sentinel's options.

    Options such as `wait` are the store's alone, since a sweep makes up for a lost message.
    """
    if (scheme := text.partition("://")[0].lower()) not in _SCHEMES:
        raise InvalidArgument(
            "the broker URL must start with redis://, rediss://, redis+sentinel:// or "
            "rediss+sentinel://; a store on Redis Cluster needs a separate --broker-url"
        )
    if scheme == "memory":
        return text, None, {}
    url = parse_redis_url(text)
    given, tls = url.settings, None
    if url.tls:
        # Left to itself, Celery would accept any certificate.
        tls = {key: value for key, value in given.items() if key.startswith("ssl_")} | {
            "ssl_cert_reqs": given.get("ssl_cert_reqs", "required").lower().removeprefix("cert_"),
            "ssl_check_hostname": given.get("ssl_check_hostname", True),
        }
    login = ":".join(quote(given.get(part) or "", safe="") for part in ("username", "password"))
    login = "" if login == ":" else f"{login}@"
    hosts = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in url.hosts)
    servers = [f"{login}{host}/{given.get('db', 0)}" for host in hosts]
    if not url.topology:
        return f"{scheme}://{servers[0]}", tls, {}
    if not url.master:
        raise InvalidArgument("a Sentinel URL names its master: redis+sentinel://HOST:PORT/MASTER")
    reach = {"password": given.get("sentinel_password"), "socket_timeout": 2}
    reach |= {"ssl": True, **tls} if tls else {}
    joined = ";".join(f"sentinel://{server}" for server in servers)
    return joined, tls, {"master_name": url.master, "sentinel_kwargs": reach}
