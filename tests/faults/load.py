"""Concurrent, retrying writers, and the check of what they leave behind."""

import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count, islice

import pytest

from tests.skills import oracle
from tests.support.courses import PLANTED, PUBLISHED, answer, applied, simulated_log
from tests.support.processes import wait_until
from tutelage import DeadlineExceeded, ResourceExhausted, Turn, TutelageError, Unavailable

DECLARED = {"init": 0.8, "learn": 0.3, "guess": 0.3, "slip": 0.02}  # so wrong that a refit wins

_REGULARS = ("ada", "bob")
_IDLE_PAUSE = 0.5  # between calls, while a test waits for something else
_RETRY_PAUSE = 0.1


def _arrivals():
    """Learners come and go, as a long log's belief says little of its start. Regulars stay."""
    for cohort in count():
        rows = simulated_log(learners=3, answers=4, seed=cohort)
        for turn in range(8):
            for name, skill, right in rows[turn::8]:
                yield f"{cohort}-{name}", skill, right
            yield _REGULARS[turn % 2], skill, right


class Load:
    """Teaches a new course while its block runs, and then checks it against what was sent.

    Each writer uses one of the four ways to record, and sends an event until it is acknowledged.
    `failures` has the error of every call that failed, after any retries of the client's own.
    """

    def __init__(self, client, history=()):
        self.client, self.failures = client, []
        skills, items = dict.fromkeys(PLANTED, DECLARED), {skill: [skill] for skill in PLANTED}
        settings = {"fitting": {"candidates": ["bkt"]}, "refit": {"scheduled": False, "margin": 0}}
        self.course = persist(lambda: applied(client, skills, items, **settings, teacher=PUBLISHED))
        self._minutes, self._arrivals = count(), _arrivals()
        self._acknowledged = self._events(history)
        self._send_again()
        self._lock, self._hurry = threading.Lock(), threading.Event()
        self._ending = self._abandoned = False

    def __enter__(self):
        ways = {self._record: 1, self._step: 1, self._record_batch: 4, self._step_batch: 4}
        self._pool = ThreadPoolExecutor(len(ways))
        self._writers = [self._pool.submit(self._write, *way) for way in ways.items()]
        return self

    def __exit__(self, failed, *_):
        try:
            if not failed:
                self.advance()
                self._ending = True
                self._hurry.set()
                wait_until(lambda: all(writer.done() for writer in self._writers))
        finally:
            self._ending = self._abandoned = True
            self._pool.shutdown()
        if not failed:
            for writer in self._writers:
                writer.result()
            self.check()

    def advance(self, then=lambda: None, events=40):
        """Write flat out until more events are acknowledged, and strike while still doing so."""
        goal = len(self._acknowledged) + events
        self._hurry_until(lambda: len(self._acknowledged) >= goal, then)

    def suffer(self, kind, words=""):
        """Wait for a further call to fail in this way."""
        start = len(self.failures)
        self._hurry_until(
            lambda: any(isinstance(e, kind) and words in str(e) for e in self.failures[start:])
        )

    def failed_only_with(self, kind):
        return all(isinstance(error, kind) for error in self.failures)

    def check(self):
        """No acknowledged event is lost or doubled, and every belief is a replay of them."""
        sent = Counter((name, e.id, e.interaction, e.time) for name, e in self._acknowledged)
        log = persist(lambda: list(self.client.list_events(self.course)))
        stored = Counter((name, e.id, e.interaction, e.time) for name, e in log)
        assert not sent - stored, "acknowledged events were lost"
        assert not stored - sent, "events were doubled"
        self._check_beliefs()
        assert all(receipt.duplicate for receipt in self._send_again()), "event ids were forgotten"

    def _check_beliefs(self):
        release, bundle = persist(lambda: self.client.get_release(self.course))
        fitted = dict.fromkeys(PLANTED, DECLARED)
        if release.origin != "apply":
            fitted = bundle.model.parameters["skills"]
        scores = defaultdict(lambda: {skill: [] for skill in PLANTED})
        for name, event in sorted(self._acknowledged, key=lambda row: row[1].time):
            scores[name][event.interaction.item_id].append(event.interaction.score)
        for name, own in scores.items():
            learner = persist(lambda name=name: self.client.get_learner(self.course, name))
            assert learner.release_id == release.id
            for skill, state in learner.skills.items():
                replayed = oracle.mastery_after(fitted[skill], own[skill])
                expected = (len(own[skill]), pytest.approx(replayed))
                assert (state.answers, state.mastery) == expected, f"a wrong belief about {name}"

    def _events(self, rows):
        """With times of their own, so that their order owes nothing to the store."""
        return [(name, answer(skill, right, next(self._minutes))) for name, skill, right in rows]

    def _send_again(self):
        receipts = []
        for start in range(0, len(self._acknowledged), 1000):
            rows = self._acknowledged[start : start + 1000]
            receipts += persist(lambda rows=rows: self._record_batch(rows))
        return receipts

    def _hurry_until(self, condition, then=lambda: None):
        self._hurry.set()
        wait_until(lambda: condition() or any(writer.done() for writer in self._writers))
        for writer in self._writers:
            if writer.done():
                writer.result()
        then()
        self._hurry.clear()

    def _write(self, send, size):
        while not self._ending:
            self._hurry.wait(_IDLE_PAUSE)
            with self._lock:
                rows = self._events(islice(self._arrivals, size))
            while not self._abandoned:
                try:
                    send(rows)
                except (Unavailable, DeadlineExceeded, ResourceExhausted) as error:
                    self.failures.append(error)
                    time.sleep(_RETRY_PAUSE)
                else:
                    self._acknowledged.extend(rows)
                    break

    def _record(self, rows):
        ((name, event),) = rows
        self.client.record(self.course, name, event.interaction, event_id=event.id, at=event.time)

    def _step(self, rows):
        ((name, event),) = rows
        self.client.step(self.course, name, event.interaction, event_id=event.id, at=event.time)

    def _record_batch(self, rows):
        receipts = self.client.record_batch(self.course, rows)
        _raise_any(receipt.error for receipt in receipts)
        return receipts

    def _step_batch(self, rows):
        _raise_any(self.client.step_batch(self.course, [Turn(*row) for row in rows]))


def _raise_any(results):
    for result in results:
        if isinstance(result, TutelageError):
            raise result


def persist(call):
    """What a call returns once the service is available."""

    def attempt():
        with suppress(Unavailable):
            return [call()]

    return wait_until(attempt)[0]
