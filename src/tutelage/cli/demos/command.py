"""`tutelage demo`: a tour of each kind of course, on services that it starts itself."""

import tempfile
import time
from pathlib import Path
from typing import Annotated

import typer

from tutelage.cli.admin.serve import noted_signals, opened_store
from tutelage.cli.options.common import RedisUrl, Seed, ServerOptions
from tutelage.cli.output import progress_bar, say


def demo(
    redis_url: RedisUrl = None,
    seed: Seed = 0,
    serve: Annotated[
        bool, typer.Option("--serve", help="Keep running afterwards, and serve the live page.")
    ] = False,
    http_port: Annotated[
        int, typer.Option(help="The page's port; 0 picks a free one.", min=0, max=65535)
    ] = 0,
) -> None:
    """Run a demonstration with simulated learners.

    It starts the services, teaches a sample course of each kind and refits the models. Its data is
    temporary, unless --redis-url is given.
    """
    from tutelage.cli.demos import concepts, placement, school, skills, vocabulary
    from tutelage.cli.demos.platform import Platform
    from tutelage.cli.embedded import serve_all
    from tutelage_gateway.server import HttpServer

    http = HttpServer(http_port) if serve else None
    with (
        tempfile.TemporaryDirectory() as directory,
        opened_store(redis_url, Path(directory), timeout=5.0, allow_loss=True) as store,
    ):
        store.ping()
        with (
            serve_all(store, resume_refits=False, http=http) as address,
            ServerOptions(address, timeout=30).connect() as client,
        ):
            say(
                f"Started learner-state, policy and a Celery worker on {address}, storing in "
                + ("Redis." if redis_url else "a temporary SQLite file.")
            )
            for lesson in (skills, placement, concepts, vocabulary):
                say("")
                lesson.run(platform := Platform(client, lesson.SAMPLE, bool(redis_url)), seed)
            if redis_url:
                say("", "The demo's courses and their simulated learners stay in that Redis.")
            if http:
                with progress_bar("teaching some classes"):
                    school.teach_class(platform, seed)
                    school.teach_term(
                        term := Platform(client, school.SAMPLE, bool(redis_url)), seed
                    )
                _stay(f"{http.url}/#course={term.course}")


def _stay(url: str) -> None:
    signals = noted_signals()
    say(
        "",
        "Four simulated classes are part of the way through a term, and one question is miskeyed.",
        f"The page is ready at {url}",
        "Press Ctrl-C to stop.",
    )
    while not signals:
        time.sleep(0.1)
