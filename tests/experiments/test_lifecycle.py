"""Starting, running and ending experiments, over gRPC on each store."""

import json
from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace
from typer.testing import CliRunner

from tests.support.concepts import line_course
from tests.support.courses import (
    PUBLISHED,
    TEXTBOOK,
    answer,
    applied,
    course,
    go_live,
    model,
    refit,
    simulated_log,
    with_history,
)
from tests.support.vocabulary import animals, answers
from tests.system.test_docs import ROOT, blocks
from tutelage import (
    UNTIMED,
    Answer,
    Arm,
    Event,
    Experiment,
    FailedPrecondition,
    InvalidArgument,
    NotFound,
    Turn,
)
from tutelage.cli import app
from tutelage.formats.courses.course_file import read_course
from tutelage.rpc.transports import GrpcTransport
from tutelage.v1 import learner_state_pb2 as pb
from tutelage.v1.learner_state_pb2_grpc import LearnerStateServiceStub

ARMS = (Arm("old"), Arm("new", settings={"stuck_after": 1}))
OLD, NEW = "s0", "s1"  # where the salt "x" puts these ids


def start(client, name, arms=ARMS, **keywords):
    return client.start_experiment(name, arms, salt="x", **keywords)


def stamps(client, name, learner):
    return [(event.experiment_id, event.arm) for _, event in client.list_events(name, learner)]


def test_the_split_follows_the_weights_and_the_salt_and_never_moves():
    arms = (Arm("a"), Arm("b", weight=3), Arm("c", weight=0.5))
    one = Experiment(id="1", unit="learner", salt="x", arms=arms, start_time=UNTIMED)
    other = replace(one, salt="y")
    pairs = Counter((one.arm_of(str(n)).name, other.arm_of(str(n)).name) for n in range(9000))
    for first in arms:
        for second in arms:
            expected = 9000 * first.weight * second.weight / 4.5**2
            assert abs(pairs[first.name, second.name] - expected) < 4 * expected**0.5
    assert "".join(one.arm_of(str(n)).name for n in range(20)) == "cbcabbccbbbbbbabbbab"


def test_a_batch_mixes_arms_and_each_learner_runs_on_their_own_release(client):
    name = applied(client, {"add": TEXTBOOK}, {"q1": ["add"]}, teacher=PUBLISHED)
    fitted = client.publish_release(name, model())
    experiment = start(client, name, [Arm("old"), Arm("new", fitted.id)])
    live = client.get_course(name)[0].release_id
    assert [arm.release_id for arm in experiment.arms] == [live, fitted.id]
    decisions = client.step_batch(name, [Turn(s, answer("q1", 0)) for s in (OLD, NEW)])
    expected = {OLD: ("old", live, 0.28), NEW: ("new", fitted.id, 0.08 + 0.92 * 0.02 / 0.83)}
    for decision, (learner, (arm, release, mastery)) in zip(
        decisions, expected.items(), strict=True
    ):
        shown = client.get_learner(name, learner)
        for found in (decision, shown, client.next_action(name, learner)):
            assert (found.experiment_id, found.arm, found.release_id) == ("1", arm, release)
        assert decision.action.mastery == shown.skills["add"].mastery == pytest.approx(mastery)
        assert stamps(client, name, learner) == [("1", arm)]
    client.end_experiment(name)
    after = client.next_action(name, NEW)
    assert (after.arm, after.release_id, after.action.mastery) == ("", live, pytest.approx(0.28))


def test_only_the_server_stamps_events_and_retries_stay_duplicates(client):
    name, now = applied(client), datetime.now(UTC)

    def duplicates(*events):
        return [r.duplicate for r in client.record_batch(name, [(NEW, e) for e in events])]

    before, during = (Event(id, Answer("q1", 1.0), experiment_id="1", arm="old") for id in "ab")
    ages = (now - timedelta(minutes=30), now - timedelta(hours=2), UNTIMED)
    duplicates(before)
    start(client, name)
    late = [Event(str(time), Answer("q1", 1.0), time) for time in ages]
    assert duplicates(before, during, *late) == [True, False, False, False, False]
    client.end_experiment(name)
    assert duplicates(during, answer("q1", 1)) == [True, False]
    assert stamps(client, name, NEW) == [("", ""), *[("1", "new")] * 2, *[("", "")] * 3]


def test_a_class_shares_an_arm_and_a_learner_keeps_their_first(client):
    name = applied(client)
    start(client, name, unit="class")
    assert client.next_action(name, "ann", class_id=NEW).arm == "new"
    assert client.next_action_batch(name, ["ann"], class_id=OLD)[0].arm == "old"
    assert client.step(name, "ann", item="q1", score=1).arm == ""  # asking stored no class
    assert client.step(name, "ann", item="q1", score=1, class_id=NEW).arm == "new"
    assert client.step(name, "ann", item="q1", score=1, class_id=OLD).arm == "new"
    assert stamps(client, name, "ann") == [("", ""), ("1", "new"), ("1", "new")]
    unknown, long, sound = client.step_batch(
        name,
        [
            Turn("bob", answer("no such item", 1), class_id=OLD),
            Turn("bob", answer("q1", 1), class_id="c" * 513),
            Turn("bob", answer("q1", 1), class_id=NEW),
        ],
    )
    assert (unknown.code, long.field, sound.arm) == ("INVALID_ARGUMENT", "class_id", "new")
    assert [learner.class_id for learner in client.list_learners(name)] == [OLD, NEW]
    assert client.get_learner(name, "bob").class_id == NEW


@pytest.mark.parametrize(
    ("arm", "field", "words"),
    [
        (Arm("old"), "name", "twice"),
        (Arm("a b"), "name", "letters"),
        (Arm("b", weight=0), "weight", "above 0"),
        (Arm("b", weight=float("nan")), "weight", "above 0"),
        (Arm("b", teacher="socrates"), "teacher", "choose from"),
        (Arm("b", settings={"stuck_afer": 3}), "settings", "no such key"),
        (Arm("b", settings={"stuck_after": 0}), "settings", "stuck_after"),
        (Arm("b", "missing"), "release_id", "no release"),
    ],
)
def test_a_bad_arm_is_named_and_nothing_is_stored(client, arm, field, words):
    name = applied(client)
    with pytest.raises((InvalidArgument, NotFound), match=words) as caught:
        start(client, name, [*ARMS, arm])
    assert caught.value.field == f"arms[2].{field}"
    assert (len(list(client.list_releases(name))), list(client.list_experiments(name))) == (1, [])


def test_promotion_pauses_and_a_winner_can_be_rolled_back(client):
    name = applied(client)
    live = go_live(client, name)
    for arms, unit in ((ARMS[:1], "learner"), (ARMS, "school")):
        with pytest.raises(InvalidArgument):
            start(client, name, arms, unit=unit)
    with pytest.raises(NotFound, match="no experiments"):
        client.end_experiment(name)
    new = start(client, name).arms[1].release_id
    for refused in (
        lambda: client.promote_release(name, new),
        lambda: client.rollback_release(name),
        lambda: start(client, name),
    ):
        with pytest.raises(FailedPrecondition, match="experiment 1 is running"):
            refused()
    with pytest.raises(InvalidArgument, match="choose from 'old', 'new'"):
        client.end_experiment(name, winner="newer")
    client.end_experiment(name, winner="new")
    assert client.step(name, OLD, item="q1", score=0).release_id == new
    with pytest.raises(FailedPrecondition, match="already ended"):
        client.end_experiment(name, winner="old")
    start(client, name)
    client.end_experiment(name, winner="old")  # which is live already, so costs no rollback
    back = client.rollback_release(name)
    assert (back.id, [p.action for p in back.promotions]) == (live.id, ["promote", "rollback"])
    assert [(e.id, e.winner) for e in client.list_experiments(name)] == [("2", "old"), ("1", "new")]


def test_a_retried_start_or_end_changes_nothing_more(client, address):
    name, link = applied(client), GrpcTransport(address)
    stub = link.stub(LearnerStateServiceStub)
    arms = [{"name": "a"}, {"name": "b", "settings": {"stuck_after": "2"}}]
    for call, request in (
        (stub.StartExperiment, pb.StartExperimentRequest(arms=arms, request_id="start")),
        (stub.EndExperiment, pb.EndExperimentRequest(winner="b", request_id="end")),
    ):
        request.course_id = name
        assert call(request, timeout=60) == call(request, timeout=60)
    link.close()
    assert len(list(client.list_releases(name))) == 2


def test_a_course_file_may_change_content_in_every_arm_but_not_retune(client):
    values = course()
    name = client.apply_course(values).course.id
    start(
        client,
        name,
        [ARMS[0], replace(ARMS[1], release_id=client.publish_release(name, model()).id)],
    )
    values["skills"].append({"id": "divide", "init": 0.05})
    values["items"].append({"id": "q4", "skills": ["divide"]})
    live = client.apply_course(values).course.release_id
    old, new = (client.step(name, learner, item="q4", score=0) for learner in (OLD, NEW))
    release, bundle = client.get_release(name, new.release_id)
    assert (old.release_id, release.revision, bundle.teacher["stuck_after"]) == (live, 2, 1)
    skills = bundle.model.parameters["skills"]
    assert (skills["add"]["init"], skills["divide"]["init"]) == (0.1, 0.05)
    retuned = [{"id": "add", "init": 0.01}, *values["skills"][1:]]
    for change in ({"teacher": {"stuck_after": 9}}, {"skills": retuned}):
        for dry_run in (True, False):
            with pytest.raises(FailedPrecondition, match="experiment 1 is running"):
                client.apply_course(values | change, dry_run=dry_run)


def test_a_refit_publishes_and_says_why_it_does_not_promote(client):
    name = with_history(client, simulated_log(learners=100))
    start(client, name)
    outcome = refit(client, name, model="bkt").outcome
    assert not outcome.promoted
    assert outcome.reason.startswith("better")
    assert outcome.reason.endswith("while experiment 1 is running")
    client.end_experiment(name)
    assert client.promote_release(name, outcome.release_id).live


def test_concept_arms_differ_by_teacher_and_must_survive_a_new_file(client):
    values = line_course()
    values["examples"][0]["held_back"] = True
    name = client.apply_course(values).course.id
    start(client, name, [Arm("old"), Arm("new", teacher="random", settings={"test_every": 2})])
    old, new = client.next_action_batch(name, [OLD, NEW])
    assert new.selection_probability < old.selection_probability == 1
    client.record(name, NEW, item="b", score=0)
    client.record(name, NEW, answers(a="low"))
    assert client.report_experiment(name).arms[1].accuracy.mean.value == 1
    with pytest.raises(FailedPrecondition, match=r"arm 'new'.*held_back"):
        client.apply_course(line_course(id=name))


def test_a_vocabulary_arm_is_what_its_course_file_would_give(client):
    name = client.apply_course(animals()).course.id
    arm = start(client, name, [Arm("old"), Arm("new", teacher="random-word")]).arms[1]
    alone = client.apply_course(animals(teacher={"name": "random-word"})).course.id
    found, expected = client.get_release(name, arm.release_id)[1], client.get_release(alone)[1]
    assert (found.model, found.teacher) == (expected.model, expected.teacher)
    assert client.step(name, NEW, answers(perro="dog", gato="dog")).arm == "new"
    assert client.report_experiment(name).arms[1].accuracy.mean.value == 0.5


def test_an_experiment_from_the_command_line(client, address, tmp_path):
    def run(*words):
        result = CliRunner().invoke(app, [*words, "--address", address], catch_exceptions=False)
        return json.loads(result.stdout) if "--json" in words else result.stdout

    name = applied(client, {"add": {}}, {"t": {"skills": ["add"], "type": "assessment"}})
    begin = ("experiment", "start", name, "--unit", "class", "--salt", "x", "--arm", "old", "--arm")
    for bad in ("new:weight=heavy", "new:planner", "new:teacher="):
        with pytest.raises(InvalidArgument, match="--arm"):
            run(*begin, bad)
    new = run(*begin, "new:teacher=mastery,weight=1.01,recycle=false", "--json")["arms"][1]
    assert (new["weight"], client.get_release(name, new["release"])[1].teacher["recycle"]) == (
        1.01,
        False,
    )
    assert run("next", name, "ann", "--class", NEW, "--json")["arm"] == "new"
    run("record", name, "ann", "--item", "t", "--score", "1", "--class", NEW)
    assert f"in class {NEW}, in arm new of experiment 1" in run("learner", "show", name, "ann")
    now = datetime.now(UTC).isoformat()
    log = f"learner,item,score,time,class_id\nbob,t,0,{now},{OLD}\nbob,t,1,{now},{NEW}\n"
    (tmp_path / "log.csv").write_text(log)
    run("import", name, str(tmp_path / "log.csv"))
    assert "running" in run("experiment", "list", name)
    assert "new went live" in run("experiment", "end", name, "--winner", "new")
    assert "+50.0 (too few units)" in run("experiment", "report", name)
    arms = run("experiment", "report", name, "1", "--json")["arms"]
    assert [arm["accuracy"]["mean"]["value"] for arm in arms] == [0.5, 1]


def test_the_docs_examples_work(client, address, capsys):
    sample = read_course((ROOT / "src/tutelage/samples/fractions.yaml").read_text())
    name = client.apply_course(sample.model_dump() | {"id": course()["id"]}).course.id
    (commands,), (code,) = (blocks("docs/guides/experiments.md", kind) for kind in ("sh", "python"))
    for command in commands.replace("fractions", name).splitlines():
        assert CliRunner().invoke(app, [*command.split()[1:], "--address", address]).exit_code == 0
    assert client.get_release(name)[0].teacher == "planner"
    exec(code.replace("fractions", name).replace("127.0.0.1:50051", address), {})
    assert capsys.readouterr().out.split()[0] in ("control", "quick")
