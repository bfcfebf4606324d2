"""Concept courses through gRPC, each store and Celery."""

from functools import cache

import pytest

from benchmarks.concept_tasks import real_course
from benchmarks.courses import engine_for, simulated_logs
from tests.support.commands import run, run_json
from tests.support.concepts import line_course, planned, task
from tests.support.courses import applied, refit
from tutelage import (
    AlreadyExists,
    ExampleShown,
    InvalidArgument,
    Model,
    Response,
    ShowExample,
    Test,
    TestTaken,
    View,
)

BOX = {"low": [-4, -4], "high": [4, 4]}


def live(client, values):
    return client.apply_course(values).course.id


def test_a_live_lesson_is_the_plan_then_a_test_then_a_stop(client):
    values = task(held_back=8)
    for example in values["examples"]:
        example |= {"payload": f"https://example.com/{example['id']}", "explanation": "because"}
    course, shown, sent = live(client, values), [], []
    decision = client.next_action(course, "ada")
    while isinstance(action := decision.action, ShowExample):
        shown.append(action)
        sent.append(action.shown())
        decision = client.step(course, "ada", sent[-1], decision_id=decision.id)
    assert shown == planned(values).steps
    assert isinstance(action, Test)
    assert decision.item is None
    assert all(question.payload.endswith(question.id) for question in action.questions)

    labels = {example["id"]: example["label"] for example in values["examples"]}
    first, *others = (question.id for question in action.questions)
    sent.append(action.taken({first: True} | {name: labels[name] for name in others}))
    stop = client.step(course, "ada", sent[-1]).action
    learner = client.get_learner(course, "ada", items=["x0"])
    assert (stop.cause, stop.expected_error) == ("mastered", learner.expected_error)
    assert learner.classes["yes"].mastered
    assert learner.items["x0"] > 0.5
    assert [event.interaction for _, event in client.list_events(course)] == sent


def test_a_course_stored_with_the_earlier_defaults_changes_when_its_file_is_applied(client):
    values = real_course("iris") | {"id": task()["id"], "hypotheses": [], "generated": None}
    earlier = {"epsilon": 0.05, "teacher": {"name": "submodular", "stop": "expected"}}
    course = live(client, values | earlier)
    client.record(course, "ada", client.next_action(course, "ada").action.shown())
    assert client.get_release(course)[0].teacher == "submodular"
    client.apply_course(values)
    assert client.get_release(course)[0].teacher == "robust"
    assert client.apply_course(client.get_course(course)[1]).total_changes == 0

    action = client.next_action(course, "ada").action
    assert action.contrast.startswith(f"Compared with {action.confused_with}: ")
    while action.kind != "stop":
        right = isinstance(action, Test) and {question.id: True for question in action.questions}
        action = client.step(course, "ada", action.taken(right) if right else action.shown()).action
    learner = client.get_learner(course, "ada")
    assert (action.cause, action.expected_error) == ("mastered", learner.expected_error)
    assert all(state.mastered for state in learner.classes.values())


def test_a_synthesised_example_is_logged_whole_and_counts_under_later_releases(client):
    values = task(synthesis=BOX)
    course = live(client, values)
    action = client.next_action(course, "ada", exclude=[x["id"] for x in values["examples"]]).action
    assert action.features
    assert client.record(course, "ada", action.shown(), event_id="e").duplicate is False
    assert client.record(course, "ada", action.shown(), event_id="e").duplicate
    with pytest.raises(AlreadyExists):
        client.record(course, "ada", action.shown("no"), event_id="e")
    client.apply_course(values | {"synthesis": None})
    assert client.get_learner(course, "ada").expected_error == action.expected_error_after
    assert not client.next_action(course, "ada").action.features


@pytest.mark.parametrize(
    ("interaction", "field"),
    [
        (ExampleShown("z"), "event.example_shown.example_id"),
        (ExampleShown("a", "middle"), "event.example_shown.choice"),
        (ExampleShown("a", features=(1.0,), label="low"), "event.example_shown.features"),
        (ExampleShown("z", features=(1.0, 2.0), label="low"), "event.example_shown.features"),
        (ExampleShown("z", features=(float("nan"),), label="low"), "event.example_shown.features"),
        (ExampleShown("z", features=(1.0,)), "event.example_shown.label"),
        (View("z"), "event.view.item_id"),
        (TestTaken(()), "event.test_taken.responses"),
        (TestTaken((Response("a", True),) * 2), "event.test_taken.responses"),
        (TestTaken((Response("a", 0.5),)), "event.test_taken.responses"),
        (TestTaken((Response("z", True),)), "event.test_taken.responses.question_id"),
        (TestTaken((Response("a", ""),)), "event.test_taken.responses.choice"),
        ("a", "event"),
        (ExampleShown("a", 1), "event"),
    ],
)
def test_an_event_that_does_not_fit_is_refused_and_not_stored(client, interaction, field):
    course = live(client, line_course())
    with pytest.raises(InvalidArgument) as refusal:
        client.step(course, "ada", interaction)
    assert refusal.value.field == field
    assert client.get_learner(course, "ada").events == 0


def test_a_skills_course_refuses_a_concept_event(client):
    with pytest.raises(InvalidArgument, match="a skills course takes no example_shown events"):
        client.record(applied(client), "ada", ExampleShown("q1"))


def test_old_events_survive_any_revision(client):
    values = line_course()
    course = live(client, values)
    client.record(course, "ada", ExampleShown("c", "low"))
    taught = client.get_learner(course, "ada").expected_error

    twin = values["examples"][2] | {"id": "twin"}
    client.apply_course(
        values | {"examples": [*values["examples"][:2], twin, values["examples"][3]]}
    )
    assert client.get_learner(course, "ada").expected_error == taught
    assert client.next_action(course, "bob", include=["c"]).action.cause == "exhausted"

    client.apply_course(task() | {"id": course})  # other classes, and two features
    assert (
        client.get_learner(course, "ada").expected_error
        == client.get_learner(course, "new").expected_error
    )
    assert client.step(course, "ada", item="c", viewed=True).kind == "show_example"
    assert client.apply_course(client.get_course(course)[1]).total_changes == 0


def test_generated_hypotheses_last_until_the_examples_change(client):
    values = task(hypotheses=8) | {"hypotheses": []}
    course = live(client, values)
    generated = client.get_course(course)[1]["hypotheses"]
    assert len(generated) > 50
    assert client.apply_course(values).total_changes == 0
    assert [c.id for c in client.apply_course(values | {"epsilon": 0.1}).changes] == ["epsilon"]
    client.apply_course(values | {"examples": values["examples"][::-1]})
    shown = client.get_course(course)[1]
    assert shown["hypotheses"] == generated
    client.apply_course(shown | {"examples": shown["examples"][:60]}, retire=True)
    assert client.get_course(course)[1]["hypotheses"] != generated
    client.apply_course(shown | {"hypotheses": generated[:5]})
    assert client.get_course(course)[1]["hypotheses"] == generated[:5]


@cache
def biased_logs():
    """Slow learners, most of whom start out with the first hypothesis."""
    values = task(1, hypotheses=8, teacher={"name": "random"})
    for number, hypothesis in enumerate(values["hypotheses"]):
        hypothesis["prior"] = 0.05 if number else 0.65
    return simulated_logs(engine_for(values), 500, 10, alpha=0.7, noise=0.1, answers=True)


@pytest.mark.slow
def test_a_refit_learns_alpha_and_is_gated_kept_and_undone_like_any_other(client):
    values = task(1, hypotheses=8)
    course = live(client, values)
    assert "too little data" in refit(client, course).outcome.reason
    logs = biased_logs()
    rows = ((f"s{n}", event) for n, log in enumerate(logs) for event in log)
    assert not any(receipt.error for receipt in client.record_stream(course, rows, batch_size=1000))

    def parameters():
        return client.get_release(course)[1].model.parameters

    assert refit(client, course).outcome.promoted
    fitted = parameters()
    assert fitted["alpha"] == pytest.approx(0.7, rel=0.25)
    assert fitted["prior"][0][0] == pytest.approx(0.65, abs=0.1)
    assert not refit(client, course).outcome.promoted

    assert not client.apply_course(values | {"noise": 0.2}).warnings
    assert parameters() == fitted | {"noise": 0.2}
    more = values | {"noise": 0.2, "hypotheses": values["hypotheses"] + values["hypotheses"][:1]}
    assert "the fitted prior is not used" in client.apply_course(more).warnings[0]
    assert client.next_action(course, "s0").kind == "show_example"
    with pytest.raises(InvalidArgument, match="its prior is for other hypotheses"):
        client.publish_release(course, Model(kind="concepts", name="hypotheses", parameters=fitted))
    for _ in range(2):
        client.rollback_release(course)
    assert parameters()["alpha"] == 2


def test_the_command_line_takes_a_learner_through_a_course(client, address, tmp_path):
    course, server = live(client, line_course()), {"TUTELAGE_ADDRESS": address}
    decision = run_json("next", course, "ada", **server)
    assert decision["kind"] == "show_example"
    assert decision["expected_error"] > decision["expected_error_after"]
    run("record", course, "ada", "--item", decision["item"], "--choice", "low", **server)
    run("record", course, "ada", "--item", "c", "--score", 0, "--test", **server)
    log = tmp_path / "log.csv"
    log.write_text("learner,item,correct\nbob,b,1\n")
    assert run_json("import", course, log, **server)["recorded"] == 1
    assert [event.interaction for _, event in client.list_events(course, "ada")] == [
        ExampleShown(decision["item"], "low"),
        TestTaken((Response("c", False),)),
    ]
    assert "expected error" in run("learner", "show", course, "ada", **server).stdout
