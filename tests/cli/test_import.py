from functools import partial

import pytest

from tests.support.commands import run, run_json
from tests.support.courses import applied, course
from tutelage import Answer, NotFound, View
from tutelage.backfill import Backfill
from tutelage.core.protocols import ignore_progress
from tutelage.formats.logs import stream_log
from tutelage.formats.logs.options import LogOptions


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


def test_a_dry_run_warns_of_rows_that_another_time_zone_would_double(cli, client, tmp_path):
    course, path = applied(client), tmp_path / "log.csv"

    def echoes(rows, **options):
        path.write_text("learner,item,correct,time\n" + rows)
        backfill = Backfill(client, course, create=False, dry_run=True)
        done = backfill.send(stream_log(path, LogOptions(**options)), ignore_progress)
        assert bool(done.warnings) == bool(done.echoes)
        return done.echoes

    first = "a,q1,1,2024-03-14 09:00:30\na,q2,0,2024-03-14 09:01:30\n"
    assert echoes(first) == 0
    cli(course, path)
    assert echoes(first, time_zone="Asia/Tokyo") == echoes(first.replace(":30", "")) == 2
    assert echoes(first + "a,q1,1,2024-03-14 09:05\n") == echoes("a,q1,1,2024-03-15 09:00\n") == 0


def test_the_command_takes_a_maximum_and_prints_the_dry_runs_warning(address, client, tmp_path):
    path = tmp_path / "marks.csv"
    path.write_text("learner,item,score,time\na,q1,80,2024-03-14 09:00\n")
    words = ("import", course := applied(client), path, "--max-score", 100)
    run(*words, TUTELAGE_ADDRESS=address)
    assert [event.interaction.score for _, event in client.list_events(course)] == [0.8]
    again = run(*words, "--dry-run", "--time-zone", "Asia/Tokyo", TUTELAGE_ADDRESS=address)
    assert "warning: 1 new row may double" in again.stderr
