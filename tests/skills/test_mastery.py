import pytest

from tests.support.courses import PUBLISHED, TEXTBOOK, answer, engine
from tutelage import Options, StopCause
from tutelage.core.replay import replay

SKILLS = {"add": TEXTBOOK, "multiply": {**TEXTBOOK, "requires": ["add"]}, "time": TEXTBOOK}
ITEMS = {
    "a1": ["add"],
    "a2": ["add"],
    "m1": ["multiply"],
    "mix": ["add", "multiply"],
    "t1": ["time"],
}
ADD_MASTERED = [answer("a1", 1), answer("a2", 1)]


def decide(log=(), live=None, **options):
    live = live or engine(SKILLS, ITEMS, teacher=PUBLISHED)
    state = replay(live.model, "s", log)
    return live.teacher.decide(state.belief, state.progress, Options(**options), state.randomness)


def offered(*arguments, **options):
    choice = decide(*arguments, **{"top_k": 100} | options)
    return [action.item for action in (choice.action, *choice.alternatives)]


def test_a_skill_waits_for_its_prerequisites():
    assert offered() == ["a1", "a2", "t1"]
    assert offered(ADD_MASTERED) == ["m1", "mix", "t1"]


def test_top_k_bounds_the_list():
    assert offered(top_k=2) == ["a1", "a2"]


def test_unseen_items_come_first_and_then_the_one_seen_longest_ago():
    log = [answer("a2", 0), answer("a1", 0)]
    assert offered(log) == ["t1", "a2", "a1"]
    assert offered([*log, answer("a2", 0)]) == ["t1", "a1", "a2"]


def test_a_goal_brings_in_its_prerequisites_and_nothing_else():
    assert offered(goal=["multiply"]) == ["a1", "a2"]
    assert decide(ADD_MASTERED, goal=["add"]).action.cause is StopCause.MASTERED


def test_include_and_exclude_narrow_the_choice_and_exclude_wins():
    assert offered(include=["a2", "t1", "m1"], exclude=["t1"]) == ["a2"]


def test_each_skill_can_have_its_own_threshold():
    skills = {"easy": {**TEXTBOOK, "threshold": 0.9}, "hard": TEXTBOOK}
    live = engine(skills, {"e": ["easy"], "h": ["hard"]}, teacher=PUBLISHED)
    assert offered([answer("e", 1), answer("h", 1)], live) == ["h"]


def test_only_current_practice_items_are_offered():
    others = {
        "exam": {"skills": ["add"], "type": "assessment"},
        "video": {"skills": ["add"], "type": "instruction"},
        "old": {"skills": ["add"], "retired": True},
    }
    assert offered([], engine({"add": {}}, {**others, "q": ["add"]})) == ["q"]


def test_mastery_and_p_correct_are_reported_apart():
    action = decide([answer("a1", 1)]).action
    assert (action.mastery, action.p_correct) == pytest.approx((0.92, 0.836))


@pytest.mark.parametrize(
    ("log", "teacher", "options", "cause", "names"),
    [
        ([answer("a1", 0)] * 3, {"stuck_after": 3}, {}, StopCause.STUCK, "'add'"),
        ([answer("a1", 0), answer("a2", 0)], {"recycle": False}, {}, StopCause.EXHAUSTED, "'add'"),
        (ADD_MASTERED, {}, {"exclude": ["m1", "mix"]}, StopCause.EXHAUSTED, "'multiply'"),
        ([], {}, {"include": ["m1"]}, StopCause.BLOCKED, "'add'"),
    ],
)
def test_a_stop_says_which_it_is_and_names_the_skill(log, teacher, options, cause, names):
    stop = decide(
        log, engine(SKILLS, ITEMS, teacher=PUBLISHED | teacher), goal=["multiply"], **options
    ).action
    assert stop.cause is cause
    assert stop.reason.startswith(cause)
    assert stop.reason.endswith(names)


def test_a_stuck_skill_leaves_the_others_open_and_a_right_answer_reopens_it():
    live = engine(SKILLS, ITEMS, teacher={"stuck_after": 3})
    log = [answer("a1", 0)] * 3
    assert offered(log, live) == ["t1"]
    assert "a2" in offered([*log, answer("a1", 1)], live)


def test_a_skill_that_practice_cannot_teach_ends_stuck_and_never_mastered():
    live = engine(
        {"a": {"init": 0, "learn": 0}}, {"q": ["a"]}, teacher=PUBLISHED | {"stuck_after": 3}
    )
    assert offered([answer("q", 1)] * 2, live) == ["q"]
    assert decide([answer("q", 1)] * 3, live).action.cause is StopCause.STUCK


def test_a_goal_reaches_prerequisites_behind_a_mastered_one():
    skills = {"a": {}, "b": {**TEXTBOOK, "requires": ["a"]}, "c": {"requires": ["b"]}}
    live, log = (
        engine(skills, {"a": ["a"], "b": ["b"], "c": ["b", "c"]}, teacher=PUBLISHED),
        [answer("b", 1)] * 2,
    )
    assert offered(log, live, goal=["c"]) == ["a"]
    assert decide(log, live, goal=["b"]).action.cause is StopCause.MASTERED
