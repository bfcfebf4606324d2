"""Placement through the services and the command line."""

import json
from functools import partial

import numpy as np
import pytest

from benchmarks import placement_tasks as tasks
from benchmarks.courses import engine_for
from tests.support.commands import run, run_json
from tests.support.courses import applied, course
from tests.support.vocabulary import animals
from tutelage import Answer, InvalidArgument, PlacementRequest, SkillAnswer

SKILLS = {f"s{n}": {"requires": [f"s{n - 1}"] if n else []} for n in range(20)}
ITEMS = {f"{skill}-{k}": [skill] for skill in SKILLS for k in range(4)}


@pytest.fixture
def placing(client):
    return applied(client, SKILLS, ITEMS, placement={"questions": 20})


def place(client, course_id, known):
    """Return the changes that each step reported."""
    action, changes = client.next_action(course_id, "ada").action, []
    while action.placement:
        done = action.answered(1.0) if int(action.skill[1:]) < known else action.not_learned()
        decision = client.step(course_id, "ada", done)
        action = decision.action
        changes.append({change.topic for change in decision.changes})
    return changes


def test_a_learner_is_placed_and_every_view_says_what_was_inferred(client, address, placing):
    *earlier, last = place(client, placing, 12)
    found = client.get_learner(placing, "ada")
    inferred = {name for name, state in found.skills.items() if state.basis == "inferred"}
    mastered = [state.mastered for state in map(found.skills.get, SKILLS)]
    assert (mastered[:11], mastered[12:]) == ([True] * 11, [False] * 8)
    assert len(inferred) >= 8
    assert inferred <= last
    assert inferred.isdisjoint(set().union(*earlier))
    assert client.summarise_class(placing).learners[0].bases.keys() == inferred
    moves = [move for step in client.trace_learner(placing, "ada").steps for move in step.moves]
    assert inferred <= {move.topic for move in moves if move.inferred}
    assert found.ready in (("s11",), ("s12",))
    assert client.get_learner(placing, "ada", goal=["s2", "s5"]).expected_score.mean > 0.8

    text = run("learner", "show", placing, "ada", "--address", address).stdout
    assert "yes, inferred" in text
    assert f"Expected score on the whole course: {found.expected_score.mean:.0%}" in text
    assert f"Ready to learn: '{found.ready[0]}'." in text


def test_the_commands_and_an_export_carry_the_new_events(client, address, placing, tmp_path):
    cli = partial(run_json, TUTELAGE_ADDRESS=address)
    assert cli("next", placing, "ada")["placement"]
    cli("record", placing, "ada", "--item", "s9-0", "--not-learned")
    cli("learner", "place", placing, "ada")
    cli("record", placing, "ada", "--skill", "s3", "--not-learned")
    mistake = cli("record", placing, "ada", "--item", "s1-0", "--not-learned")["event_id"]
    client.void_event(placing, "ada", mistake)
    log = [event for _, event in client.list_events(placing)]
    assert [event.interaction for event in log[:3]] == [
        Answer("s9-0", 0.0, not_learned=True),
        PlacementRequest(),
        SkillAnswer(("s3",), 0.0, not_learned=True),
    ]
    assert cli("learner", "show", placing, "ada")["placement_questions_left"] == 19

    copy = applied(client, SKILLS, ITEMS, placement={"questions": 20})
    cli("export", placing, "--out", tmp_path / "log.csv")
    cli("import", copy, tmp_path / "log.csv")
    assert [event for _, event in client.list_events(copy)] == log


def test_what_does_not_fit_is_refused(client, placing):
    with pytest.raises(InvalidArgument, match="has no placement"):
        client.place_learner(applied(client), "ada")
    with pytest.raises(InvalidArgument, match="no score but 0"):
        client.record(placing, "ada", Answer("s0-0", 1.0, not_learned=True))
    words = client.apply_course(animals() | {"id": f"{placing}-words"}).course.id
    with pytest.raises(InvalidArgument, match="only a skills course"):
        client.get_learner(words, "ada", goal=["perro"])
    with pytest.raises(InvalidArgument, match="takes no placement_request"):
        client.place_learner(words, "ada")


def test_simulate_measures_it(tmp_path):
    file = tmp_path / "course.json"
    file.write_text(json.dumps(course(SKILLS, ITEMS, placement={"questions": 20})))
    flags = ("--teacher", "mastery", "--teacher", "streak", "--trait", "known=0.8")
    found = run_json("simulate", file, "--learners", 8, *flags)["teachers"]
    placed, plain = (found[name]["measures"] for name in ("mastery", "streak"))
    assert placed["judged_rightly_share"] > 0.85
    assert (plain["judged_rightly_share"], plain["placement_questions"]) == (0.2, 0)
    assert placed["questions_before_new_work"] < plain["questions_before_new_work"] / 2


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize(
    ("name", "model", "floor"),
    [
        ("fractions", "bkt", 0.885),
        pytest.param("fractions", "", 0.885, marks=pytest.mark.slow),
        pytest.param("ecpe", "", 0.715, marks=pytest.mark.slow),
    ],
)
def test_five_questions_predict_the_rest_of_a_real_test(client, datasets, name, model, floor):
    test = tasks.RealTest.read(datasets / name)
    assert test.refit(client, model)
    assert test.auc(test.placed(client)) >= floor


def test_a_pupil_who_knows_most_of_elementary_algebra_soon_reaches_new_work(datasets, tmp_path):
    values, rng = tasks.elementary_algebra(datasets / "oatutor", tmp_path), np.random.default_rng(1)
    engine, size = engine_for(values), len(values["skills"])
    placed = [tasks.place(engine, np.arange(size) < 0.8 * size, rng) for _ in range(10)]
    assert np.mean([each.before_new for each in placed]) <= 60
