import re

import pytest

from tests.support.concepts import line_course, random_course
from tutelage import InvalidArgument
from tutelage.registry import parse_course


def changed(key, position, **fields):
    values = line_course()
    values[key][position] |= fields
    return values


def priors(*values):
    rules = line_course()["hypotheses"]
    return line_course(hypotheses=[h | {"prior": p} for h, p in zip(rules, values, strict=True)])


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (changed("examples", 2, features=[1, 2]), "examples[2].features: it has 2 values, but the"),
        (
            changed("examples", 1, features=["nan"]),
            "examples[1].features[0]: Input should be a fin",
        ),
        (
            changed("examples", 1, features=["-inf"]),
            "examples[1].features[0]: Input should be a fin",
        ),
        (changed("examples", 1, features=[1e200]), "examples[1].features[0]: it must be within"),
        (changed("examples", 1, features=[]), "examples[1].features: it needs at least 1"),
        (changed("examples", 1, label="middle"), "examples[1].label: there is no class 'middle'"),
        (changed("examples", 1, id="a"), "examples[1].id: 'a' appears twice"),
        (changed("hypotheses", 3, weights=[1, 1]), "hypotheses[3].weights: it has 2 values"),
        (line_course(classes=["low"]), "classes: there must be at least two"),
        (line_course(classes=["low", "high", "low"]), "classes: a class is named twice"),
        (line_course(examples=line_course()["examples"][:2]), "there is none of 'high'"),
        (priors(0.5, 0.5, 0.5, 0.5), "hypotheses: the priors add up to 2"),
        (priors(0, 0, 0, 0), "hypotheses: the priors add up to 0"),
        (priors(1.0, -0.5, 0.25, 0.25), "hypotheses[1].prior: Input should be greater"),
        (priors(0.5, None, 0.25, 0.25), "hypotheses[1].prior: give every hypothesis a prior"),
        (line_course(hypotheses=[{"weights": [1]}] * 5001), "5,001 entries; the limit is 5,000"),
        (line_course(alpha=0), "alpha: Input should be greater than 0"),
        (line_course(synthesis={"low": [1], "high": [0]}), "synthesis.low[0]: 1.0 is above"),
        (line_course(synthesis={"low": [0, 0], "high": [1]}), "synthesis.low: it has 2 values"),
        (line_course(teacher={"name": "mastery"}), "choose from robust, submodular, medoids"),
        (line_course(teacher={"name": "robust", "stop": "published"}), "needs the stop 'answers'"),
        (line_course(teacher={"test_every": 3}), "tests need examples that are held_back"),
        (line_course(refit={"model": "bkt"}), "refit.model: there is no model 'bkt'"),
    ],
)
def test_a_faulty_course_is_refused_with_the_place_and_the_cause(values, message):
    with pytest.raises(InvalidArgument, match=re.escape(message)):
        parse_course(values)


def test_a_course_past_the_stated_size_is_refused():
    with pytest.raises(InvalidArgument, match=r"20,005,000 pairs .* the limit is 20,000,000"):
        parse_course(random_course(0, examples=4001, hypotheses=5000))


def test_rounded_and_zero_priors_are_accepted():
    assert parse_course(priors(0.33, 0.33, 0.33, 0))
