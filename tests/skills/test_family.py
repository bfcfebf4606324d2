"""What must hold for every model."""

import sys
from datetime import timedelta
from functools import cache

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace

import tutelage
from tests.support import planted
from tests.support.courses import PUBLISHED, START, engine
from tests.support.datasets import unseen_skills_of
from tutelage import Answer, Event, InvalidArgument, Seed, SeededSkill, View
from tutelage.core.callbacks import ignore_progress
from tutelage.core.events import Reset
from tutelage.core.replay import advance, one_step_ahead, pack, replay, unpack
from tutelage.registry import Engine
from tutelage.skills.family import MODELS
from tutelage.skills.fitting.bulk import predict_table

EVERY_MODEL = pytest.mark.parametrize("name", MODELS)
OPTIONS = {"guess_slip_by": "item", "learn_by": "resource", "time_forgetting": True}
WITH_OPTIONS = pytest.mark.parametrize(
    ("name", "options"),
    [*((name, False) for name in MODELS), *((n, True) for n in ("bkt-shared", "bkt", "bkt-fis"))],
)
ITEMS = {
    "a1": {"skills": ["a"], "resource": "drill"},
    "a2": {"skills": ["a"], "resource": "drill"},
    "b1": ["b"],
    "both": ["b", "a"],
    "exam": {"skills": ["a", "b"], "type": "assessment"},
    "video": {"skills": ["a"], "type": "instruction", "resource": "film"},
    "unseen": {"skills": ["a"], "resource": "drill"},
    "new": ["c"],
}
SKILLS = {"a": {}, "b": {}, "c": {}}


def histories(learners, items, seed, length=25):
    rng, logs = np.random.default_rng(seed), []
    for _ in range(learners):
        log, time, skill = [], START, rng.uniform(0.1, 0.9)
        for item in rng.choice(items, length).tolist():
            time += timedelta(hours=float(rng.choice([0, 0.01, 3, 70])))
            score = float(rng.random() < skill + 0.01 * len(log))
            happened = (
                View(item)
                if item == "video"
                else Answer(item, score, rng.choice([1] * 9 + [2]).item())
            )
            log.append(Event("e", happened, time if len(log) > 1 else tutelage.UNTIMED))
        logs.append(log)
    return logs


def published(name, options):
    return Engine("", replace(fitted(name, options)[0].bundle, teacher=PUBLISHED))


def fit(name, options):
    live = engine(SKILLS, ITEMS, fitting=OPTIONS if options else {})
    fitter = live.kind.fitter(live.course, name)
    model = fitter.fit(fitter.collect(histories(80, list(ITEMS)[:6], 0)), 5, ignore_progress).model
    assert live.kind.faults(live.course, model) == []
    return Engine("", replace(live.bundle, model=model)), fitter


fitted = cache(fit)


def online(model, log):
    return [p for p, _ in one_step_ahead(model, "s", log)]


@WITH_OPTIONS
def test_batch_and_online_predictions_agree_also_on_unseen_items_and_skills(name, options):
    live, fitter = fitted(name, options)
    logs = histories(12, list(ITEMS), 1, length=40)
    table = fitter.collect(logs)
    expected = [p for log in logs for p in online(live.model, log)]
    assert predict_table(live.model, table).p_correct[table.answered] == pytest.approx(
        expected, abs=1e-9
    )
    assert 0 < min(expected) < max(expected) < 1


@WITH_OPTIONS
def test_no_prediction_changes_when_that_answer_or_a_later_one_is_flipped(name, options):
    live, fitter = fitted(name, options)
    table = fitter.collect(histories(2, list(ITEMS), 2))
    before = predict_table(live.model, table).p_correct
    moved = 0
    for row in np.flatnonzero(table.answered):
        step = table.step.copy()
        step[row] ^= 1
        after = predict_table(live.model, replace(table, step=step)).p_correct
        untouched = (np.arange(len(table)) <= row) | (table.learner != table.learner[row])
        assert np.array_equal(before[untouched], after[untouched])
        moved += not np.array_equal(before, after)
    assert moved > len(table) / 3


@WITH_OPTIONS
def test_a_stored_belief_takes_events_one_by_one_and_does_not_grow_with_them(name, options):
    model = fitted(name, options)[0].model
    (log,) = histories(1, list(ITEMS), 3, length=400)
    stored, sizes = pack(model, replay(model, "s", [])), []
    for event in log:
        stored = pack(model, advance(model, unpack(model, "s", stored), [event]))
        sizes.append(len(stored))
    assert unpack(model, "s", stored) == replay(model, "s", log)
    assert sizes[-1] <= sizes[100] + 4 < 1500


@EVERY_MODEL
@pytest.mark.parametrize(("skill", "items"), [("a", ["a1", "a2"]), ("c", ["new", "new"])])
def test_a_seeded_mastery_outlasts_one_wrong_answer_but_not_three(name, skill, items):
    model, seed = fitted(name, False)[0].model, Seed("before", (SeededSkill(skill, 0.96, True),))

    def mastered_after(*scores):
        done = [seed, *(Answer(items[n % 2], score) for n, score in enumerate(scores))]
        log = [Event(str(n), each, START) for n, each in enumerate(done)]
        return skill in model.mastered(replay(model, "s", log).belief)

    assert mastered_after(0.0)
    assert mastered_after(1.0, 0.0)
    assert not mastered_after(0.0, 0.0, 0.0)


@EVERY_MODEL
def test_mastery_stays_on_the_authors_skills_and_an_unfitted_one_is_flagged(name):
    live, plain = published(name, False), "bkt-f" if MODELS[name].forgets else "bkt"
    (log,) = histories(1, list(ITEMS), 4)
    found, by_bkt = (
        each.model.describe(replay(each.model, "s", log).belief, ["new"])
        for each in (live, published(name if MODELS[name].shared else plain, False))
    )
    assert {skill: s.fitted for skill, s in found.skills.items()} == {
        "a": True,
        "b": True,
        "c": False,
    }
    for skill, state in found.skills.items():
        assert replace(state, p_correct=0) == replace(by_bkt.skills[skill], p_correct=0)
    assert found.items["new"] == pytest.approx(found.skills["c"].p_correct, abs=0.05)
    assert (found.ability is not None) == MODELS[name].ability


@EVERY_MODEL
def test_the_same_seed_gives_the_same_model(name):
    assert fit(name, False)[0].bundle.model == fitted(name, False)[0].bundle.model


@pytest.mark.parametrize("name", [*MODELS, "auto"])
def test_one_answer_or_only_wrong_ones_give_a_sound_and_finite_model(name):
    wrong = [(f"s{n}", "q (", "^s(", False) for n in range(20) for _ in range(30)]
    later = planted.frame([("x", "q (", "^s(", right) for right in [True] * 50 + [False] * 50])
    for rows in (wrong[:1], wrong)[name == "dkt" :]:
        model = tutelage.fit(planted.frame(rows), name)
        assert model.predict(later)["p_correct"].is_between(0, 1, closed="none").all()
        assert model.predict(planted.frame(wrong))["mastery"].max() < 0.95


@pytest.mark.parametrize("name", ["bkt-i", "bkt-plus", "dkt"])
def test_a_damaged_predictor_is_refused(name):
    live = fitted(name, False)[0]
    parameters = live.bundle.model.parameters
    for key, value in parameters["predictor"].items():
        damaged = (
            {**value, "shape": value["shape"][:1] + [1] * 2} if "shape" in str(value)[:9] else -1
        )
        changed = {**parameters, "predictor": {**parameters["predictor"], key: damaged}}
        (fault,) = live.kind.faults(live.course, replace(live.bundle.model, parameters=changed))
        assert "predictor is invalid" in fault


def test_a_model_must_have_the_predictor_that_its_name_says():
    live = fitted("bkt-plus", False)[0]
    for name in ("bkt", "dkt"):
        (fault,) = live.kind.faults(live.course, replace(live.bundle.model, name=name))
        assert f"is not that of {name}" in fault


def test_a_new_skills_declared_parameters_count_until_it_is_fitted():
    live = fitted("bkt-plus", False)[0]
    edited = engine(SKILLS | {"d": {"init": 0.0, "guess": 0.02}}, ITEMS | {"hard": ["d"]})
    model = Engine("", live.kind.revise(live.bundle, edited.course).bundle).model
    assert model.describe(replay(model, "s", []).belief, ["hard"]).items == {"hard": 0.02}


def test_editing_a_course_keeps_the_predictor_and_reordering_it_changes_nothing():
    live = fitted("bkt-plus", False)[0]
    edited = engine(
        dict(reversed(SKILLS.items())), {"extra": ["b"], **dict(reversed(ITEMS.items()))}
    )
    after = Engine("", live.kind.revise(live.bundle, edited.course).bundle)
    (log,) = histories(1, list(ITEMS), 5)
    assert online(after.model, log) == pytest.approx(online(live.model, log))


def test_bkt_shared_has_one_set_of_parameters():
    skills = fitted("bkt-shared", False)[0].bundle.model.parameters["skills"]
    assert {**skills["a"], "answers": 0} == {**skills["b"], "answers": 0}


def test_without_the_extra_dkt_says_how_to_get_it_and_still_predicts(monkeypatch):
    live = fitted("dkt", False)[0]
    monkeypatch.setitem(sys.modules, "jax", None)
    with pytest.raises(tutelage.FailedPrecondition, match=r"pip install '.\[deep\]'"):
        live.kind.fitter(live.course, "dkt")
    assert len(online(Engine("", live.bundle).model, histories(1, ["a1"], 6)[0])) > 15


def test_auto_takes_the_simplest_model_that_is_as_good_as_any():
    truth = {f"q{n}": f"k{n % 3}" for n in range(18)}
    abilities = np.random.default_rng(0).normal(0, 1.5, 300)
    settings = {"candidates": ["bkt-i", "bkt", "bkt-f"]}
    assert tutelage.fit(planted.practice(truth, 300), "auto", settings=settings).name == "bkt"
    log = planted.practice(truth, 300, abilities=abilities)
    chosen = tutelage.fit(log, "auto", settings=settings)
    losses = chosen.model.parameters.pop("candidates")
    assert chosen.name == min(losses, key=losses.get) == "bkt-i"
    assert chosen.model == tutelage.fit(log, "bkt-i").model


def test_auto_is_not_a_model_that_can_be_served():
    live = fitted("bkt", False)[0]
    with pytest.raises(tutelage.FailedPrecondition, match="no model 'auto'"):
        Engine("r", replace(live.bundle, model=replace(live.bundle.model, name="auto")))
    with pytest.raises(InvalidArgument, match="no model 'auto'"):
        tutelage.fit(pl.DataFrame(), "auto", settings={"candidates": ["auto"]})


@pytest.mark.parametrize(
    ("folder", "ending", "name", "floor"),
    [
        pytest.param("assist09-dkt", "csv", "dkt", 0.85, marks=pytest.mark.slow),
        pytest.param("assist09", "tsv", "bkt-plus", 0.78, marks=pytest.mark.slow),
        pytest.param("statics", "tsv", "bkt-plus", 0.83, marks=pytest.mark.slow),
    ],
)
def test_the_best_model_on_real_data(datasets, folder, ending, name, floor):
    model = tutelage.fit(datasets / folder / f"train.{ending}", name)
    with unseen_skills_of(folder):
        assert model.evaluate(datasets / folder / f"test.{ending}").auc >= floor


@WITH_OPTIONS
def test_a_reset_skill_is_a_new_learners_again_and_the_others_stay(name, options):
    model = published(name, options).model
    log = [Event("e", Answer(item, 1.0), START) for item in ["a1", "b1"] * 9]
    new, before, after = (
        model.describe(replay(model, "s", events).belief, ["a1"])
        for events in ([], log, [*log, Event("r", Reset(("a",)), START)])
    )
    assert (after.skills["a"].mastery, after.skills["a"].answers) == (new.skills["a"].mastery, 0)
    assert after.skills["b"].mastery == before.skills["b"].mastery
    assert after.items != before.items
    if name == "dkt":  # which keeps no ability apart
        assert after.items == new.items


@pytest.mark.parametrize("name", ["bkt-plus", "dkt"])
def test_a_network_forgets_which_of_a_reset_skills_answers_were_recent(name):
    model, reset = fitted(name, False)[0].model, Event("r", Reset(("a",)), START)
    log = [Event("e", Answer(item, 1.0), START) for item in ["a1", "b1"] * 9]
    memory = replay(model, "s", [*log, reset]).belief.memory
    if name == "bkt-plus":
        assert set(memory[-2][::2]) == {-1, model.item_index["b1"]}

    def after(score):
        events = [*log, reset, *[Event("e", Answer("a1", score), START)] * 3]
        return model.describe(replay(model, "s", events).belief, ["a1"]).items["a1"]

    assert after(0.0) < after(0.5) < after(1.0)


@EVERY_MODEL
def test_under_every_model_a_partial_score_lies_between_and_a_reset_unmasters(name):
    model = fitted(name, False)[0].model

    def after(score, *more):
        log = [Event("e", Answer(item, score), START) for item in ["a1", "a2", "b1"] * 9]
        return model.describe(replay(model, "s", [*log, *more]).belief, ["a1"])

    wrong, partial, right = map(after, (0.0, 0.6, 1.0))
    assert wrong.skills["a"].mastery < partial.skills["a"].mastery < right.skills["a"].mastery
    assert wrong.items["a1"] < partial.items["a1"]
    reset = after(1.0, Event("r", Reset(("a",)), START)).skills
    assert (right.skills["a"].mastered, reset["a"].mastered, reset["a"].answers) == (True, False, 0)
    assert reset["b"] == right.skills["b"]


@EVERY_MODEL
def test_every_model_goes_by_the_stated_difficulty_and_choices_of_a_new_item(name):
    live = fitted(name, False)[0]
    stated = {"up": {"difficulty": 3}, "down": {"difficulty": -3}}
    stated["guessed"] = {"difficulty": 5, "choices": 2}
    edited = engine(SKILLS, ITEMS | {key: {"skills": ["a"], **own} for key, own in stated.items()})
    model = Engine("", live.kind.revise(live.bundle, edited.course).bundle).model
    found = model.describe(replay(model, "s", []).belief, list(stated)).items
    assert found["up"] < found["down"] - 0.4
    assert found["guessed"] >= 0.5
