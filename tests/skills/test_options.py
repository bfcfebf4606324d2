"""Values by item and resource, forgetting over time, and bounds."""

from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from msgspec.structs import replace
from scipy.optimize import approx_fprime

import tutelage
from tests.skills import oracle
from tests.support import planted
from tests.support.courses import PUBLISHED, START, answer, course, engine
from tutelage import InvalidArgument, Model
from tutelage.core.replay import one_step_ahead, replay
from tutelage.registry import Engine, parse_course
from tutelage.skills.family import FitSettings
from tutelage.skills.fitting.gradient_fit import GradientFit
from tutelage.skills.parameters import Decay, Prior
from tutelage.skills.q_matrix import QMatrix
from tutelage.skills.steps import StepTable

ONE_SKILL = dict.fromkeys(("easy", "hard", "plain", "tricky"), "s")
SKILL = {"init": 0.4, "learn": 0.2, "guess": 0.2, "slip": 0.1, "forget": 0.03}
DECAY = {"half_life_days": 3.0, "growth": 2.0}
ITEMS = {"easy": {"learn": 0.1, "guess": 0.5, "slip": 0.02}}
HISTORY = [("easy", 1, 0), ("hard", 1, 0.25), ("hard", 0, 3), ("easy", 1, 9), ("hard", 1, 30)]


def served(predictor=None, items=ITEMS):
    live = engine({"s": {}}, {"easy": ["s"], "hard": ["s"]}, teacher=PUBLISHED)
    parameters = {"skills": {"s": SKILL}, "details": {"s": {"decay": DECAY, "items": items}}}
    if predictor:
        parameters |= {"predictor": {**predictor, "parameters": dict(parameters)}}
    model = Model(kind="skills", name="bkt-f", parameters=parameters)
    return Engine("", replace(live.bundle, model=model)).model


LOG = [answer(item, right, minute=day * 1440) for item, right, day in HISTORY]


def test_items_and_elapsed_time_follow_the_equations():
    found = [p for p, _ in one_step_ahead(served(), "s", LOG)]
    assert found == pytest.approx(oracle.with_everything(SKILL | DECAY, ITEMS, HISTORY))


def test_ability_is_bayes_rule_over_the_grid():
    grid = np.linspace(-2.45, 2.45, 8)
    runs = np.array([oracle.with_everything(SKILL | DECAY, ITEMS, HISTORY, 0.7 * a) for a in grid])
    weights, expected = np.exp(-(grid**2) / 2), []
    for chances, (_, right, _) in zip(runs.T, HISTORY, strict=True):
        expected.append(weights @ chances / weights.sum())
        weights *= chances if right else 1 - chances
    model = served({"type": "tracer", "spread": 0.7})
    assert [p for p, _ in one_step_ahead(model, "s", LOG)] == pytest.approx(expected)
    ability = model.describe(replay(model, "s", LOG).belief, ()).ability
    assert ability == pytest.approx(0.7 * weights @ grid / weights.sum())


def test_mastery_halves_in_a_half_life_with_no_event():
    model = served()
    belief = replay(model, "s", LOG[:1]).belief
    now, later = (
        model.describe(model.as_of(belief, START + timedelta(days)), ()).skills["s"].mastery
        for days in (0, 3)
    )
    assert later == pytest.approx(now / 2)


def test_the_slopes_are_those_of_the_log_posterior():
    rng = np.random.default_rng(0)
    q_matrix = QMatrix(["a", "b"], ["p", "q", "r"], ["x", "x", None], [[0], [0, 1], [1]])
    columns = np.arange(60) // 10, rng.integers(0, 3, 60), rng.integers(0, 5, 60)
    times = np.cumsum(rng.integers(0, 2e11, 60))
    table = StepTable(*map(np.astype, columns, ("i4", "i4", "u1")), times)
    settings = FitSettings(guess_slip_by="item", learn_by="resource")
    gradient_fit = GradientFit(
        table, q_matrix, settings, Prior([*SKILL.values()], Decay(5.0, 2.0)), True
    )
    x = gradient_fit.vector(np.full((2, 5), 0.2), np.array([1.0, 0.3]), 0.6)
    x += rng.normal(0, 0.2, len(x))
    numeric = approx_fprime(x, lambda x: gradient_fit.log_posterior(x)[0], 1e-6)
    assert gradient_fit.log_posterior(x)[1] == pytest.approx(numeric, abs=1e-4)


def test_each_items_guess_and_slip_are_recovered():
    own = {"easy": {"guess": 0.5}, "hard": {"guess": 0.05}, "tricky": {"slip": 0.35}}
    log = planted.practice(ONE_SKILL, 2000, own=own, rounds=3)
    model = tutelage.fit(log, settings={"guess_slip_by": "item"}).model
    for item, found in model.parameters["details"]["s"]["items"].items():
        truth = planted.BASE | own.get(item, {})
        assert found == pytest.approx({name: truth[name] for name in found}, abs=0.035)


@pytest.mark.parametrize(
    ("by", "key", "good"), [("item", "items", "easy"), ("resource", "resources", "hint")]
)
def test_the_learn_rate_of_an_item_or_a_resource_is_recovered(by, key, good):
    own = {"easy": {"learn": 0.35}, "hard": {"learn": 0.35}}
    kind = pl.when(pl.col("item").is_in(list(own))).then(pl.lit("hint")).otherwise(pl.lit("none"))
    frame = planted.practice(ONE_SKILL, 3000, own=own, rounds=2).with_columns(kind=kind)
    log = tutelage.Log(frame, columns={"resource": "kind"})
    found = tutelage.fit(log, settings={"learn_by": by}).model.parameters["details"]["s"][key]
    assert found[good]["learn"] == pytest.approx(0.35, abs=0.05)
    assert min(each["learn"] for each in found.values()) == pytest.approx(0.08, abs=0.04)


def test_a_half_life_and_its_growth_are_recovered_and_beat_forgetting_by_step():
    log, later = planted.forgetful(3000, 5.0, 2.0), planted.forgetful(500, 5.0, 2.0, seed=1)
    timed = tutelage.fit(log, "bkt", settings={"time_forgetting": True})
    (skill,) = timed.diagnose()
    assert (skill.half_life_days, skill.growth) == pytest.approx((5.0, 2.0), rel=0.15)
    assert (
        timed.evaluate(later).log_loss < tutelage.fit(log, "bkt-f").evaluate(later).log_loss - 0.02
    )


@pytest.mark.parametrize("name", ["bkt-f", "bkt-fis"])
@pytest.mark.parametrize("by", ["skill", "item"])
def test_bounds_and_fixed_values_hold_everywhere(name, by):
    settings = {
        "bounds": {"guess": [0.01, 0.15], "forget": 0.0},
        "skill_bounds": {"t": {"slip": 0.3}},
        "guess_slip_by": by,
    }
    model = tutelage.fit(
        planted.practice(ONE_SKILL | {"x": "t"}, 300, rounds=3), name, settings=settings
    )
    whole = model.model.parameters
    for parameters in (whole, whole.get("predictor", {}).get("parameters", whole)):
        for skill, own in parameters["skills"].items():
            assert own["forget"] == 0
            for values in (own, *parameters["details"][skill].get("items", {}).values()):
                assert 0.01 <= values["guess"] <= 0.15
                assert (values["slip"] == 0.3) == (skill == "t")
    assert model.diagnose()[0].at_bound == ("guess",)


@pytest.mark.parametrize(
    ("fitting", "complaint"),
    [
        ({"bounds": {"guess": 0.6, "slip": 0.5}}, "fitting.bounds: within these bounds"),
        ({"skill_bounds": {"add": {"learn": [0.97, 1]}}}, "fitting.skill_bounds.add: within"),
        ({"skill_bounds": {"nope": {}}}, "no skill 'nope'"),
        ({"bounds": {"guess": [0.4, 0.1]}}, "the least comes first"),
        ({"bounds": {"guess": [0.1]}}, "one value, or the least and the most"),
        ({"bounds": {"gues": 0.1}}, "no such key"),
        ({"learn_by": "resource"}, "needs items with a resource"),
        ({"candidates": ["magic"]}, "no model 'magic'"),
    ],
)
def test_impossible_settings_are_refused(fitting, complaint):
    with pytest.raises(InvalidArgument, match=complaint):
        parse_course(course(fitting=fitting))


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [({"time_forgetting": True}, "needs times"), ({"learn_by": "resource"}, "with a resource")],
)
def test_an_option_that_the_log_cannot_serve_is_refused(settings, complaint):
    with pytest.raises(InvalidArgument, match=complaint):
        tutelage.fit(planted.practice(ONE_SKILL, 3), settings=settings)


def test_right_answers_master_a_skill_even_on_an_item_that_tells_little():
    model = served(items={"easy": {"learn": 0.01, "guess": 0.7, "slip": 0.2}})
    state = model.describe(replay(model, "s", [answer("easy", 1, 0)] * 40).belief, ()).skills["s"]
    assert state.mastered
    assert state.mastery < 0.9


def test_auto_skips_the_candidates_that_cannot_keep_the_bounds():
    bounds = {"guess": 0.5, "slip": 0.3, "learn": 0.2}
    settings = {"skill_bounds": {"s": bounds}, "candidates": ["bkt-shared", "bkt", "bkt-f"]}
    assert tutelage.fit(planted.practice(ONE_SKILL, 30), "auto", settings=settings).name == "bkt-f"
    with pytest.raises(InvalidArgument, match="within these bounds"):
        tutelage.fit(planted.practice(ONE_SKILL, 30), "bkt", settings=settings)


def test_a_skill_with_no_answers_keeps_its_bounds():
    live = engine(fitting={"skill_bounds": {"multiply": {"guess": 0.5}}})
    fitter = live.kind.fitter(live.course, "bkt")
    model = fitter.fit(fitter.collect([[answer("q1", 1)]]), 0, lambda _: None).model
    assert model.parameters["skills"]["multiply"]["guess"] == 0.5


def test_discovered_skills_keep_their_namesakes_bounds():
    truth = {f"q{n}": f"k{n % 2}" for n in range(16)}
    log = planted.practice(truth, 300, authored=dict.fromkeys(truth, "s"))
    model = tutelage.fit(log, "bkt-s", settings={"skill_bounds": {"s": {"guess": 0.15}}}).model
    skills = model.parameters["predictor"]["parameters"]["skills"]
    assert {name: own["guess"] for name, own in skills.items()} == {"s": 0.15, "s #2": 0.15}
