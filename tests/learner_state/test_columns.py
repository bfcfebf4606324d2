"""Logs that travel as columns are the logs that ListEvents gives."""

from datetime import UTC, datetime, timedelta
from itertools import groupby

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.courses import applied
from tutelage import Answer, Event, InvalidArgument, NotFound, Reset, View, Void
from tutelage.core.columns import LogColumns
from tutelage.core.errors import FailedPrecondition
from tutelage.core.events import UNTIMED, ClassChange, Mark
from tutelage.core.learners import LearnerSummary
from tutelage.core.replay import history, in_time_order
from tutelage.v1 import logs_pb2 as pb
from tutelage_learner_state.logs import columns, event_codec

START = datetime(2024, 5, 1, tzinfo=UTC)


def random_log(rng, length, corrected):
    """Late, tied and untimed events, with every form of id."""
    log = []
    for number in range(length):
        done = Answer(f"q{rng.integers(3)}", rng.choice([0, 1, 0.3]).item(), number % 2 + 1)
        others = [Reset(), Reset(("a",)), Mark(("a",), "open"), ClassChange(("7b",)), View("q0")]
        if corrected and log and rng.random() < 0.3:
            done = others[rng.integers(5)] if rng.random() < 0.7 else None
            done = done or Void(next(e.id for e in log if isinstance(e.interaction, Answer)))
        time = START + timedelta(microseconds=int(rng.integers(length)) * 999_999_937)
        forms = (f"é {number}", f"{number:016x}", f"{number:08x}-0000-4000-8000-00000000abcd")
        time = UNTIMED if isinstance(done, Answer) and number % 7 == 3 else time
        duration, decision = (None, 0, 12.5)[number % 3], forms[number % 2] * (number % 5 > 0)
        log.append(Event(forms[number % 3], done, time, duration, decision))
    return log


@pytest.fixture(scope="module")
def course(client):
    rng, course = (
        np.random.default_rng(0),
        applied(client, {"a": {}}, {f"q{n}": ["a"] for n in range(3)}),
    )
    for number in range(12):
        client.record_batch(
            course, [(f"s{number}", e) for e in random_log(rng, 1 + 5 * number, number % 2)]
        )
    return course


def listed_logs(client, course):
    rows = groupby(client.list_events(course), lambda row: row[0])
    return {learner: [event for _, event in own] for learner, own in rows}


@pytest.mark.parametrize(
    "limit", [{}, {"BATCH_EVENTS": 7}, {"MAX_PAGE_BYTES": 500}, {"MAX_PAGE_BYTES": 1}]
)
def test_columns_hold_what_is_listed_however_responses_are_cut(client, course, limit, monkeypatch):
    for name, value in limit.items():
        monkeypatch.setattr(columns, name, value)
    expected, learners = listed_logs(client, course), list(client.list_learners(course))
    assert sum(isinstance(e.interaction, Void) for log in expected.values() for e in log) > 3
    assert {who.id: log for who, log in client.read_logs(course, learners)} == expected
    brief = {who.id: log for who, log in client.read_logs(course, learners, labels=False)}

    def counted(log):
        return [(event.interaction, event.time, event.duration) for event in history(log)]

    assert list(map(counted, brief.values())) == list(map(counted, expected.values()))


def test_a_log_is_read_as_it_was_listed_and_an_absent_one_is_left_out(client, course):
    learners = [LearnerSummary("gone", 4), LearnerSummary("s3", 2), LearnerSummary("s0", 9)]
    found, expected = client.read_logs(course, learners), listed_logs(client, course)
    assert [(who.id, log) for who, log in found] == [
        ("s3", expected["s3"][:2]),
        ("s0", expected["s0"]),
    ]


def test_bad_requests_are_refused(client, course):
    def read(spans, course=course):
        return client._logs.ReadLogs(pb.ReadLogsRequest(course_id=course, spans=spans), timeout=10)

    assert list(read([]).lengths) == []
    for spans, words in (
        ([pb.LogSpan(learner_id="s", start=2, stop=1)], "stops before"),
        ([pb.LogSpan(stop=1)], None),
        ([pb.LogSpan(learner_id="s")] * 1001, "the limit is 1,000"),
    ):
        with pytest.raises(InvalidArgument, match=words):
            read(spans)
    with pytest.raises(NotFound):
        read([], "no such course")


def test_an_entry_in_a_newer_format_is_refused():
    entry = event_codec.encode(Event("e", View("q"), START))
    with pytest.raises(FailedPrecondition, match="newer Tutelage"):
        event_codec.decode_entries([entry, b"\x03" + entry[1:]])


@pytest.mark.parametrize("corrected", [False, True])
def test_columns_are_put_in_the_order_that_replay_uses(corrected):
    rng = np.random.default_rng(1)
    logs = [random_log(rng, int(rng.integers(30)), corrected and n % 2) for n in range(60)]
    logs[1] += [Event("r", Reset(follows_log=True), START)] * corrected
    packed = LogColumns.of(logs).pack().unpack()
    for order in (history, in_time_order):
        assert [
            [replace(event, id="") for event in log] for log in packed.ordered(order).logs()
        ] == [[Event("", e.interaction, e.time, e.duration) for e in order(log)] for log in logs]
