"""Courses are edited in part, and deleted."""

import io
from importlib.resources import files

import pytest

from tests.support.commands import run, run_json
from tests.support.courses import answer, applied, course, model
from tests.support.stores import Interrupted, client_on, crash
from tutelage import Aborted, FailedPrecondition, InvalidArgument, NotFound, Unavailable
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.courses import deletion
from tutelage_learner_state.store.base import Scope


def test_an_edit_gives_what_resending_the_whole_course_would(client, address, tmp_path):
    edited, whole = applied(client), applied(client)
    (file := tmp_path / "edit.yaml").write_text(
        f"id: {edited}\nteacher: {{stuck_after: 9}}\nitems:\n"
        "- {id: q4, skills: [add]}\n- {id: q1, payload: 1 + 1}\n- {id: q3, retired: true}\n"
    )
    changes = run_json("course", "edit", file, "--address", address)["changes"]
    assert sorted(f"{c['action']} {c['id']}" for c in changes) == [
        "added q4",
        "changed q1",
        "changed teacher",
        "retired q3",
    ]
    assert run_json("course", "edit", file, "--address", address)["changes"] == []
    items = {
        "q1": {"skills": ["add"], "payload": "1 + 1"},
        "q2": ["add", "multiply"],
        "q3": {"skills": ["multiply"], "retired": True},
        "q4": ["add"],
    }
    client.apply_course(course(None, items, teacher={"stuck_after": 9}) | {"id": whole})
    assert client.get_course(edited)[1] == client.get_course(whole)[1] | {"id": edited}


@pytest.mark.parametrize("sample", ["insects", "animals", "fractions"])
def test_an_edit_of_any_kind_of_course_changes_only_what_it_names(own_store, sample):
    client = client_on(own_store)
    client.apply_course(str(files("tutelage") / "samples" / f"{sample}.yaml"))
    changes = client.apply_course({"id": sample, "title": "New"}, edit=True).changes
    assert [change.id for change in changes] == ["title"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("items:\n- {id: q1}\n- {id: new, skills: [typo]}", "line 4: items[1].skills"),
        ("items:\n- {id: typo, retired: true}", "line 3: items[0].id: the course has no 'typo'"),
        ("items:\n- {payload: x}", "line 3: items[0]: each entry needs an id"),
        ("items:\n- {id: q1}\n- {id: q1}", "line 4: items[1].id: 'q1' appears twice"),
        ("skills:\n- {id: multiply, retired: true}", "this would break 'q2' in items"),
        ("items: none", "line 2: items"),
        ("titel: x", "line 2: titel: there is no such key"),
    ],
)
def test_a_bad_edit_names_its_own_line(client, address, tmp_path, text, message):
    name = applied(client)
    (file := tmp_path / "edit.yaml").write_text(f"id: {name}\n{text}\n")
    assert message in run("course", "edit", file, "--address", address, status=1).stderr
    assert client.get_course(name)[0].revision == 1


def test_an_edit_needs_a_course(client):
    with pytest.raises(NotFound):
        client.apply_course({"id": "missing", "title": "x"}, edit=True)
    with pytest.raises(InvalidArgument, match="names the course"):
        client.apply_course({"title": "x"}, edit=True)


def test_of_two_edits_at_once_neither_is_lost(own_store):
    name = applied(client := client_on(own_store))

    def add(client, item, **options):
        edit = {"id": name, "items": [{"id": item, "skills": ["add"]}]}
        client.apply_course(edit, edit=True, **options)

    add(client_on(Interrupted(own_store, "swap", lambda: add(client, "first"))), "second")
    assert [item["id"] for item in client.get_course(name)[1]["items"]][3:] == ["first", "second"]
    with pytest.raises(Aborted):
        add(client, "third", expected_revision=1)


def test_a_small_edit_of_a_large_course_stores_little(own_store):
    client, items = client_on(own_store), {f"q{n}": ["add"] for n in range(2000)}
    scope = Scope("default", applied(client, {"add": {}}, items))

    def stored():
        return sum(len(own_store.get(scope, *place)) for place in own_store.contents(scope))

    first = stored()
    edit = {"id": scope.course, "title": "New", "items": [{"id": "q999", "payload": "},"}]}
    client.apply_course(edit, edit=True)
    assert stored() - first < first / 8
    assert client_on(own_store).get_course(scope.course) == client.get_course(scope.course)


def taught(client):
    name = applied(client)
    client.record_batch(name, [(f"s{n}", answer("q1", 1), "7B") for n in range(30)])
    client.merge_learners(name, "s1", "s2")
    return name


def assert_gone(store, name):
    scope = Scope("default", name)
    assert (store.contents(scope), store.learners(scope, "", 9)) == ([], [])
    assert not any(status.length for status in store.statuses(scope, ["s0", "s29", "late"]))


def test_a_deleted_course_leaves_nothing_and_its_id_starts_afresh(own_store):
    client = client_on(own_store)
    name, other = taught(client), taught(client)
    client.publish_release(name, model(), request_id="v1")
    client.delete_course(name)
    assert_gone(own_store, name)
    for call in (client.delete_course, client.get_course):
        with pytest.raises(NotFound):
            call(name)
    assert len(list(client.list_learners(other, "7B"))) == 29
    client.apply_course(course() | {"id": name})
    client.record(name, "s0", item="q1", score=1)
    assert [(s.id, s.events) for s in client.list_learners(name)] == [("s0", 1)]
    again = client.publish_release(name, model(learn=0.4), request_id="v1")
    assert client.get_release(name, again.id)[1].model.parameters["pooled"]["learn"] == 0.4


def test_deleting_needs_a_yes(client, address):
    name = applied(client)
    run("course", "delete", name, "--address", address, status=1)
    assert run_json("course", "delete", name, "--yes", "--address", address)["deleted"]
    assert name not in [each.id for each in client.list_courses()]


@pytest.mark.parametrize("method", ["delete_logs", "contents", "rewrite_files"])
def test_a_deletion_that_is_cut_short_is_resumed(own_store, monkeypatch, method):
    name = taught(client := client_on(own_store))
    with pytest.raises(KeyboardInterrupt):
        client_on(Interrupted(own_store, method, crash)).delete_course(name)
    with pytest.raises(NotFound):
        client.next_action(name, "s0")
    with pytest.raises(FailedPrecondition, match="is being deleted"):
        client.apply_course(course() | {"id": name})
    client.erase_learner_everywhere("s0")
    assert not own_store.statuses(Scope("default", name), ["s0"])[0].length
    monkeypatch.setattr(deletion, "CALL_SECONDS", 0)  # so that it takes many calls
    client.delete_course(name)
    assert_gone(own_store, name)


@pytest.mark.parametrize("learner", ["late", "s0"])
def test_a_write_that_a_deletion_overtakes_leaves_nothing(own_store, learner):
    name = taught(client := client_on(own_store))
    slow = client_on(Interrupted(own_store, "append", lambda: client.delete_course(name)))
    with pytest.raises((NotFound, Unavailable)):
        slow.record(name, learner, item="q1", score=1)
    assert_gone(own_store, name)


def test_a_backup_that_a_deletion_overtakes_restores_none_of_the_course(own_store):
    name = taught(client := client_on(own_store))
    back_up(
        Interrupted(own_store, "contents", lambda: client.delete_course(name), 1),
        file := io.BytesIO(),
    )
    restore(own_store, file, replace=True)
    assert_gone(own_store, name)
