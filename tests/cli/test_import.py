from functools import partial

import pytest

from tests.support.commands import run_json
from tests.support.courses import applied, course
from tutelage import Answer, NotFound, View


@pytest.fixture
def cli(address):
    return partial(run_json, "import", TUTELAGE_ADDRESS=address)


def test_a_dry_run_foresees_an_import_and_stores_nothing(cli, client, tmp_path):
    name, log = course()["id"], tmp_path / "log.csv"
    log.write_text("learner,item,correct\ns,a,1\n")
    assert cli(name, log, "--create", "--dry-run")["recorded"] == 1
    with pytest.raises(NotFound):
        client.get_course(name)
    cli(name, log, "--create")
    log.write_text("learner,item,correct\ns,a,1\ns,b,0\nt,a,1\n")
    foreseen = cli(name, log, "--create", "--dry-run")
    assert (foreseen["recorded"], foreseen["duplicates"]) == (2, 1)
    assert cli(name, log, "--create") == {**foreseen, "dry_run": False}


def test_rows_that_the_course_cannot_take_are_skipped_on_request(cli, client, tmp_path):
    name, log = applied(client), tmp_path / "log.csv"
    log.write_text("learner,item,correct,time\ns,q9,1,\ns,q1,1,2999-01-01\ns,q1,?,\ns,q1,0,\n")
    done = cli(name, log, "--skip-bad-rows")
    assert [finding["lines"] for finding in done["findings"]] == ["2", "3", "4"]
    assert [event.interaction for _, event in client.list_events(name)] == [Answer("q1", 0.0)]


def test_an_export_brings_views_classes_and_durations(cli, client, tmp_path):
    name, log = course()["id"], tmp_path / "log.csv"
    log.write_text(
        "learner,item,skill,correct,time,event_id,attempt,hints,duration,class_id,type\n"
        "'=s,film,add,,,1,,,30,c,view\n'=s,q,add,0.5,,2,2,1,4,c,answer\n'=s,,,,,3,,,,c,void\n"
    )
    assert cli(name, log, "--create")["rows"] == {"kept": 2, "merged": 0, "skipped": 1}
    assert [(e.id, e.interaction, e.duration) for _, e in client.list_events(name, "=s")] == [
        ("1", View("film"), 30),
        ("2", Answer("q", 0.5, 2, 1), 4),
    ]
    assert client.get_learner(name, "=s").class_id == "c"
