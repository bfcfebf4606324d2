"""A restore brings back no erased learner and no revoked key."""

import io
from contextlib import closing

import pytest

from tests.support.commands import run, run_json
from tests.support.courses import answer, applied, go_live
from tests.support.stores import STORES, Interrupted, client_on, crash, empty_redis
from tutelage import FailedPrecondition, Unauthenticated
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.admin.keys import Keys
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store


class Story:
    """A store, a backup of it, and all kinds of change since."""

    def __init__(self, store, place, folder):
        self.store, self.place, self.file = store, place, folder / "yesterday"
        client, keys = client_on(store), Keys(store, "default")
        self.course = name = applied(client)
        client.erase_learner(name, "dee")
        client.record_batch(name, [(each, answer("q1", 1)) for each in ("ada", "bob", "cy")])
        self.good, self.leaked = (keys.create_key(["teach"])[0] for _ in range(2))
        self.ada = client.export_learner(name, "ada")
        run("backup", self.file, *place)

        client.erase_learner_everywhere("bob")
        client.erase_learner(name, "cy")
        for readmitted in ("cy", "dee"):
            client.lift_erasure(name, readmitted)
        client.record_batch(name, [(each, answer("q1", 0)) for each in ("ada", "eve")])
        go_live(client, name)
        self.later_course = applied(client)
        client.record(self.later_course, "ada", item="q1", score=1)
        keys.revoke_key(self.leaked)
        self.later_key = keys.create_key(["teach"])[0]

    def check(self, store):
        client, name = client_on(store), self.course
        assert [course.id for course in client.list_courses()] == [name]
        assert [learner.id for learner in client.list_learners(name)] == ["ada"]
        assert client.export_learner(name, "ada") == self.ada
        assert len(list(client.list_releases(name))) == 1
        rows = [(each, answer("q1", 1)) for each in ("bob", "cy", "dee", "eve")]
        assert [bool(r.error) for r in client.record_batch(name, rows)] == [1, 0, 0, 0]
        assert client.get_learner(name, "eve").events == 1
        assert StoredKeyring(store).verify(self.good)
        with pytest.raises(Unauthenticated, match="revoked"):
            StoredKeyring(store).verify(self.leaked)


@pytest.fixture
def story(request, tmp_path):
    kind, folder = getattr(request, "param", "sqlite"), tmp_path / "old"
    url = None if kind == "sqlite" else empty_redis(kind, request).url
    with closing(open_store(url, folder, timeout=30)) as store:
        yield Story(store, ("--redis-url", url) if url else ("--data-dir", folder), tmp_path)


@pytest.mark.parametrize("story", STORES, indirect=True)
def test_restoring_in_place_keeps_later_erasures_and_revocations(story):
    assert "--replace" in run("restore", story.file, *story.place, status=1).stderr
    for _ in range(2):
        assert run_json("restore", story.file, *story.place, "--replace", "--keys")["erased"] == 2
        story.check(story.store)
    assert StoredKeyring(story.store).verify(story.later_key)
    client = client_on(story.store)
    client.apply_course(client.get_course(story.course)[1] | {"id": story.later_course})
    assert client.get_learner(story.later_course, "ada").events == 0


@pytest.mark.parametrize("method", ["delete_logs", "append"])
def test_a_replacement_that_is_cut_short_is_finished_by_the_next(story, method):
    with story.file.open("rb") as file:
        with pytest.raises(KeyboardInterrupt):
            restore(Interrupted(story.store, method, crash), file, replace=True)
        with pytest.raises(FailedPrecondition, match="did not finish"):
            back_up(story.store, io.BytesIO())
        restore(story.store, file, replace=True)
    story.check(story.store)


@pytest.mark.parametrize("afterwards", [False, True])
@pytest.mark.parametrize(
    ("story", "source"),
    [("sqlite", "store"), ("redis", "store"), ("sqlite", "backup")],
    indirect=["story"],
)
def test_a_restore_elsewhere_takes_them_from_a_later_source(story, source, afterwards, tmp_path):
    newer, new = story.place[1], ("--data-dir", tmp_path / "new")
    if source == "backup":
        run("backup", newer := tmp_path / "today", *story.place)
    if afterwards:
        said = run("restore", story.file, *new)
        assert "2 API keys" in said.stdout
        assert "--erasures-from" in said.stdout
        assert run_json("key", "list", *new)["keys"] == []
        with closing(open_store(None, tmp_path / "new")) as store:
            assert StoredKeyring(store).tenants_with_keys() == {"default"}
    assert run_json("restore", story.file, *new, "--erasures-from", newer)["erased"] == 2
    run("restore", story.file, *new, "--keys")
    with closing(open_store(None, tmp_path / "new")) as store:
        story.check(store)


def test_a_mistyped_source_of_erasures_stops_the_restore(story, tmp_path):
    for source in (tmp_path / "typo", tmp_path):
        words = ("--data-dir", tmp_path / "new", "--erasures-from", source)
        assert str(source) in run("restore", story.file, *words, status=1).stderr
    assert not (tmp_path / "new").exists()
