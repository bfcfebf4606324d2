"""A write says what it caused to be mastered, lost or stuck, as two reads around it would."""

import numpy as np
import pytest

from tests.support.commands import run, run_json
from tests.support.concepts import line_course
from tests.support.courses import answer, applied
from tests.support.lessons import items_for
from tests.support.stores import client_on
from tests.support.vocabulary import animals
from tutelage import Event, Mark, Reset, TopicChange, Turn, Void
from tutelage.v1.policy_pb2 import StepRequest

SKILLS = {skill: {} for skill in "abc"}
ITEMS = items_for(*SKILLS, each=3) | {"ab": ["a", "b"]}
STREAK = {"stop": "streak", "stuck_after": 4}
MASTERED_A = (TopicChange("a", "mastered"),)


def standing(client, course, learner="ada"):
    summary = client.summarise_class(course).learners
    own = next((each for each in summary if each.id == learner), None)
    return (set(own.mastered), set(own.stuck)) if own else (set(), set())


def news(before, after):
    found = {
        "mastered": after[0] - before[0],
        "lost": before[0] - after[0],
        "stuck": after[1] - before[1],
    }
    return {TopicChange(topic, kind) for kind, topics in found.items() for topic in topics}


@pytest.mark.parametrize("stop", ["whole-learner", "threshold"])
def test_changes_are_what_reads_show_through_late_events_voids_marks_and_retries(client, stop):
    course = applied(client, SKILLS, ITEMS, teacher={"stop": stop, "stuck_after": 2})
    rng, before, ids, kinds = np.random.default_rng(0), (set(), set()), [], set()
    for n in range(70):
        skills, draw = (str(rng.choice(list(SKILLS))),), rng.random()
        score = rng.random() < (0.1 if 25 < n < 50 else 0.95)
        event = answer(str(rng.choice(list(ITEMS))), score, minute=n - 9 * (draw < 0.2))
        if n > 10 and draw > 0.8:
            others = [
                Void(ids.pop()),
                Mark(skills, "open"),
                Mark(skills, "mastered"),
                Reset(skills),
            ]
            event = Event(event.id, others[n % 4], event.time)
        else:
            ids.append(event.id)
        send = client.step if n % 2 else client.record
        first, again = (
            send(course, "ada", event.interaction, event_id=event.id, at=event.time).changes
            for _ in range(2)
        )
        assert set(first) == news(before, before := standing(client, course))
        assert again == first
        kinds |= {change.kind for change in first}
    assert kinds == {"mastered", "lost", "stuck"}


def test_a_batch_lists_each_learners_net_change_on_their_last_new_event(client):
    course = applied(client, SKILLS, ITEMS, teacher=STREAK)
    rows = [(name, answer("a0", name == "ada")) for _ in range(4) for name in ("ada", "bob")]
    rows.append(("ada", answer("unknown", 1)))
    wanted = [()] * 6 + [MASTERED_A, (TopicChange("a", "stuck"),), ()]
    for _ in range(2):
        assert [receipt.changes for receipt in client.record_batch(course, rows)] == wanted
    assert not any(
        r.changes for r in client.record_batch(course, [*rows[:8:2], ("ada", answer("b0", 1))])
    )
    quiet = client.record_batch(course, [("cy", e) for _, e in rows[:8:2]], skip_changes=True)
    assert not any(receipt.changes for receipt in quiet)
    turns = [Turn("dee", event) for _, event in rows[:6:2]]
    assert client.step_batch(course, turns)[-1].changes == MASTERED_A
    streamed = client.record_stream(course, [("eve", turn.event) for turn in turns])
    assert [receipt.changes for receipt in streamed] == [(), (), MASTERED_A]


def test_a_retry_gets_its_own_news_until_many_events_have_followed(client):
    course = applied(client, SKILLS, ITEMS, teacher=STREAK)
    rows = [("ada", answer("a0", 1)) for _ in range(3)]
    client.record_batch(course, [*rows, *(("ada", answer("b0", 1)) for _ in range(16))])
    assert client.record_batch(course, rows[2:])[0].changes == MASTERED_A
    client.record(course, "ada", item="b0", score=1)
    assert client.record_batch(course, rows[2:])[0].changes == ()


@pytest.mark.parametrize("size", [1, 3, 40])
def test_a_retry_reads_only_the_end_of_a_long_log(own_store, monkeypatch, size):
    course = applied(client := client_on(own_store), SKILLS, ITEMS, teacher=STREAK)
    rows = [("ada", answer("b0", 1, minute=n)) for n in range(640)]
    rows += [("ada", answer("a0", 1, minute=640 + n)) for n in range(3)]
    client.record_batch(course, rows[:-size])
    assert client.record_batch(course, rows[-size:])[-1].changes == MASTERED_A
    read, reading = [], own_store.read

    def counted(scope, spans):
        read.extend(span.stop - span.start for span in spans)
        return reading(scope, spans)

    monkeypatch.setattr(own_store, "read", counted)
    assert client.record_batch(course, rows[-size:])[-1].changes == MASTERED_A
    assert sum(read) < 150


def test_what_faded_is_listed_with_the_next_event(client):
    course = applied(client, SKILLS, ITEMS, teacher=STREAK | {"half_life_days": 1})
    rows = [("ada", answer("a0", 1, minute=n)) for n in range(3)]
    assert client.record_batch(course, rows)[-1].changes == MASTERED_A
    assert client.record(course, "ada", item="b0", score=1).changes == (TopicChange("a", "lost"),)


def test_the_step_response_and_the_command_carry_the_changes(client, address):
    course = applied(client, SKILLS, ITEMS, teacher=STREAK)
    for name in ("ada", "bob"):
        client.record_batch(course, [(name, answer("a0", 1)) for _ in range(2)])
    event = {"id": "third", "answer": {"item_id": "a0", "score": 1}}
    response = client._policy.Step(StepRequest(course_id=course, learner_id="ada", event=event), 60)
    assert [change.topic for change in response.changes] == ["a"]
    words = ("record", course, "bob", "--item", "a0", "--score", 1, "--event-id", "third")
    assert "Now mastered: a." in run(*words, "--address", address).stdout
    assert run_json(*words, "--address", address)["changes"] == [{"topic": "a", "kind": "mastered"}]


@pytest.mark.parametrize("values", [animals, line_course])
def test_words_and_classes_have_changes_too(client, values):
    course = client.apply_course(values()).course.id
    labels = {each["id"]: each.get("label") for each in values().get("examples", ())}
    decision, before = client.next_action(course, "ada"), (set(), set())
    while (action := decision.action).kind != "stop":
        if action.kind == "test":
            done = action.taken({question.id: True for question in action.questions})
        elif action.kind == "show_example":
            done = action.shown(labels[action.item])
        else:
            done = (
                action.taught() if action.kind == "teach" else action.answered(action.images[0].id)
            )
        decision = client.step(course, "ada", done)
        assert set(decision.changes) == news(before, before := standing(client, course))
    assert before[0]
