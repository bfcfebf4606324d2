"""What the release a11b320 stored still opens whole, and means what that release said it did.

tests/fixtures/record_release.py wrote the fixtures with that release. They are never edited.
"""

import io
import json
import sqlite3
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import msgspec
import pytest

import tutelage
from tests.fixtures.record_release import IMPORTS, MODELS, described
from tests.support.commands import run_json
from tests.support.courses import PUBLISHED, START
from tests.support.stores import client_on
from tutelage import Client, Event, FailedPrecondition, Unauthenticated
from tutelage.cli.embedded import serve_all
from tutelage.rpc.serving.server import Safeguards
from tutelage_fitter.promotion import is_held_out
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope

RELEASE = Path(__file__).parents[1] / "fixtures" / "a11b320"


@pytest.fixture(params=["sqlite", "redis", "backup"])
def source(request):
    return request.param


@pytest.fixture
def store(request, source, tmp_path):
    url = None
    if source == "redis":
        server = request.getfixturevalue("own_redis")
        url = server.url
        for line in (RELEASE / "redis.txt").read_text().splitlines():
            command, key, *arguments = line.split(" ")
            server.call(command, key, *map(bytes.fromhex, arguments))
    elif source == "sqlite":
        with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as db:
            db.executescript((RELEASE / "sqlite.sql").read_text())
    else:
        run_json("restore", RELEASE / "backup.gz", "--data-dir", tmp_path, "--keys")
    with closing(open_store(url, tmp_path)) as opened:
        yield opened


@pytest.fixture
def said(source):
    """What the release's API said of this store."""
    name = "redis" if source == "redis" else "sqlite"
    return json.loads((RELEASE / f"{name}.said.json").read_bytes())


def assert_holds(now, then, path=""):
    """All of `then` is in `now`, which may have more keys."""
    if isinstance(then, dict):
        for key in then:
            assert_holds(now[key], then[key], f"{path}/{key}")
    elif isinstance(then, list):
        for position, pair in enumerate(zip(now, then, strict=True)):
            assert_holds(*pair, f"{path}/{position}")
    else:
        assert now == (pytest.approx(then) if isinstance(then, float) else then), path


def test_every_course_release_refit_experiment_and_event_is_there(store, said):
    for tenant in ("default", "oak"):
        now = described(client := client_on(store, tenant))
        assert now.keys() == said[tenant].keys()
        for course, then in said[tenant].items():
            events = msgspec.convert(then.pop("events"), list[tuple[str, Event]])
            assert list(client.list_events(course)) == events
            del then["beliefs"]
            assert_holds(now[course], then, course)


def test_every_learner_can_be_taught(store):
    client = client_on(store)
    for course in ("fractions", "line", "animals"):
        for learner in client.list_learners(course):
            assert client.next_action(course, learner.id).reason
    assert client.step("fractions", "s0", item="q1", score=1).arm


def test_beliefs_are_as_they_were(store, said):
    client = client_on(store)
    client.end_experiment("fractions")
    # The changelog's upgrade step, which keeps that release's numbers.
    client.apply_course(client.get_course("fractions")[1] | {"teacher": PUBLISHED})
    now, then = described(client), said["default"]
    fields = {
        "fractions": ("skills", ("mastery", "mastered", "answers")),
        "line": ("classes", ("expected_error",)),
        "animals": ("words", ("passed",)),
    }
    for course, (topics, keys) in fields.items():
        for new, old in zip(now[course]["beliefs"], then[course]["beliefs"], strict=True):
            kept = {name: {key: topic[key] for key in keys} for name, topic in old[topics].items()}
            assert_holds(new, {"events": old["events"], topics: kept}, f"{course} {old['id']}")


def test_erasures_and_keys_still_keep_out(store, said):
    client = client_on(store)
    for erased in ("bob", "cy"):
        with pytest.raises(FailedPrecondition, match="erased"):
            client.record("fractions", erased, item="q1", score=1)
    assert not client.record("fractions", "di", item="q1", score=1).duplicate  # readmitted
    verify = StoredKeyring(store).verify
    assert verify(said["keys"]["in force"]).tenant == "oak"
    with pytest.raises(Unauthenticated, match="revoked"):
        verify(said["keys"]["revoked"])


@pytest.mark.parametrize("source", ["sqlite"])
def test_a_file_that_it_imported_is_all_duplicates(store, said):
    with (
        serve_all(store, safeguards=Safeguards(allow_anonymous=True)) as address,
        Client(address) as client,
    ):
        for name, rows in zip(IMPORTS, (5, 2), strict=True):
            again = run_json("import", "fractions", RELEASE / name, "--address", address)
            assert (again["recorded"], again["duplicates"]) == (0, rows)
        assert len(list(client.list_events("fractions"))) == len(
            said["default"]["fractions"]["events"]
        )


@pytest.mark.parametrize("source", ["sqlite", "redis"])
def test_a_backup_of_it_restores_whole(store, tmp_path):
    file = io.BytesIO()
    assert back_up(store, file).courses == 4
    with closing(open_store(None, tmp_path / "restored")) as restored:
        restore(restored, file)
        now, then = (described(client_on(each)) for each in (restored, store))
    for course in then.values():
        del course["beliefs"]  # which move with the clock
    assert_holds(now, then)


@pytest.mark.parametrize("name", MODELS)
def test_a_skills_model_file_predicts_as_it_did(name):
    expected = json.loads((RELEASE / "predictions.json").read_bytes())[name]
    predicted = tutelage.load(RELEASE / f"{name}.json").predict(RELEASE / "answers.csv")
    assert predicted["p_correct"].to_list() == pytest.approx(expected)


@pytest.mark.parametrize("source", ["sqlite"])
@pytest.mark.parametrize("course", ["line", "animals"])
def test_a_model_file_of_another_kind_can_go_live(store, course):
    client, file = client_on(store), RELEASE / f"{course}.json"
    client.promote_release(course, client.publish_release(course, file).id)
    stored = json.loads(file.read_bytes())["model"]["parameters"]
    assert_holds(client.get_release(course)[1].model.parameters, stored)


def test_the_holdout_never_moves():
    assert [number for number in range(30) if is_held_out(f"s{number}")] == [1, 4, 10, 16]


@pytest.mark.parametrize("source", ["sqlite"])
@pytest.mark.parametrize("entry", [b"\x63\xc0", b"\x02\x92\xa1e\x91\x63"], ids=["format", "tag"])
def test_an_event_from_a_newer_version_is_named_as_such(store, entry):
    store.append(Scope("default", "fractions"), [Append("new", 0, [("e", entry)])])
    with pytest.raises(FailedPrecondition, match="newer Tutelage"):
        client_on(store).get_learner("fractions", "new")


def test_its_classes_are_indexed_and_an_older_write_moves_nobody(store, said):
    client, listed = client_on(store), said["default"]["fractions"]["learners"]
    client.record("fractions", "s1", item="q1", score=1, class_id="6", at=START - timedelta(9))
    client.record("fractions", "s3", item="q1", score=1, class_id="8")
    stayed = [each["id"] for each in listed if each.get("class_id") == "71" and each["id"] != "s3"]
    assert "s1" in stayed
    assert [learner.id for learner in client.list_learners("fractions", "71")] == stayed
    assert [learner.id for learner in client.list_learners("fractions", "8")] == ["s3"]


@pytest.mark.parametrize("source", ["redis"])
def test_its_classes_can_be_read_on_a_redis_too_full_to_index_them(store, own_redis):
    own_redis.call("CONFIG", "SET", "maxmemory", 1)
    assert len(list(client_on(store).list_learners("fractions", "71"))) == 8
