import json
import signal
from functools import partial

import pytest

from tests.support.commands import run, run_apart, run_json
from tests.support.courses import PUBLISHED, applied, course, simulated_log, write_log
from tests.support.processes import free_port
from tutelage import Client, NotFound


@pytest.fixture
def cli(address):
    return partial(run_json, TUTELAGE_ADDRESS=address)


@pytest.fixture
def refused(address):
    return lambda *arguments: run(*arguments, "--address", address, status=1).stderr


def test_a_lesson_from_the_command_line(cli, refused, tmp_path):
    values, file = course(teacher=PUBLISHED), tmp_path / "course.json"
    name = values["id"]
    file.write_text(json.dumps(values, indent=1))
    assert cli("course", "apply", file)["course"]["revision"] == 1
    record = ("record", name, "s", "--item", "q1", "--score", 1)
    once = (*record, "--event-id", "e", "--at", "2024-03-14T09:00")
    assert [cli(*once)["duplicate"], cli(*once)["duplicate"]] == [False, True]
    learner = cli("learner", "show", name, "s")
    assert learner["events"] == 1
    assert learner["skills"]["add"]["mastery"] == pytest.approx(0.92)
    assert learner["skills"]["add"]["p_correct"] == pytest.approx(0.836)
    action = cli("next", name, "s")
    assert (action["kind"], action["item"]) == ("practice", "q1")
    cli(*record)
    stop = cli("next", name, "s", "--goal", "add")
    assert (stop["kind"], stop["item"], stop["cause"]) == ("stop", None, "mastered")
    assert cli("learner", "list", name)["learners"] == [{"id": "s", "events": 2}]

    assert "from 0 to 1" in refused("record", name, "s", "--item", "q1", "--score", "nan")
    assert "either a score" in refused("record", name, "s", "--item", "q1")
    file.write_text(file.read_text().replace('"requires"', '"needs"'))
    assert f"{file}: line 14: skills[1].needs" in refused("course", "apply", file)


def test_import_refit_and_releases(cli, client, tmp_path):
    name, rows = course()["id"], simulated_log()
    log = write_log(tmp_path / "log.csv", rows)
    assert cli("import", name, log, "--create")["recorded"] == len(rows)
    first = client.get_course(name)[0].release_id
    result = cli("refit", name, "--model", "bkt", "--wait")
    assert result["promoted"]
    assert cli("refit", name, "--status", result["refit"]) == result
    assert not cli("refit", name, "--model", "bkt", "--wait")["promoted"]  # and still status 0
    assert [r["id"] for r in cli("release", "list", name)["releases"] if r["live"]] == [
        result["release"]
    ]
    assert cli("release", "rollback", name)["release"] == first
    assert cli("release", "promote", name, result["release"])["live"]


def test_a_later_export_adds_only_its_new_rows_and_items(cli, client, tmp_path):
    name, rows = course()["id"], [("s", "a", True), ("s", "a", True), ("s", "a", False)]
    cli("import", name, write_log(tmp_path / "1.csv", rows), "--create")
    later = write_log(tmp_path / "2.csv", [*rows, ("s", "a", True), ("t", "b", True)])
    done = cli("import", name, later, "--create")
    assert (done["recorded"], done["duplicates"], done["refused"]) == (2, 3, 0)
    assert [event.interaction.score for _, event in client.list_events(name, "s")] == [1, 1, 0, 1]


def test_a_bad_row_stops_an_import_before_anything_is_stored(refused, client, tmp_path):
    name, log = applied(client), tmp_path / "log.csv"
    log.write_text("learner,item,correct,time\ns,q1,1,2024-03-14\ns,q9,1,2024-03-15\n")
    assert "log.csv: line 3: the course has no item 'q9'" in refused("import", name, log)
    assert "pass --create" in refused("import", "absent", log)
    log.write_text("learner,item,correct,time\ns,q1,1,2024-03-14\ns,q1,1,2999-03-15\n")
    assert "line 3: the time 2999" in refused("import", "absent", log, "--create")
    assert list(client.list_events(name)) == []
    with pytest.raises(NotFound):
        client.get_course("absent")


def test_a_row_that_contradicts_a_stored_event_is_named(refused, client, tmp_path):
    name, log = applied(client), tmp_path / "log.csv"
    client.record(name, "s", item="q1", score=0, event_id="e1")
    log.write_text("learner,item,correct,event_id\ns,q1,1,e1\n")
    assert "line 2: the event 'e1' was already recorded" in refused("import", name, log)


def test_the_service_predicts_exactly_what_the_batch_evaluator_does(cli, client, tmp_path):
    rows = [
        (who, "add~~multiply" if number % 5 == 0 else skill, right)
        for number, (who, skill, right) in enumerate(simulated_log(learners=12))
    ]
    log, model = write_log(tmp_path / "log.csv", rows), tmp_path / "model.json"
    items = {skill: skill.split("~~") for _, skill, _ in rows}
    name = applied(client, {"add": {}, "multiply": {}}, items)
    cli("fit", log, "--model", "bkt-f", "--out", model)
    cli("release", "promote", name, cli("release", "publish", name, model)["release"])
    served = []
    for who, item, right in rows:
        served.append(client.get_learner(name, who, items=[item]).items[item])
        client.record(name, who, item=item, score=float(right))
    batch = [row["p_correct"] for row in cli("predict", model, log)["predictions"]]
    assert served == pytest.approx(batch, abs=1e-12)


def test_an_id_cannot_drive_the_terminal(client, address):
    name = applied(client, {"\x1b[2J[red]": {}}, {"q": ["\x1b[2J[red]"]})
    assert "\\x1b[2J[red]" in run("learner", "show", name, "s", "--address", address).stdout


def test_a_server_that_is_not_there_is_named():
    address = f"127.0.0.1:{free_port()}"
    assert address in run_apart("next", "c", "s", "--address", address, status=1).stderr


def test_serve_keeps_its_port_to_itself_and_its_data_across_a_clean_stop(serve, tmp_path):
    port = free_port()
    server = serve("--port", port)
    with Client(server.address) as client:
        name = applied(client)
        second = run_apart("serve", "--port", port, "--data-dir", tmp_path / "other", status=1)
        assert "cannot listen" in second.stderr
        server.send(signal.SIGTERM)
        assert server.process.wait(30) == 0
        assert server.log.read_text() == f"tutelage ready on 127.0.0.1:{port}\n"
        server.start()
        assert client.next_action(name, "s").item == "q1"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--host", "0.0.0.0"), "pass --insecure"),
        (("--redis-url", "localhost:6379"), "Redis URL is invalid"),
        (("worker",), "needs --broker-url"),
    ],
)
def test_serve_refuses_settings_that_cannot_work(arguments, message):
    assert message in run_apart("serve", *arguments, status=1).stderr
