"""A learner who was imported by email address is found by it."""

import json
from hashlib import sha1
from itertools import count

import pytest

from tests.support.commands import run, run_json
from tests.support.courses import answer, applied
from tutelage import FailedPrecondition
from tutelage_learner_state.logs import aliases

_numbers = count()


@pytest.fixture(params=["mbox", "mbox_sha1sum", "kept"])
def imported(request, client, address, tmp_path):
    """A course, an address with two answers in it, and a command that imports them again."""
    course, email = applied(client), f"Ada{next(_numbers)}@School.example"
    mbox, file = f"mailto:{email}", tmp_path / "statements.jsonl"
    actor = {"mbox": mbox}
    if request.param == "mbox_sha1sum":
        actor = {"mbox_sha1sum": sha1(mbox.encode()).hexdigest()}
    statements = (
        {
            "actor": actor,
            "verb": {"id": "http://adlnet.gov/expapi/verbs/answered"},
            "object": {"id": "q1"},
            "timestamp": f"2024-03-14T09:0{minute}:00Z",
            "result": {"success": True},
        }
        for minute in range(2)
    )
    file.write_text("\n".join(map(json.dumps, statements)))
    column = ["--column", "learner=actor.mbox"] * (request.param == "kept")

    def again():
        return run_json("import", course, file, *column, "--address", address)

    assert again()["recorded"] == 2
    return course, email, again


def test_every_command_reaches_the_one_learner(client, address, imported):
    course, email, _ = imported
    at = {"TUTELAGE_ADDRESS": address}
    (stored,) = client.list_learners(course)
    assert stored.id != email
    assert run_json("learner", "show", course, email, **at)["events"] == 2
    assert len(client.trace_learner(course, email).steps) == 2
    assert client.next_action(course, email).action == client.next_action(course, stored.id).action
    record = run_json("learner", "export", course, email, **at)
    assert (len(record["events"]), "imported" in record) == (2, False)
    run("void", "--", course, email, record["events"][0]["id"], **at)
    run("learner", "reset", course, email, **at)
    client.step(course, email, item="q1", score=1)
    client.record_batch(course, [(email, answer("q1", 1)), (stored.id, answer("q1", 1))])
    assert [(each.id, each.events) for each in client.list_learners(course)] == [(stored.id, 7)]


def test_erasing_the_address_erases_them_and_keeps_them_out(client, address, imported):
    course, email, again = imported
    receipt = run_json("learner", "erase", email, "--all-courses", "--address", address)
    assert (receipt["events"], receipt["courses"]) == (2, 1)
    assert again()["erased"] == 2
    with pytest.raises(FailedPrecondition, match="erased"):
        client.record(course, email, item="q1", score=1)
    assert list(client.list_events(course)) == []
    assert client.erase_learner_everywhere(email).events == 2
    assert client.lift_erasure_everywhere(email)
    assert again()["recorded"] == 2


def test_an_address_with_a_log_of_its_own_is_exported_and_erased_with_both(client):
    course, email = applied(client), "bo@school.example"
    digest = sha1(b"mailto:bo@school.example").hexdigest()
    for learner in (email, digest, digest):
        client.record(course, learner, item="q1", score=1)
    record = client.export_learner(course, email)
    assert [len(part["events"]) for part in (record, *record["imported"])] == [1, 2]
    receipt = client.erase_learner(course, email)
    assert (receipt.events, receipt.courses) == (3, 1)
    assert list(client.list_events(course)) == []


def test_a_mistyped_id_is_said_to_be_unknown_and_makes_nobody(client, address):
    course, at = applied(client), {"TUTELAGE_ADDRESS": address}
    assert "no learner 'adda'" in run("learner", "reset", course, "adda", status=1, **at).stderr
    assert run("learner", "erase", course, "adda", **at).stdout.startswith("Nothing was found")
    assert list(client.list_learners(course)) == []


def test_an_erasure_that_missed_the_imported_log_is_no_receipt_for_it(client, monkeypatch):
    course, email = applied(client), "cy@school.example"
    client.record(course, sha1(b"mailto:cy@school.example").hexdigest(), item="q1", score=1)
    with monkeypatch.context() as patch:
        patch.setattr(aliases, "imported_ids", lambda _: [])
        missed = client.erase_learner(course, email)
    receipt = client.erase_learner(course, email)
    assert (missed.events, receipt.events, receipt.duplicate) == (0, 1, False)
    assert receipt.erase_time > missed.erase_time
    assert client.erase_learner(course, email).duplicate
