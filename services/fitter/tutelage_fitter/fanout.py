"""Sharing a large fit among Celery workers.

A refit splits its skills into shards, and fits any shard that no other worker has finished. It
queues them from the last to the first, and itself works from the first to the last. Because it
never waits for another worker, one that is busy, slow or dead costs only time, and workers cannot
deadlock. Where the two ends meet, a shard may be fitted twice, with the same result.
"""

import logging
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from celery import shared_task, states

from tutelage.core.callbacks import MapShards
from tutelage.registry import fit_shard
from tutelage.rpc.broker import SHARD_SECONDS, SHARD_TASK

LEAST_BYTES = 200_000
"""A smaller fit is over before another worker could start on it. An answer takes a byte or more."""

_log = logging.getLogger(__name__)


def _compress(data: bytes) -> str:
    return b64encode(zlib.compress(data, 1)).decode()


def _decompress(text: str) -> bytes:
    return zlib.decompress(b64decode(text))


@shared_task(name=SHARD_TASK, bind=True, ignore_result=False)
def shard_task(task: Any, shard: str) -> str | None:
    if task.backend.get_state(task.request.id) == states.REVOKED:  # the refit took it
        return None
    result = _compress(fit_shard(_decompress(shard)))
    _log.info("Fitted a shard of another worker's refit")
    return result


@contextmanager
def _best_effort(app: Any, sent: dict[int, str]) -> Iterator[None]:
    """After any failure, stop asking the broker, since each try could take long."""
    try:
        yield
    except Exception as error:
        sent.clear()
        with suppress(Exception):  # the next refit connects anew, perhaps to a new master
            app.backend.client.connection_pool.disconnect()
        _log.warning("A refit could not share its work, and goes on alone: %s", error)


def fan_out(app: Any) -> MapShards:
    """A `MapShards` over the workers of a Celery app. One with no result backend works alone."""

    def map_shards(work: Callable[[bytes], bytes], shards: Sequence[bytes]) -> Iterator[bytes]:
        sent: dict[int, str] = {}
        if app.conf.result_backend and sum(map(len, shards)) >= LEAST_BYTES:
            with _best_effort(app, sent):
                for number in range(len(shards) - 1, 0, -1):
                    options = {"task_id": str(uuid4()), "expires": SHARD_SECONDS, "retry": False}
                    sent[number] = app.send_task(
                        SHARD_TASK, [_compress(shards[number])], **options
                    ).id
        for number, shard in enumerate(shards):
            result = None
            if number in sent:
                with _best_effort(app, sent):
                    found = app.backend.get_task_meta(sent[number], cache=False)
                    if found["status"] == states.SUCCESS:
                        result = _decompress(found["result"])
                        app.backend.forget(sent[number])
                    else:
                        app.backend.mark_as_revoked(sent[number], "taken by its refit")
            yield result or work(shard)

    return map_shards
