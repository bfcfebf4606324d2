"""What version 0.1 imported is still a duplicate. It wrote the ids in exports/released.json."""

import json
from datetime import datetime
from functools import partial

import pytest

from tests.formats.test_dialects import EXPORTS
from tests.support.commands import run_json
from tests.support.courses import course
from tutelage import Answer, Event

RELEASED = json.loads((EXPORTS / "released.json").read_bytes())
ATTEMPT = "http://id.tincanapi.com/extension/attempt-id"


@pytest.fixture
def cli(address):
    return partial(run_json, "import", TUTELAGE_ADDRESS=address)


def stored(client, rows):
    items = [{"id": item, "skills": ["s"]} for item in {row[2] for row in rows}]
    name = course()["id"]
    client.apply_course({"id": name, "kind": "skills", "skills": [{"id": "s"}], "items": items})
    events = [
        (who, Event(id, Answer(*done), datetime.fromisoformat(at))) for who, id, *done, at in rows
    ]
    assert not any(receipt.error for receipt in client.record_batch(name, events))
    return name


@pytest.mark.parametrize("file", RELEASED)
def test_a_file_that_the_last_release_imported_records_nothing(cli, client, file):
    done = cli(stored(client, RELEASED[file]), EXPORTS / file)
    assert (done["recorded"], done["duplicates"]) == (0, done["rows"]["kept"])


def statements(path, *rows):
    lines = (
        {
            "id": id,
            "actor": {"account": {"homePage": f"https://{site}", "name": "2"}},
            "verb": {"id": "answered"},
            "object": {"id": f"https://{site}/q", "definition": {"extensions": {ATTEMPT: attempt}}},
            "result": {"success": True},
        }
        for id, site, attempt in rows
    )
    path.write_text("\n".join(map(json.dumps, lines)))
    return path


def test_an_account_keeps_its_old_log_and_another_sites_account_does_not_join_it(
    cli, client, tmp_path
):
    name = stored(client, [("2", "old", "https://a/q", 1.0, "0001-01-01T00:00:00+00:00")])
    log = partial(statements, tmp_path / "log")
    assert cli(name, log(("old", "a", 2)))["duplicates"] == 1
    assert cli(name, log(("later", "a", 3), ("other", "b", 1)), "--create")["recorded"] == 2
    assert {each.id: each.events for each in client.list_learners(name)} == {
        "2": 2,
        "https://b|2": 1,
    }
    assert [event.interaction.attempt for _, event in client.list_events(name, "2")] == [1, 3]


def test_an_account_that_was_erased_under_its_bare_name_stays_erased(cli, client, tmp_path):
    name = stored(client, [("2", "old", "https://a/q", 1.0, "0001-01-01T00:00:00+00:00")])
    client.erase_learner(name, "2")
    assert cli(name, statements(tmp_path / "log", ("old", "a", 1)))["erased"] == 1
    assert not list(client.list_learners(name))
