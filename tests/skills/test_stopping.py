import pytest

from tests.support.courses import TEXTBOOK, answer, engine
from tutelage.core.replay import replay

RULES = ("similarity", "stability")


def states(scores, own=TEXTBOOK, **teacher):
    """The skill's state after each answer."""
    model, log = engine({"a": own}, {"q": ["a"]}, teacher=teacher).model, []
    for score in scores:
        log.append(answer("q", score))
        yield model.describe(replay(model, "s", log).belief, ()).skills["a"]


def p_after(scores, own=TEXTBOOK):
    known, unknown = own["init"], 1 - own["init"]
    for right in scores:
        known *= 1 - own["slip"] if right else own["slip"]
        unknown *= own["guess"] if right else 1 - own["guess"]
        known, unknown = known + unknown * own["learn"], unknown * (1 - own["learn"])
    return (known * (1 - own["slip"]) + unknown * own["guess"]) / (known + unknown)


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("e", [0.01, 0.05, 0.0005])
@pytest.mark.parametrize("opening", [[], [0, 1, 0, 0]])
def test_a_predictive_rule_stops_where_its_formula_says(rule, e, opening):
    def stops(scores):
        p, p1, p0 = (p_after(scores + more) for more in ([], [1], [0]))
        similar = p * (abs(p1 - p) < e) + (1 - p) * (abs(p0 - p) < e) > 0.95
        return similar if rule == "similarity" else abs(p1 - p0) < e

    scores = opening + [1] * 8
    found = [state.mastered for state in states(scores, stop=rule, epsilon=e)]
    assert found == [stops(scores[: n + 1]) for n in range(len(scores))]
    assert found[-1]


@pytest.mark.parametrize("rule", RULES)
def test_a_predictive_rule_ends_where_forgetting_keeps_the_gap_open(rule):
    assert [*states([1] * 5, TEXTBOOK | {"forget": 0.2}, stop=rule)][-1].mastered


@pytest.mark.parametrize("rule", RULES)
def test_predictions_that_settle_low_mean_stuck_and_never_mastered(rule):
    found = list(states([0] * 6, {"init": 0.1, "learn": 0.0001}, stop=rule))
    assert not any(state.mastered for state in found)
    assert [found[1].stuck, found[-1].stuck] == [False, True]


@pytest.mark.parametrize("rule", ["threshold", "streak", *RULES])
def test_under_every_rule_wrong_answers_lose_mastery_and_end_stuck(rule):
    found = list(states([1] * 6 + [0] * 30, stop=rule))
    assert (found[5].mastered, found[5].stuck) == (True, False)
    assert (found[-1].mastered, found[-1].stuck) == (False, True)
