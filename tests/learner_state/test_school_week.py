"""Marks, seeds, homework and generated questions, through the services and the command line."""

import io
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from tests.support.commands import run, run_json
from tests.support.concepts import line_course
from tests.support.courses import (
    PLANTED,
    answer,
    applied,
    record_rows,
    refit,
    simulated_log,
    with_history,
)
from tests.support.lessons import items_for
from tests.support.stores import client_on
from tests.support.vocabulary import animals
from tutelage import (
    Arm,
    Event,
    Homework,
    InvalidArgument,
    Mark,
    NotFound,
    Seed,
    SeededSkill,
    SkillAnswer,
    TopicChange,
)
from tutelage.report.sources import survey_course
from tutelage_learner_state.admin.backup import back_up
from tutelage_learner_state.admin.restore import restore
from tutelage_learner_state.store import open_store

CHAIN = {"a": {"title": "Adding"}, "b": {"requires": ["a"]}}
NEW_EVENTS = (
    Seed("before", (SeededSkill("a", 0.99, True), SeededSkill("b", 0.25, False))),
    SkillAnswer(("b", "a"), 0.5, -1.5, 1, 0),
    SkillAnswer(("b",), 1.0),
    Mark(("b",), "mastered"),
    Mark(("a",), "open"),
)


@pytest.fixture
def course(client):
    return applied(client, CHAIN, items_for("a", "b"))


@pytest.fixture
def say(address):
    return lambda *words, status=0: run(*words, "--address", address, status=status)


def test_a_mark_is_shown_as_a_teachers_and_can_be_voided(client, course, say):
    words = (
        "learner",
        "mark",
        course,
        "ada",
        "--skill",
        "a",
        "--as",
        "mastered",
        "--event-id",
        "m",
    )
    marked = say(*words)
    assert "Now mastered: a." in marked.stdout
    assert "'ada' has no other events" in marked.stderr
    assert "Already recorded" in say(*words).stdout
    assert client.next_action(course, "ada").action.skill == "b"
    assert "yes, marked  Adding" in say("learner", "show", course, "ada").stdout
    assert "a teacher marked a as mastered" in say("learner", "trace", course, "ada").stdout
    (row,) = client.summarise_class(course).learners
    assert (row.mastered, row.bases, list(row.levels)) == (("a",), {"a": "marked"}, ["a"])
    assert client.void_event(course, "ada", "m").changes == (TopicChange("a", "lost"),)
    assert client.next_action(course, "ada").action.skill == "a"


def test_marks_and_seeds_are_in_no_curve_and_no_experiment(client):
    plain, marked = (applied(client, CHAIN, items_for("a", "b")) for _ in range(2))
    for course in (plain, marked):
        client.start_experiment(course, [Arm("x"), Arm("y")])
    overrides = [NEW_EVENTS[0], *NEW_EVENTS[3:]]
    for n, override in enumerate(overrides):
        for learner in ("ada", "only marked"):
            client.record(marked, learner, override)
        for course in (plain, marked):
            client.record_batch(course, [("ada", answer(f"{s}{n}", n % 2)) for s in "ab"])
    without, with_them = (survey_course(client, course) for course in (plain, marked))
    assert all(with_them.curves.rows(s) == without.curves.rows(s) != [] for s in "ab")
    tables = (survey.answers.table() for survey in (with_them, without))
    assert [(len(t.right), t.right.sum()) for t in tables] == [
        (2 * len(overrides), 2 * (len(overrides) // 2))
    ] * 2
    assert with_them.rows[0].states.tolist() == [1, 6]  # learning, and marked
    assert sum(arm.learners for arm in client.report_experiment(marked).arms) == 1


def test_a_learner_goes_on_to_the_next_course(client, course, say):
    before = applied(client, {"a": {}, "b": {}, "z": {}}, items_for(*"abz"))
    client.record_batch(before, [("ada", answer(item, 1)) for item in items_for("a", "z")])
    words = ("learner", "seed", course, "ada", "--from", before)
    assert "Now mastered: a." in say(*words).stdout
    assert "Already recorded" in say(*words).stdout
    ((_, event),) = client.list_events(course, "ada")
    level = client.get_learner(before, "ada").skills["a"].mastery
    assert event.interaction == Seed(before, (SeededSkill("a", level, True),))
    client.record(before, "ada", item="b0", score=0)
    assert client.seed_learner(course, "ada", before, event_id=event.id).duplicate
    client.reset_learner(before, "ada", ["a"])
    client.void_event(course, "ada", client.record(course, "ada", item="b0", score=0).event_id)
    assert client.get_learner(course, "ada").skills["a"].basis == "seeded"  # after a replay
    assert client.void_event(course, "ada", event.id).changes == (TopicChange("a", "lost"),)
    assert client.seed_learner(course, "ada", before, event_id=event.id).changes == ()


@pytest.mark.parametrize("event_id", [None, "own"])
@pytest.mark.parametrize("ending", ["deleted", "reset", "erased"])
def test_a_seed_is_still_a_duplicate_once_its_source_has_gone(own_store, ending, event_id):
    client = client_on(own_store)
    before, course = (applied(client, CHAIN, items_for("a", "b")) for _ in range(2))
    client.record_batch(before, [("ada", answer(item, 1)) for item in items_for("a")])
    first = client.seed_learner(course, "ada", before, event_id=event_id)
    if ending == "deleted":
        client.delete_course(before)
    elif ending == "erased":
        client.erase_learner(before, "ada")
    else:
        client.reset_learner(before, "ada")
    again = client.seed_learner(course, "ada", before, event_id=event_id)
    assert (again.event_id, again.duplicate, again.changes) == (first.event_id, True, first.changes)
    for learner, other_id in (("ada", "another"), ("bob", event_id)):
        with pytest.raises(NotFound):
            client.seed_learner(course, learner, before, event_id=other_id)


def test_a_seed_with_nothing_to_carry_is_refused_row_by_row(client, course):
    before, unrelated = applied(client, CHAIN, items_for("a")), applied(client)
    concepts = client.apply_course(line_course()).course.id
    client.record(before, "ada", item="a0", score=1)
    sources = [before, course, unrelated, concepts, "nowhere", ""]
    rows = [("ada", Event(str(n), Seed(source))) for n, source in enumerate(sources)]
    receipts = client.record_batch(course, [*rows, ("bob", rows[0][1])])
    errors = [type(None), *[InvalidArgument] * 3, NotFound, InvalidArgument, NotFound]
    assert [type(receipt.error) for receipt in receipts] == errors
    assert [(each.id, each.events) for each in client.list_learners(course)] == [("ada", 1)]


@pytest.mark.parametrize(
    ("done", "field"),
    [
        (Mark((), "open"), "mark.skill_ids"),
        (Mark(("a", "nope"), "open"), "mark.skill_ids"),
        (Mark(("a",), "done"), "mark.state"),
        (SkillAnswer(("a", "a"), 1), "skill_answer.skill_ids"),
        (SkillAnswer(("nope",), 1), "skill_answer.skill_ids"),
        (SkillAnswer(("a",), 2), "skill_answer.score"),
        (SkillAnswer(("a",), 1, float("nan")), "skill_answer.difficulty"),
        (Seed("x", (SeededSkill("a", float("nan"), True),)), "seed.skills"),
        (Seed("x", (SeededSkill("nope", 1, True),)), "seed.skills"),
    ],
)
def test_a_bad_event_names_its_field(client, course, done, field):
    with pytest.raises(InvalidArgument) as refusal:
        client.record(course, "ada", done)
    assert refusal.value.field == f"event.{field}"


@pytest.mark.parametrize("values", [animals, line_course])
def test_other_kinds_of_course_refuse_them(client, course, values):
    other = client.apply_course(values()).course.id
    for done in (*NEW_EVENTS, Seed(course)):
        with pytest.raises(InvalidArgument, match="course has no skills"):
            client.record(other, "ada", done)
    with pytest.raises(InvalidArgument, match="homework"):
        client.next_action(other, "ada", homework=Homework(["a"], datetime.now(UTC)))


def test_homework_counts_only_answers_since_it_was_set(client, course, say):
    client.record(course, "ada", item="b0", score=1)
    homework = Homework(["b0", "a1"], datetime.now(UTC))
    assert client.next_action(course, "ada", homework=homework).action.homework_left == 2
    assert client.step(course, "ada", item="b0", score=0, homework=homework).item == "a1"
    words = ("next", course, "ada", "--homework", "b0", "--set-at", homework.set_time.isoformat())
    assert say(*words).stdout == "stop, done: every item of the homework has been done\n"
    tomorrow = homework.set_time + timedelta(days=1)
    for bad in (
        Homework(["nope"], homework.set_time),
        Homework([], tomorrow),
        Homework(["a0"], tomorrow),
    ):
        with pytest.raises(InvalidArgument) as refusal:
            client.step(course, "ada", item="a1", score=1, homework=bad)
        assert refusal.value.field.startswith("options.homework.")
    assert client.get_learner(course, "ada").events == 2


def test_generated_answers_make_no_release_until_a_refit_uses_them(client, say, address):
    skills = [{"id": skill, "generated": True, "title": skill.upper()} for skill in PLANTED]
    values = {"id": "chat", "kind": "skills", "skills": skills, "fitting": {"candidates": ["bkt"]}}
    course = client.apply_course(values).course.id
    decision = client.next_action(course, "ada")
    assert (decision.item, decision.action.skill, decision.action.generated) == (None, "add", True)
    assert "a new question on ADD of difficulty" in say("next", course, "ada").stdout
    say("record", course, "ada", "--skill", "add", "--score", 1, "--difficulty", 2)
    asked = run_json("next", course, "ada", "--address", address)
    assert asked["difficulty"] > decision.action.difficulty
    rows = (
        (learner, Event(str(n), SkillAnswer((skill,), float(right))))
        for n, (learner, skill, right) in enumerate(simulated_log(learners=300))
    )
    assert not any(r.error for r in client.record_stream(course, rows, batch_size=1000))
    assert len(list(client.list_releases(course))) == 1
    assert refit(client, course).outcome.promoted
    fitted = client.get_release(course)[1].model.parameters["skills"]
    for skill, own in PLANTED.items():
        assert {key: fitted[skill][key] for key in own} == pytest.approx(own, abs=0.12)


def with_new_events(client):
    course = applied(client, CHAIN, items_for("a", "b"))
    for done in NEW_EVENTS:
        client.record(course, "ada", done)
        client.void_event(course, "bob", client.record(course, "bob", done).event_id)
    assert tuple(event.interaction for _, event in client.list_events(course, "ada")) == NEW_EVENTS
    return course


def held(client, course):
    records = [client.export_learner(course, learner) for learner in ("ada", "bob")]
    return [(record["events"], record["belief"]["skills"]) for record in records]


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_the_new_events_survive_an_export_and_an_import(client, course, say, tmp_path, form):
    source, path = with_new_events(client), tmp_path / f"log.{form}"
    say("export", source, "--out", path)
    for _ in range(2):
        say("import", course, path)
    assert held(client, course) == held(client, source)
    assert held(client, course)[0][0][0]["skills"][0] == {
        "skill_id": "a",
        "mastery": 0.99,
        "mastered": True,
    }
    say("import", f"{course}-made", path, "--create")
    assert held(client, f"{course}-made")[0][0] == held(client, source)[0][0]
    say("report", course, "--out", tmp_path / "report.html")
    assert '"skill_id": "a"' in say("learner", "trace", course, "ada", "--json").stdout


def test_the_new_events_survive_a_backup(tmp_path):
    with (
        closing(open_store(None, tmp_path / "a")) as old,
        closing(open_store(None, tmp_path / "b")) as new,
    ):
        course = with_new_events(client_on(old))
        back_up(old, file := io.BytesIO())
        restore(new, io.BytesIO(file.getvalue()))
        assert held(client_on(new), course) == held(client_on(old), course)


def test_a_refit_is_the_same_with_marks_and_seeds_as_without(client):
    rows, found = simulated_log(learners=300), []
    seed = Seed("before", (SeededSkill("add", 0.99, True),))
    for overrides in ((), (seed, Mark(("add",), "open"), Mark(("multiply",), "mastered"))):
        course = with_history(client, [])
        events = [(f"s{n}", Event(str(k), e)) for n in range(320) for k, e in enumerate(overrides)]
        assert not any(receipt.error for receipt in client.record_batch(course, events))
        record_rows(client, course, rows)
        scores = refit(client, course).outcome.comparison
        fit = client.get_release(course)[1].model.parameters["skills"]
        found.append((fit, scores.learners, scores.log_loss, scores.wrong_share))
    assert found[0] == found[1]
