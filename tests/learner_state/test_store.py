"""The contract that every store keeps."""

import secrets
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from unittest.mock import ANY

import pytest

from tests.support.courses import START
from tests.support.stores import STORES, empty_store
from tutelage import LearnerSummary
from tutelage.core.classes import Membership
from tutelage_learner_state.store.base import Append, Appended, LogStatus, Scope, Span


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    with empty_store(request.param, request, tmp_path) as opened:
        yield opened


@pytest.fixture
def scope():
    return Scope(secrets.token_hex(), "course")


def log_of(store, scope, learner):
    return store.read(scope, [Span(learner, 0, 10**6)])[0]


def test_a_record_is_written_only_over_what_the_writer_expected(store, scope):
    assert store.get(scope, "shelf", "name") is None
    assert not store.swap(scope, "shelf", "name", b"old", b"one")
    assert store.swap(scope, "shelf", "name", None, b"one\0\xff")
    assert not store.swap(scope, "shelf", "name", None, b"two")
    assert not store.swap(scope, "shelf", "name", b"one", b"two")
    assert store.swap(scope, "shelf", "name", b"one\0\xff", b"two")
    assert store.swap(scope, "shelf", "other", None, b"three")
    assert store.get(scope, "shelf", "name") == b"two"
    assert sorted(store.get_all(scope, "shelf")) == [b"three", b"two"]
    assert store.get_all(scope, "another shelf") == []


def test_one_of_many_racing_swaps_wins(store, scope):
    with ThreadPoolExecutor(16) as pool:
        wins = list(pool.map(lambda n: store.swap(scope, "s", "n", None, b"%d" % n), range(16)))
    assert wins.count(True) == 1
    assert store.get(scope, "s", "n") == b"%d" % wins.index(True)


def test_an_unknown_learner_is_empty_and_reading_or_caching_does_not_create_one(store, scope):
    assert store.append(scope, [Append("s", 0, cache=b"c")]) == [Appended([], cached=False)]
    assert store.statuses(scope, ["s"]) == [LogStatus(0, None)]
    assert log_of(store, scope, "s") == []
    assert store.learners(scope, "", 10) == []


def test_nothing_asked_is_nothing_returned(store, scope):
    assert store.statuses(scope, []) == store.read(scope, []) == store.append(scope, []) == []


def test_entries_and_their_cache_are_written_together(store, scope):
    writes = [
        Append("s", 0, [("a", b"1"), ("b", b"2")], b"cs"),
        Append("t", 0, [("a", b"3")], b"ct"),
    ]
    assert store.append(scope, writes) == [Appended([None, None], True), Appended([None], True)]
    assert store.statuses(scope, ["t", "s"]) == [
        LogStatus(1, b"ct", digest=ANY),
        LogStatus(2, b"cs", digest=ANY),
    ]
    spans = [Span("s", 0, 2), Span("s", 1, 2), Span("s", 0, 1), Span("s", 0, 0), Span("s", 2, 9)]
    assert store.read(scope, spans) == [[b"1", b"2"], [b"2"], [b"1"], [], []]


def test_a_repeated_id_returns_the_earlier_entry_and_keeps_the_old_cache(store, scope):
    store.append(scope, [Append("s", 0, [("a", b"1")], b"old")])
    write = Append("s", 1, [("a", b"other"), ("b", b"2"), ("b", b"again")], b"new")
    assert store.append(scope, [write]) == [Appended([b"1", None, b"2"], cached=False)]
    assert log_of(store, scope, "s") == [b"1", b"2"]
    assert store.statuses(scope, ["s"]) == [LogStatus(2, b"old", digest=ANY)]


def test_a_writer_who_is_behind_still_appends_but_does_not_cache(store, scope):
    store.append(scope, [Append("s", 0, [("a", b"1")], b"first")])
    assert store.append(scope, [Append("s", 0, [("b", b"2")], b"x")]) == [Appended([None], False)]
    assert store.statuses(scope, ["s"]) == [LogStatus(2, b"first", digest=ANY)]
    assert not store.append(scope, [Append("s", 1, cache=b"stale")])[0].cached
    assert store.append(scope, [Append("s", 2, cache=b"fresh")])[0].cached
    assert store.statuses(scope, ["s"]) == [LogStatus(2, b"fresh", digest=ANY)]


def test_racing_writers_append_each_id_once(store, scope):
    def write(number):
        entry = (str(number % 50), b"%d" % (number % 50))
        return store.append(scope, [Append("s", 0, [entry])])[0].earlier == [None]

    with ThreadPoolExecutor(16) as pool:
        assert sum(pool.map(write, range(200))) == 50
    assert sorted(map(int, log_of(store, scope, "s"))) == list(range(50))


def test_ids_are_opaque_and_learners_list_in_byte_order(store, scope):
    names = [
        "+",
        "-",
        "(a",
        "[a",
        "a",
        "a\0b",
        "a*",
        "a:log",
        "{a}",
        "é" * 256,
        "\uffff",
        "😀",
        "A",
    ]
    store.append(scope, [Append(name, 0, [(name, name.encode())]) for name in names])
    listed = [LearnerSummary(name, 1) for name in sorted(names, key=str.encode)]
    assert store.learners(scope, "", 100) == listed
    for position, name in enumerate(learner.id for learner in listed):
        assert store.learners(scope, name, 2) == listed[position : position + 2]
        assert log_of(store, scope, name) == [name.encode()]


def test_tenants_and_courses_never_meet(store, scope):
    mine = Scope(scope.tenant, "a:b")
    store.append(mine, [Append("s", 0, [("e", b"1")], b"c")])
    store.swap(mine, "shelf", "name", None, b"1")
    for other in (Scope("x", "a:b"), Scope(scope.tenant, "a"), Scope(scope.tenant + ":a", "b")):
        assert store.statuses(other, ["s", "b:s"]) == [LogStatus(0, None)] * 2
        assert store.learners(other, "", 10) == store.get_all(other, "shelf") == []


IN_7B = Membership(("7b",))


def joining(learner, event_id, class_id, minute):
    membership = Membership((class_id,), START + timedelta(minutes=minute))
    return Append(learner, 0, [(event_id, b"1")], membership=membership, joined=[class_id])


def test_a_membership_is_kept_only_with_a_new_entry_and_no_later_one(store, scope):
    for event_id, class_id, minute, kept in (
        ("a", "7\0é", 1, "7\0é"),
        ("a", "repeat", 2, "7\0é"),
        ("b", "earlier", 0, "7\0é"),
        ("c", "8", 1, "8"),
    ):
        store.append(scope, [joining("s", event_id, class_id, minute)])
        assert store.statuses(scope, ["s"])[0].membership.class_ids == (kept,)
        assert store.learners(scope, "", 10, kept)[0].class_id == kept


def test_of_racing_writers_the_latest_sets_the_class(store, scope):
    writes = [[joining("s", str(n), str(n), minute=n * 5 % 16)] for n in range(16)]
    with ThreadPoolExecutor(16) as pool:
        list(pool.map(lambda write: store.append(scope, write), writes))
    assert store.statuses(scope, ["s"])[0].membership.class_id == "3"


def test_a_class_is_listed_in_pages_without_the_rest(store, scope):
    store.append(scope, [joining(name, "e", "ab"[n % 2], 0) for n, name in enumerate("pqrstuvwé")])
    assert [s.id for s in store.learners(scope, "", 2, "a")] == ["p", "r"]
    assert [s.id for s in store.learners(scope, "s", 9, "a")] == ["t", "v", "é"]


def test_a_log_is_deleted_only_at_the_length_that_was_read(store, scope):
    store.append(scope, [Append("s", 0, [("a", b"1")], b"c", checkpoints={1: b"k"})])
    assert (store.delete_log(scope, "s", 0), store.checkpoints(scope, "s")) == (False, [b"k"])
    assert (store.delete_log(scope, "s", 1), store.checkpoints(scope, "s")) == (True, [])
    assert store.append(scope, [Append("s", 0, [("b", b"2")])])[0].refused
    assert store.learners(scope, "", 10) == []


def test_records_can_be_listed_copied_by_key_and_removed(store, scope):
    store.swap(scope, "one", "a", None, b"1")
    store.swap(scope, "two", "b", None, b"2")
    assert scope.tenant in store.tenants()
    assert store.get_many(scope, "one", ["b", "a"]) == [None, b"1"]
    assert store.get_many(scope, "one", []) == []
    copy = Scope(scope.tenant, "copy")
    for shelf, key in store.contents(scope):
        store.swap(copy, shelf, key, None, store.get(scope, shelf, key))
    assert (store.get(copy, "one", "a"), store.get(copy, "two", "b")) == (b"1", b"2")
    assert [store.swap(scope, "one", "a", old, None) for old in (b"2", b"1")] == [False, True]
    assert [shelf for shelf, _ in store.contents(scope)] == ["two"]


def test_an_erased_learner_is_fenced_off_and_a_log_that_shrank_takes_nothing(store, scope):
    store.append(
        scope, [Append(name, 0, [("a", b"1")], b"c", IN_7B, joined=["7b"]) for name in "st"]
    )
    assert store.erase([scope, Scope(scope.tenant, "other")], "s") == [1, 0]
    assert store.append(scope, [Append("s", 0, [("b", b"2")])])[0].refused
    store.unfence([scope], "s")
    assert store.append(scope, [Append("s", 1, [("b", b"2")], b"c", IN_7B, joined=["7b"])])[
        0
    ].refused
    assert store.statuses(scope, ["s"]) == [LogStatus(0, None)]
    assert store.learners(scope, "", 10) == store.learners(scope, "", 10, "7b")
    assert store.learners(scope, "", 10) == [LearnerSummary("t", 1, "7b", ("7b",))]
    assert store.append(scope, [Append("s", 0, [("a", b"3")])]) == [Appended([None], False)]
