"""The default model, on learners who are not BKT's. `make bench ARGS=mastery` has full sizes."""

from datetime import timedelta
from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit

import tutelage
from benchmarks import mastery
from tests.support.courses import PUBLISHED, START, answer, applied, engine, go_live
from tutelage import Answer, Event, Options, StopCause, View
from tutelage.core.events import Reset
from tutelage.core.replay import fold, pack, replay, unpack
from tutelage.skills.chains import ItemEffect
from tutelage.skills.models import ensemble
from tutelage.skills.q_matrix import ItemTraits
from tutelage.skills.teachers import TEACHERS

SKILLS = {name: {} for name in "abc"}
ITEMS = {f"{skill}{n}": [skill] for skill in SKILLS for n in range(5)}
DAY = 24 * 60


def answers(skill, scores, minute=None):
    return [answer(f"{skill}{n}", score, minute) for n, score in zip(cycle(range(5)), scores)]


def standing(log, live=None, minute=0, items=()):
    model = (live or engine(SKILLS, ITEMS)).model
    belief = model.as_of(replay(model, "s", log).belief, START + timedelta(minutes=minute))
    return model.describe(belief, items)


def decide(live, log, minute=0):
    state = replay(live.model, "s", log)
    belief = live.model.as_of(state.belief, START + timedelta(minutes=minute))
    return live.teacher.decide(belief, state.progress, Options(), state.randomness).action


def lesson(client, course, learner, score):
    """Teach until the stop, and return it with the number of questions."""
    decision, questions = client.next_action(course, learner), 0
    while decision.item:
        decision = client.step(course, learner, item=decision.item, score=score())
        questions += 1
    return decision.action, questions


def test_the_filter_is_close_to_exact_inference_on_a_grid():
    effects = [ItemEffect(0, 0.1, 0.2, 0.1, 0.0)]
    model, overall = ensemble.Ensemble(fitted=True, has_predictor=False), ensemble.LearnerEstimate()
    skills = [ensemble.first_estimate(0.3, 0.5, 0.0) for _ in range(2)]
    grid = np.linspace(-5, 5, 61)
    ability, *parts = np.meshgrid(grid, grid, grid, indexing="ij")
    weights = np.exp(-(ability**2) / overall.ability_variance / 2 - sum(p**2 for p in parts) / 2)
    chances = [expit(skills[0].base + ability + part) for part in parts]
    for skill, right in [(0, 1), (0, 1), (1, 0), (0, 1), (1, 1), (1, 0), (0, 0), (1, 0)]:
        model.observe(overall, [skills[skill]], effects, ItemTraits(), 0.5, right, 1.0)
        weights *= chances[skill] if right else 1 - chances[skill]
        overall.for_bkt = overall.for_steady = 0.0
        found = [model.p_correct(overall, [each], effects, ItemTraits()) for each in skills]
        assert found == pytest.approx([np.average(c, weights=weights) for c in chances], abs=0.025)


@pytest.mark.parametrize("fit", [None, "bkt-f", "bkt-plus"])
def test_guessers_experts_and_additive_pupils_get_what_they_deserve(fit):
    course = mastery.plain_course()
    live = mastery.release(course, fit and mastery.refitted(course, 30, fit, pupils="additive"))
    sizes = {"guessers": 4, "right half the time": 2, "experts": 10, "additive factors": 8}
    guessers, halves, experts, additive = (
        mastery.taught(live, size, **mastery.PUPILS[name]).measures for name, size in sizes.items()
    )
    assert max(guessers["mastered_share"], halves["mastered_share"]) <= 0.034
    assert experts["mastered_share"] >= 0.97
    assert experts["questions"] <= 2 * 30
    assert additive["mastered_share"] >= 0.9
    assert additive["right_at_mastery_share"] >= 0.78


@pytest.mark.parametrize("guess", [None, 0.02, 0.55])
def test_through_the_services_a_guesser_ends_stuck_and_an_expert_finishes(client, guess):
    skills = {"add": {}, "multiply": {}}
    course = applied(client, skills, {f"{s}{n}": [s] for s in skills for n in range(5)})
    if guess:  # as a release from before might hold
        go_live(client, course, guess=guess, slip=0.2, learn=0.1)
    rights = cycle([0, 1, 0, 0, 0, 0, 1, 1, 0, 0, 0, 0])
    stop, _ = lesson(client, course, "guesser", lambda: next(rights))
    assert stop.cause is StopCause.STUCK
    assert not any(s.mastered for s in client.get_learner(course, "guesser").skills.values())
    stop, questions = lesson(client, course, "expert", lambda: 1)
    assert (stop.cause, questions <= 12) == (StopCause.MASTERED, True)


def test_answers_on_one_skill_move_the_others_but_master_none_of_them():
    new, strong, weak = (
        standing(answers("a", each)).skills["b"] for each in ([], [1] * 30, [0] * 9)
    )
    assert weak.mastery < new.mastery < strong.mastery < 0.95
    assert weak.p_correct < new.p_correct < strong.p_correct
    assert not strong.mastered


def test_a_lucky_start_is_taken_back_once_the_learner_is_known():
    lucky = answers("a", [1] * 4)
    assert standing(lucky).skills["a"].mastered
    guesses = [0, 0, 1, 0] * 15
    assert not standing(lucky + answers("b", guesses) + answers("c", guesses)).skills["a"].mastered


def test_trouble_with_one_skill_leaves_a_well_shown_one_mastered():
    found = standing(answers("a", [1] * 10) + answers("b", [0] * 20)).skills
    assert (found["a"].mastered, found["b"].stuck) == (True, True)


PARAMETERS = st.fixed_dictionaries(
    {
        "init": st.sampled_from([0, 0.3, 0.999]),
        "learn": st.sampled_from([0, 0.15, 0.6]),
        "guess": st.sampled_from([1e-6, 0.2, 0.55]),
        "slip": st.sampled_from([1e-6, 0.1, 0.4]),
        "forget": st.sampled_from([0, 0.35]),
    }
)


@given(PARAMETERS, st.sampled_from([0, 30]))
def test_whatever_the_parameters_a_slip_loses_nothing_and_a_fluke_wins_nothing(own, rights_before):
    live, before = (
        engine({"a": own, "b": {}}, dict(list(ITEMS.items())[:10])),
        answers("b", [1] * rights_before),
    )
    assert standing(before + answers("a", [1] * 30 + [0]), live).skills["a"].mastered
    assert not standing(before + answers("a", [0] * 10 + [1]), live).skills["a"].mastered
    assert not standing(answers("a", [1]), live).skills["a"].mastered


@pytest.mark.parametrize("threshold", [0.5, 0.95, 0.9999])
def test_right_answers_reach_any_threshold_under_any_parameters(threshold):
    live = engine(
        {"a": {"init": 0, "learn": 0}}, dict(list(ITEMS.items())[:5]), threshold=threshold
    )
    assert standing(answers("a", [1] * 150), live).skills["a"].mastered


MIXED = ITEMS | {
    "ab": {"skills": ["a", "b"], "difficulty": 5, "choices": 2},
    "easy": {"skills": ["a"], "difficulty": -5},
    "exam": {"skills": ["b", "c"], "type": "assessment"},
    "video": {"skills": ["a"], "type": "instruction"},
}
INTERACTIONS = st.builds(
    Answer,
    st.sampled_from(["a0", "a1", "b0", "ab", "easy", "exam"]),
    st.sampled_from([1, 1, 0, 0.5]),
) | st.sampled_from([View("video"), Reset(("a",))])


@settings(max_examples=60)
@given(
    PARAMETERS,
    st.lists(
        st.tuples(INTERACTIONS, st.sampled_from([1, 1, 1, DAY]), st.integers(1, 6)), max_size=15
    ),
    st.sampled_from([None, 0.01, 5]),
)
def test_the_level_and_the_flag_agree_and_a_stored_belief_goes_on_alike(own, steps, half_life):
    skills = {"a": own, "b": {"threshold": 0.8}, "c": {}}
    model = engine(skills, MIXED, teacher={"half_life_days": half_life}).model
    state, log, time = replay(model, "s", []), [], START
    for interaction, minutes, times in steps:
        time += timedelta(minutes=minutes)
        log += [Event("e", interaction, time)] * times
        state = fold(model, unpack(model, "s", pack(model, state)), log[-times:])
        for later in (0, 2):
            belief = model.as_of(state.belief, time + timedelta(days=later))
            found = model.describe(belief, list(MIXED))
            for index, (skill, threshold) in enumerate(
                zip(found.skills.values(), (0.95, 0.8, 0.95), strict=True)
            ):
                assert skill.mastered == (skill.mastery >= threshold) == model.flags(belief)[index]
                assert skill.mastery == pytest.approx(model.mastery(belief, index))
                assert not (skill.mastered and skill.stuck)
            assert all(0 < chance < 1 for chance in found.items.values())
    assert pack(model, state) == pack(model, replay(model, "s", log))


def test_a_reason_never_shows_the_target_as_reached():
    action = decide(engine(SKILLS | {"b": {"init": 0.99}}, ITEMS), answers("a", [1] * 20))
    assert "'b' is not mastered yet (mastery 0.94, target 0.95)" in action.reason


def test_an_item_of_two_skills_shares_the_credit_and_blames_the_weaker():
    live = engine(SKILLS, ITEMS | {f"x{n}": ["a", "b"] for n in range(5)})
    alone, shared = (standing(answers(item, [1, 1]), live).skills["a"] for item in "ax")
    assert standing([], live).skills["a"].mastery < shared.mastery < alone.mastery
    found = standing(answers("a", [1] * 8) + answers("x", [0] * 6), live).skills
    assert found["a"].mastered
    assert found["b"].mastery < 0.15
    found = standing(
        answers("a", [1, 0, 1, 1]) + answers("b", [0] * 6) + answers("x", [0] * 16), live
    ).skills
    assert (found["a"].stuck, found["b"].stuck) == (False, True)


def test_an_item_met_again_at_once_is_weak_evidence_unless_it_is_a_template():
    live = engine(SKILLS, ITEMS | {"t": {"skills": ["a"], "template": True}})
    varied, repeated, generated, spaced = (
        standing(log, live).skills["a"]
        for log in (
            answers("a", [1] * 4),
            [answer("a0", 1)] * 4,
            [answer("t", 1)] * 4,
            [answer("a0", 1, day * DAY) for day in range(4)],
        )
    )
    assert (varied.mastered, repeated.mastered) == (True, False)
    assert generated == spaced == varied


@pytest.mark.parametrize("name", TEACHERS)
def test_no_item_comes_twice_running_while_another_is_open(name):
    items, log = {"a": ["a"], "b": ["b"]}, []
    live = engine({"a": {"learn": 0.5}, "b": {"learn": 0.01}}, items, teacher={"name": name})
    for _ in range(12):
        log.append(answer(decide(live, log).item, 0))
    assert "".join(event.interaction.item_id for event in log) in ("ab" * 6, "ba" * 6)


def test_an_only_item_is_given_up_after_five_wrong_answers_running():
    live = engine({"a": {}}, {"q": ["a"]})
    assert decide(live, [answer("q", 0)] * 4).item == "q"
    assert decide(live, [answer("q", 0)] * 5).cause is StopCause.STUCK


def test_a_learner_who_is_getting_there_has_twice_as_long_before_being_stuck():
    found = [standing(answers("a", scores)).skills["a"].stuck for scores in ([0] * 14, [0] * 15)]
    found += [standing(answers("a", [1, 0] * pairs)).skills["a"].stuck for pairs in (29, 30)]
    assert found == [False, True, False, True]


def test_a_partial_score_is_partial_evidence_unless_a_pass_score_is_set():
    low, half, high = (standing(answers("a", [s] * 15)).skills["a"] for s in (0.2, 0.6, 0.9))
    assert (low.stuck, half.mastered, high.mastered) == (True, False, True)
    assert [half.p_correct, high.p_correct] == pytest.approx([0.6, 0.9], abs=0.08)
    for strict in ({"grading": {"pass_score": 1}}, {"teacher": PUBLISHED}):
        assert standing(answers("a", [0.9] * 15), engine(SKILLS, ITEMS, **strict)).skills["a"].stuck


@pytest.mark.parametrize("score", [0.55, 0.79, 0.8, 0.81, 0.85, 0.999])
@pytest.mark.parametrize("threshold", [0.8, 0.95, 0.99])
def test_a_run_of_any_one_score_ends(score, threshold):
    found = standing(answers("a", [score] * 31), engine(SKILLS, ITEMS, threshold=threshold)).skills
    assert found["a"].mastered or found["a"].stuck


def test_three_wrong_in_a_row_lose_mastery_however_good_the_learner():
    log = [event for skill in "abc" for event in answers(skill, [1] * 60)]
    found = [standing(log + answers("a", [0] * n)).skills["a"].mastered for n in (2, 3)]
    assert found == [True, False]


def test_the_planner_leaves_a_skill_that_is_known_but_often_slipped_on():
    skills = {"a": {"init": 0.95, "slip": 0.35, "learn": 0.2}, "b": {"init": 0.6, "learn": 0.2}}
    live = engine(skills, dict(list(ITEMS.items())[:10]), teacher={"name": "planner"})
    assert decide(live, []).skill == "b"


def test_choices_and_difficulty_shape_the_prediction_and_the_evidence():
    stated = {"two": {"choices": 2}, "hard": {"difficulty": 1.5}, "easy": {"difficulty": -1.5}}
    live = engine(SKILLS, ITEMS | {name: {"skills": ["a"], **own} for name, own in stated.items()})
    chances = standing(answers("a", [0] * 20), live, items=[*stated, "a0"]).items
    assert chances["hard"] < chances["a0"] < chances["easy"] < 0.5 <= chances["two"]
    after = {name: standing([answer(name, 1)], live).skills["a"].mastery for name in chances}
    assert max(after["two"], after["easy"]) < after["a0"] < after["hard"]
    live = engine({"a": {}}, {f"a{n}": {"skills": ["a"], "choices": 2} for n in range(5)})
    assert standing(answers("a", [0] * 20), live).skills["a"].p_correct == 0.5


def test_a_skill_whose_items_are_all_hard_starts_lower():
    live = engine(SKILLS, {f"{s}0": {"skills": [s], "difficulty": 2 * (s == "a")} for s in SKILLS})
    found = standing([], live).skills
    assert found["a"].mastery < 0.1 < found["b"].mastery


@pytest.mark.parametrize("name", TEACHERS)
def test_a_faded_skill_comes_back_when_the_stop_said_and_is_won_again(name):
    live = engine(
        {"a": {}}, dict(list(ITEMS.items())[:5]), teacher={"name": name, "half_life_days": 4}
    )
    log = answers("a", [1] * 6, 0)
    due = (decide(live, log, 60).come_back - START) / timedelta(minutes=1)
    assert 0.5 * DAY < due < 4 * DAY
    assert decide(live, log, due - 1).cause is StopCause.MASTERED
    assert "due for review" in decide(live, log, due + 1).reason
    faded = standing(log, live, 60 * DAY).skills["a"]
    assert (faded.mastered, faded.mastery < 0.01) == (False, True)
    assert decide(live, log + answers("a", [1] * 6, 60 * DAY), 60 * DAY).cause is StopCause.MASTERED


def test_a_belief_grows_with_the_skills_met_and_not_with_the_answers():
    model = engine(SKILLS, ITEMS).model
    short, long = (replay(model, "s", answers("a", [1, 0] * n, 0)).belief for n in (5, 500))
    assert len(model.encode(short)) == len(model.encode(long))


def test_a_trace_shows_an_answers_own_skills_and_any_flag_that_changed(client):
    course, guesses = applied(client, SKILLS, ITEMS), [0, 0, 1, 0] * 15
    log = answers("a", [1] * 4) + answers("b", guesses) + answers("c", guesses)
    client.record_batch(course, [("ada", event) for event in log])
    steps = client.trace_learner(course, "ada").steps
    moved = [[move.topic for move in step.moves] for step in steps]
    assert moved[:5] == [["a"]] * 4 + [["b"]]
    assert ["a", "b"] in moved or ["a", "c"] in moved


@pytest.mark.parametrize(
    ("name", "fit", "most_wrong", "least_gain"),
    [
        ("statics", None, 0.13, 0.02),
        *(
            pytest.param(*case, marks=[pytest.mark.slow, pytest.mark.timeout(900)])
            for case in (
                ("statics", "auto", 0.13, 0.02),
                ("assist09", None, 0.18, 0.035),
                ("assist09", "auto", 0.18, 0.035),
            )
        ),
    ],
)
def test_real_held_out_masters_keep_the_promise(datasets, name, fit, most_wrong, least_gain):
    log = tutelage.Log(datasets / name / "test.tsv")._answers
    model = fit and tutelage.fit(datasets / name / "train.tsv", fit).model
    new, old = (
        mastery.validity(
            mastery.release(log.course(name), model, **rule), list(mastery.histories(log))
        )
        for rule in mastery.RULES.values()
    )
    assert new.scores.wrong_share <= most_wrong
    assert new.scores.lost_share <= 0.05
    assert new.scores.declared >= 0.65 * old.scores.declared
    assert new.level_auc >= old.level_auc + least_gain
    assert new.log_loss <= old.log_loss + 1e-9
