"""Reading and comparing a log part by part, in this worker or in others.

A worker reads its parts from learner-state itself, and keeps them for the comparison. What crosses
the broker names no learner: a part is a list of digests, whose key comes from the refit's record in
the store, and what comes back is events without ids, or totals.
"""

import threading
from collections.abc import Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import NamedTuple

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from tutelage.core.callbacks import OnProgress
from tutelage.core.columns import LogColumns, PackedLogs
from tutelage.core.errors import Aborted, FailedPrecondition
from tutelage.core.ids import digest
from tutelage.core.learners import LearnerSummary
from tutelage.core.releases import Comparison, Model, Refit, RefitState
from tutelage.core.replay import history
from tutelage.core.scoring import REMEMBERED
from tutelage.registry import Engine
from tutelage_fitter.client import CALL_SECONDS, Connect, FitterClient
from tutelage_fitter.course_log import CourseLog
from tutelage_fitter.fanout import Workers
from tutelage_fitter.promotion import Evaluation, Tally, is_held_out

_KEEP_SECONDS = 600.0


class Census(NamedTuple):
    """The learners who have answers, those answers, and how many of the learners are held out."""

    learners: int = 0
    answers: int = 0
    held_out: int = 0


class _Job(Struct, frozen=True):
    """What is to be done with every part: read it, or if there is a `candidate`, compare."""

    course_id: str
    refit_id: str
    release_id: str
    events: int
    candidate: Model | None = None
    now: datetime | None = None


class _Part(Struct, frozen=True):
    number: int
    digests: list[bytes]
    lengths: list[int]


class _Read(Struct):
    """A batch's `Census`, and the histories of its learners who are not held out."""

    census: Census
    training: PackedLogs


def _digest(refit: Refit, learner: str) -> bytes:
    return digest(refit.id, refit.create_time.isoformat(), learner, size=8)


class _PartWork:
    """What any worker does with a part."""

    def __init__(self, log: CourseLog, live: Engine) -> None:
        self.log, self._live = log, live
        self._answers = lru_cache(REMEMBERED)(lambda done: len(live.model.outcomes(done)))
        self._latest: tuple[_Job, Evaluation] | None = None

    def evaluation(self, job: _Job) -> Evaluation:
        assert job.candidate
        assert job.now
        if self._latest is None or self._latest[0] != job:
            candidate = Engine("", replace(self._live.bundle, model=job.candidate))
            self._latest = job, Evaluation(self._live, candidate, job.events, job.now)
        return self._latest[1]

    def run(self, job: _Job, part: int) -> bytes:
        if job.candidate:
            tally = self.evaluation(job).tally(self.log.read(part, keep=False))
            return msgspec.msgpack.encode(tally)
        return msgspec.msgpack.encode([self._read(*b) for b in self.log.read(part, keep=True)])

    def _read(self, names: list[str], logs: LogColumns) -> _Read:
        histories, held_out = logs.ordered(history), np.array(list(map(is_held_out, names)))
        answers = histories.totals(list(map(self._answers, histories.distinct)))
        counts = np.count_nonzero(answers), answers.sum(), np.count_nonzero(answers[held_out])
        return _Read(Census._make(map(int, counts)), histories.of_learners(~held_out).pack())


class SharedWork:
    """A refit's own side: it offers the parts to other workers, and does those that are left.

    Attributes:
        census: Of what `read` has yielded so far.
    """

    def __init__(self, log: CourseLog, live: Engine, refit: Refit, workers: Workers) -> None:
        self._work, self._workers = _PartWork(log, live), workers
        self._job = _Job(live.course.id, refit.id, live.release_id, log.events)
        self._parts = [
            msgspec.msgpack.encode(
                _Part(number, [_digest(refit, e.id) for e in own], [e.events for e in own])
            )
            for number, own in log.parts.items()
        ]
        self.census = Census()

    def read(self, on_progress: OnProgress) -> Iterator[LogColumns]:
        """The histories to fit on, in the order of the learners."""
        for result in self._map(self._job, on_progress):
            for found in msgspec.msgpack.decode(result, type=list[_Read]):
                self.census = Census._make(map(sum, zip(self.census, found.census, strict=True)))
                yield found.training.unpack()

    def compare(self, candidate: Model, on_progress: OnProgress) -> tuple[Evaluation, Comparison]:
        job = replace(self._job, candidate=candidate, now=datetime.now(UTC))
        tallies = (msgspec.msgpack.decode(r, type=Tally) for r in self._map(job, on_progress))
        evaluation = self._work.evaluation(job)
        return evaluation, evaluation.compare(tallies)

    def _map(self, job: _Job, on_progress: OnProgress) -> Iterator[bytes]:
        def work(part: bytes) -> bytes:
            return self._work.run(job, msgspec.msgpack.decode(part, type=_Part).number)

        results = self._workers.map_parts(work, self._parts, msgspec.msgpack.encode(job))
        for done, result in enumerate(results, 1):
            yield result
            on_progress(done / len(self._parts))


class Helper:
    """Another worker's side. It remembers one refit, until it hears no more of it."""

    def __init__(self) -> None:
        self._current: _Helping | None = None
        self._timer: threading.Timer | None = None

    def run(self, connect: Connect, tenant: str, job: bytes, part: bytes) -> bytes:
        asked, current = msgspec.msgpack.decode(job, type=_Job), self._current
        if self._timer:
            self._timer.cancel()
        try:
            key = tenant, replace(asked, candidate=None, now=None)
            if current is None or current.key != key:
                self.forget()
                self._current = current = _Helping(connect, *key)
            return current.run(asked, msgspec.msgpack.decode(part, type=_Part))
        finally:
            self._timer = threading.Timer(_KEEP_SECONDS, self.forget)
            self._timer.daemon = True
            self._timer.start()

    def forget(self) -> None:
        current, self._current = self._current, None
        if current:
            current.client.close()


class _Helping:
    def __init__(self, connect: Connect, tenant: str, job: _Job) -> None:
        self.key = tenant, job
        self.client = client = FitterClient(connect(tenant=tenant), timeout=CALL_SECONDS)
        refit = client.get_refit(job.course_id, job.refit_id)
        if refit.state is not RefitState.RUNNING:
            raise FailedPrecondition(f"refit {refit.id} is not running")
        self._names = {_digest(refit, e.id): e.id for e in client.list_learners(job.course_id)}
        release, bundle = client.get_release(job.course_id, job.release_id)
        self._work = _PartWork(CourseLog(client, job.course_id), Engine(release.id, bundle))

    def run(self, job: _Job, part: _Part) -> bytes:
        if not all(each in self._names for each in part.digests):
            raise Aborted("one of its learners has been merged or erased since the refit began")
        listed = zip(part.digests, part.lengths, strict=True)
        learners = [LearnerSummary(self._names[each], length) for each, length in listed]
        self._work.log.assign(part.number, learners)
        return self._work.run(job, part.number)
