"""Recovering what was planted: abilities, skills and prerequisites."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import adjusted_rand_score

import tutelage
from tests.support import planted

TRUTH = {f"q{n}": f"k{n % 5}" for n in range(40)}
GRAPH = {"a": [], "b": ["a"], "c": ["a"], "d": ["b", "c"], "e": [], "f": ["e"], "g": ["f"], "h": []}


def test_planted_abilities_are_recovered_for_learners_that_the_fit_never_saw():
    old, new = np.random.default_rng(0).normal(0, 1, (2, 400))
    model = tutelage.fit(planted.practice(TRUTH, 400, abilities=old, rounds=2), "bkt-i")
    assert model.model.parameters["predictor"]["spread"] == pytest.approx(1, abs=0.15)
    predictions = model.predict(planted.practice(TRUTH, 400, abilities=new, rounds=2, seed=1))
    found = predictions.group_by("learner", maintain_order=True).last()["ability"]
    assert np.corrcoef(found, new)[0, 1] > 0.85


@pytest.mark.parametrize(
    "authored",
    [
        TRUTH,
        {item: "k0" if n % 7 < 2 else skill for n, (item, skill) in enumerate(TRUTH.items())},
        {item: f"k{n // 8}" for n, item in enumerate(TRUTH)},
        dict.fromkeys(TRUTH, "all"),
        {item: item for item in TRUTH},
    ],
    ids=["right", "a quarter wrong", "unrelated", "one skill", "no skills"],
)
@pytest.mark.parametrize("name", ["bkt-s", "bkt-fis"])
def test_planted_skills_are_discovered_whatever_the_author_said(authored, name):
    found = tutelage.fit(planted.practice(TRUTH, 400, authored=authored), name).discovered_skills()
    assert adjusted_rand_score(list(TRUTH.values()), [found[item] for item in TRUTH]) >= 0.9
    assert found == TRUTH or authored != TRUTH


def test_with_little_data_the_authors_map_stands():
    assert tutelage.fit(planted.practice(TRUTH, 25), "bkt-s").discovered_skills() == TRUTH


@pytest.mark.parametrize("in_turn", [False, True], ids=["mixed", "in turn"])
@pytest.mark.parametrize("slowed", [0.0, 0.2])
def test_a_planted_graph_of_prerequisites_is_recovered(in_turn, slowed):
    found = tutelage.suggest(planted.gated(GRAPH, 1500, 10, in_turn, slowed))
    edges = {(skill, needed) for skill, needs in GRAPH.items() for needed in needs}
    assert {(each.skill, each.requires) for each in found.prerequisites} == edges
    assert found.similar == ()


@pytest.mark.parametrize("spread", [0.0, 0.7], ids=["independent", "only ability in common"])
def test_unrelated_skills_get_no_suggestion(spread):
    abilities = np.random.default_rng(0).normal(0, spread, 1000)
    log = planted.practice(TRUTH, 1000, abilities=abilities)
    assert tutelage.suggest(log) == tutelage.Suggestions((), ())


def test_one_skill_under_two_names_is_found_to_be_similar():
    authored = {
        item: "twin" if item in ("q0", "q5", "q10", "q15") else s for item, s in TRUTH.items()
    }
    found = tutelage.suggest(planted.practice(TRUTH, 800, authored=authored))
    assert [set(each.skills) for each in found.similar] == [{"k0", "twin"}]
    assert found.prerequisites == ()


def test_items_on_two_skills_do_not_make_them_look_alike():
    log = planted.practice(TRUTH, 200).with_columns(pl.col("skill") + "~~extra")
    assert tutelage.suggest(log) == tutelage.Suggestions((), ())
