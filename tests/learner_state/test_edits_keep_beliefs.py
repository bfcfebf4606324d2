"""After an edit that cannot change a belief, the cached one is used, whichever replica reads it."""

import pytest
from prometheus_client import REGISTRY

from tests.support.concepts import line_course
from tests.support.courses import answer, applied, go_live, with_history
from tests.support.vocabulary import animals
from tutelage import Client, Event, ExampleShown, WordTaught
from tutelage.rpc.transports import DirectTransport
from tutelage_learner_state.api.role import servicers
from tutelage_learner_state.courses import releases


def replayed():
    return REGISTRY.get_sample_value("tutelage_replayed_events_total")


def record(client, course, learner, events):
    assert not any(r.error for r in client.record_batch(course, [(learner, e) for e in events]))


def replays_to_read(client, course, log):
    """How many events it takes to read "ada", who must be as a new learner with her `log` is."""
    before = replayed()
    found = client.get_learner(course, "ada")
    count = replayed() - before
    record(client, course, fresh := f"fresh {found.release_id}", log)
    assert found.skills == client.get_learner(course, fresh).skills
    return count


@pytest.mark.parametrize(
    ("values", "done", "entries"),
    [
        (line_course, ExampleShown("a"), "examples"),
        (animals, WordTaught("perro", "park"), "words"),
    ],
)
def test_display_text_needs_no_replay_and_other_edits_do(client, values, done, entries):
    course = client.apply_course(values := values()).course.id
    record(client, course, "ada", [Event("one", done)])
    before, entry = replayed(), {"id": values[entries][0]["id"], "payload": "new"}
    client.apply_course({"id": course, "title": "New", entries: [entry]}, edit=True)
    assert client.get_learner(course, "ada").events == 1
    assert replayed() == before
    client.apply_course({"id": course, "noise": 0.2}, edit=True)
    client.get_learner(course, "ada")
    assert replayed() == before + 1


def test_a_new_replica_loads_only_the_live_release_after_many_edits(client, store, monkeypatch):
    course = applied(client)
    record(client, course, "ada", log := [answer(f"q{n % 3 + 1}", n % 2, n) for n in (1, 4, 5, 9)])
    for n in range(12):
        _, values = client.get_course(course)
        values["skills"].insert(0, {"id": f"skill {n}"})
        values["items"].insert(1, {"id": f"item {n}", "skills": ["add", f"skill {n}"]})
        live = client.apply_course(values | {"title": str(n)}).course.release_id
    loaded, engine = [], releases.Engine
    monkeypatch.setattr(releases, "Engine", lambda *a: loaded.append(a[0]) or engine(*a))
    assert replays_to_read(Client(DirectTransport(*servicers(store, None))), course, log) == 0
    assert loaded == [live]


def test_only_those_who_met_a_changed_item_replay(client):
    course = applied(client)
    record(client, course, "ada", log := [answer("q1", 1, 0), answer("q2", 0, 1)])
    for item, count in (("q3", 0), ("q2", 2)):
        client.apply_course({"id": course, "items": [{"id": item, "choices": 2}]}, edit=True)
        assert replays_to_read(client, course, log) == count


def test_new_parameters_replay_and_a_rollback_brings_the_belief_back(client):
    course = with_history(client, rows=[])
    record(client, course, "ada", log := [answer("add", 1, 0)])
    go_live(client, course)
    client.rollback_release(course)
    client.apply_course({"id": course, "title": "New"}, edit=True)
    assert replays_to_read(client, course, log) == 0
    go_live(client, course, guess=0.25)
    assert replays_to_read(client, course, log) == 1


def test_checkpoints_outlast_an_edit(client):
    course = applied(client)
    record(client, course, "ada", log := [answer(f"q{n % 3 + 1}", n % 2, n) for n in range(400)])
    _, values = client.get_course(course)
    values["items"].insert(0, {"id": "new", "skills": ["add"]})
    client.apply_course(values)
    before = replayed()
    record(client, course, "ada", late := [answer("new", 1, minute=390.5)])
    assert replays_to_read(client, course, log + late) == 0
    assert replayed() - before < 130
