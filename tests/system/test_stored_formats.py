"""What each released version stored still opens whole. The fixtures are never edited."""

import io
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

import tutelage
from tests.concepts.oracle import expected_error
from tests.skills import oracle
from tests.support.commands import run_json
from tests.support.concepts import line_course
from tests.support.courses import PUBLISHED, START, TEXTBOOK
from tests.support.stores import client_on
from tests.support.vocabulary import answers
from tutelage import (
    UNTIMED,
    Answer,
    Arm,
    Client,
    Event,
    ExampleShown,
    FailedPrecondition,
    RefitState,
    Unauthenticated,
    View,
    WordAsked,
    WordTaught,
)
from tutelage.cli.embedded import serve_all
from tutelage_fitter.promotion import is_held_out
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.keyring import StoredKeyring
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store
from tutelage_learner_state.store.base import Append, Scope

FORMAT_1 = Path(__file__).parents[1] / "fixtures" / "format-1"


@pytest.fixture
def folder():
    return FORMAT_1


@pytest.fixture(params=["sqlite", "redis"])
def store(request, folder, tmp_path):
    url = None
    if request.param == "redis":
        server = request.getfixturevalue("own_redis")
        url = server.url
        for line in (folder / "redis.txt").read_text().splitlines():
            command, key, *arguments = line.split()
            server.call(command, key, *map(bytes.fromhex, arguments))
    else:
        with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as db:
            db.executescript((folder / "sqlite.sql").read_text())
    with closing(open_store(url, tmp_path)) as opened:
        yield opened


@pytest.fixture
def address(store):
    with serve_all(store) as listening:
        yield listening


@pytest.fixture
def client(address):
    with Client(address) as connected:
        yield connected


def test_a_format_1_store_opens_whole(client, address):
    log = [event for _, event in client.list_events("fractions", "ada")]
    assert [(event.interaction, f"{event.time:%F %T.%f}", event.duration) for event in log[:3]] == [
        (Answer("q1", 1.0), "2024-03-14 09:00:00.250000", 12.5),
        (Answer("q2", 0.5, hints=2), "2024-03-14 09:05:00.000000", None),
        (Answer("q2", 1.0, attempt=2), "2024-03-14 09:06:00.000000", None),
    ]
    assert log[3:] == [Event("seen", View("video"), START, decision_id="d1")]
    assert [event.time for _, event in client.list_events("fractions", "bö{b}")] == [UNTIMED] * 2

    course, definition = client.get_course("fractions")
    assert (course.revision, [item["retired"] for item in definition["items"]]) == (
        2,
        [False, False, True],
    )
    assert [r.promotions[0].actor for r in client.list_releases("fractions")] == [
        "operator",
        "author",
        "author",
    ]
    assert [(r.state, r.outcome.events) for r in client.list_refits("fractions")] == [
        (RefitState.SUCCEEDED, 8)
    ]
    for name, rows in (("timed.csv", 5), ("three-line.csv", 2)):
        again = run_json("import", "fractions", FORMAT_1 / name, "--address", address)
        assert (again["recorded"], again["duplicates"]) == (0, rows)

    fitted = json.loads((FORMAT_1 / "model.json").read_bytes())["model"]["parameters"]["skills"][
        "add"
    ]
    for parameters in (fitted, TEXTBOOK):
        assert client.get_learner("fractions", "bö{b}").skills["add"].answers == 2
        use_the_published_rule(client, recycle=parameters is fitted)  # a change, after a rollback
        mastery = client.get_learner("fractions", "bö{b}").skills["add"].mastery
        assert mastery == pytest.approx(oracle.mastery_after(parameters, [False, False]))
        if parameters is fitted:
            client.rollback_release("fractions")  # the teacher, and then the parameters
            client.rollback_release("fractions")


def test_a_format_1_store_takes_classes_and_experiments(client, tmp_path):
    open_store(None, tmp_path).close()  # a file is migrated only once
    client.start_experiment("fractions", [Arm("a"), Arm("b")], unit="class")
    assert client.step("fractions", "ada", item="q1", score=1, class_id="7b").arm
    found = {learner.id: learner.class_id for learner in client.list_learners("fractions")}
    assert (found["ada"], found["bö{b}"]) == ("7b", "")


@pytest.mark.parametrize("folder", [FORMAT_1.with_name("format-2")], ids=["format-2"])
def test_a_store_with_classes_and_experiments_opens_whole(client):
    stamps = [(event.experiment_id, event.arm) for _, event in client.list_events("fractions")]
    assert stamps == [("1", "old"), ("2", "new"), ("1", "new")]
    learner = client.get_learner("fractions", "s0")
    assert (learner.class_id, learner.experiment_id, learner.arm) == ("s1", "2", "new")
    assert client.get_release("fractions", learner.release_id)[1].teacher["stuck_after"] == 1
    new = client.report_experiment("fractions", "1").arms[1]
    assert (new.accuracy.difference.value, new.seconds.difference.value) == (1, -15)


def use_the_published_rule(client, **others):
    """The upgrade step that keeps the numbers of the release that wrote the fixtures."""
    client.apply_course(client.get_course("fractions")[1] | {"teacher": PUBLISHED | others})


def assert_corrections_and_erasures_hold(client):
    assert client.get_learner("fractions", "ada").skills["add"].answers == 1
    use_the_published_rule(client)
    learner = client.get_learner("fractions", "ada")
    assert (learner.events, learner.class_id) == (6, "7b")
    assert learner.skills["add"].mastery == pytest.approx(oracle.mastery_after(TEXTBOOK, [True]))
    assert learner.skills["multiply"].answers == 0
    for erased in ("bob", "cy"):
        with pytest.raises(FailedPrecondition, match="erased"):
            client.record("fractions", erased, item="q1", score=1)


@pytest.mark.parametrize("folder", [FORMAT_1.with_name("format-3")], ids=["format-3"])
def test_a_store_with_corrections_and_erasures_opens_whole(store):
    assert_corrections_and_erasures_hold(client_on(store))


def test_a_version_1_backup_restores_whole(tmp_path):
    run_json("restore", FORMAT_1.with_name("format-3") / "backup.gz", "--data-dir", tmp_path)
    with closing(open_store(None, tmp_path)) as store:
        assert_corrections_and_erasures_hold(client_on(store))


@pytest.mark.parametrize("folder", [FORMAT_1, FORMAT_1.with_name("format-2")], ids=["1", "2"])
def test_a_store_from_before_backups_is_backed_up_whole(store, tmp_path):
    def shown(client):
        listings = (client.list_releases, client.list_refits, client.list_experiments)
        learners = [
            client.export_learner("fractions", s.id) for s in client.list_learners("fractions")
        ]
        return learners, [list(listing("fractions")) for listing in listings]

    file = io.BytesIO()
    assert back_up(store, file).learners >= 2
    with closing(open_store(None, tmp_path / "restored")) as restored:
        restore(restored, file)
        assert shown(client_on(restored)) == shown(client_on(store))


@pytest.mark.parametrize("name", ["bkt-fis", "bkt-plus", "dkt"])
def test_a_format_2_model_file_predicts_as_it_did(name):
    folder = FORMAT_1.with_name("format-2")
    expected = pl.read_csv(folder / "answers.csv")[name].to_list()
    log = tutelage.Log(folder / "answers.csv", columns={"resource": "kind"})
    assert tutelage.load(folder / f"{name}.json").predict(log)[
        "p_correct"
    ].to_list() == pytest.approx(expected)


def test_the_holdout_never_moves():
    assert [number for number in range(30) if is_held_out(f"s{number}")] == [1, 4, 10, 16]


@pytest.mark.parametrize("entry", [b"\x02\xc0", b"\x01\x92\xa1e\x91\x63"], ids=["format", "tag"])
def test_an_event_from_a_newer_version_is_named_as_such(client, store, entry):
    store.append(Scope("default", "fractions"), [Append("new", 0, [("e", entry)])])
    with pytest.raises(FailedPrecondition, match="newer Tutelage"):
        client.get_learner("fractions", "new")


def test_format_1_concept_and_vocabulary_courses_open_whole(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as db:
        db.executescript((FORMAT_1 / "concepts-and-words.sql").read_text())
    with (
        closing(open_store(None, tmp_path)) as store,
        serve_all(store) as address,
        Client(address) as client,
    ):
        assert [event.interaction for _, event in client.list_events("line")] == [
            ExampleShown("c", "low"),
            ExampleShown("made", features=(-0.25,), label="low"),
            answers(a="low", d=False),
        ]
        assert [event.interaction for _, event in client.list_events("animals")] == [
            WordTaught("perro", "lawn", negative=True),
            WordAsked("gato", ("park", "sofa"), "sofa"),
            answers(perro="dog", gato=True),
        ]
        values = line_course(alpha=1)  # with the fitted prior, which must still be recognised
        for hypothesis, prior in zip(values["hypotheses"], (0.4, 0.3, 0.2, 0.1), strict=True):
            hypothesis["prior"] = prior
        shown = [values["examples"][2], {"features": [-0.25], "label": "low"}]
        for course in ("line", "animals"):  # a new release, so that no cached belief is used
            client.apply_course(client.get_course(course)[1] | {"title": "again"})
        error = client.get_learner("line", "ada").expected_error
        assert error == pytest.approx(expected_error(values, shown))
        assert all(word.passed for word in client.get_learner("animals", "ada").words.values())
        assert client.next_action("animals", "ada").reason.startswith("review")


def test_stored_keys_still_let_in_and_keep_out(tmp_path):
    with closing(sqlite3.connect(tmp_path / "tutelage.sqlite3")) as db:
        db.executescript((FORMAT_1.with_name("format-3") / "keys.sql").read_text())
    with closing(open_store(None, tmp_path)) as store:
        verify = StoredKeyring(store).verify
        key = verify(f"tutelage_{'0a' * 6}_{'1' * 64}")
        assert (key.tenant, key.scopes, key.name) == ("oak", ("teach", "author"), "platform")
        with pytest.raises(Unauthenticated, match="revoked"):
            verify(f"tutelage_{'0b' * 6}_{'2' * 64}")
