"""Backups move everything between stores, and a restore does no harm."""

import gzip
import io
import stat
import zlib
from contextlib import closing, suppress

import pytest

from tests.support.commands import run, run_json
from tests.support.concepts import line_course
from tests.support.courses import answer, applied, go_live
from tests.support.stores import (
    REDISES,
    STORES,
    Interrupted,
    client_on,
    crash,
    empty_redis,
    empty_store,
)
from tests.support.vocabulary import animals
from tutelage import (
    Arm,
    ExampleShown,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    WordAsked,
    WordTaught,
)
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Scope

FOREIGN = [Scope("", ""), Scope("another", "")]


def everything(store):
    client, found = client_on(store), [store.get(scope, "later", "name") for scope in FOREIGN]
    for course in client.list_courses():
        name = course.id
        found += [course, *client.list_releases(name), *client.list_experiments(name)]
        for learner in client.list_learners(name):
            found += [client.export_learner(name, learner.id), client.next_action(name, learner.id)]
    return found


@pytest.fixture(scope="module")
def pilot(tmp_path_factory):
    """A SQLite store's folder, its first course, all that it shows, and a backup of it."""
    folder = tmp_path_factory.mktemp("pilot")
    with closing(open_store(None, folder, timeout=30)) as store:
        client = client_on(store)
        course = applied(client, {"add": {}, "multiply": {}})
        for name, events in (("ada", 700), ("bö{b}", 1000), ("cy", 3), ("gone", 2)):
            rows = [(name, answer("q2", n % 3 > 0, minute=n * 7 % 50), "7b") for n in range(events)]
            client.record_batch(course, rows)
        go_live(client, course)
        client.start_experiment(course, [Arm("a"), Arm("b")])
        client.void_event(course, "cy", client.record(course, "cy", item="q1", score=0).event_id)
        client.reset_learner(course, "ada", ["add"])
        client.erase_learner(course, "gone")
        client.record(client.apply_course(line_course()).course.id, "ada", ExampleShown("c", "low"))
        words = client.apply_course(animals()).course.id
        client.record(words, "ada", WordTaught("perro", "park"))
        client.record(words, "ada", WordAsked("perro", ("park", "sofa"), "sofa"))
        for scope in FOREIGN:
            store.swap(scope, "later", "name", None, b"\xff")
        back_up(store, file := io.BytesIO())
        return folder, course, everything(store), file.getvalue()


@pytest.fixture(params=STORES)
def store(request, tmp_path):
    with empty_store(request.param, request, tmp_path) as opened:
        yield opened


@pytest.mark.parametrize("kind", REDISES)
def test_sqlite_to_redis_and_back_gives_identical_beliefs(request, pilot, kind, tmp_path):
    folder, course, expected, _ = pilot
    redis_url = empty_redis(kind, request).url
    file, redis = tmp_path / "backup", ("--redis-url", redis_url)
    made = run_json("backup", file, "--data-dir", folder)
    assert (made["courses"], made["learners"], made["events"]) == (3, 5, 1709)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert run_json("restore", file, *redis) == made | {"erased": 0, "keys": 0, "duplicate": False}
    assert "Already restored 3 courses" in run("restore", file, *redis).stdout
    run("backup", file, *redis)
    run("restore", file, "--data-dir", tmp_path)
    for url in (redis_url, None):
        with closing(open_store(url, tmp_path)) as store:
            assert everything(store) == expected
            client = client_on(store)
            assert client.record_batch(course, client.list_events(course, "cy"))[0].duplicate
            with pytest.raises(FailedPrecondition, match="erased"):
                client.record(course, "gone", item="q1", score=1)


def test_a_restore_resumes_and_leaves_out_whoever_was_erased_meanwhile(pilot, store):
    _, course, expected, data = pilot
    client = client_on(store)
    client.erase_learner_everywhere("cy")  # under a key that the backup does not have
    with pytest.raises(KeyboardInterrupt):
        restore(Interrupted(store, "append", crash, count=3), io.BytesIO(data))
    assert not list(client.list_courses())
    assert store.statuses(Scope("default", course), ["bö{b}"])[0].length == 1000 - 701
    with pytest.raises(FailedPrecondition, match="did not finish"):
        back_up(store, io.BytesIO())
    client.erase_learner_everywhere("bö{b}")
    assert restore(store, io.BytesIO(data)).erased == 2
    assert [learner.id for learner in client.list_learners(course)] == ["ada"]
    assert client.export_learner(course, "ada") in expected
    for name in ("cy", "bö{b}", "gone"):
        assert client.record_batch(course, [(name, answer("q1", 1))])[0].error


def test_a_store_with_other_data_is_left_as_it_is(pilot, store):
    applied(client_on(store))
    before = everything(store)
    with pytest.raises(FailedPrecondition, match="holds other data"):
        restore(store, io.BytesIO(pilot[-1]))
    assert everything(store) == before
    assert not store.contents(FOREIGN[0])


def test_half_of_one_backup_is_not_finished_with_another(pilot, store, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        restore(Interrupted(store, "append", crash, count=2), io.BytesIO(pilot[-1]))
    run("backup", tmp_path / "other", "--data-dir", pilot[0])
    with pytest.raises(FailedPrecondition, match="another backup"):
        restore(store, io.BytesIO((tmp_path / "other").read_bytes()))


def test_a_learner_erased_during_a_backup_is_not_restored(store, tmp_path):
    client = client_on(store)
    course = applied(client)
    client.record_batch(course, [(name, answer("q1", 1)) for name in ("ada", "bob")])
    erasing = Interrupted(store, "contents", lambda: client.erase_learner(course, "ada"))
    assert back_up(erasing, file := io.BytesIO()).learners == 2
    with closing(open_store(None, tmp_path / "target")) as target:
        assert restore(target, file).erased == 1
        assert [learner.id for learner in client_on(target).list_learners(course)] == ["bob"]


@pytest.mark.parametrize("store", ["sqlite", "redis"], indirect=True)
@pytest.mark.parametrize("made_again", [False, True])
def test_a_course_deleted_during_a_backup_is_restored_whole_or_not_at_all(
    store, tmp_path, made_again
):
    client, outcomes = client_on(store), set()

    def delete():
        definition = client.get_course(course)[1]
        client.delete_course(course)
        if made_again:
            client.apply_course(definition)

    for method, count in (("read", 1), *(("get", n) for n in range(2, 9)), ("get", 100)):
        course = applied(client)
        client.record(course, "ada", item="q1", score=1)
        back_up(Interrupted(store, method, delete, count), file := io.BytesIO())
        with closing(open_store(None, tmp_path / f"{method}{count}")) as target:
            summary, restored = restore(target, file).summary, client_on(target)
            outcomes.add(kept := len(list(restored.list_courses())))
            assert (summary.courses, summary.events) == (kept, kept)
            if kept:
                assert restored.get_learner(course, "ada").events == 1
            else:
                assert not target.contents(Scope("default", course))
        with suppress(NotFound):
            client.delete_course(course)
    assert outcomes == {0, 1}


def unzipped(data):
    with suppress(OSError, EOFError, zlib.error):
        return gzip.decompress(data)
    return None


def test_a_damaged_file_is_refused_before_anything_is_written(pilot, tmp_path):
    data = pilot[-1]
    plain, places = gzip.decompress(data), [*range(20, len(data), len(data) // 12), len(data) - 5]
    damaged = [data[:at] for at in places]
    flipped = (data[:at] + bytes([data[at] ^ 16]) + data[at + 1 :] for at in places)
    damaged += [each for each in flipped if unzipped(each) != plain]  # deflate has spare bits
    damaged += [b"", b"learner,correct\n", plain, data + data, gzip.compress(plain[:-9])]
    with closing(open_store(None, tmp_path)) as store:
        for bad in damaged:
            with pytest.raises(InvalidArgument, match="damaged"):
                restore(store, io.BytesIO(bad))
        with pytest.raises(InvalidArgument, match="version 3, from a newer"):
            restore(store, io.BytesIO(gzip.compress(plain.replace(b"\n\x02", b"\n\x03", 1))))
        assert store.tenants() == []


def test_a_mistyped_command_destroys_nothing(pilot, tmp_path):
    folder, file = pilot[0], tmp_path / "backup"
    file.write_text("yesterday's")
    for arguments, message in (
        (("backup", file, "--data-dir", tmp_path / "typo"), "there is no store"),
        (("backup", folder / "tutelage.sqlite3", "--data-dir", folder), "a store's own file"),
        (("restore", tmp_path / "typo", "--data-dir", tmp_path / "new"), "No such file"),
        (("restore", file, "--data-dir", folder), f"{file}: it is not a file from"),
    ):
        assert message in run(*arguments, status=1).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["yesterday's"]
