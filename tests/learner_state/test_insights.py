"""The class summary and the trace, over gRPC."""

import grpc
import pytest
from msgspec.structs import replace

from benchmarks.courses import engine_for, simulated_logs
from tests.skills import oracle
from tests.support.commands import run, run_json
from tests.support.concepts import random_course
from tests.support.courses import (
    PLANTED,
    PUBLISHED,
    START,
    TEXTBOOK,
    answer,
    applied,
    course,
    model,
)
from tests.support.vocabulary import animals
from tutelage import UNTIMED, Arm, Event, InvalidArgument, NotFound, View
from tutelage.core.events import Reset, Void
from tutelage.v1 import insights_pb2 as pb
from tutelage.v1.insights_pb2_grpc import InsightServiceStub
from tutelage_learner_state.api import insights
from tutelage_learner_state.learners import summaries

SKILLS = {"add": TEXTBOOK, "multiply": TEXTBOOK}
ITEMS = {"a": ["add"], "m": ["multiply"], "both": ["add", "multiply"]}


@pytest.fixture
def stub(address):
    with grpc.insecure_channel(address) as channel:
        yield InsightServiceStub(channel)


def record(client, name, learner, events, class_id=""):
    receipts = client.record_batch(name, [(learner, event, class_id) for event in events])
    assert [receipt.error for receipt in receipts] == [None] * len(events)


def pages(method, request):
    found = [method(request)]
    while found[-1].next_page_token:
        request.page_token = found[-1].next_page_token
        found.append(method(request))
    return found


def test_a_class_is_summed_by_skill(client):
    name = applied(client, SKILLS, ITEMS, teacher=PUBLISHED | {"stuck_after": 3})
    runs = {"ada": [1, 1], "bob": [0, 0, 0], "cy": [0, 1], "dee": [1]}
    for (learner, scores), class_id in zip(runs.items(), ("7A", "7A", "7B", ""), strict=True):
        record(client, name, learner, [answer("a", score) for score in scores], class_id)
    summary = client.summarise_class(name, "7A")
    ada, bob = (oracle.mastery_after(TEXTBOOK, runs[learner]) for learner in ("ada", "bob"))
    assert [(s.id, s.levels, s.mastered, s.stuck) for s in summary.learners] == [
        ("ada", {"add": pytest.approx(ada)}, ("add",), ()),
        ("bob", {"add": pytest.approx(bob)}, (), ("add",)),
    ]
    assert [(t.id, t.started, t.mastered, t.stuck, t.mean_level) for t in summary.topics] == [
        ("add", 2, 1, 1, pytest.approx((ada + bob) / 2)),
        ("multiply", 0, 0, 0, None),
    ]
    for class_id, names in ((None, list(runs)), ("", ["dee"]), ("9Z", [])):
        assert [s.id for s in client.summarise_class(name, class_id).learners] == names

    client.apply_course(course({"multiply": {}}, {"m": ["multiply"]}, id=name, teacher=PUBLISHED))
    assert [topic.id for topic in client.summarise_class(name).topics] == ["multiply"]
    with pytest.raises(NotFound):
        client.summarise_class("no such course")


@pytest.mark.parametrize(
    "limits", [{}, {"MAX_PAGE_BYTES": 1}, {"_PAGE_SECONDS": -1, "MAX_SIZE": 2}], ids=str
)
def test_pages_add_up_whatever_cuts_them_short(client, stub, monkeypatch, limits):
    name = applied(client, SKILLS, ITEMS)
    client.record_batch(name, [(f"{n:02}", answer("a", 1), "AB"[n // 4 % 2]) for n in range(42)])
    for key, value in limits.items():
        monkeypatch.setattr(summaries, key, value)
    request = pb.SummariseClassRequest(course_id=name, class_id="B", page_size=17)
    found = pages(stub.SummariseClass, request)
    expected = [f"{n:02}" for n in range(42) if n // 4 % 2]
    assert [learner.id for page in found for learner in page.learners] == expected
    assert sum(page.topics[0].started for page in found) == len(expected)
    assert max(len(page.learners) for page in found) <= (2 if limits else 17)
    request.class_id = "A"
    with pytest.raises(grpc.RpcError, match="page_token did not come from this listing"):
        stub.SummariseClass(request)


def test_each_learner_is_read_under_their_arm(client):
    name = applied(client, SKILLS, ITEMS, teacher=PUBLISHED)
    fitted = client.publish_release(name, model()).id
    client.start_experiment(name, [Arm("old"), Arm("new", fitted)], salt="salt")
    client.record_batch(name, [(f"s{n}", answer("a", 1)) for n in range(8)])
    learners = client.summarise_class(name).learners
    assert {learner.arm for learner in learners} == {"old", "new"}
    for learner in learners:
        level = oracle.mastery_after(TEXTBOOK if learner.arm == "old" else PLANTED["add"], [1])
        trace = client.trace_learner(name, learner.id)
        assert [learner.levels["add"], trace.steps[0].moves[0].after] == pytest.approx([level] * 2)
        assert trace.release_id == learner.release_id


def test_a_trace_follows_time_and_not_arrival(client, stub, monkeypatch):
    name = applied(client, SKILLS, ITEMS, teacher=PUBLISHED)
    events = [answer("a", 0, 2), answer("both", 1, 3), Event("v", View("a")), answer("a", 1, 1)]
    record(client, name, "ada", events)
    *steps, view = client.trace_learner(name, "ada").steps
    predictions, masteries = oracle.trace(TEXTBOOK, [1, 0, 1])
    assert [step.event for step in steps] == [events[3], events[0], events[1]]
    assert [step.correct for step in steps] == [(True,), (False,), (True,)]
    assert [step.p_correct[0] for step in steps[:2]] == pytest.approx(predictions[:2])
    assert [step.moves[0].before for step in steps] == pytest.approx([0.5, *masteries[:2]])
    assert [step.moves[0].after for step in steps] == pytest.approx(masteries)
    assert [move.topic for move in steps[2].moves] == ["add", "multiply"]
    assert (view.moves, view.correct) == ((), ())

    request = pb.TraceLearnerRequest(course_id=name, learner_id="ada", page_size=3)
    assert [len(page.steps) for page in pages(stub.TraceLearner, request)] == [3, 1]
    monkeypatch.setattr(insights, "MAX_PAGE_BYTES", 1)
    assert client.trace_learner(name, "ada").steps == (*steps, view)
    assert client.trace_learner(name, "nobody").steps == ()
    with pytest.raises(InvalidArgument):
        client.trace_learner(name, "")


def test_the_command_shows_voids_and_resets(client, address):
    name = applied(client, SKILLS, ITEMS, teacher=PUBLISHED)
    events = [
        replace(answer("a", 1), id="old", time=UNTIMED),
        Event("all", Reset(), START),
        replace(answer("a", 0, 1), id="slip"),
        replace(answer("both", 1, 2), id="\x1b[2J"),
        Event("undo", Void("slip")),
        Event("one", Reset(("add",))),
    ]
    record(client, name, "ada", events)
    command = ("learner", "trace", name, "ada", "--address", address)
    steps = run_json(*command)["steps"]
    assert [(s["kind"], s["cancelled"], len(s["moves"])) for s in steps] == [
        ("answer", "reset", 0),
        ("reset", "", 0),
        ("answer", "voided", 0),
        ("answer", "", 2),
        ("void", "", 0),
        ("reset", "", 1),
    ]
    assert (steps[0]["time"], steps[0]["interaction"]["item_id"]) == (None, "a")
    text = run(*command).stdout
    assert "\x1b" not in text
    assert [line.split("  ")[-1].strip() for line in text.splitlines()[2:]] == [
        "does not count: before a reset",
        "starts afresh",
        "does not count: voided",
        "add 0.500 → 0.920; multiply 0.500 → 0.920",
        "void of slip",
        "add 0.920 → 0.500",
    ]
    (only,) = run_json(*command, "--skill", "multiply")["steps"]
    assert [move["topic"] for move in only["moves"]] == ["multiply"]
    assert "no skill, class or word 'ad'" in run(*command, "--skill", "ad", status=1).stderr


@pytest.mark.parametrize("kind", ["concepts", "vocabulary"])
def test_other_kinds_agree_with_the_learners_record(client, address, kind):
    values = random_course(1, classes=3) if kind == "concepts" else animals(lesson_size=3)
    name = client.apply_course(values).course.id
    (log,) = simulated_logs(engine_for(values), 1)
    record(client, name, "ada", log)
    learner = client.get_learner(name, "ada")
    levels = {word: state.goodness for word, state in learner.words.items()}
    levels |= {label: 1 - state.expected_error for label, state in learner.classes.items()}
    mastered = {word for word, state in learner.words.items() if state.passed}
    mastered |= {label for label, state in learner.classes.items() if state.mastered}
    (summary,) = client.summarise_class(name).learners
    assert (summary.levels, set(summary.mastered)) == (pytest.approx(levels), mastered)

    steps = run_json("learner", "trace", name, "ada", "--address", address)["steps"]
    latest = {}
    for move in (move for step in steps for move in step["moves"]):
        assert move["before"] == pytest.approx(latest.get(move["topic"], move["before"]), abs=1e-5)
        latest[move["topic"]] = move["after"]
    assert latest == pytest.approx(levels, abs=1e-5)
    text = run("learner", "trace", name, "ada", "--address", address).stdout
    assert len(text.splitlines()) == len(log) + 2
