"""`tutelage serve`: every role in one process, or one role alone."""

import ipaddress
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tutelage.cli.options import LOCAL, RedisUrl, setting
from tutelage.cli.output import complain, say
from tutelage.core.errors import InvalidArgument

if TYPE_CHECKING:
    from celery import Celery

    from tutelage_learner_state.store.base import Store


class Role(StrEnum):
    ALL = "all"
    LEARNER_STATE = "learner-state"
    POLICY = "policy"
    WORKER = "worker"
    SCHEDULER = "scheduler"


def serve(
    role: Annotated[Role, typer.Argument(help="What this process runs.")] = Role.ALL,
    host: Annotated[str, setting("--host", "The address to listen on.")] = "127.0.0.1",
    port: Annotated[
        int | None,
        setting("--port", "0 picks a free one. Default 50051; 50052 for policy.", min=0, max=65535),
    ] = None,
    insecure: Annotated[
        bool, setting("--insecure", "Listen off loopback, with no TLS and no authentication.")
    ] = False,
    threads: Annotated[int, setting("--threads", "Calls served at once.", min=1)] = 32,
    data_dir: Annotated[Path, setting("--data-dir", "Where the SQLite file goes.")] = Path(
        "tutelage-data"
    ),
    redis_url: RedisUrl = None,
    store_timeout: Annotated[
        float, setting("--store-timeout", "Seconds before the store counts as down.", min=0.01)
    ] = 2.0,
    broker_url: Annotated[
        str | None,
        setting("--broker-url", "Celery's Redis, for separate roles. Default --redis-url."),
    ] = None,
    address: Annotated[
        str, setting("--address", "The learner-state service, for policy and worker.")
    ] = LOCAL,
    concurrency: Annotated[int, setting("--concurrency", "A worker's refits at once.", min=1)] = 1,
    refit_interval: Annotated[
        float,
        setting("--refit-interval", "Seconds between checks for due refits; 0 for none.", min=0),
    ] = 900.0,
) -> None:
    """Run the services until interrupted. Prints a line with "ready" once they are."""
    if broker_url and role is Role.ALL:
        complain("warning", "--broker-url is unused when one process runs every role")
    broker_url = broker_url or redis_url
    if role is Role.WORKER:
        from tutelage_fitter.roles import run_worker

        celery = _celery(broker_url)
        raise typer.Exit(
            run_worker(celery, address, concurrency, lambda: say("tutelage worker ready"))
        )

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    logging.getLogger("tutelage_fitter").setLevel(logging.INFO)
    if role is not Role.SCHEDULER and not (insecure or _is_loopback(host)):
        raise InvalidArgument(
            f"anyone who can reach {host} could read and change pupils' data, as there is no TLS "
            "or authentication; pass --insecure if the network is private"
        )
    if port is None:
        port = 50052 if role is Role.POLICY else 50051
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with ExitStack() as running:
        if role is Role.SCHEDULER:
            from tutelage_fitter.roles import scheduler_thread

            if refit_interval:
                running.enter_context(scheduler_thread(_celery(broker_url), refit_interval))
            listening = ""
        elif role is Role.POLICY:
            listening = running.enter_context(_policy(address, host, port, threads))
        else:
            store = running.enter_context(opened_store(redis_url, data_dir, store_timeout))
            if role is Role.ALL:
                from tutelage.embedded import serve_all

                service = serve_all(store, host, port, threads, refit_interval)
            else:
                service = _learner_state(store, broker_url, host, port, threads)
            listening = running.enter_context(service)
        name = "tutelage" if role is Role.ALL else f"tutelage {role}"
        say(f"{name} ready" + (listening and f" on {listening}"))
        stopping.wait()


@contextmanager
def opened_store(redis_url: str | None, data_dir: Path, timeout: float) -> Iterator["Store"]:
    from tutelage_learner_state.store import open_store

    with closing(open_store(redis_url, data_dir, timeout)) as store:
        complain("warning", *store.warnings())
        yield store


@contextmanager
def _learner_state(
    store: "Store", broker_url: str | None, host: str, port: int, threads: int
) -> Iterator[str]:
    from tutelage.rpc.server import serving
    from tutelage_learner_state.role import servicers

    served = servicers(store, _celery(broker_url) if broker_url else None)
    with serving(served, host, port, threads) as address:
        yield address


@contextmanager
def _policy(learner_state: str, host: str, port: int, threads: int) -> Iterator[str]:
    from tutelage.rpc.links import RemoteLink
    from tutelage.rpc.server import serving
    from tutelage_policy.servicer import PolicyServicer

    with (
        closing(RemoteLink(learner_state)) as link,
        serving([PolicyServicer(link)], host, port, threads) as address,
    ):
        yield address


def _celery(broker_url: str | None) -> "Celery":
    from tutelage.broker import celery_app

    if not broker_url:
        raise InvalidArgument("this role needs --broker-url or --redis-url")
    return celery_app(broker_url)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
