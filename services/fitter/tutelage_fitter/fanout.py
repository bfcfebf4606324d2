"""Sharing a large fit among Celery workers.

The refit queues its shares from the last to the first, and itself works from the first to the
last, taking any result that is there already. It never waits, so a worker that is busy, slow or
dead costs only time, and a lone worker cannot wait on itself. Where the two meet, a share may be
done twice, with the same result.
"""

import logging
import zlib
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from uuid import uuid4

from celery import shared_task, states

from tutelage.core.protocols import MapShards
from tutelage.registry import fit_shard
from tutelage.rpc.broker import SHARE_SECONDS, SHARE_TASK

LEAST_BYTES = 200_000
"""A smaller fit is over before another worker could start on it. An answer takes a byte or more."""

_log = logging.getLogger(__name__)


def _pack(data: bytes) -> str:
    return b64encode(zlib.compress(data, 1)).decode()


def _unpack(text: str) -> bytes:
    return zlib.decompress(b64decode(text))


@shared_task(name=SHARE_TASK, bind=True, ignore_result=False)
def share_task(task: Any, share: str) -> str | None:
    if task.backend.get_state(task.request.id) == states.REVOKED:  # the refit took it
        return None
    result = _pack(fit_shard(_unpack(share)))
    _log.info("Fitted a share of another worker's refit")
    return result


@contextmanager
def _at_best(app: Any, sent: dict[int, str]) -> Iterator[None]:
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

    def spread(work: Callable[[bytes], bytes], shares: Sequence[bytes]) -> Iterator[bytes]:
        sent: dict[int, str] = {}
        if app.conf.result_backend and sum(map(len, shares)) >= LEAST_BYTES:
            with _at_best(app, sent):
                for number in range(len(shares) - 1, 0, -1):
                    options = {"task_id": str(uuid4()), "expires": SHARE_SECONDS, "retry": False}
                    sent[number] = app.send_task(SHARE_TASK, [_pack(shares[number])], **options).id
        for number, share in enumerate(shares):
            result = None
            if number in sent:
                with _at_best(app, sent):
                    found = app.backend.get_task_meta(sent[number], cache=False)
                    if found["status"] == states.SUCCESS:
                        result = _unpack(found["result"])
                        app.backend.forget(sent[number])
                    else:
                        app.backend.mark_as_revoked(sent[number], "taken by its refit")
            yield result or work(share)

    return spread
