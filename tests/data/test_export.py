"""Data on its way out: whole, and harmless to a spreadsheet or a terminal."""

import csv
import gzip
import io
import json
import stat
import sys
from contextlib import redirect_stderr, redirect_stdout
from datetime import UTC, datetime, timedelta
from functools import partial
from types import SimpleNamespace

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.support.commands import run, run_json
from tests.support.concepts import random_course
from tests.support.courses import PUBLISHED, START, applied
from tests.support.courses import course as course_file
from tests.support.vocabulary import animals, answers
from tutelage import (
    UNTIMED,
    Answer,
    Arm,
    Event,
    ExampleShown,
    Reset,
    Response,
    TestTaken,
    Unavailable,
    View,
    Void,
    WordAsked,
    WordTaught,
)
from tutelage.cli.output import json_text, progress_bar, say_csv
from tutelage.formats.files.writing import csv_lines, unescape_formula
from tutelage.formats.logs import export
from tutelage_learner_state.api import learners as learner_handlers

HEADER = (
    "learner,item,skill,correct,time,event_id,attempt,hints,duration,class_id,type,"
    "decision_id,experiment_id,arm,details"
)
HOSTILE = "a\x1b[2J\x9b\x7f\u202e\r[/b]\U000e0041é"


@pytest.fixture
def cli(address):
    return partial(run_json, TUTELAGE_ADDRESS=address)


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_every_format_holds_every_event(client, cli, address, tmp_path, monkeypatch):
    monkeypatch.setattr(export, "_ROWS_AT_ONCE", 2)
    course = applied(client)
    rows = [
        ("007", Event("a", Answer("q2", 0.5, 2, 1), START, 1.5, "d"), "7b"),
        ("007", Event("b", View("q1"), UNTIMED)),
        ("=1+1", Event("c", Answer("q1", 1.0), START)),
    ]
    client.record_batch(course, rows)
    client.start_experiment(course, [Arm("x"), Arm("y")])
    void = cli("void", course, "=1+1", "c")["event_id"]
    cli(
        "learner",
        "reset",
        course,
        "=1+1",
        "--skill",
        "add",
        "--event-id",
        "r",
        "--at",
        "2024-03-14",
    )
    now, arm = list(client.list_events(course))[3][1].time, client.get_learner(course, "=1+1").arm
    start, now = "2024-03-14T00:00:00.000000+00:00", now.isoformat(timespec="microseconds")
    expected = f"""{HEADER}
007,q2,add~~multiply,0.5,{start},a,2,1,1.5,7b,answer,d,,,
007,q1,add,,,b,,,,7b,view,,,,
'=1+1,q1,add,,{start},c,,,,,voided,,,,"{{""type"":""answer"",""item_id"":""q1"",\
""score"":1.0,""attempt"":1,""hints"":0}}"
'=1+1,,,,{now},{void},,,,,void,,1,{arm},"{{""type"":""void"",""event_id"":""c""}}"
'=1+1,,,,{start},r,,,,,reset,,,,"{{""type"":""reset"",""skill_ids"":[""add""]}}"
"""
    assert run("export", course, "--address", address).stdout == expected
    for name in ("log.csv", "log.CSV.gz", "log.parquet"):
        assert cli("export", course, "--out", tmp_path / name) == {"events": 5}
        assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert (tmp_path / "log.csv").read_text() == expected
    assert gzip.decompress((tmp_path / "log.CSV.gz").read_bytes()).decode() == expected
    frame = pl.read_parquet(tmp_path / "log.parquet")
    assert (frame["learner"][2], frame["time"][0], frame["hints"][0]) == ("=1+1", START, 1)
    assert "".join(f"{line}\n" for line in csv_lines([frame.columns, *frame.rows()])) == expected


def test_an_empty_log_has_its_columns_and_a_failure_keeps_the_old_file(tmp_path):
    def failing():
        raise Unavailable("down")
        yield

    path = tmp_path / "log"
    assert export.write_export(path, [], "parquet") == 0
    with pytest.raises(Unavailable):
        export.write_export(path, failing(), "csv")
    assert [",".join(pl.read_parquet(file).columns) for file in tmp_path.iterdir()] == [HEADER]


def test_a_learner_is_exported_erased_and_readmitted(client, cli, address, tmp_path):
    course, words = applied(client, teacher=PUBLISHED), client.apply_course(animals()).course.id
    name = f"pupil of {course}"
    client.record(course, name, item="q1", score=1, event_id="e", at=START, class_id="7b")
    client.record(words, name, answers(perro="dog", gato=False))
    record = cli("learner", "export", course, name)
    assert (record["course"], record["learner"], record["class_id"]) == (course, name, "7b")
    assert record["belief"]["skills"]["add"]["mastery"] == pytest.approx(0.92)
    (event,) = record["events"]
    assert event.items() >= {"id": "e", "type": "answer", "score": 1, "voided": False}.items()
    assert datetime.fromisoformat(event["time"]) == START
    client.reset_learner(course, name)
    assert cli("learner", "show", course, name)["skills"]["add"]["mastery"] == 0.5

    assert "or a learner and --all" in run("learner", "erase", name, status=2).stderr
    assert cli("learner", "erase", course, name)["events"] == 2
    assert cli("learner", "export", name, "--all-courses", "--out", tmp_path / "all") == {
        "events": 1
    }
    (held,) = json.loads((tmp_path / "all").read_text())["courses"]
    assert held["events"][0]["responses"][1] == {"question_id": "gato", "outcome": False}
    assert cli("learner", "erase", name, "--all-courses")["courses"] == 1
    assert cli("learner", "export", words, name)["events"] == []
    assert cli("learner", "readmit", name, "--all-courses") == {"lifted": True}
    assert cli("learner", "readmit", course, name) == {"lifted": False}


def test_at_a_terminal_an_erasure_asks_first(client, address, monkeypatch):
    course = applied(client)
    client.record(course, HOSTILE, item="q1", score=1)
    for reply, status, left in (("n\n", 1, 1), ("y\n", 0, 0)):
        monkeypatch.setattr(sys, "stdin", Terminal(reply))
        asked = run("learner", "erase", course, HOSTILE, "--address", address, status=status)
        assert all(map(str.isprintable, (asked.stdout + asked.stderr).split("\n")))
        assert client.get_learner(course, HOSTILE).events == left


@given(st.lists(st.text("=+-@' \t\r\n\",;a\uff1d", min_size=1), min_size=1, max_size=3))
def test_no_cell_is_a_formula_and_the_guard_can_be_taken_off(cells):
    (line,) = csv_lines([[*cells, -1.5]])
    ((*read, number),) = csv.reader(io.StringIO(line, newline=""))
    assert not any(
        cell.lstrip().startswith(tuple("=+-@\uff1d")) or cell[0] in "\t\r" for cell in read
    )
    assert ([unescape_formula(cell) for cell in read], number) == (cells, "-1.5")


def test_no_command_lets_an_id_drive_the_terminal(client, address):
    course = applied(client, {HOSTILE: {}}, {HOSTILE: [HOSTILE]})
    client.record_batch(course, [(HOSTILE, Event(HOSTILE, Answer(HOSTILE, 0.0)), HOSTILE)])
    for command, status in (
        (("learner", "list", course), 0),
        (("learner", "show", course, HOSTILE), 0),
        (("learner", "export", course, HOSTILE), 0),
        (("next", course, HOSTILE), 0),
        (("course", "show", course), 0),
        (("course", "apply", HOSTILE), 1),
        (("learner", "list", HOSTILE), 1),
    ):
        result = run(*command, status=status, TUTELAGE_ADDRESS=address)
        text = result.stdout + result.stderr
        assert "[/b]" in text
        assert text.replace("\n", "").isprintable()


def test_json_csv_and_progress_bars_are_safe_on_a_terminal(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    assert json.loads(json_text({HOSTILE: HOSTILE})) == {HOSTILE: HOSTILE}
    with redirect_stdout(Terminal()) as out, redirect_stderr(Terminal()) as err:
        say_csv([[HOSTILE]])
        with progress_bar("working") as bar:
            bar(0.5, "[/b]\x9b")
    assert out.getvalue().removesuffix("\n").isprintable()
    assert r"[/b]\x9b" in err.getvalue()


def skills_story():
    values = course_file()
    answers = [Answer("q1", 1.0), Answer("q2", 0.5, 2, 1), View("q3"), Answer("q3", 1.0)]
    return values, [*answers, Reset(), *answers, Reset(("add",)), Answer("q2", 0.0)]


def concepts_story():
    values = random_course(0) | {"id": course_file()["id"]}
    first, second = values["examples"][:2]
    shown = [ExampleShown(first["id"]), ExampleShown(second["id"], choice=first["label"])]
    return values, [*shown, Reset(), *shown, TestTaken((Response(first["id"], True),))]


def vocabulary_story():
    taught = [WordTaught("perro", "park"), WordAsked("gato", ("sofa", "lawn"), "sofa")]
    return animals(), [*taught, Reset(), *taught, answers(perro="dog", gato=False)]


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize("name", ["log.csv", "log.parquet"])
@pytest.mark.parametrize("story", [skills_story, concepts_story, vocabulary_story])
def test_an_export_imports_as_it_was(client, cli, tmp_path, monkeypatch, name, story):
    later = datetime.now(UTC) + timedelta(hours=2)  # words fade from one reading to the next
    monkeypatch.setattr(learner_handlers, "datetime", SimpleNamespace(now=lambda _: later))
    values, done = story()
    course, copy = (
        client.apply_course(values | {"id": values["id"] + end}).course.id for end in "ab"
    )
    learners = ["=1+1", "ada", " ada", HOSTILE]
    for learner in learners:
        log = [Event(f"-{n} ", each, START, 1.5, "d") for n, each in enumerate(done)]
        log += [Event("late", done[0], UNTIMED), Event("v", Void(log[-2].id), UNTIMED)]
        if learner == "ada":  # a fast clock, and then a reset that must still come after it
            fast = datetime.now(UTC) + timedelta(minutes=50)
            log += [Event("fast", done[0], fast), Event("r", Reset()), Event("next", done[1])]
        assert not any(
            r.error for r in client.record_batch(course, [(learner, e, "7b") for e in log])
        )
    cli("export", course, "--out", tmp_path / name)
    assert cli("import", copy, tmp_path / name)["rows"]["skipped"] == 0
    assert list(client.list_events(copy)) == list(client.list_events(course))
    for learner in learners:
        ours, theirs = (client.get_learner(each, learner) for each in (course, copy))
        assert ours == replace(theirs, release_id=ours.release_id)
    assert cli("import", course, tmp_path / name)["recorded"] == 0


def test_corrections_reach_a_new_course_and_a_fit_goes_by_what_happened(client, cli, tmp_path):
    course, copy, path = applied(client), course_file()["id"], tmp_path / "log.csv"
    for learner in ("ada", "gone"):
        client.record(course, learner, item="q1", score=1)
    client.reset_learner(course, "ada", ["add", "multiply"])
    client.void_event(course, "ada", client.record(course, "ada", item="q1", score=0).event_id)
    cli("export", course, "--out", path)
    assert run_json("inspect", path)["answers"] == 2
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(line for line in lines if ",void," not in line))
    cli("import", copy, path, "--create")
    assert client.get_learner(copy, "ada").skills["add"].answers == 0
    client.erase_learner(copy, "gone")
    assert cli("import", copy, path)["erased"] == 1
    path.write_text("".join(lines).replace("skill_ids", "skills"))
    refusal = run("import", copy, path, "--address", cli.keywords["TUTELAGE_ADDRESS"], status=1)
    assert "line 3" in refusal.stderr
