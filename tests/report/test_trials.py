"""TryCourse, whose learner exists only in the request."""

import pytest

from tests.gateway.sites import failure
from tests.skills import oracle
from tests.support.courses import PUBLISHED, TEXTBOOK, applied


def answered(number, item="q1", score=1):
    return {"id": str(number), "answer": {"itemId": item, "score": score}}


def test_a_trial_follows_the_textbook_and_stores_nothing(site, client):
    name, run = applied(client, teacher=PUBLISHED), [False, True, True, True]
    events = [answered(n, score=int(right)) for n, right in enumerate(run)]
    found = site.post("TryCourse", {"courseId": name, "events": events}).json()
    predictions, masteries = oracle.trace(TEXTBOOK | {"forget": 0.0}, run)
    assert found["step"]["pCorrect"] == pytest.approx(predictions[-1:])
    assert found["marks"]["levels"] == pytest.approx({"add": masteries[-1]})
    assert found["decision"]["action"]["practice"]["skillId"] == "multiply"
    assert list(client.list_learners(name)) == list(client.list_events(name)) == []


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"events": [answered(1, "missing")]}, "event.answer.item_id"),
        ({"events": [answered(1), answered(1)]}, "events"),
        ({"events": list(map(answered, range(1001)))}, "events"),
        ({"options": {"goal": ["missing"]}}, "options.goal"),
    ],
)
def test_a_bad_trial_is_refused(site, client, fields, field):
    response = site.post("TryCourse", {"courseId": applied(client), **fields})
    assert failure(response) == (400, "invalid_argument", field)
