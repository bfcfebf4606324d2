"""A guest signs up: two learners become one, with nothing lost or doubled."""

import gzip
import io
from contextlib import closing
from uuid import uuid4

import pytest

from tests.support.commands import run_json
from tests.support.courses import answer, applied
from tests.support.stores import Interrupted, client_on, crash
from tutelage import Aborted, Answer, Event, FailedPrecondition, InvalidArgument, Merge, Void
from tutelage.core.ids import email_digest
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Scope

GUEST = [answer("q1", 1, minute=1), answer("q2", 0, minute=3), answer("q1", 1, minute=5)]
ADA = [answer("q1", 0, minute=2), answer("q3", 1, minute=4)]


def two_learners(client, guest="guest", ada="ada"):
    course = applied(client)
    client.record_batch(course, [(guest, e, "7B") for e in GUEST] + [(ada, e) for e in ADA])
    return course


def ids_of(client, course):
    return sorted((learner, event.id) for learner, event in client.list_events(course))


def assert_merged(client, course, extra=()):
    assert ids_of(client, course) == sorted(("ada", e.id) for e in (*GUEST, *ADA, *extra))


def test_the_belief_is_that_of_one_learner_who_did_it_all(client, address):
    course = two_learners(client)
    merge = ("learner", "merge", course, "guest", "ada", "--address", address)
    assert run_json(*merge) == {"events": 3, "courses": 1, "duplicate": False}
    assert run_json(*merge) == {"events": 0, "courses": 0, "duplicate": True}
    assert_merged(client, course)
    assert [(s.id, s.class_id) for s in client.list_learners(course, "7B")] == [("ada", "7B")]
    client.record_batch(course, [("one", e) for e in sorted(GUEST + ADA, key=lambda e: e.time)])
    for learner in ("ada", "guest"):
        assert (
            client.get_learner(course, learner).skills == client.get_learner(course, "one").skills
        )


def test_the_guests_id_goes_on_working_through_later_merges(client):
    course = two_learners(client)
    client.merge_learners(course, "guest", "ada")
    client.merge_learners(course, "ada", "account")
    assert client.record_batch(course, [("guest", GUEST[0])])[0].duplicate
    client.step(course, "guest", item="q1", score=1)
    assert [(s.id, s.events) for s in client.list_learners(course)] == [("account", 6)]


def test_events_that_share_an_id_are_one_only_if_they_are_the_same(client):
    course, resent = applied(client), Event(str(uuid4()), Answer("q3", 1.0))
    for learner, score in (("guest", 1), ("ada", 0)):
        client.record(course, learner, item="q1", score=score, event_id="1")
        client.record(course, learner, item="q2", score=1, event_id="2")
        client.record_batch(course, [(learner, resent)])
    client.void_event(course, "guest", "1")
    client.merge_learners(course, "guest", "ada")
    steps = client.trace_learner(course, "ada").steps
    answers = [(s.event.interaction, s.cancelled) for s in steps]
    assert [each for each in answers if not isinstance(each[0], Void)] == [
        (Answer("q1", 1.0), "voided"),
        (Answer("q2", 1.0), ""),
        (Answer("q1", 0.0), ""),
        (Answer("q2", 1.0), ""),
        (resent.interaction, ""),
    ]


@pytest.mark.parametrize(("method", "count"), [("swap", 2), ("append", 1), ("delete_log", 1)])
def test_a_merge_that_is_cut_short_is_finished_by_the_next(own_store, method, count):
    course = two_learners(client := client_on(own_store))
    with pytest.raises(KeyboardInterrupt):
        client_on(Interrupted(own_store, method, crash, count)).merge_learners(
            course, "guest", "ada"
        )
    assert client.merge_learners(course, "guest", "ada").events == 3
    assert_merged(client, course)


@pytest.mark.parametrize("learner", ["guest", "ada"])
@pytest.mark.parametrize("method", ["append", "delete_log"])
def test_a_write_during_a_merge_is_kept(own_store, method, learner):
    course, late = two_learners(client := client_on(own_store)), answer("q1", 0)
    racing = Interrupted(own_store, method, lambda: client.record_batch(course, [(learner, late)]))
    client_on(racing).merge_learners(course, "guest", "ada")
    assert_merged(client, course, [late])


def test_a_write_that_a_merge_overtakes_is_refused_and_lands_when_resent(own_store):
    course, late = two_learners(client := client_on(own_store)), answer("q1", 0)
    slow = Interrupted(own_store, "append", lambda: client.merge_learners(course, "guest", "ada"))
    assert client_on(slow).record_batch(course, [("guest", late)])[0].error.code == "UNAVAILABLE"
    client.record_batch(course, [("guest", late)])
    assert_merged(client, course, [late])


def test_merges_that_contradict_each_other_are_refused(client):
    course = two_learners(client)
    client.merge_learners(course, "guest", "ada")
    for source, into in (("ada", "guest"), ("guest", "bob")):
        with pytest.raises(FailedPrecondition, match="'guest' has been merged into 'ada'"):
            client.merge_learners(course, source, into)
    with pytest.raises(InvalidArgument, match="themselves"):
        client.merge_learners(course, "ada", "ada")
    client.erase_learner(course, "cy")
    with pytest.raises(FailedPrecondition, match="erased"):
        client.merge_learners(course, "ada", "cy")
    assert_merged(client, course)


@pytest.mark.parametrize("named", ["guest", "ada"])
@pytest.mark.parametrize("everywhere", [False, True])
def test_erasing_either_id_erases_both(own_store, tmp_path, named, everywhere):
    course = two_learners(client := client_on(own_store))
    client.merge_learners(course, "guest", "ada")
    back_up(own_store, backup := io.BytesIO())
    erasure = (
        client.erase_learner_everywhere(named)
        if everywhere
        else client.erase_learner(course, named)
    )
    assert erasure.events == 5
    for _ in ("now", "after restoring a backup from before"):
        assert ids_of(client, course) == []
        back_up(own_store, copy := io.BytesIO())
        assert not any(name in gzip.decompress(copy.getvalue()) for name in (b"guest", b"\xa3ada"))
        for learner in ("guest", "ada"):
            with pytest.raises(FailedPrecondition, match="erased"):
                client.record(course, learner, item="q1", score=1)
        assert restore(own_store, backup, replace=True).erased == 1


def test_a_merge_in_all_courses_holds_in_those_made_later(own_store):
    client = client_on(own_store)
    courses = [two_learners(client), two_learners(client)]
    assert client.merge_learners_everywhere("guest", "ada") == Merge(events=6, courses=2)
    for course in (*courses, two_learners(client)):
        assert_merged(client, course)


def test_an_address_merges_the_log_that_was_imported_for_it(client):
    address = "ada@example.org"
    for source, into, kept in ((address, "ada", "ada"), ("ada", address, email_digest(address))):
        course = two_learners(client, guest=email_digest(address))
        client.merge_learners(course, source, into)
        assert [(s.id, s.events) for s in client.list_learners(course)] == [(kept, 5)]
        for name in (address, "ada", email_digest(address)):
            assert client.get_learner(course, name).events == 5


@pytest.mark.parametrize("count", [1, 2])
def test_a_backup_that_a_merge_overtakes_has_every_event_once(
    own_store, tmp_path, monkeypatch, count
):
    course = two_learners(client := client_on(own_store))
    monkeypatch.setattr("tutelage_learner_state.admin.backup._AT_ONCE", len(ADA))
    merging = Interrupted(
        own_store, "read", lambda: client.merge_learners(course, "guest", "ada"), count
    )
    back_up(merging, file := io.BytesIO())
    with closing(open_store(None, tmp_path / "restored")) as restored:
        restore(restored, file)
        assert_merged(client_on(restored), course)


def exported(client, course):
    return sorted(row.event_id for row in client.export_events(course))


@pytest.mark.parametrize("into", ["ada", "zoe"])
@pytest.mark.parametrize(("method", "count"), [("learners", 2), ("read", 1), ("read", 2)])
def test_an_export_that_a_merge_overtakes_has_every_event_once(
    own_store, monkeypatch, into, method, count
):
    course = two_learners(client := client_on(own_store), ada=into)
    monkeypatch.setattr("tutelage.rpc.paging.MAX_EVENTS", 1)  # a page for each learner
    monkeypatch.setattr("tutelage.client.logs.batches", lambda found, _: ([e] for e in found))
    slow = Interrupted(
        own_store, method, lambda: client.merge_learners(course, "guest", into), count
    )
    assert exported(client_on(slow), course) == sorted(e.id for e in GUEST + ADA)
    assert lengths(client, course) == {into: 5}


def test_logs_read_as_they_were_listed_through_several_merges(own_store):
    course = two_learners(client := client_on(own_store))
    for learner, score in (("guest", 1), ("ada", 0), ("account", 0.5)):
        client.record_batch(course, [(learner, answer("q1", score, minute=0))])
        client.record(course, learner, item="q2", score=score, event_id="1")
    listed = list(client.list_learners(course))

    def read():
        logs = client.read_logs(course, listed)
        return {learner.id: [(e.interaction, e.time) for e in log] for learner, log in logs}

    before = read()
    client.record(course, "guest", item="q1", score=1)
    client.merge_learners(course, "guest", "ada")
    client.merge_learners_everywhere("ada", "account")
    assert read() == before
    client.erase_learner(course, "account")
    assert read() == {}
    assert not own_store.get_all(Scope("default", course), "forwardings")


def test_a_learners_own_export_that_a_merge_overtakes_has_their_events(own_store):
    course = two_learners(client := client_on(own_store))
    slow = Interrupted(own_store, "read", lambda: client.merge_learners(course, "guest", "ada"))
    events = client_on(slow).export_learner(course, "guest")["events"]
    assert [event["id"] for event in events] == [event.id for event in GUEST]


def test_a_merge_that_an_erasure_overtakes_leaves_neither_id(own_store):
    course = two_learners(client := client_on(own_store))
    slow = Interrupted(own_store, "swap", lambda: client.erase_learner(course, "ada"), 3)
    with pytest.raises(Aborted):
        client_on(slow).merge_learners(course, "guest", "ada")
    assert not own_store.get_all(Scope("default", course), "forwardings")


def stored_text(store):
    back_up(store, file := io.BytesIO())
    return gzip.decompress(file.getvalue())


def lengths(client, course):
    return {learner.id: learner.events for learner in client.list_learners(course)}


def test_a_backup_from_before_a_merge_can_be_restored_at_once(own_store):
    course = two_learners(client := client_on(own_store))
    back_up(own_store, file := io.BytesIO())
    client.merge_learners_everywhere("guest", "ada")
    restore(own_store, file, replace=True)
    assert lengths(client, course) == {"ada": 2, "guest": 3}


def test_a_merge_does_not_outlive_its_course(own_store):
    course = two_learners(client := client_on(own_store))
    client.merge_learners(course, "guest", "ada")
    definition = client.get_course(course)[1]
    client.delete_course(course)
    client.apply_course(definition)
    client.record(course, "guest", item="q1", score=1)
    assert lengths(client, course) == {"guest": 1}


def test_erasing_a_learner_spares_one_whose_guest_had_the_same_id_in_another_course(own_store):
    client = client_on(own_store)
    first, second = two_learners(client), two_learners(client, ada="bob")
    client.merge_learners(first, "guest", "ada")
    client.merge_learners(second, "guest", "bob")
    client.merge_learners(second, "tablet", "bob")
    back_up(own_store, file := io.BytesIO())
    assert client.erase_learner_everywhere("ada").events == 5
    for _ in ("now", "after restoring a backup from before"):
        assert (lengths(client, first), lengths(client, second)) == ({}, {"bob": 5})
        assert client.get_learner(second, "tablet").events == 5
        assert b"guest" not in stored_text(own_store)
        restore(own_store, file, replace=True)


@pytest.mark.parametrize(("source", "into"), [("guest", "bob"), ("ada", "guest")])
def test_a_merge_in_all_courses_cannot_contradict_that_of_one(own_store, source, into):
    course = two_learners(client := client_on(own_store))
    client.merge_learners(course, "guest", "ada")
    with pytest.raises(FailedPrecondition, match="'guest' has been merged into 'ada'"):
        client.merge_learners_everywhere(source, into)
    client.erase_learner(course, "ada")
    assert not any(name in stored_text(own_store) for name in (b"guest", b"\xa3ada"))


def test_a_restore_brings_back_no_alias_to_an_erased_learner(own_store):
    course = two_learners(client := client_on(own_store))
    client.merge_learners(course, "guest", "ada")
    back_up(own_store, file := io.BytesIO())
    client.delete_course(course)
    client.erase_learner_everywhere("ada")
    restore(own_store, file, replace=True)
    assert not any(name in stored_text(own_store) for name in (b"guest", b"\xa3ada"))


def test_erasing_an_imported_digest_covers_a_merge_into_its_address(own_store):
    digest = email_digest(address := "ada@example.org")
    course = two_learners(client := client_on(own_store), ada=digest)
    client.merge_learners(course, "guest", address)
    assert client.erase_learner(course, digest).events == 5
    assert not any(name in stored_text(own_store) for name in (b"guest", address.encode()))


@pytest.mark.parametrize("erased", ["tablet", "ada"])
def test_a_merge_into_an_address_follows_the_merge_of_its_digest(own_store, erased):
    digest = email_digest(address := "ada@example.org")
    course = two_learners(client := client_on(own_store), guest=digest)
    client.merge_learners(course, digest, "ada")
    client.record(course, "tablet", item="q1", score=1)
    client.merge_learners(course, "tablet", address)
    assert lengths(client, course) == {"ada": 6}
    assert [client.get_learner(course, name).events for name in (address, "tablet")] == [6, 6]
    assert client.erase_learner(course, erased).events == 6
    assert not any(name in stored_text(own_store) for name in (b"tablet", address.encode()))


def test_a_summary_that_a_merge_overtakes_has_the_learner_once(own_store):
    course = two_learners(client := client_on(own_store))
    slow = Interrupted(
        own_store, "statuses_then_get", lambda: client.merge_learners(course, "guest", "ada")
    )
    learners = client_on(slow).summarise_class(course).learners
    assert [(learner.id, learner.events) for learner in learners] == [("ada", 5)]
