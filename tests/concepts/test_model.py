import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.courses import engine_for
from tests.concepts import oracle
from tests.support.concepts import error_after, line_course, random_course, state_after, task
from tutelage import Answer, Event, ExampleShown, Response, TestTaken, View
from tutelage.core.replay import advance, pack, replay, unpack

seeds = st.integers(0, 10**6)


def test_a_worked_example():
    engine = engine_for(line_course())
    assert error_after(engine) == pytest.approx((0 + 0.25 + 0.25 + 1) / 4)
    # c contradicts the second and the fourth rule, each by a margin of 0.5.
    left = 1 / (1 + math.e)
    assert error_after(engine, "c") == pytest.approx((0.25 * left + 0.25 + left) / (2 + 2 * left))


@given(seeds, st.integers(2, 4), st.sampled_from([1, 0.7]), st.lists(st.integers(0, 7), max_size=9))
def test_the_expected_error_follows_the_formula(seed, classes, memory, shown):
    values = random_course(seed, classes, memory=memory, balanced=seed % 2 == 0)
    wanted = oracle.expected_error(values, [values["examples"][n] for n in shown])
    assert error_after(engine_for(values), *(f"x{n}" for n in shown)) == pytest.approx(wanted, 1e-4)


def test_with_full_persistence_an_answer_is_plain_bayes():
    engine = engine_for(line_course(noise=0.2, persistence=1))
    weights = np.array([0.1, 0.9, 0.1, 0.9])  # the second and fourth rule call c low
    wanted = weights @ [0, 0.25, 0.25, 1] / weights.sum()
    for outcome in ("low", False):
        assert error_after(engine, TestTaken((Response("c", outcome),))) == pytest.approx(wanted)
    assert error_after(engine, ExampleShown("c", "low")) > error_after(engine, "c")
    assert error_after(engine, ExampleShown("c", "high")) < error_after(engine, "c")


def test_with_no_persistence_answers_change_nothing():
    engine = engine_for(line_course(persistence=0))
    assert error_after(engine, ExampleShown("c", "low")) == error_after(engine, "c")


@given(seeds)
def test_a_prediction_is_the_chance_of_drawing_hypotheses_that_name_the_class(seed):
    values = random_course(seed, classes=3, hypotheses=4, noise=0.3)
    shown, example = values["examples"][:2], values["examples"][2]
    named = dict.fromkeys(values["classes"], 0.0)
    for draw in product(values["hypotheses"], repeat=3):
        pairs = list(zip(draw, values["classes"], strict=True))
        claims = [name for h, name in pairs if oracle.margin(h, example) > 0]
        if len(claims) == 1:
            named[claims[0]] += math.prod(oracle.weight(values, h, shown, c) for h, c in pairs)
    share = named[example["label"]] / sum(named.values()) if any(named.values()) else 1 / 3
    engine = engine_for(values)
    found = engine.model.describe(state_after(engine, "x0", "x1").belief, ["x2"]).items["x2"]
    assert found == pytest.approx(0.7 * share + 0.1, abs=1e-3)


def test_answers_and_views_mean_what_they_would_in_a_skills_course():
    values = line_course()
    values["examples"].append({"id": "t", "features": [0.7], "label": "high", "held_back": True})
    engine = engine_for(values)
    for plain, own in [
        (View("c"), ExampleShown("c")),
        (Answer("c", 0.0), ExampleShown("c", "low")),
        (Answer("c", 1.0), ExampleShown("c", "high")),
        (Answer("c", 1.0, attempt=2), ExampleShown("c")),
        (Answer("t", 0.0), TestTaken((Response("t", "low"),))),
    ]:
        assert error_after(engine, plain) == error_after(engine, own)


@pytest.mark.parametrize("alpha", [1e6, 1e308])
def test_a_huge_alpha_eliminates_hypotheses(alpha):
    engine = engine_for(line_course(alpha=alpha))
    assert engine.model.posterior(state_after(engine, "c").belief)[0] == pytest.approx(
        [0.5, 0, 0.5, 0]
    )
    assert error_after(engine, "c", "b") == pytest.approx(0)
    hopeless = engine_for(random_course(0, alpha=alpha, examples=30))
    assert 0 < error_after(hopeless, *(f"x{n % 30}" for n in range(2000))) < 1


@given(seeds, st.integers(0, 12))
def test_a_stored_belief_continues_exactly_as_a_replay_does(seed, cut):
    rng, model = np.random.default_rng(seed), engine_for(random_course(seed, 3, memory=0.9)).model
    log = [
        Event("e", ExampleShown(f"x{rng.integers(8)}", f"class {rng.integers(3)}"))
        for _ in range(12)
    ]
    stored = unpack(model, "s", pack(model, replay(model, "s", log[:cut])))
    assert pack(model, advance(model, stored, log[cut:])) == pack(model, replay(model, "s", log))


@pytest.mark.parametrize(("values", "cells"), [(task(), 96 * 2), (random_course(0, 5), 6 * 5)])
def test_a_belief_takes_at_most_eight_bytes_for_each_hypothesis_and_class(values, cells):
    engine = engine_for(values)
    assert len(engine.model.encode(state_after(engine, *["x1"] * 500).belief)) <= 8 * cells
