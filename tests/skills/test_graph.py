"""Evidence along the prerequisites, and what a learner's record says of what comes next."""

import numpy as np
import pytest

from benchmarks.courses import engine_for
from benchmarks.placement_tasks import course_of
from tests.support.courses import answer
from tutelage.core.errors import InvalidArgument
from tutelage.core.randomness import RandomStream
from tutelage.core.replay import replay

GRAPH = [[], [0], [1], [2], []]  # a chain of four, and a skill apart


def model_of(graph=GRAPH, **settings):
    return engine_for(course_of(graph) | {"placement": None} | settings).model


def answers(skill, score, count=6):
    return [answer(f"s{skill}-{k}", score) for k in range(count)]


def after(model, log, goal=()):
    return model.describe(replay(model, "ada", log).belief, ["s0-0", "s3-0", "s4-0"], goal)


@pytest.mark.parametrize("placement", [None, {"questions": 5}])
def test_success_lifts_prerequisites_and_failure_lowers_dependants(placement):
    linked, apart = (model_of(graph, placement=placement) for graph in (GRAPH, [[]] * 5))
    start = answers(4, 0, 2) + answers(4, 1, 1)
    lifted, plain = (after(model, start + answers(2, 1)) for model in (linked, apart))
    for skill in ("s0", "s1"):
        assert lifted.skills[skill].mastery > max(plain.skills[skill].mastery, 0.8)
        assert lifted.skills[skill].p_correct > plain.skills[skill].p_correct
    assert lifted.items["s0-0"] > plain.items["s0-0"]

    start = answers(4, 1)
    lowered, plain = (after(model, start + answers(1, 0)) for model in (linked, apart))
    for skill in ("s2", "s3"):
        assert lowered.skills[skill].mastery < min(plain.skills[skill].mastery, 0.2)
    assert lowered.items["s3-0"] < plain.items["s3-0"]


def test_without_placement_it_masters_nothing_and_ordinary_teaching_is_untouched():
    linked, apart = model_of(), model_of([[]] * 5)
    assert [n for n, s in after(linked, answers(3, 1)).skills.items() if s.mastered] == ["s3"]
    in_order = answers(0, 0, 3) + answers(0, 1) + answers(0, 1) + answers(1, 1)
    assert after(linked, in_order).skills == after(apart, in_order).skills


def test_one_skills_mastery_is_the_same_as_among_all():
    model, rng = model_of(), np.random.default_rng(0)
    belief = model.initial(RandomStream("", 0))
    for _ in range(60):
        event = answer(f"s{rng.integers(5)}-{rng.integers(6)}", rng.random() < 0.6)
        belief = model.update(belief, [event], RandomStream("", 0))
        each = [model.mastery(belief, skill) for skill in range(5)]
        assert each == pytest.approx(model.standing(belief)[0])


@pytest.mark.parametrize("stop", ["whole-learner", "threshold"])
def test_a_record_says_what_is_ready_and_the_score_to_expect(stop):
    model = model_of(teacher={"stop": stop})
    new, later = after(model, []), after(model, answers(0, 1))
    assert (new.ready, later.ready) == (("s0", "s4"), ("s1", "s4"))
    assert after(model, answers(0, 1), ["s3"]).ready == ("s1",)
    for found in (new, later):
        score = found.expected_score
        assert score.mean == pytest.approx(np.mean([s.p_correct for s in found.skills.values()]))
        assert 0 < score.low < score.mean < score.high < 1
    before, since = (after(model, log, ["s0"]).expected_score for log in ([], answers(0, 1)))
    assert since.high - since.low < (before.high - before.low) / 2
    with pytest.raises(InvalidArgument, match="is not in the course"):
        after(model, [], ["s9"])
