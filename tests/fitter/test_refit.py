"""Refits, through the real Celery worker of a server that runs every role."""

import threading
from datetime import UTC, datetime, timedelta
from importlib.resources import files

import numpy as np
import pytest
import yaml
from msgspec.structs import replace

from tests.skills import oracle
from tests.support import planted
from tests.support.commands import run
from tests.support.courses import (
    PLANTED,
    PUBLISHED,
    answer,
    applied,
    go_live,
    record_rows,
    refit,
    simulated_log,
    with_history,
    write_log,
)
from tests.support.courses import course as course_file
from tutelage import Answer, Event, FittedModel, InvalidArgument, RefitState
from tutelage.core.releases import RefitUpdate
from tutelage.formats.model_file import ModelFile
from tutelage.registry import KINDS, first_release, parse_course
from tutelage.skills.family import MODELS
from tutelage.skills.fitting.fitter import BktFitter
from tutelage_fitter import schedule
from tutelage_fitter.client import FitterClient
from tutelage_fitter.edits import only_edited
from tutelage_fitter.promotion import is_held_out
from tutelage_fitter.refit import run_refit

ROWS = simulated_log(learners=300)


def answers_of(learner, skill):
    return [right for who, name, right in ROWS if (who, name) == (learner, skill)]


def fitted(client, course, release=""):
    return client.get_release(course, release)[1].model.parameters["skills"]


@pytest.fixture
def client(address):
    with FitterClient(address, timeout=60) as connected:
        yield connected


@pytest.fixture
def held_fit(monkeypatch):
    """Holds the worker in the middle of a fit, from `entered` until `resume`."""
    entered, resume, fit = threading.Event(), threading.Event(), BktFitter.fit

    def held(*arguments):
        entered.set()
        assert resume.wait(60)
        return fit(*arguments)

    monkeypatch.setattr(BktFitter, "fit", held)
    yield entered, resume
    resume.set()


@pytest.mark.parametrize("model", ["bkt", "bkt-f"])
def test_a_better_fit_is_promoted_and_beliefs_equal_a_fresh_replay(client, model):
    course = with_history(client, ROWS, teacher=PUBLISHED)
    names = [f"s{number}" for number in range(300)]
    before = [client.get_learner(course, name) for name in names]
    job = refit(client, course, model=model, seed=3)
    outcome, (release, _) = job.outcome, client.get_release(course)
    assert (job.state, outcome.promoted, outcome.events) == (RefitState.SUCCEEDED, True, len(ROWS))
    assert (release.id, release.model, release.provenance.seed) == (outcome.release_id, model, 3)
    assert release.provenance.comparison == outcome.comparison
    assert release.promotions[0].actor == f"refit {job.id}"

    changed, parameters = 0, fitted(client, course)
    for old in before:
        new = client.get_learner(course, old.id)
        for skill, state in new.skills.items():
            replayed = oracle.mastery_after(parameters[skill], answers_of(old.id, skill))
            assert state.mastery == pytest.approx(replayed)
        changed += any(old.skills[s].mastered != new.skills[s].mastered for s in PLANTED)
    assert outcome.comparison.changed_learners == changed > 0

    client.rollback_release(course)
    assert [client.get_learner(course, name) for name in names] == before


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
@pytest.mark.parametrize("model", MODELS)
def test_every_model_becomes_a_release_that_serves_what_it_predicts_offline(
    client, model, tmp_path
):
    course = with_history(client, ROWS[:1600], refit={"margin": 0})
    outcome = refit(client, course, model=model).outcome
    assert (outcome.model, client.promote_release(course, outcome.release_id).model) == (
        model,
        model,
    )
    served, rows = [], [("new", "add", right) for right in (0, 1, 0, 0, 1, 0)]
    for learner, item, right in rows:
        served.append(client.next_action(course, learner, include=[item]).action.p_correct)
        client.record(course, learner, item=item, score=right)
    offline = FittedModel(ModelFile(model=client.get_release(course)[1].model))
    expected = offline.predict(write_log(tmp_path / "log.csv", rows))["p_correct"].to_list()
    assert served == pytest.approx(expected)
    assert (client.get_learner(course, "new").ability is not None) == MODELS[model].ability


@pytest.mark.slow
def test_by_default_a_refit_chooses_and_finds_forgetting(client):
    truth = {"add": {"init": 0.5, "learn": 0.2, "guess": 0.05, "slip": 0.05, "forget": 0.2}}
    course = with_history(client, simulated_log(truth, answers=20), skills={"add": {}}, fitting={})
    job = refit(client, course)
    assert (job.model, job.outcome.model, job.outcome.promoted) == ("auto", "bkt-f", True)
    assert len(client.get_release(course)[1].model.parameters["candidates"]) == 4


def test_a_courses_settings_reach_the_fit_and_time_passes_for_its_decisions(client):
    fitting = {"time_forgetting": True, "bounds": {"slip": 0.05}}
    course = applied(client, {"s": {}}, {"q": ["s"]}, fitting=fitting)
    rows = planted.forgetful(150, half_life=5.0, growth=2.0).rows()
    events = [
        (r[0], Event(str(n), Answer("q", float(r[3])), datetime.fromtimestamp(r[4], UTC)))
        for n, r in enumerate(rows)
    ]
    assert not any(receipt.error for receipt in client.record_stream(course, events))
    assert refit(client, course, model="bkt").outcome.promoted
    assert fitted(client, course)["s"]["slip"] == 0.05
    client.record_batch(course, [("long ago", answer("q", 0, minute=0)), ("today", answer("q", 0))])
    assert client.next_action(course, "long ago").action.mastery < 0.01
    assert client.get_learner(course, "long ago").skills["s"].mastery < 0.01
    assert client.next_action(course, "today").action.mastery > 0.2


def test_the_reported_loss_is_that_of_the_held_out_fifth(client):
    course = with_history(client, ROWS, teacher=PUBLISHED)
    scores = refit(client, course).outcome.comparison
    held_out = [name for number in range(300) if is_held_out(name := f"s{number}")]
    chances = [
        p if right else 1 - p
        for skill, parameters in fitted(client, course).items()
        for answers in (answers_of(name, skill) for name in held_out)
        for p, right in zip(oracle.trace(parameters, answers)[0], answers, strict=True)
    ]
    assert 40 <= scores.learners == len(held_out) <= 80
    assert scores.log_loss == pytest.approx(-np.log(chances).mean())


def test_held_out_learners_have_no_say_in_the_fit(client):
    flipped = [(who, skill, right ^ is_held_out(who)) for who, skill, right in ROWS]
    fits = []
    for rows in (ROWS, flipped):
        course = with_history(client, rows)
        fits.append(fitted(client, course, refit(client, course).outcome.release_id))
    assert fits[0] == fits[1]


@pytest.mark.parametrize(
    ("rows", "reason"),
    [
        ([], "0 learners and 0 answers"),
        (simulated_log(learners=49, answers=20), "49 learners and 1,960 answers"),
        (simulated_log(learners=60, answers=8), "60 learners and 960 answers"),
        ([row for row in ROWS if not is_held_out(row[0])], "0 learners in the holdout"),
    ],
    ids=lambda _: "",
)
def test_too_little_data_is_not_promoted_and_says_so(client, rows, reason):
    course = with_history(client, rows)
    outcome = refit(client, course).outcome
    assert not outcome.promoted
    assert outcome.reason.startswith(f"too little data: {reason}")
    assert len(list(client.list_releases(course))) == 1


def test_a_worse_fit_is_published_but_not_promoted_and_says_so(client):
    truth = {"add": {"init": 0.5, "learn": 0.2, "guess": 0.05, "slip": 0.05, "forget": 0.2}}
    course = with_history(client, simulated_log(truth, answers=20), skills=truth, teacher=PUBLISHED)
    before = client.get_learner(course, "s1")
    outcome = refit(client, course, model="bkt").outcome
    assert not outcome.promoted
    assert outcome.reason.startswith("worse: log loss")
    assert client.get_learner(course, "s1") == before
    assert not client.get_release(course, outcome.release_id)[0].promotions


def test_a_fit_that_is_no_better_is_not_promoted(client):
    course = with_history(client, ROWS)
    assert refit(client, course).outcome.promoted
    again = refit(client, course).outcome
    assert not again.promoted
    assert again.reason.startswith("not clearly better")


def test_a_gain_within_the_margin_is_not_promoted(client):
    outcome = refit(client, with_history(client, ROWS, refit={"margin": 50})).outcome
    assert outcome.comparison.log_loss < outcome.comparison.baseline_log_loss
    assert not outcome.promoted


def test_teaching_goes_on_during_a_fit_and_the_new_events_count_afterwards(client, held_fit):
    (entered, resume), course = held_fit, with_history(client, ROWS, teacher=PUBLISHED)
    job = client.start_refit(course)
    assert entered.wait(60)
    assert client.step(course, "newcomer", item="add", score=1).kind == "practice"
    assert client.get_refit(course, job.id).state is RefitState.RUNNING
    resume.set()
    outcome = client.wait_for_refit(course, job.id, timeout=120).outcome
    assert (outcome.promoted, outcome.events) == (True, len(ROWS))
    replayed = oracle.mastery_after(fitted(client, course)["add"], [True])
    assert client.get_learner(course, "newcomer").skills["add"].mastery == pytest.approx(replayed)


def test_a_refit_starts_over_against_a_release_that_went_live_while_it_ran(client, held_fit):
    (entered, resume), course = held_fit, with_history(client, ROWS)
    job = client.start_refit(course)
    assert entered.wait(60)
    skills, fitting = {"add": {"guess": 0.31}}, {"candidates": ["bkt"]}
    values = course_file(skills, {"new": ["add"]}, id=course, fitting=fitting)
    edited = client.apply_course(values).course
    client.record(course, "s1", item="new", score=1)
    resume.set()
    outcome = client.wait_for_refit(course, job.id, timeout=120).outcome
    assert (outcome.promoted, outcome.events) == (True, len(ROWS) + 1)
    assert outcome.comparison.baseline_id == edited.release_id
    assert client.next_action(course, "newcomer").item == "new"


def test_edits_that_change_no_parameter_do_not_void_a_refit(client, monkeypatch):
    course, fits, fit = with_history(client, ROWS), [], BktFitter.fit
    baseline, promote, edits = (
        client.get_course(course)[0].release_id,
        FitterClient.promote_release,
        [],
    )

    def edit():
        values, name = client.get_course(course)[1], f"new{len(edits)}"
        values["title"] = values["items"][0]["payload"] = name
        values["skills"] += [{"id": name, "guess": 0.1}] * (len(edits) == 2)
        values["items"].append({"id": name, "skills": ["add"]})
        edits.append(client.apply_course(values).course)
        client.record(course, "s1", item=name, score=1)

    def after_an_edit(work, made):
        return lambda *args, **more: (
            len(edits) < 5 and edit(),
            made.append(1),
            work(*args, **more),
        )[2]

    monkeypatch.setattr(BktFitter, "fit", after_an_edit(fit, fits))
    monkeypatch.setattr(FitterClient, "promote_release", after_an_edit(promote, []))
    outcome, (release, bundle) = refit(client, course).outcome, client.get_release(course)
    assert (outcome.promoted, outcome.events, len(fits), len(edits)) == (True, len(ROWS), 1, 5)
    assert (outcome.release_id, outcome.comparison.baseline_id) == (release.id, baseline)
    assert (release.revision, bundle.course["title"]) == (edits[-1].revision, "new4")
    assert fitted(client, course)["add"]["answers"] > 0
    assert client.get_learner(course, "s1").skills["new2"].p_correct > 0


@pytest.mark.parametrize(
    "change",
    [
        {"grading": {"attempts": "all"}},
        {"teacher": PUBLISHED},
        {"refit": {"margin": 9}},
        {"skills": [{"id": "a", "learn": 0.4}, {"id": "b"}]},
        {"items": [{"id": "q", "skills": ["b"]}]},
    ],
    ids=lambda change: next(iter(change)),
)
def test_an_edit_that_bears_on_the_comparison_voids_it(change):
    values = course_file({"a": {}, "b": {}}, {"q": ["a"]})
    before = first_release(parse_course(values)).bundle
    for edit, harmless in (({"title": "New"}, True), (change, False)):
        after = KINDS["skills"].revise(before, parse_course(values | edit)).bundle
        assert only_edited(before, after) == harmless


def test_running_a_refit_again_reports_the_first_runs_promotion(client):
    course = with_history(client, ROWS)
    job = refit(client, course)
    assert run_refit(client, course, job, lambda *_: None) == replace(job.outcome, warnings=())
    assert len(list(client.list_releases(course))) == 2


def test_a_refit_that_breaks_is_marked_failed(client, monkeypatch):
    monkeypatch.setattr(BktFitter, "fit", lambda *_: 1 / 0)
    job = refit(client, with_history(client, ROWS))
    assert (job.state, job.outcome.promoted) == (RefitState.FAILED, False)
    assert "ZeroDivisionError" in job.outcome.reason


def test_a_refit_that_keeps_being_cut_short_is_given_up(client, held_fit):
    (entered, resume), course = held_fit, applied(client)
    client.start_refit(with_history(client, ROWS))  # keeps the only worker busy
    assert entered.wait(60)
    job = client.start_refit(course)
    for _ in range(3):
        client.update_refit(course, job.id, RefitUpdate(state=RefitState.RUNNING, new_attempt=True))
    resume.set()
    assert "gave up after 3" in client.wait_for_refit(course, job.id, timeout=120).outcome.reason


def test_one_request_id_starts_one_refit_and_an_unknown_model_none(client):
    course = applied(client, refit={"model": "bkt-f"})
    assert refit(client, course, request_id="r") == refit(client, course, request_id="r")
    with pytest.raises(InvalidArgument, match="choose from bkt-shared, bkt, bkt-f"):
        client.start_refit(course, model="magic")
    assert [(job.model, job.attempts) for job in client.list_refits(course)] == [("bkt-f", 1)]


def sweep_one(client, course, monkeypatch):
    """Sweep, without disturbing other tests' courses, and return the refits once they finish."""
    monkeypatch.setattr(client, "list_courses", lambda: [client.get_course(course)[0]])
    schedule.sweep(client)
    return [client.wait_for_refit(course, j.id, timeout=120) for j in client.list_refits(course)]


def test_a_sweep_refits_once_for_each_batch_of_enough_new_events(client, monkeypatch):
    course = with_history(client, ROWS[:99], refit={"min_new_events": 100})
    for rows, refits in ((ROWS[:0], 0), (ROWS[99:100], 1), (ROWS[100:199], 1), (ROWS[199:200], 2)):
        record_rows(client, course, rows)
        assert len(sweep_one(client, course, monkeypatch)) == refits


def test_a_sweep_goes_on_refitting_after_erasures_have_shortened_the_log(client, monkeypatch):
    course = with_history(client, [("leaver", "add", True)] * 30, refit={"min_new_events": 10})
    assert len(sweep_one(client, course, monkeypatch)) == 1
    client.erase_learner(course, "leaver")
    for rows, refits in ((ROWS[:1], 2), (ROWS[1:2], 2), (ROWS[2:11], 3)):
        record_rows(client, course, rows)
        assert len(sweep_one(client, course, monkeypatch)) == refits


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_rollback_holds_until_someone_promotes_or_refits(client, address, monkeypatch):
    course = with_history(client, ROWS[:2000], refit={"min_new_events": 10})

    def scheduled():
        record_rows(client, course, ROWS[:10])
        return sweep_one(client, course, monkeypatch)[0].outcome

    def held():
        listed = run("release", "list", course, "--address", address).stdout
        assert ("A rollback holds" in listed) == ("live, held" in listed)
        return "A rollback holds" in listed

    assert refit(client, course, request_id="once").outcome.promoted
    assert client.rollback_release(course).held
    client.apply_course(client.get_course(course)[1] | {"title": "Edited"})
    client.start_refit(course, request_id="once")
    outcome = scheduled()
    assert (outcome.promoted, held()) == (False, True)
    assert "a rollback holds" in outcome.reason
    assert client.promote_release(course, outcome.release_id).live
    assert not held()

    client.rollback_release(course)
    assert refit(client, course).outcome.promoted
    client.promote_release(course, client.rollback_release(course).id)
    assert scheduled().promoted


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_rollback_holds_against_a_refit_that_was_running(client, held_fit):
    course = with_history(client, ROWS)
    go_live(client, course, guess=0.4)
    job = client.start_refit(course, automatic=True)
    assert held_fit[0].wait(60)
    earlier = client.rollback_release(course)
    held_fit[1].set()
    outcome = client.wait_for_refit(course, job.id, timeout=120).outcome
    assert "a rollback holds" in outcome.reason
    assert client.get_release(course)[0] == earlier


@pytest.mark.parametrize("store", ["sqlite"], indirect=True)
def test_a_new_pass_score_restarts_a_refit_and_makes_another_due(client, held_fit, monkeypatch):
    marks = [(name, skill, 0.7 * right) for name, skill, right in ROWS[:2000]]
    course = with_history(client, marks)

    def regrade(score):
        client.apply_course(client.get_course(course)[1] | {"grading": {"pass_score": score}})

    def fitted_under():
        return client.get_release(course)[1].model.parameters["grading"]["pass_score"]

    job = client.start_refit(course)
    assert held_fit[0].wait(60)
    regrade(0.6)
    held_fit[1].set()
    client.wait_for_refit(course, job.id, timeout=120)
    assert fitted_under() == 0.6
    regrade(0.5)
    assert [len(sweep_one(client, course, monkeypatch)) for _ in range(2)] == [2, 2]
    assert fitted_under() == 0.5


def test_a_course_can_opt_out_of_the_schedule(client, monkeypatch):
    assert sweep_one(client, with_history(client, refit={"scheduled": False}), monkeypatch) == []


def test_a_sweep_sends_again_a_refit_that_the_broker_lost(client, monkeypatch):
    course = applied(client)
    with monkeypatch.context() as patch:
        patch.setattr("celery.Celery.send_task", lambda *_, **__: None)
        client.start_refit(course)
    monkeypatch.setattr(schedule, "LOST_AFTER", timedelta(0))
    assert [job.state for job in sweep_one(client, course, monkeypatch)] == [RefitState.SUCCEEDED]


@pytest.mark.parametrize("sample", ["animals", "insects"])
def test_a_new_title_voids_no_refit_of_another_kind(sample):
    values = yaml.safe_load((files("tutelage") / "samples" / f"{sample}.yaml").read_text())
    before, kind = first_release(parse_course(values)).bundle, KINDS[values["kind"]]
    for edit, harmless in (({"title": "New"}, True), ({"refit": {"margin": 9}}, False)):
        after = kind.revise(before, parse_course(values | edit), datetime.now(UTC)).bundle
        assert only_edited(before, after) == harmless
