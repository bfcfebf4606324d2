"""`tutelage serve`: every role in one process, or one role alone."""

import logging
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.options.common import LOCAL, RedisUrl, grouped, setting
from tutelage.cli.options.security import SecurityOptions
from tutelage.cli.options.telemetry import TelemetryOptions
from tutelage.cli.output import complain, say
from tutelage.core.errors import InvalidArgument
from tutelage.rpc.serving.pauses import shorten_pauses

if TYPE_CHECKING:
    from celery import Celery

    from tutelage.rpc.serving.server import Safeguards
    from tutelage.rpc.tls import Tls
    from tutelage_gateway.server import HttpServer
    from tutelage_learner_state.store.base import Store


_Listener = tuple[str, int, int]  # a host, a port and a number of threads

AllowDataLoss = Annotated[
    bool,
    setting(
        "--allow-data-loss", "Accept a Redis that may evict events, or lose them on a restart."
    ),
]

_log = logging.getLogger(__name__)


class Role(StrEnum):
    ALL = "all"
    LEARNER_STATE = "learner-state"
    POLICY = "policy"
    GATEWAY = "gateway"
    WORKER = "worker"
    SCHEDULER = "scheduler"


_USUAL_PORTS = {Role.POLICY: 50052, Role.GATEWAY: 8080}
_SERVING_HTTP = (Role.ALL, Role.GATEWAY)


@grouped
def serve(
    role: Annotated[Role, typer.Argument(help="The service that this process runs.")] = Role.ALL,
    host: Annotated[str, setting("--host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        setting(
            "--port",
            "The port to listen on; 0 picks a free one. Default: 50051, 50052 for policy, "
            "and 8080 for gateway.",
            min=0,
            max=65535,
        ),
    ] = None,
    http_port: Annotated[
        int | None,
        setting(
            "--http-port",
            "Also serve HTTP and JSON on this port. For gateway it is the same as --port.",
            min=0,
            max=65535,
        ),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        setting(
            "--allow-host",
            "A host name that HTTP answers to without --auth, besides localhost. Repeatable.",
        ),
    ] = None,
    threads: Annotated[int, setting("--threads", "How many calls are served at once.", min=1)] = 32,
    data_dir: Annotated[Path, setting("--data-dir", "The folder of the SQLite file.")] = Path(
        "tutelage-data"
    ),
    redis_url: RedisUrl = None,
    allow_data_loss: AllowDataLoss = False,
    store_timeout: Annotated[
        float, setting("--store-timeout", "Seconds before the store counts as down.", min=0.01)
    ] = 2.0,
    broker_url: Annotated[
        str | None,
        setting(
            "--broker-url",
            "The Redis that queues refits when roles run separately. Default: --redis-url.",
        ),
    ] = None,
    address: Annotated[
        str,
        setting(
            "--address", "Where the other roles reach the learner-state service, as HOST:PORT."
        ),
    ] = LOCAL,
    cache_mb: Annotated[
        int,
        setting(
            "--cache-mb",
            "Megabytes of loaded releases that each service keeps. 1,000 items take about 2.5.",
            min=1,
        ),
    ] = 384,
    concurrency: Annotated[
        int, setting("--concurrency", "How many refits a worker runs at once.", min=1)
    ] = 1,
    refit_interval: Annotated[
        float,
        setting("--refit-interval", "Seconds between checks for due refits; 0 for none.", min=0),
    ] = 900.0,
    *,
    security: SecurityOptions,
    telemetry: TelemetryOptions,
) -> None:
    """Run the services until interrupted.

    By default one process runs every role and stores its data in SQLite. To scale out, run
    learner-state, policy, worker and scheduler as separate processes, with Redis, and gateway for
    HTTP. It prints a line containing "ready" once it has started.
    """
    port = _USUAL_PORTS.get(role, 50051) if port is None else port
    with telemetry.started(role.value, host) as ready, ExitStack() as running:

        def announce(listening: str = "") -> None:
            ready.set()
            name = "tutelage" if role is Role.ALL else f"tutelage {role}"
            say(f"{name} ready" + (listening and f" on {listening}"))

        _warn(role, security, address, broker_url, http_port)
        broker_url = broker_url or _store_as_broker(role, redis_url)
        if role is Role.WORKER:
            celery = _celery(broker_url)
            celery.conf.telemetry = telemetry.settings
            raise typer.Exit(_work(celery, address, concurrency, security, announce))

        signals = noted_signals()
        if role is Role.SCHEDULER:
            from tutelage_fitter.roles import scheduler_thread

            if refit_interval:
                running.enter_context(scheduler_thread(_celery(broker_url), refit_interval))
            listening = ""
        else:
            from tutelage import registry

            registry.cache_bytes = cache_mb * 2**20
            shorten_pauses()
            safeguards = security.safeguards(host)
            listener = (host, port, threads)
            http = _http(role, port, http_port, allow_host or [])
            if role is Role.GATEWAY:
                service = _gateway(address, security.onward_tls(), listener, safeguards, http)
            elif role is Role.POLICY:
                service = _policy(address, security.onward_tls(), listener, safeguards)
            else:
                store = running.enter_context(
                    _served_store(redis_url, data_dir, store_timeout, allow_data_loss)
                )
                if role is Role.ALL:
                    from tutelage.cli.embedded import serve_all

                    service = serve_all(
                        store,
                        *listener,
                        refit_interval,
                        safeguards=safeguards,
                        http=http,
                        refit_process=telemetry.settings,
                    )
                else:
                    service = _learner_state(store, broker_url, listener, safeguards)
            listening = running.enter_context(service)
            if http and role is Role.ALL:
                say(f"HTTP and JSON on {http.url}")
        announce(listening)
        # Handlers run on this thread alone, and a signal that reaches another does not wake it.
        while not signals:
            time.sleep(0.1)


def _warn(
    role: Role,
    security: SecurityOptions,
    address: str,
    broker_url: str | None,
    http_port: int | None,
) -> None:
    warnings = security.warnings(role.value, address)
    if http_port is not None and role not in _SERVING_HTTP:
        warnings.append("--http-port is unused by this role; run `tutelage serve gateway` too")
    if broker_url and role is Role.ALL:
        warnings.append("--broker-url is unused when one process runs every role")
    for warning in warnings:
        _log.warning("%s", warning)


def _store_as_broker(role: Role, redis_url: str | None) -> str | None:
    """Celery cannot queue on a Cluster, and learner-state can run with no broker."""
    return None if role is Role.LEARNER_STATE and "+cluster:" in (redis_url or "") else redis_url


def noted_signals() -> list[int]:
    """Return a list to which each SIGINT or SIGTERM is appended.

    A `threading.Event` could deadlock, because a signal may arrive while its lock is held.
    """
    received: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda which, _: received.append(which))
    return received


@contextmanager
def opened_store(
    redis_url: str | None,
    data_dir: Path,
    timeout: float,
    warn: Callable[[str], None] = lambda warning: complain("warning", warning),
    *,
    allow_loss: bool = False,
) -> Iterator["Store"]:
    """Open the store, and unless `allow_loss`, refuse one that is set up to lose events."""
    from tutelage_learner_state.store import open_store

    with closing(open_store(redis_url, data_dir, timeout)) as store:
        if not allow_loss:
            store.refuse_loss()
        for warning in store.warnings():
            warn(warning)
        yield store


@contextmanager
def _served_store(
    redis_url: str | None, data_dir: Path, timeout: float, allow_loss: bool
) -> Iterator["Store"]:
    from tutelage_learner_state.admin.store_metrics import exporting

    warn = partial(_log.warning, "%s")
    with (
        opened_store(redis_url, data_dir, timeout, warn, allow_loss=allow_loss) as store,
        exporting(store),
    ):
        store.resume_rewrites()
        yield store


@contextmanager
def _learner_state(
    store: "Store", broker_url: str | None, listener: _Listener, safeguards: "Safeguards"
) -> Iterator[str]:
    from tutelage.rpc.serving.server import serving
    from tutelage_learner_state.admin.keyring import StoredKeyring
    from tutelage_learner_state.api.role import servicers

    if broker_url and safeguards.auth and not safeguards.service_key:
        _log.warning("without --service-key no worker can run a refit")
    served = servicers(store, _celery(broker_url) if broker_url else None)
    with serving(
        served, StoredKeyring(store, safeguards.service_key), *listener, safeguards
    ) as address:
        yield address


@contextmanager
def _policy(
    learner_state: str, tls: "Tls | None", listener: _Listener, safeguards: "Safeguards"
) -> Iterator[str]:
    from tutelage.rpc.serving.remote_keyring import RemoteKeyring
    from tutelage.rpc.serving.server import serving
    from tutelage.rpc.status import Unreachable
    from tutelage.rpc.transports import GrpcTransport
    from tutelage_policy.servicer import PolicyServicer

    # Retry while a learner-state replica restarts. If the store is down, the caller retries.
    with closing(GrpcTransport(learner_state, 3, tls=tls, retry_on=Unreachable)) as link:
        served, keyring = [PolicyServicer(link)], RemoteKeyring(link)
        with serving(served, keyring, *listener, safeguards) as address:
            yield address


def _http(role: Role, port: int, http_port: int | None, names: list[str]) -> "HttpServer | None":
    if role is Role.GATEWAY and http_port is None:
        http_port = port
    if http_port is None or role not in _SERVING_HTTP:
        return None
    from tutelage_gateway.server import HttpServer

    return HttpServer(http_port, names)


@contextmanager
def _gateway(
    learner_state: str,
    tls: "Tls | None",
    listener: _Listener,
    safeguards: "Safeguards",
    http: "HttpServer | None",
) -> Iterator[str]:
    """Serve HTTP alone. Policy keeps no state, so it runs here too, which saves a `Step` a hop."""
    from tutelage.rpc.serving.remote_keyring import RemoteKeyring
    from tutelage.rpc.serving.server import serving
    from tutelage.rpc.status import Unreachable
    from tutelage.rpc.transports import GrpcTransport
    from tutelage_gateway.remote import servicers
    from tutelage_policy.servicer import PolicyServicer

    host, _, threads = listener
    with closing(GrpcTransport(learner_state, 3, tls=tls, retry_on=Unreachable)) as transport:
        served, keyring = servicers(transport, PolicyServicer(transport)), RemoteKeyring(transport)
        with serving(served, keyring, host, None, threads, safeguards, http) as url:
            yield url


def _work(
    celery: "Celery",
    learner_state: str,
    concurrency: int,
    security: SecurityOptions,
    on_ready: Callable[[], None],
) -> int:
    from tutelage.rpc.transports import GrpcTransport
    from tutelage_fitter.roles import run_worker

    key, tls = security.checked_service_key(), security.onward_tls()
    if tls:
        tls.read()  # a bad file should stop the start, not each task
    connect = partial(GrpcTransport, learner_state, 4, api_key=key, tls=tls, wait_for_rate=True)
    return run_worker(celery, connect, concurrency, on_ready)


def _celery(broker_url: str | None) -> "Celery":
    from tutelage.rpc.broker import celery_app

    if not broker_url:
        raise InvalidArgument("this role needs --broker-url or --redis-url")
    return celery_app(broker_url)
