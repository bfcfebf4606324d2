"""Sharing a large refit among Celery workers.

A refit splits its skills into shards to fit, and its learners into parts to read and compare. It
queues them from the last to the first, and itself works from the first to the last, doing any that
no other worker has finished. Because it never waits for another worker, one that is busy, slow or
dead costs only time, and workers cannot deadlock. Where the two ends meet, a piece may be done
twice, with the same result.
"""

import logging
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from celery import states

from tutelage.core.keys import DEFAULT_TENANT
from tutelage.rpc.broker import PART_TASK, SHARD_SECONDS, SHARD_TASK

LEAST_BYTES = 200_000
"""A smaller fit is over before another worker could start on it. An answer takes a byte or more."""
LEAST_PARTS = 4

Work = Callable[[bytes], bytes]

_log = logging.getLogger(__name__)


def compress(data: bytes) -> str:
    return b64encode(zlib.compress(data, 1)).decode()


def decompress(text: str) -> bytes:
    return zlib.decompress(b64decode(text))


def is_taken(task: Any) -> bool:
    """Whether the refit that queued this task has done it itself."""
    return bool(task.backend.get_state(task.request.id) == states.REVOKED)


def posted(backend: Any, name: str) -> bytes | None:
    """A task's result, or what a refit has posted for its tasks to read."""
    found = backend.get_task_meta(name, cache=False)
    ready = found["status"] == states.SUCCESS and found["result"]
    return decompress(found["result"]) if ready else None


class Workers:
    """The workers of a Celery app. With no app, or no result backend, a refit works alone."""

    def __init__(self, app: Any = None, tenant: str = DEFAULT_TENANT) -> None:
        self._app, self._tenant = app, tenant
        self._reachable = bool(app and app.conf.result_backend)

    def map_shards(self, work: Work, shards: Sequence[bytes]) -> Iterator[bytes]:
        """The `MapShards` of a fit."""
        worthwhile = sum(map(len, shards)) >= LEAST_BYTES
        return self._results(work, shards, self._queue(SHARD_TASK, shards) if worthwhile else {})

    def map_parts(self, work: Work, parts: Sequence[bytes], job: bytes) -> Iterator[bytes]:
        """Like `map`. The `job` can hold a large model, so it is posted once for all the parts."""
        name, sent = str(uuid4()), {}
        if self._reachable and len(parts) >= LEAST_PARTS:
            with self._best_effort():
                self._app.backend.store_result(name, compress(job), states.SUCCESS)
            sent = self._queue(PART_TASK, parts, self._tenant, name)
        try:
            yield from self._results(work, parts, sent)
        finally:
            if sent and self._reachable:
                with self._best_effort():
                    self._app.backend.forget(name)

    def _queue(self, task: str, pieces: Sequence[bytes], *arguments: str) -> dict[int, str]:
        sent = {}
        with self._best_effort():
            for number in range(len(pieces) - 1, 0, -1) if self._reachable else ():
                sent[number] = name = str(uuid4())
                options = {"task_id": name, "expires": SHARD_SECONDS, "retry": False}
                self._app.send_task(task, [compress(pieces[number]), *arguments], **options)
        return sent

    def _results(
        self, work: Work, pieces: Sequence[bytes], sent: dict[int, str]
    ) -> Iterator[bytes]:
        for number, piece in enumerate(pieces):
            result = None
            if number in sent and self._reachable:
                with self._best_effort():
                    if result := posted(self._app.backend, sent[number]):
                        self._app.backend.forget(sent[number])
                    else:
                        self._app.backend.mark_as_revoked(sent[number], "taken by its refit")
            yield result or work(piece)

    @contextmanager
    def _best_effort(self) -> Iterator[None]:
        """After any failure, stop asking the broker, since each try could take long."""
        try:
            yield
        except Exception as error:
            self._reachable = False
            with suppress(Exception):  # the next refit connects anew, perhaps to a new master
                self._app.backend.client.connection_pool.disconnect()
            _log.warning("A refit could not share its work, and goes on alone: %s", error)


ALONE = Workers()
