"""`tutelage demo`: a tour of each kind of course, on services that it starts itself."""

import tempfile
from pathlib import Path

from tutelage.cli.admin.serve import opened_store
from tutelage.cli.options.common import RedisUrl, Seed, ServerOptions
from tutelage.cli.output import say


def demo(redis_url: RedisUrl = None, seed: Seed = 0) -> None:
    """Run a demonstration with simulated learners.

    It starts the services, teaches a sample course of each kind and refits the models. Its data is
    temporary, unless --redis-url is given.
    """
    from tutelage.cli.demos import concepts, skills, vocabulary
    from tutelage.cli.demos.platform import Platform
    from tutelage.cli.embedded import serve_all

    with (
        tempfile.TemporaryDirectory() as directory,
        opened_store(redis_url, Path(directory), timeout=5.0, allow_loss=True) as store,
    ):
        store.ping()
        with (
            serve_all(store, resume_refits=False) as address,
            ServerOptions(address, timeout=30).connect() as client,
        ):
            say(
                f"Started learner-state, policy and a Celery worker on {address}, storing in "
                + ("Redis." if redis_url else "a temporary SQLite file.")
            )
            for lesson in (skills, concepts, vocabulary):
                say("")
                lesson.run(Platform(client, lesson.SAMPLE, unique_id=bool(redis_url)), seed)
            if redis_url:
                say("", "The demo's courses and their simulated learners stay in that Redis.")
