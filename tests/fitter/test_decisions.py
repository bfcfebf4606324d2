"""What a refit, and `evaluate`, say of a model's decisions."""

from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest

import tutelage
from tests.support import planted
from tests.support.commands import run, run_json
from tests.support.courses import (
    PUBLISHED,
    answer,
    applied,
    record_rows,
    refit,
    simulated_log,
    with_history,
    write_log,
)
from tutelage import Answer, Event
from tutelage_fitter.promotion import is_held_out

pytestmark = pytest.mark.parametrize("store", ["sqlite"], indirect=True)

# These learners are seldom right by chance, so a fit takes any right answer for knowledge.
SURE = {"add": {"init": 0.5, "learn": 0.3, "guess": 0.02, "slip": 0.03, "forget": 0.0}}


def test_a_refit_that_lets_guessers_through_is_held_back_or_warned_of(client):
    held, warned, default = (
        refit(client, with_history(client, simulated_log(SURE), {"add": {}}, teacher=rule)).outcome
        for rule in ({"stop": "stability", "epsilon": 0.1}, PUBLISHED, {})
    )
    assert held.comparison.log_loss < held.comparison.baseline_log_loss
    assert not held.promoted
    assert held.reason.startswith("decides worse: a pupil who guesses masters")
    assert warned.promoted
    assert warned.warnings[-1].startswith("a pupil who guesses masters")
    assert (default.promoted, default.warnings) == (True, ())


def test_a_refit_whose_masters_then_fail_is_held_back(client):
    # Those who are trained on are always right. The held-out ones fail their third to fifth.
    names = [f"s{n}" for n in range(100)]
    rows = [
        (s, "add", not (is_held_out(s) and 2 <= turn <= 4)) for s in names for turn in range(40)
    ]
    items = {"add": {"skills": ["add"], "template": True}}
    course = applied(client, {"add": {"init": 0, "learn": 0, "guess": 0.01}}, items)
    record_rows(client, course, rows)
    outcome = refit(client, course, model="bkt").outcome
    assert (outcome.comparison.baseline_wrong_share, outcome.comparison.wrong_share) == (0, 1)
    assert outcome.reason.startswith("decides worse: held-out masters get 100% of their next")


def test_masteries_gained_and_lost_are_counted_apart(client, address):
    course = with_history(client)

    def mastered():
        learners = client.summarise_class(course).learners
        return {(learner.id, skill) for learner in learners for skill in learner.mastered}

    before = mastered()
    said = run("refit", course, "--wait", "--address", address).stdout
    after, scores = mastered(), client.get_release(course)[0].provenance.comparison
    gained, lost = len(after - before), len(before - after)
    assert (scores.masteries_gained, scores.masteries_lost) == (gained, lost)
    assert gained != lost
    assert f"{gained} gained, {lost} lost." in said


def test_a_refit_learns_from_partial_scores(client):
    rng, items = np.random.default_rng(0), {f"q{n}": ["a"] for n in range(10)}
    course = applied(client, {"a": {}}, items)
    rows = [(f"s{n}", answer(q, rng.uniform(0.8, 0.99))) for n in range(100) for q in items]
    client.record_batch(course, rows)
    assert refit(client, course, model="bkt").outcome.promoted
    assert client.next_action(course, "new").action.p_correct == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(("half_life", "forgets"), [(5.0, True), (1e9, False)])
def test_auto_takes_forgetting_over_time_only_where_it_predicts_better(client, half_life, forgets):
    course = applied(client, {"s": {}}, {"q": ["s"]}, fitting={"candidates": ["bkt", "bkt-f"]})
    events = [
        (row[0], Event(str(n), Answer("q", float(row[3])), datetime.fromtimestamp(row[4], UTC)))
        for n, row in enumerate(planted.forgetful(200, half_life, growth=2.0).rows())
    ]
    assert not any(receipt.error for receipt in client.record_stream(course, events))
    release = refit(client, course).outcome.release_id
    parameters = client.get_release(course, release)[1].model.parameters
    assert "bkt-f by item, with time" in parameters["candidates"]
    assert ("decay" in parameters) == forgets


def test_evaluate_reports_what_a_live_course_decides(client, tmp_path):
    rows, file = simulated_log(learners=20, answers=14), tmp_path / "model.json"
    log = write_log(tmp_path / "log.csv", rows)
    (fitted := tutelage.fit(log)).save(file)
    items = {name: {"skills": [name], "template": True} for name in ("add", "multiply")}
    course = applied(client, {name: {} for name in items}, items)
    client.promote_release(course, client.publish_release(course, fitted.model).id)
    runs = {}
    for learner, skill, right in rows:
        client.record(course, learner, item=skill, score=right)
        flag = client.get_learner(course, learner).skills[skill].mastered
        runs.setdefault((learner, skill), []).append((right, flag))
    firsts = [
        (own, [f for _, f in own].index(True)) for own in runs.values() if any(f for _, f in own)
    ]
    following = [right for own, at in firsts for right, _ in own[at + 1 : at + 4]]
    held = [b[1] for own in runs.values() for a, b in pairwise(own) if a[1]]
    expected = {
        "answers": len(rows),
        "declared": len(firsts),
        "answers_to_master": np.mean([at + 1 for _, at in firsts]),
        "next_answers": len(following),
        "wrong_share": 1 - np.mean(following),
        "lost_share": 1 - np.mean(held),
    }
    assert run_json("evaluate", file, log)["mastery"] == pytest.approx(expected)
    assert fitted.evaluate(log).mastery.declared == len(firsts)
    assert f"mastered {len(firsts)} times" in run("evaluate", file, log).stdout
