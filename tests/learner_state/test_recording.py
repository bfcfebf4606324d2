from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.skills import oracle
from tests.support.courses import PUBLISHED, START, TEXTBOOK, answer, applied
from tutelage import UNTIMED, AlreadyExists, Answer, Event, InvalidArgument, NotFound, View
from tutelage_learner_state.store.base import Append, Scope

FORGETFUL = {"init": 0.2, "learn": 0.1, "guess": 0.25, "slip": 0.15, "forget": 0.05}
SKILLS = {"add": TEXTBOOK, "multiply": FORGETFUL}
ITEMS = {"q1": ["add"], "q2": ["add", "multiply"], "q3": ["multiply"]}
HISTORIES = st.lists(
    st.tuples(st.sampled_from(list(ITEMS)), st.booleans()), min_size=1, max_size=24
)


def timed(history):
    return [answer(item, right, minute) for minute, (item, right) in enumerate(history)]


def send(client, course, event, learner="s", method="record"):
    return getattr(client, method)(
        course,
        learner,
        item=event.interaction.item_id,
        score=event.interaction.score,
        event_id=event.id,
        at=event.time,
    )


def assert_as_if_clean(client, course, events):
    """The log holds `events` once each, and belief and decision are those of a clean replay."""
    assert sorted((e for _, e in client.list_events(course, "s")), key=lambda e: e.time) == events
    learner = client.get_learner(course, "s")
    for skill, parameters in SKILLS.items():
        rights = [e.interaction.score for e in events if skill in ITEMS[e.interaction.item_id]]
        assert learner.skills[skill].mastery == pytest.approx(
            oracle.mastery_after(parameters, rights)
        )
    client.record_batch(course, [("clean", event) for event in events])
    assert replace(client.get_learner(course, "clean"), id="s") == learner
    mine, clean = client.next_action_batch(course, ["s", "clean"], top_k=3)
    assert (mine.action, mine.alternatives) == (clean.action, clean.alternatives)


@settings(max_examples=30)
@given(HISTORIES, st.randoms())
def test_any_arrival_order_with_any_retries_ends_as_a_clean_replay(client, history, random):
    course, events = applied(client, SKILLS, ITEMS, teacher=PUBLISHED), timed(history)
    arrivals = events + random.choices(events, k=random.randrange(len(events) + 1))
    random.shuffle(arrivals)
    recorded = 0
    while arrivals:
        size = random.randint(1, 4)
        batch, arrivals = arrivals[:size], arrivals[size:]
        if size == 1:
            receipts = [send(client, course, batch[0], method="step").receipt]
        else:
            receipts = client.record_batch(course, [("s", event) for event in batch])
        recorded += sum(not receipt.duplicate for receipt in receipts)
    assert recorded == len(events)
    assert_as_if_clean(client, course, events)


@settings(max_examples=6)
@given(HISTORIES, st.randoms(use_true_random=True))
def test_sixteen_writers_on_one_learner_end_as_a_clean_replay(client, history, random):
    course, events = applied(client, SKILLS, ITEMS, teacher=PUBLISHED), timed((history * 48)[:48])
    shares = [events[n::16] + random.sample(events, 3) for n in range(16)]

    def write(share):
        return sum(not send(client, course, e, method="step").receipt.duplicate for e in share)

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(write, shares)) == len(events)
    assert_as_if_clean(client, course, events)


def test_a_retry_with_a_new_time_is_a_duplicate_and_another_outcome_is_refused(client):
    course = applied(client)
    assert not client.record(course, "s", item="q1", score=1, event_id="e", at=START).duplicate
    assert client.record(course, "s", item="q1", score=1, event_id="e").duplicate
    for other in ({"item": "q1", "score": 0}, {"item": "q2", "score": 1}):
        with pytest.raises(AlreadyExists, match="'e' was already recorded"):
            client.record(course, "s", event_id="e", **other)
    assert list(client.list_events(course)) == [("s", Event("e", Answer("q1", 1.0), START))]


def test_the_log_keeps_every_raw_value(client):
    course = applied(client)
    events = [
        Event("a", Answer("q1", 0.1, attempt=2, hints=3), START.replace(microsecond=7), 1.25, "d"),
        Event("b", View("q2"), UNTIMED, 0.0),
    ]
    client.record_batch(course, [("s", event) for event in events])
    assert [event for _, event in client.list_events(course, "s")] == events
    assert client.get_learner(course, "s").seconds_spent == 1.25


def test_an_event_with_no_time_gets_its_arrival_time(client):
    course, before = applied(client), datetime.now(UTC)
    client.record(course, "s", item="q1", viewed=True)
    ((_, event),) = client.list_events(course)
    assert event.interaction == View("q1")
    assert before <= event.time <= datetime.now(UTC)


def test_a_live_event_counts_after_one_from_a_fast_clock(client):
    course = applied(client, teacher=PUBLISHED)
    client.record(course, "s", item="q1", score=1, at=datetime.now(UTC) + timedelta(minutes=30))
    mastery = client.step(course, "s", item="q1", score=0).action.mastery
    assert mastery == pytest.approx(oracle.mastery_after(TEXTBOOK, [True, False]))


def test_ids_are_opaque(client):
    name = "https://x.example/{a}:b(*)^~/é\n" + "z" * 400
    course = applied(client, {name: TEXTBOOK}, {name: [name]}, id=name, teacher=PUBLISHED)
    assert client.step(course, name, item=name, score=1, event_id=name).item == name
    assert client.get_learner(course, name).skills[name].mastery == pytest.approx(0.92)
    assert client.get_learner(course, name[:-1]).events == 0


@pytest.mark.parametrize(
    ("change", "field", "message"),
    [
        ({"item": "q9"}, "event.answer.item_id", "no item 'q9'"),
        ({"item": "x" * 100_000}, "event.answer.item_id", "no item 'xxx"),
        ({"item": "video"}, "event.answer.item_id", "takes no score"),
        ({"score": float("nan")}, "event.answer.score", "nan"),
        ({"score": float("inf")}, "event.answer.score", "from 0 to 1"),
        ({"score": 1.01}, "event.answer.score", "from 0 to 1"),
        ({"score": -0.01}, "event.answer.score", "from 0 to 1"),
        ({"score": None}, "event.answer.score", "either a score"),
        ({"viewed": True}, "event.answer.score", "either a score"),
        ({"attempt": 0}, "event.answer.attempt", "from 1"),
        ({"learner": ""}, "learner_id", "empty"),
        ({"learner": "é" * 257}, "learner_id", "514 bytes; the limit is 512"),
        ({"event_id": ""}, "event.id", "empty"),
        ({"event_id": "e" * 513}, "event.id", "the limit is 512"),
        ({"decision_id": "d" * 513}, "event.decision_id", "the limit is 512"),
        ({"course": ""}, "course_id", "empty"),
        ({"at": datetime.now(UTC) + timedelta(hours=3)}, "event.time", "in the future"),
        ({"at": datetime(1969, 1, 1, tzinfo=UTC)}, "event.time", "before 1970"),
        ({"at": START.replace(tzinfo=None)}, "event.time", "no time zone"),
        ({"duration": -1}, "event.duration", "negative"),
        ({"duration": float("nan")}, "event.duration", "no duration"),
    ],
    ids=lambda value: "" if isinstance(value, dict) else value,
)
@pytest.mark.parametrize("method", ["record", "step"])
def test_bad_input_names_its_field_and_stores_nothing(client, method, change, field, message):
    items = {"q1": ["add"], "video": {"skills": ["add"], "type": "instruction"}}
    course = applied(client, items=items)
    with pytest.raises(InvalidArgument, match=message) as error:
        getattr(client, method)(
            **{"course": course, "learner": "s", "item": "q1", "score": 1} | change
        )
    assert error.value.field == field
    assert list(client.list_events(course)) == list(client.list_learners(course)) == []


def test_an_unknown_course_is_not_found_by_any_call(client):
    for call in (
        lambda: client.record("nope", "s", item="q", score=1),
        lambda: client.record_batch("nope", []),
        lambda: list(client.record_stream("nope", [("s", answer("q", 1))])),
        lambda: client.next_action("nope", "s"),
        lambda: client.get_learner("nope", "s"),
        lambda: client.get_course("nope"),
        lambda: client.start_refit("nope"),
        lambda: client.get_refit("nope", "r"),
        lambda: client.rollback_release("nope"),
        lambda: list(client.list_events("nope")),
        lambda: list(client.list_learners("nope")),
        lambda: list(client.list_releases("nope")),
        lambda: list(client.list_refits("nope")),
    ):
        with pytest.raises(NotFound, match="there is no course 'nope'"):
            call()


@pytest.mark.parametrize("method", ["record_batch", "record_stream"])
def test_each_row_has_its_own_result(client, method):
    course, good = applied(client), answer("q1", 1)
    clash = replace(good, interaction=Answer("q1", 0.0))
    rows = [("s", good), ("s", answer("q9", 1)), ("s", good), ("s", clash), ("", good), ("t", good)]
    receipts = list(getattr(client, method)(course, rows))
    assert [r.event_id for r in receipts] == [event.id for _, event in rows]
    assert [r.error.code if r.error else r.duplicate for r in receipts] == [
        False,
        "INVALID_ARGUMENT",
        True,
        "ALREADY_EXISTS",
        "INVALID_ARGUMENT",
        False,
    ]
    assert [(s.id, s.events) for s in client.list_learners(course)] == [("s", 1), ("t", 1)]


def test_an_oversized_batch_stores_nothing(client):
    course = applied(client)
    with pytest.raises(InvalidArgument, match="1,001 rows; the limit is 1,000"):
        client.record_batch(course, [("s", answer("q1", 1)) for _ in range(1001)])
    assert list(client.list_events(course)) == []


def test_a_stream_passes_on_its_sources_failure_after_the_receipts_so_far(client):
    def source():
        yield "s", answer("q1", 1)
        raise OSError("the export broke off")

    receipts = client.record_stream(applied(client), source())
    assert next(receipts).error is None
    with pytest.raises(OSError, match="broke off"):
        next(receipts)


def test_an_event_in_order_reads_none_of_the_log(client, store, monkeypatch):
    course = applied(client)
    client.record_batch(course, [("s", answer("q1", 1, minute)) for minute in range(50)])
    reads, read = [], store.read
    monkeypatch.setattr(store, "read", lambda *arguments: reads.append(1) or read(*arguments))
    client.step(course, "s", item="q1", score=0)
    assert not reads
    client.step(course, "s", item="q1", score=0, at=START)
    replayed = len(reads)
    client.step(course, "s", item="q1", score=0)
    assert len(reads) == replayed > 0


def test_a_corrupt_cache_is_rebuilt_from_the_log(client, store):
    course = applied(client)
    client.record(course, "s", item="q1", score=1)
    expected, scope = client.get_learner(course, "s"), Scope("default", course)
    cache = store.statuses(scope, ["s"])[0].cache
    for damaged in (b"junk", cache[:-3], cache[:28] + bytes([cache[28] ^ 1]) + cache[29:]):
        store.append(scope, [Append("s", 1, cache=damaged)])
        assert client.get_learner(course, "s") == expected
        assert store.statuses(scope, ["s"])[0].cache == cache
