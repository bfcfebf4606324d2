"""An erased learner is gone from the disk, and stays gone."""

import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.support.courses import answer, applied
from tests.support.processes import wait_until
from tests.support.stores import STORES, Interrupted, client_on, crash, empty_store, redis_of
from tutelage import Answer, Event, FailedPrecondition, InvalidArgument, NotFound, Unavailable
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, LogStatus, Scope


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    with empty_store(request.param, request, tmp_path) as opened:
        yield opened


@pytest.fixture
def client(store):
    return client_on(store)


def assert_gone(store, course, learner):
    scope = Scope("default", course)
    assert store.statuses(scope, [learner]) == [LogStatus(0, None)]
    assert learner not in [found.id for found in store.learners(scope, "", 100)]


def test_an_erasure_has_one_receipt_and_refuses_events_until_it_is_lifted(store, client):
    course, other = applied(client), applied(client)
    rows = [("ada", answer("q1", 1), "7b"), ("ada", answer("q1", 0)), ("bob", answer("q1", 1))]
    for each in (course, other):
        client.record_batch(each, rows)
    first, again = (client.erase_learner(course, "ada") for _ in range(2))
    assert (first.events, first.courses, first.duplicate, again.duplicate) == (2, 1, False, True)
    assert (again.id, again.erase_time, again.events) == (first.id, first.erase_time, 2)

    store.unfence([Scope("default", course)], "ada")  # as time would
    receipts = client.record_batch(course, rows)
    assert [type(receipt.error) for receipt in receipts[:2]] == [FailedPrecondition] * 2
    assert receipts[2].duplicate
    with pytest.raises(FailedPrecondition, match="erased"):
        client.step(course, "ada", item="q1", score=1)
    assert client.next_action(course, "ada").action == client.next_action(course, "new").action
    assert_gone(store, course, "ada")
    assert client.get_learner(other, "ada").events == 2

    client.erase_learner(course, "ada")
    assert [client.lift_erasure(course, "ada") for _ in range(2)] == [True, False]
    assert not client.record_batch(course, rows[1:2])[0].duplicate
    assert [(s.id, s.events, s.class_id) for s in client.list_learners(course)] == [
        ("ada", 1, ""),
        ("bob", 1, ""),
    ]


def test_erasing_everywhere_covers_later_courses_and_no_other_tenant(store, client):
    courses = [applied(client) for _ in range(3)]
    for course in courses[:2]:
        client.record(course, "ada", item="q1", score=1)
    theirs = Scope("another", courses[0])
    store.append(theirs, [Append("ada", 0, [("e", b"1")])])
    client.erase_learner(courses[2], "ada")
    receipt = client.erase_learner_everywhere("ada")
    assert (receipt.events, receipt.courses) == (2, 2)
    assert store.statuses(theirs, ["ada"])[0].length == 1
    courses.append(applied(client))
    for course in courses:
        with pytest.raises(FailedPrecondition, match="erased"):
            client.record(course, "ada", item="q1", score=1)
        assert_gone(store, course, "ada")
    with pytest.raises(FailedPrecondition, match="from all courses"):
        client.lift_erasure(courses[0], "ada")
    assert client.lift_erasure_everywhere("ada")
    assert not any(client.record(c, "ada", item="q1", score=1).duplicate for c in courses)


def test_a_missing_course_erases_nothing(client):
    course = applied(client)
    client.record(course, "ada", item="q1", score=1)
    for name, error in (("", InvalidArgument), (None, InvalidArgument), ("typo", NotFound)):
        with pytest.raises(error):
            client.erase_learner(name, "ada")
    assert client.get_learner(course, "ada").events == 1


def test_a_write_that_read_before_the_erasure_brings_nothing_back(store, client):
    course = applied(client)
    client.record(course, "old", item="q1", score=1)
    for learner in ("old", "new"):
        late = Interrupted(store, "append", lambda name=learner: client.erase_learner(course, name))
        with pytest.raises(FailedPrecondition, match="erased"):
            client_on(late).record(course, learner, item="q1", score=1, class_id="7b")
        assert_gone(store, course, learner)

    client.record_batch(course, [("uncached", answer("q1", 1, minute)) for minute in (2, 1)])
    client.record_batch(course, [("uncached", answer("q1", 1, 0))], skip_changes=True)
    late = Interrupted(store, "append", lambda: client.erase_learner(course, "uncached"))
    assert client_on(late).get_learner(course, "uncached").events == 3
    assert_gone(store, course, "uncached")


def test_a_write_across_an_erasure_that_was_lifted_is_to_be_sent_again(store, client):
    course = applied(client)
    client.record(course, "s", item="q1", score=1)
    late = Interrupted(
        store,
        "append",
        lambda: (client.erase_learner(course, "s"), client.lift_erasure(course, "s")),
    )
    with pytest.raises(Unavailable, match="send it again"):
        client_on(late).record(course, "s", item="q1", score=1)
    assert_gone(store, course, "s")


def test_racing_writers_all_end_refused_and_leave_nothing(store, client):
    course, started = applied(client), threading.Barrier(5)

    def write_until_refused(learner):
        started.wait()
        while not (
            error := client.record_batch(course, [(learner, answer("q1", 1), "7b")])[0].error
        ):
            pass
        return type(error)

    with ThreadPoolExecutor(4) as pool:
        for learner in "abcd":
            writers = [pool.submit(write_until_refused, learner) for _ in range(4)]
            started.wait()
            client.erase_learner(course, learner)
            assert {writer.result() for writer in writers} == {FailedPrecondition}
            assert_gone(store, course, learner)


def test_an_erasure_that_crashed_is_finished_by_the_next(store, client):
    course = applied(client)
    client.record(course, "s", item="q1", score=1)
    with pytest.raises(KeyboardInterrupt):
        client_on(Interrupted(store, "erase", crash)).erase_learner_everywhere("s")
    client.record(course, "s", item="q1", score=1)
    assert client.erase_learner_everywhere("s").events == 2
    assert_gone(store, course, "s")


def test_a_fence_runs_out(store, monkeypatch):
    scope, write = Scope("t", "c"), [Append("s", 0, [("e", b"1")])]
    monkeypatch.setattr(f"{type(store).__module__}.FENCE_SECONDS", 1)
    store.erase([scope], "s")
    wait_until(lambda: not store.append(scope, write)[0].refused)
    assert store.statuses(scope, ["s"])[0].length == 1


def test_no_file_holds_the_learners_id_or_events_or_class(request, store, client, tmp_path):
    kind = request.node.callspec.params["store"]
    servers = [] if kind == "sqlite" else redis_of(kind, request).servers
    folders = [tmp_path, *(server.directory for server in servers)]

    def on_disk():
        files = (path for folder in folders for path in folder.rglob("*") if path.is_file())
        data = b"".join(path.read_bytes() for path in files)
        return {
            word
            for word in ("ada-lovelace", "her-event", "her-class", "bob-babbage")
            if word.encode() in data
        }

    course = applied(client)
    for number in range(30):
        hers = ("ada-lovelace", Event(f"her-event-{number}", Answer("q1", 1.0)), "her-class")
        client.record_batch(course, [hers, ("bob-babbage", answer("q1", 1))])
    assert len(on_disk()) == 4
    client.erase_learner(course, "ada-lovelace")
    assert client.record_batch(course, [hers])[0].error
    for server in servers:
        server.rewrite_files()
    assert on_disk() == {"bob-babbage"}


def test_sqlite_keeps_no_stray_copy_in_its_free_space(tmp_path):
    path, scope = tmp_path / "tutelage.sqlite3", Scope("t", "c")
    with closing(open_store(None, tmp_path)) as store:
        store.append(scope, [Append("ada-lovelace", 0, [("e", b"1")], b"c" * 20_000)])
    with closing(sqlite3.connect(path)) as db:  # as a row's earlier versions leave them
        db.executescript(
            "PRAGMA secure_delete = OFF; CREATE TABLE old AS SELECT * FROM learners; DROP TABLE old"
        )
    assert path.read_bytes().count(b"ada-lovelace") > 2
    with closing(open_store(None, tmp_path, timeout=30)) as store:
        store.erase([scope], "ada-lovelace")
        assert not any(b"ada-lovelace" in file.read_bytes() for file in tmp_path.iterdir())


def test_sqlite_gives_no_receipt_while_a_reader_keeps_the_data_on_disk(tmp_path):
    with closing(open_store(None, tmp_path, timeout=0.05)) as store:
        client = client_on(store)
        course = applied(client)
        client.record(course, "s", item="q1", score=1)
        with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as reader:
            reader.executescript("BEGIN; SELECT * FROM learners")
            with pytest.raises(Unavailable, match="a reader keeps"):
                client.erase_learner(course, "s")
        assert client.erase_learner(course, "s").events == 1
