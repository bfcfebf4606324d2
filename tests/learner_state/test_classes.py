"""Learners move between classes, and experiments keep their arms."""

from datetime import timedelta

import pytest

from tests.support.commands import run_json
from tests.support.courses import START, answer, applied
from tutelage import Answer, Arm, Event, InvalidArgument


def classes_of(client, course, learner="ada"):
    found = client.get_learner(course, learner)
    assert found.class_id == "".join(found.class_ids[:1])
    return list(found.class_ids)


def members(client, course, class_id):
    listed = [learner.id for learner in client.list_learners(course, class_id)]
    assert listed == [learner.id for learner in client.summarise_class(course, class_id).learners]
    return listed


def test_a_move_sets_several_classes_and_changes_no_belief(client, address):
    course = applied(client)
    client.record(course, "ada", item="q1", score=1, class_id="7B")
    before = client.get_learner(course, "ada").skills
    move = ("learner", "move", course, "ada", "--address", address)
    run_json(*move, "--class", "8A", "--class", "chess")
    assert classes_of(client, course) == ["8A", "chess"]
    assert [members(client, course, c) for c in ("7B", "8A", "chess")] == [[], ["ada"], ["ada"]]
    assert client.get_learner(course, "ada").skills == before
    assert not client.trace_learner(course, "ada").steps[-1].cancelled
    client.record(course, "ada", item="q1", score=1, class_id="chess")
    assert classes_of(client, course) == ["8A", "chess"]
    run_json(*move, "--no-class")
    assert (members(client, course, "8A"), members(client, course, "")) == ([], ["ada"])


def test_the_write_with_the_latest_time_decides_in_any_order_of_arrival(client):
    course = applied(client)
    writes = {1: "7B", 5: "8A", 9: "7B"}
    for learner, order in {"a": (1, 5, 9), "b": (1, 9, 5), "c": (9, 5, 1), "d": (5, 1)}.items():
        for minute in order:
            client.record_batch(course, [(learner, answer("q1", 1, minute), writes[minute])])
        assert classes_of(client, course, learner) == [writes[max(order)]]
    client.move_learner(course, "d", ["9C"], at=START + timedelta(minutes=2))
    assert members(client, course, "8A") == ["d"]


def test_a_retry_moves_nobody_back(client):
    course = applied(client)
    client.record(course, "ada", item="q1", score=1, event_id="e", class_id="7B")
    moved = client.move_learner(course, "ada", ["8A"])
    assert client.record(course, "ada", item="q1", score=1, event_id="e", class_id="7B").duplicate
    assert classes_of(client, course) == ["8A"]
    resent = Event("e", Answer("q1", 1.0))
    client.record_batch(course, [("ada", resent, "7B"), ("ada", answer("q2", 1))])
    assert classes_of(client, course) == ["8A"]
    with pytest.raises(InvalidArgument, match="move the learner again"):
        client.void_event(course, "ada", moved.event_id)


@pytest.mark.parametrize("classes", [[""], ["c" * 513], list("abcdefghijklmnopqrstu"), "7B"])
def test_bad_classes_are_refused(client, classes):
    course = applied(client)
    with pytest.raises(InvalidArgument, match="class"):
        client.move_learner(course, "ada", classes)
    assert not list(client.list_learners(course))


def test_a_running_experiment_keeps_its_arms_and_the_next_uses_the_new_class(client):
    course, arms = applied(client), [Arm("a"), Arm("b")]
    first = client.start_experiment(course, arms, unit="class", salt="s")
    by_arm = {first.arm_of("", f"class {n}").name: f"class {n}" for n in range(20)}
    assert client.step(course, "ada", item="q1", score=1, class_id=by_arm["a"]).arm == "a"
    client.move_learner(course, "ada", ["elsewhere"])
    assert client.step(course, "ada", item="q1", score=1, class_id=by_arm["b"]).arm == "a"
    client.end_experiment(course)
    client.start_experiment(course, arms, unit="class", salt="s")
    assert client.step(course, "ada", item="q1", score=1).arm == "b"
    client.move_learner(course, "ada", [])
    for experiment, learners in (("1", [1, 0]), ("2", [0, 1])):
        report = client.report_experiment(course, experiment)
        assert [arm.learners for arm in report.arms] == learners


def test_an_import_leaves_a_learner_in_the_class_of_their_latest_row(client, address, tmp_path):
    course = applied(client)
    (file := tmp_path / "log.csv").write_text(
        "learner,item,correct,time,class_id\n"
        "ada,q1,1,2024-03-01T09:00:00Z,7B\n"
        "ada,q1,1,2024-09-09T09:00:00Z,8A\n"
        "ada,q1,0,2024-04-01T09:00:00Z,7B\n"
    )
    run_json("import", course, file, "--address", address)
    assert classes_of(client, course) == ["8A"]


def test_an_export_carries_the_classes_to_another_course(client, address, tmp_path):
    source, target = applied(client), applied(client)
    client.record(source, "ada", item="q1", score=1, class_id="7B")
    client.move_learner(source, "ada", ["8A", "chess"])
    client.record(source, "ada", item="q1", score=0)
    run_json("export", source, "--out", tmp_path / "log.csv", "--address", address)
    assert run_json("import", target, tmp_path / "log.csv", "--address", address)["recorded"] == 3
    assert classes_of(client, target) == ["8A", "chess"]
