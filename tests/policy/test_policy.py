import numpy as np
import pytest

from tests.support.courses import PUBLISHED, TEXTBOOK, answer, applied
from tutelage import InvalidArgument, Options, StopCause, Turn


def test_the_worked_example_comes_back_over_grpc(client):
    course = applied(
        client, {"add": {**TEXTBOOK, "threshold": 0.9999}}, {"q1": ["add"]}, teacher=PUBLISHED
    )
    actions = [client.next_action(course, "s").action]
    masteries = []
    for score in (1, 0, 1, 1, 1):
        actions.append(client.step(course, "s", item="q1", score=score).action)
        masteries.append(client.get_learner(course, "s").skills["add"].mastery)
    p_correct = [0.5, 0.836, 0.619024, 0.863688, 0.896637]
    assert [action.p_correct for action in actions[:5]] == pytest.approx(p_correct, abs=1e-6)
    assert masteries == pytest.approx([0.92, 0.648780, 0.954610, 0.995796, 0.999625], abs=1e-6)
    assert [action.mastery for action in actions[1:]] == masteries


def test_an_unknown_learner_is_a_new_learner_and_asking_changes_nothing(client):
    course = applied(client, items={"q1": {"skills": ["add"], "payload": "https://x.example/1"}})
    decision = client.next_action(course, "new")
    assert (decision.kind, decision.item, decision.selection_probability) == ("practice", "q1", 1)
    assert decision.action.payload == "https://x.example/1"
    assert decision.release_id == client.get_course(course)[0].release_id
    assert client.next_action(course, "new") == decision
    assert list(client.list_learners(course)) == []


def test_a_lesson_runs_through_the_prerequisites_to_mastery(client):
    course, items, ids = applied(client, teacher=PUBLISHED), [], set()
    decision = client.next_action(course, "s")
    while decision.item:
        items.append(decision.item)
        ids.add(decision.id)
        decision = client.step(course, "s", item=decision.item, score=1, decision_id=decision.id)
    assert items == ["q1", "q1", "q2", "q3", "q2"]
    assert (decision.kind, decision.action.cause) == ("stop", StopCause.MASTERED)
    assert {event.decision_id for _, event in client.list_events(course)} == ids
    assert len(ids) == len(items)


def test_a_retried_step_gives_the_same_decision(client):
    course = applied(client)
    first, second = (client.step(course, "s", item="q1", score=0, event_id="e") for _ in range(2))
    assert (first.receipt.duplicate, second.receipt.duplicate) == (False, True)
    assert (first.id, first.action) == (second.id, second.action)


def test_options_reach_the_teacher(client):
    course = applied(client, {"a": {}, "b": {}}, {f"{s}{n}": [s] for s in "ab" for n in range(4)})
    include = ["a0", "b0", "b1", "b2", "b3"]
    decision = client.next_action(course, "s", goal=["b"], include=include, exclude=["b0"], top_k=2)
    assert [action.item for action in (decision.action, *decision.alternatives)] == ["b1", "b2"]


@pytest.mark.parametrize(
    "options",
    [
        {"goal": ["nope"]},
        {"goal": "add"},
        {"include": ["nope"]},
        {"exclude": ["nope"]},
        {"top_k": 101},
    ],
)
def test_a_step_with_bad_options_records_nothing(client, options):
    course = applied(client)
    with pytest.raises(InvalidArgument) as error:
        client.step(course, "s", item="q1", score=1, **options)
    assert error.value.field == f"options.{next(iter(options))}"
    assert list(client.list_events(course)) == []


def test_a_batch_equals_single_calls_and_each_row_fails_alone(client):
    course = applied(client)
    turns = [
        Turn("a", answer("q1", 1)),
        Turn("b", answer("q9", 1)),
        Turn("c"),
        Turn("d", answer("q1", 1), Options(goal=["nope"])),
    ]
    a, b, c, d = client.step_batch(course, turns)
    assert (a.action, a.receipt.duplicate) == (client.next_action(course, "a").action, False)
    assert (b.field, d.field) == ("event.answer.item_id", "options.goal")
    assert [learner.id for learner in client.list_learners(course)] == ["a"]
    same, nameless = client.next_action_batch(course, ["c", ""])
    assert same == c == client.next_action(course, "c")
    assert nameless.field == "learner_id"


def test_an_oversized_batch_records_nothing(client):
    course = applied(client)
    with pytest.raises(InvalidArgument, match="257 rows; the limit is 256"):
        client.step_batch(course, [Turn("s", answer("q1", 1)) for _ in range(257)])
    assert list(client.list_events(course)) == []


def test_ids_may_come_as_an_array(client):
    course = applied(client, {"a": {}}, {item: ["a"] for item in ("q1", "q2", "q3")})
    assert client.next_action(course, "s", include=np.array(["q2", "q3"])).item == "q2"
