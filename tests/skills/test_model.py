import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.skills import oracle
from tests.support.courses import PUBLISHED, TEXTBOOK, answer, engine
from tutelage import Event, View
from tutelage.core.replay import one_step_ahead, replay
from tutelage.skills import bkt

PARAMETERS = st.fixed_dictionaries({name: st.floats(0.001, 0.99) for name in oracle.NAMES}).filter(
    lambda p: p["guess"] + p["slip"] < 0.999 and p["learn"] + p["forget"] < 0.999
)
ITEMS = {
    "q": ["s"],
    "video": {"skills": ["s"], "type": "instruction"},
    "exam": {"skills": ["s"], "type": "assessment"},
}


def standing(events, parameters=TEXTBOOK, **settings):
    model = engine({"s": parameters}, ITEMS, **settings, teacher=PUBLISHED).model
    return model.describe(replay(model, "learner", events).belief, ()).skills["s"]


def answers(*scores):
    return [answer("q", score) for score in scores]


@given(PARAMETERS, st.lists(st.booleans(), max_size=60))
def test_updates_follow_the_published_equations(parameters, rights):
    state = standing(answers(*rights), parameters)
    assert state.mastery == pytest.approx(oracle.mastery_after(parameters, rights), abs=1e-6)
    assert state.answers == len(rights)


def test_instruction_only_teaches():
    state = standing([Event("e", View("video"))])
    assert (state.mastery, state.answers) == (pytest.approx(0.5 + 0.5 * 0.2), 0)


def test_an_assessment_is_only_evidence():
    assert standing([answer("exam", 1)]).mastery == pytest.approx(0.9)


@pytest.mark.parametrize(
    ("event", "grading", "counts_as"),
    [
        (answer("q", 0.5), {}, [False]),
        (answer("q", 0.5), {"pass_score": 0.5}, [True]),
        (answer("q", 1, hints=1), {}, [False]),
        (answer("q", 1, hints=1), {"hints": "ignored"}, [True]),
        (answer("q", 1, attempt=2), {}, []),
        (answer("q", 1, attempt=2), {"attempts": "all"}, [True]),
        (Event("e", View("q")), {}, []),
    ],
)
def test_grading_decides_what_is_evidence(event, grading, counts_as):
    expected = oracle.mastery_after(TEXTBOOK, counts_as)
    assert standing([event], grading=grading).mastery == pytest.approx(expected)


def test_an_item_with_two_skills_updates_both_and_is_predicted_once():
    hard = {"init": 0.1, "learn": 0.1, "guess": 0.2, "slip": 0.2}
    model = engine({"a": TEXTBOOK, "b": hard}, {"both": ["a", "b"]}, teacher=PUBLISHED).model
    log = [answer("both", 1)]
    assert list(one_step_ahead(model, "s", log)) == [(pytest.approx((0.5 + 0.26) / 2), True)]
    skills = model.describe(replay(model, "s", log).belief, ()).skills
    assert skills["a"].mastery == pytest.approx(0.92)
    assert skills["b"].mastery == pytest.approx(oracle.mastery_after(hard, [True]))


def test_mastery_comes_down_again_after_a_long_run_of_right_answers():
    assert standing(answers(*[1] * 500)).mastery == 1 - 1e-7
    assert not standing(answers(*[1] * 500, *[0] * 10)).mastered


@pytest.mark.parametrize(
    "events", [[], answers(0), answers(*[0] * 30), [Event("e", View("video"))] * 30]
)
def test_nobody_is_mastered_without_a_right_answer(events):
    state = standing(events, {"init": 0.99, "learn": 0.9, "guess": 0.3, "slip": 0.4})
    assert state.mastery > 0.95
    assert not state.mastered


def test_the_threshold_is_tested_before_forgetting():
    state = standing(answers(1, 1, 1), {**TEXTBOOK, "forget": 0.1})
    assert state.mastery < 0.9
    assert state.mastered


@given(PARAMETERS)
def test_right_answers_end_in_mastery_unless_they_cannot_even_reach_even_odds(parameters):
    before_last = {**parameters, "init": oracle.mastery_after(parameters, [True] * 29), "forget": 0}
    peak = oracle.mastery_after(before_last, [True])
    assume(abs(peak - 0.5) > 1e-6)
    assert standing(answers(*[1] * 30), parameters).mastered == (peak > 0.5)


def test_forty_wrong_answers_lose_mastery_under_any_threshold():
    sticky = {"init": 0.5, "learn": 0.7, "guess": 0.3, "slip": 0.2, "threshold": 0.6}
    assert standing(answers(1, *[0] * 39), sticky).mastered
    assert not standing(answers(1, *[0] * 40), sticky).mastered


def test_an_unreachable_threshold_still_takes_a_run_of_right_answers():
    foggy = {"init": 0.1, "learn": 0.05, "guess": 0.35, "slip": 0.3, "forget": 0.2}
    assert not standing(answers(1, 1, 1), foggy).mastered
    assert standing(answers(*[1] * 15), foggy).mastered


@given(PARAMETERS)
def test_the_soundness_test_equals_trying_wrong_answers_one_by_one(parameters):
    assume(abs(oracle.mastery_after({**parameters, "forget": 0}, [False]) - 0.95) > 1e-6)
    assert bkt.is_sound(**parameters) == oracle.wrong_answers_behave(parameters)
